"""Seeded, stratified splits that depend on the ids alone, never on the order of the rows."""

from collections.abc import Mapping
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SEED = b"noterisk splits"
EIGHT_ONE_ONE = {"train": 8.0, "valid": 1.0, "test": 1.0}
FOUR_TO_ONE = {"train": 4.0, "test": 1.0}


def assign_splits(groups: pa.Array, shares: Mapping[str, float], strata: pa.Array | None = None) -> pa.Array:
    """A split's name for each row. Rows of one group stay together, and a group is in its rows' greatest stratum.

    The groups are lined up by stratum, shuffled within it, and dealt to the splits in proportion to `shares`.
    """
    rows = pa.table({"group": groups.cast(pa.string()), "stratum": np.zeros(len(groups)) if strata is None else strata})
    line = rows.group_by("group").aggregate([("stratum", "max")])
    lots = [blake2b(group.encode(), digest_size=8, key=SEED).digest() for group in line["group"].to_pylist()]
    line = line.append_column("lot", pa.array(lots, pa.binary()))
    line = line.sort_by([("stratum_max", "ascending"), ("lot", "ascending")])
    places = pc.index_in(rows["group"], line["group"].combine_chunks()).to_numpy()
    return _deal(len(line), shares).take(places)


def _deal(count: int, shares: Mapping[str, float]) -> pa.Array:
    """Names in the order of Sainte-Laguë's method, so that every stretch of them is close to the shares."""
    names = sorted(name for name, share in shares.items() if share > 0)
    total = sum(shares.values())
    turns = np.concatenate([(np.arange(count) + 0.5) * total / shares[name] for name in names])
    owners = np.repeat(np.arange(len(names)), count)
    return pa.array(names).take(owners[np.argsort(turns.round(6), kind="stable")[:count]])
