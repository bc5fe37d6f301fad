"""Chooses a dataset's `Clock` from the zones that its times are written in, or asks for `--time-zone`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, timedelta
from functools import partial
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.core.errors import UserError
from bench.records.io.clock import SECOND, Clock, as_numpy
from bench.records.io.dates import TimeColumn
from bench.records.io.table import RowBatch

ASK_FOR_ZONE = "Name the hospital's zone, as in --time-zone America/New_York, or give --time-zone UTC if it keeps UTC."
NO_ZONE = "the time has no zone while others have one, so they cannot be put in order"
HALF_HOUR, SECONDS_A_DAY = 1800, 86_400


def has_no_zone(parsed: pa.RecordBatch) -> pa.Array:
    """Which cells have a time of day and no zone."""
    return pc.and_(pc.and_not(parsed["time"].is_valid(), parsed["date_only"]), parsed["offset"].is_null())


@dataclass
class ZoneSurvey:
    """What has been seen of a dataset's times."""

    tables: set[str] = field(default_factory=set)
    has_dates: bool = False
    refuse_no_zone: Callable[[str, str], None] | None = None
    """Refuses the first time that has no zone."""
    offsets: list[pa.Table] = field(default_factory=list)
    """For each day and offset, its first and last time in UTC."""
    times_of_day: NDArray[np.int64] = field(default_factory=lambda: np.zeros(SECONDS_A_DAY, np.int64))
    """How many times are written at each second of the day."""
    inputs_in_utc: NDArray[np.int64] = field(default_factory=lambda: np.zeros(SECONDS_A_DAY, np.int64))
    """The same, of those that are written in UTC and are not the times of predictions."""

    def add(self, column: TimeColumn, batch: RowBatch, parsed: pa.RecordBatch) -> None:
        self.tables.add(column.table.name)
        self.has_dates |= bool(parsed["date_only"].true_count)
        if not self.refuse_no_zone and (faulty := has_no_zone(parsed)).true_count:
            self.refuse_no_zone = partial(batch.refuse, column.name, faulty)
        parsed = parsed.filter(parsed["time"].is_valid())
        written, utc = as_numpy(parsed)
        seconds = (written - written.astype("M8[D]")) // SECOND
        self.times_of_day += np.bincount(seconds, minlength=SECONDS_A_DAY)
        if not column.predicts:
            self.inputs_in_utc += np.bincount(seconds[utc == written], minlength=SECONDS_A_DAY)
        if parsed["offset"].null_count < len(parsed):
            zoned = pa.table({"offset": parsed["offset"].cast(pa.int64()), "day": utc.astype("M8[D]"), "utc": utc})
            ends = zoned.drop_null().group_by(["offset", "day"]).aggregate([("utc", "min"), ("utc", "max")])
            self.offsets.append(ends)

    def clock(self, given_zone: str | None) -> Clock:
        """Unless the user gives a zone, it is the writers' own clock, or UTC if they have none in common."""
        if not self.offsets:
            return Clock(given_zone)
        if given_zone:
            return Clock(given_zone if self.times_of_day[1:].any() else None)  # midnights alone are dates, and stay
        if self.refuse_no_zone:
            self.refuse_no_zone(NO_ZONE, ASK_FOR_ZONE)
        zone, tables = self._common_zone(), " and ".join(sorted(self.tables))
        if zone not in (None, "+00:00"):
            return Clock(zone)
        where = "in UTC" if zone else "in different zones"
        if self.has_dates or self._has_disguised_dates():
            dates = "some are plain dates" if self.has_dates else "so many are at one hour that they may be dates"
            raise UserError(f"The times of {tables} are {where}, and {dates}, whose zone is unknown.", ASK_FOR_ZONE)
        return Clock("UTC", several_zones=zone is None)

    def _common_zone(self) -> str | None:
        """The one offset that all times have, or else a zone whose summer and winter offsets they all follow."""
        seen = pa.concat_tables(self.offsets)
        seen = seen.group_by(["offset", "day"]).aggregate([("utc_min", "min"), ("utc_max", "max")])
        first, *others = seen["offset"].unique().to_pylist()
        if not others:
            return f"{'-' if first < 0 else '+'}{abs(first) // 60:02}:{abs(first) % 60:02}"
        samples = [
            (row[end].replace(tzinfo=UTC), timedelta(minutes=row["offset"]))
            for row in seen.to_pylist()
            for end in ("utc_min_min", "utc_max_max")
        ]
        places = (ZoneInfo(name) for name in sorted(available_timezones()) if "/" in name)
        fitting = (zone for zone in places if all(time.astimezone(zone).utcoffset() == at for time, at in samples))
        return next((zone.key for zone in fitting), None)

    def _has_disguised_dates(self) -> bool:
        """Whether many inputs share one round time of day amid precise times, as midnights do once they are in UTC."""
        is_round = np.arange(SECONDS_A_DAY) % HALF_HOUR == 0
        counts = self.inputs_in_utc
        expected = np.max([1, counts.sum() / 250, counts[~is_round].max()])
        return bool(self.times_of_day[~is_round].any() and counts[is_round].max() >= 5 * expected)
