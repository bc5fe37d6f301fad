"""Puts times on one local clock, so that they can be compared and a day means the hospital's own day."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.utils.time_zones import time_zone

type Times = NDArray[np.datetime64]
SECOND, HOUR, DAY = (np.timedelta64(1, unit).astype("m8[us]") for unit in ("s", "h", "D"))


def as_numpy(parsed: pa.RecordBatch) -> tuple[Times, Times]:
    """The times of `DateParser.parse` as written, and in UTC. A time with no zone is NaT in UTC."""
    written = parsed["time"].to_numpy(zero_copy_only=False)
    offsets = pc.multiply(parsed["offset"].cast(pa.int64()), 60).cast(pa.duration("s"))
    return written, written - offsets.to_numpy(zero_copy_only=False)


def is_midnight(times: Times) -> NDArray[np.bool_]:
    return np.asarray(times == times.astype("M8[D]"))


def _local(utc: Times, zone: tzinfo) -> Times:
    import pandas as pd

    return np.asarray(pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).tz_localize(None))


def _first_passing(local: Times, zone: tzinfo) -> Times:
    """For a time that the clock shows twice as summer time ends, the first of them in UTC. Otherwise NaT."""
    import pandas as pd

    index = pd.DatetimeIndex(np.minimum(local, np.datetime64("9999-01-01")))  # pandas cannot pass the end of 9999
    one, other = (
        np.asarray(index.tz_localize(zone, ambiguous=np.full(len(index), summer), nonexistent="NaT").tz_convert(None))
        for summer in (True, False)
    )
    return np.where(one != other, np.minimum(one, other), np.datetime64("NaT", "us"))


@dataclass(frozen=True)
class Clock:
    """The clock of a dataset. Wherever a time has two readings, it takes the one by which an example reads less."""

    zone: str | None = None
    """Without one, times stay as they are written."""
    several_zones: bool = False
    """Whether it is UTC only because the times are on no one place's clock."""

    def remarks(self) -> list[str]:
        return ["The times are in several zones, so they were converted to UTC."] if self.several_zones else []

    def convert(self, parsed: pa.RecordBatch, predicts: bool) -> pa.Array:
        """The times of `DateParser.parse` on this clock. `predicts` says that they are the times of predictions."""
        if self.zone is None:
            return parsed["time"]
        zone, (written, utc) = time_zone(self.zone), as_numpy(parsed)
        has_zone = ~np.isnat(utc)
        local = np.where(has_zone, _local(utc, zone), written)

        # The hour that is passed a second time is squeezed into its last second, which keeps all times in order.
        first = _first_passing(local, zone)
        again = np.where(has_zone, utc > first, ~np.isnat(first) & (not predicts)) & ~is_midnight(local)
        hour = local.astype("M8[h]")
        local = np.where(again, hour + (HOUR - SECOND) + (local - hour) / 3600, local)

        # A time written as midnight may be a date, so it must not become a precise time that is too early or too late.
        if predicts:
            date = np.minimum(written, local)
        else:
            date = np.where((local > written) & (utc != written), local + (DAY - SECOND), written)
        return pa.array(np.where(is_midnight(written), date, local), pa.timestamp("us"), from_pandas=True)
