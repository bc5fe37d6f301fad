"""The people and cases of each split, as a private table for the console."""

from collections.abc import Mapping, Sequence

from tabulate import tabulate

from bench.core.cohort import SplitSize


def split_sizes_text(labels: Sequence[str], folds: Sequence[Mapping[str, SplitSize]]) -> str:
    """A column for each split or, with several folds, for each fold's test set."""
    columns = folds[0] if len(folds) == 1 else {f"fold {fold}": sizes["test"] for fold, sizes in enumerate(folds)}
    rows = {
        "people": [size.people for size in columns.values()],
        "examples": [size.examples for size in columns.values()],
    }
    for place, label in enumerate(labels):
        rows[f"cases of {label}"] = [size.cases[place] for size in columns.values()]
        if any(unknown := [size.unknown[place] for size in columns.values()]):
            rows[f"{label} unknown or censored"] = unknown
    heading = "Splits" if len(folds) == 1 else "Tested in"
    return str(tabulate([[name, *counts] for name, counts in rows.items()], [heading, *columns], "plain", intfmt=","))
