"""Deals groups of rows into parts. The result depends on the groups' names alone, never on the order of the rows."""

from collections.abc import Mapping
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

SEED = b"noterisk splits"


def shuffled_places(groups: pa.Array, strata: pa.Array | None = None) -> NDArray[np.int64]:
    """The place of each row's group when the groups are sorted by stratum, and by a hash of their names within it.

    A group is in the greatest stratum of its rows.
    """
    rows = pa.table({"group": groups.cast(pa.string()), "stratum": np.zeros(len(groups)) if strata is None else strata})
    line = rows.group_by("group").aggregate([("stratum", "max")])
    hashes = [blake2b(group.encode(), digest_size=8, key=SEED).digest() for group in line["group"].to_pylist()]
    line = line.append_column("hash", pa.array(hashes, pa.binary()))
    line = line.sort_by([("stratum_max", "ascending"), ("hash", "ascending")])
    return np.asarray(pc.index_in(rows["group"], line["group"].combine_chunks()).to_numpy(), np.int64)


def assign_splits(groups: pa.Array, shares: Mapping[str, float], strata: pa.Array | None = None) -> pa.Array:
    """A part's name for each row, so that each stratum's groups are divided in proportion to `shares`."""
    places = shuffled_places(groups, strata)
    return _in_turn(int(places.max(initial=-1)) + 1, shares).take(places)


def _in_turn(count: int, shares: Mapping[str, float]) -> pa.Array:
    """Names in the order of Sainte-Laguë's method, so that every stretch of them is close to the shares."""
    names = sorted(name for name, share in shares.items() if share > 0)
    total = sum(shares.values())
    turns = np.concatenate([(np.arange(count) + 0.5) * total / shares[name] for name in names])
    owners = np.repeat(np.arange(len(names)), count)
    return pa.array(names).take(owners[np.argsort(turns.round(6), kind="stable")[:count]])


def deal_by_size(sizes: Mapping[str, int], parts: int) -> dict[str, int]:
    """A part for each group: from the largest down, each goes to the part that is smallest so far."""
    totals, dealt = np.zeros(parts, np.int64), {}
    for group in sorted(sizes, key=lambda group: (-sizes[group], group)):
        dealt[group] = int(totals.argmin())
        totals[dealt[group]] += sizes[group]
    return dealt
