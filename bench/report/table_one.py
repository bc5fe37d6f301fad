"""Table 1 of a paper: the people and examples of each split, by outcome and by subgroup."""

from collections.abc import Sequence

from bench.report import text
from bench.report.details import Tally
from bench.report.document import Block, Table
from bench.report.formatting import count
from bench.report.summary import Summary


def split_names(summary: Summary) -> list[str]:
    """The columns of Table 1."""
    return ["All folds" if summary.metadata.folds > 1 else text.SPLITS[own.split].title() for own in summary.table_one]


def table_one_blocks(summary: Summary) -> list[Block]:
    """By split and, where there is one label, by outcome."""
    splits, by_outcome = summary.table_one, len(summary.labels) == 1
    if not splits:
        return []
    parts = ["", ", positive", ", other"] if by_outcome else [""]

    def sizes(tally: Tally) -> list[int]:
        return [tally.examples, tally.positives[0], tally.examples - tally.positives[0]][: len(parts)]

    def cells(tallies: Sequence[Tally | None]) -> list[str]:
        return [
            cell
            for tally, split in zip(tallies, splits, strict=True)
            for cell in (map(_share, sizes(tally), sizes(split.total)) if tally else [""] * len(parts))
        ]

    rows = [
        ["Patients", *(cell for split in splits for cell in [count(split.people), "", ""][: len(parts)])],
        ["Examples", *(count(size) for split in splits for size in sizes(split.total))],
    ]
    for at, label in enumerate([] if by_outcome else summary.labels):
        rows.append([label.name, *(_share(split.total.positives[at], split.total.examples) for split in splits)])
    groups = {(column, name) for split in splits for column, own in split.groups.items() for name in own}
    for column, name in sorted(groups):
        rows.append(
            [f"{column}: {name or '(not recorded)'}", *cells([s.groups.get(column, {}).get(name) for s in splits])]
        )
    empty = "has none there, or is withheld" if summary.metadata.protected else "has none there, or is among the rarest"
    return [
        f"Examples, and their share of the column. A group with an empty cell {empty}.",
        Table(["", *(name + part for name in split_names(summary) for part in parts)], rows),
    ]


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.0%})" if whole else "0"
