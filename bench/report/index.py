"""The index of all boards: for each dataset and setting, a table of the ranked score by model and task."""

from collections.abc import Mapping
from itertools import groupby

from bench.report import text
from bench.report.document import Block, Link, Section, Table, mean_of
from bench.report.metric_names import METRICS
from bench.report.summary import Summary

TITLE = "Leaderboards"
GUIDE = (
    "Each cell is a model's MCC on a task, unless its column names another score: 0 is chance and 1 is perfect. = "
    "marks the models that could be the best. The prevalence control gives every patient the same risk, and "
    "timing-only reads when notes were written and how long they are, but no word."
)


def index_sections(boards: Mapping[str, Summary]) -> list[Section]:
    """`boards` are public summaries by location."""
    sections = [Section("", [GUIDE])]
    for folder, locations in groupby(sorted(boards, key=lambda at: at.split("/")), lambda at: at.rpartition("/")[0]):
        own = {location: boards[location] for location in locations}
        dataset = next(iter(own.values())).metadata.dataset
        blocks: list[Block] = [text.SYNTHETIC] if any(board.metadata.synthetic for board in own.values()) else []
        sections.append(Section(f"{dataset}: {folder.rpartition('/')[2]}", [*blocks, _matrix(own)]))
    return sections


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
