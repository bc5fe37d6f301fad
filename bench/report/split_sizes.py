"""The people and cases of each split, as a private table for the console."""

from collections.abc import Sequence

from tabulate import tabulate

from bench.core.pooling import SplitSize


def split_sizes_text(labels: Sequence[str], sizes: Sequence[SplitSize]) -> str:
    """A column for each split or, with several folds, for each fold's test set."""
    columns = {size.split: size for size in sizes}
    if any(size.fold for size in sizes):
        columns = {f"fold {size.fold}": size for size in sizes if size.split == "test"}
    rows = {
        "people": [size.people for size in columns.values()],
        "examples": [size.examples for size in columns.values()],
    }
    for place, label in enumerate(labels):
        rows[f"cases of {label}"] = [size.cases[place] for size in columns.values()]
        if any(unknown := [size.unknown[place] for size in columns.values()]):
            rows[f"{label} unknown or censored"] = unknown
    heading = "Splits" if "train" in columns else "Tested in"
    return str(tabulate([[name, *counts] for name, counts in rows.items()], [heading, *columns], "plain", intfmt=","))
