"""The index of all boards: for each dataset and setting, a table of MCC by model and task."""

from collections.abc import Mapping
from itertools import groupby

from bench.report import sentences
from bench.report.document import Block, Link, Section, Table, score
from bench.report.names import Json

TITLE = "Leaderboards"
GUIDE = (
    "Each cell is a model's MCC on a task: 0 is chance and 1 is perfect. = marks the best score of a task and those "
    "that cannot be told from it. The prevalence control gives every patient the same risk, and timing-only reads "
    "when notes were written and how long they are, but no word."
)


def index_sections(boards: Mapping[str, Json]) -> list[Section]:
    """`boards` are withheld summaries by location."""
    sections = [Section("", [GUIDE])]
    for folder, locations in groupby(sorted(boards, key=lambda at: at.split("/")), lambda at: at.rpartition("/")[0]):
        own = {location: boards[location] for location in locations}
        head = next(iter(own.values()))["head"]
        blocks: list[Block] = [sentences.SYNTHETIC] if any(b["head"]["synthetic"] for b in own.values()) else []
        sections.append(Section(f"{head['dataset']}: {folder.rpartition('/')[2]}", [*blocks, _matrix(own)]))
    return sections


def _matrix(boards: Mapping[str, Json]) -> Table:
    """Models in the order of their mean rank."""
    tasks = [{row["model"]: row for row in board["rows"] if not row["ablation_of"]} for board in boards.values()]

    def standing(model: str) -> tuple[float, str]:
        ranks = [task[model]["rank"] for task in tasks if model in task and task[model]["rank"]]
        return sum(ranks) / len(ranks) if ranks else float("inf"), model

    names = {model: sentences.model_name(row) for task in tasks for model, row in task.items()}
    rows = [[names[model], *(_cell(task.get(model)) for task in tasks)] for model in sorted(names, key=standing)]
    if any(best := [board["best_possible"] for board in boards.values()]):
        rows.append(["best possible", *(score(task["scores"]["mcc"]["mean"]) if task else "" for task in best)])
    return Table(["Model", *(Link(_task(board["head"]), location) for location, board in boards.items())], rows)


def _task(head: Json) -> str:
    kinds = ["forecast" if head["forecast"] else "recognition", *(["validation"] if head["split"] == "valid" else [])]
    return f"{head['task']} ({', '.join(kinds)})"


def _cell(row: Json | None) -> str:
    if row is None:
        return ""
    if not row["scores"]:
        return sentences.absence(row)
    return ("= " if row["tied"] else "") + score(row["scores"]["mcc"]["mean"])
