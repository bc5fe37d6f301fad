"""The index of all boards: what each one found, real data first, and then every model's score on every task."""

from collections.abc import Mapping
from itertools import groupby

from bench.report import alert_tables, glossary, text
from bench.report.document import Block, Card, Link, Section, Table
from bench.report.formatting import mean_of, with_interval
from bench.report.metric_names import METRICS
from bench.report.summary import Summary

TITLE = "Leaderboards"
MATRICES = "Every model on every task"
INTRODUCTION = (
    "Each board compares models that predict a risk from clinical notes, on the same patients. MCC says how well "
    "alerts agree with outcomes: 0 is chance and 1 is perfect. AUROC says how often a case has a higher risk than a "
    "non-case: 0.5 is chance. Brackets hold 95% intervals."
)
GUIDE = (
    "Each cell is a model's MCC on a task, unless its column names another score. = marks the models that could be the "
    "best. The prevalence control gives every patient the same risk, and timing-only reads when notes were written and "
    "how long they are, but no word."
)


def real_first(boards: Mapping[str, Summary]) -> dict[str, Summary]:
    return {at: boards[at] for at in sorted(boards, key=lambda at: (boards[at].metadata.synthetic, at.split("/")))}


def overview_sections(boards: Mapping[str, Summary]) -> list[Section]:
    """`boards` are public summaries by location."""
    real, synthetic = (
        [_card(at, board) for at, board in real_first(boards).items() if board.metadata.synthetic == kind]
        for kind in (False, True)
    )
    return [
        Section("", [INTRODUCTION]),
        *([Section("Real data", real)] if real else []),
        *([Section("Synthetic data", [text.SYNTHETIC, *synthetic])] if synthetic else []),
    ]


def _card(location: str, board: Summary) -> Card:
    lines = [_best(board), alert_tables.alerts_line(board), text.gain_line(board), text.control_line(board)]
    if not board.enough:
        lines.append(text.verdict_line(board))
    size = f": {board.people:,} patients tested" if board.people else ""
    link = Link(glossary.question(board.metadata), location)
    return Card(link, text.title(board.metadata) + size, [line for line in lines if line])


def _best(board: Summary) -> str:
    best = board.row(board.best)
    if best is None or not best.rank:
        return "No model is ranked."
    names = dict.fromkeys([board.metadata.rank_by, "auroc"])
    scores = " and ".join(f"{METRICS[name].name} {with_interval(best.scores[name])}" for name in names)
    rivals = sum(bool(row.tied) for row in board.ranked if row is not best)
    others = f" {rivals} of the other {len(board.ranked) - 1} could be the best." if rivals else ""
    return f"Best: {best.model}, with {scores}{text.scope(board)}.{others}"


def matrix_sections(boards: Mapping[str, Summary]) -> list[Section]:
    """For each dataset and setting, a table of the ranked score by model and task."""
    sections = []
    for folder, locations in groupby(real_first(boards), lambda at: at.rpartition("/")[0]):
        own = {location: boards[location] for location in locations}
        dataset = next(iter(own.values())).metadata.dataset
        blocks: list[Block] = [text.SYNTHETIC] if any(board.metadata.synthetic for board in own.values()) else []
        sections.append(Section(f"{dataset}: {folder.rpartition('/')[2]}", [*blocks, _matrix(own)]))
    return sections


def index_sections(boards: Mapping[str, Summary]) -> list[Section]:
    return [*overview_sections(boards), Section(MATRICES, [GUIDE]), *matrix_sections(boards)]


def _matrix(boards: Mapping[str, Summary]) -> Table:
    """Models in the order of their mean rank."""
    every = [row for board in boards.values() for row in board.rows if not row.row.ablation_of]

    def standing(model: str) -> tuple[float, str]:
        ranks = [row.rank for row in every if row.model == model and row.rank]
        return sum(ranks) / len(ranks) if ranks else float("inf"), model

    names = {row.model: text.model_name(row) for row in every}
    rows = [
        [names[model], *(_cell(board, model) for board in boards.values())] for model in sorted(names, key=standing)
    ]
    if any(board.best_possible for board in boards.values()):
        rows.append(["best possible", *map(_best_possible, boards.values())])
    return Table(["Model", *(Link(_task(board), location) for location, board in boards.items())], rows)


def _task(board: Summary) -> str:
    metadata = board.metadata
    details = [
        "forecast" if metadata.forecast else "recognition",
        "validation" * (metadata.split == "valid"),
        METRICS[metadata.rank_by].name * (metadata.rank_by != "mcc"),
        "too few cases for a verdict" * bool(board.ranked and not board.enough),
    ]
    return f"{metadata.task} ({', '.join(filter(None, details))})"


def _cell(board: Summary, model: str) -> str:
    if (row := board.row(model)) is None:
        return ""
    if not row.scores:
        return text.absence(row)
    return f"{text.mark(board, row)} {mean_of(row.scores[board.metadata.rank_by])}{text.scope(board)}".strip()


def _best_possible(board: Summary) -> str:
    possible = board.best_possible
    return mean_of(possible.scores[board.metadata.rank_by]) + text.scope(board) if possible else ""
