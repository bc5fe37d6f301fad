"""What each example of a cohort may read of its events. This is the only way in which events reach a featuriser."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from bench.core.cohort import WHOLE_RECORD, Cohort
from bench.utils.arrays import Ints, offsets_of, ranges
from bench.utils.names import in_category

EVENTS_AT_ONCE = 1 << 19
HISTORIES_AT_ONCE = 1 << 19
HOUR = 3_600_000_000
_BASELINE = np.iinfo(np.int64).min // 2
"""Stands for no time. It is before every time, and times can be subtracted from it."""


def _microseconds(times: pa.ChunkedArray) -> Ints:
    return np.asarray(times.cast(pa.int64()).fill_null(_BASELINE).to_numpy())


def _run_starts(table: pa.Table, *columns: str) -> Ints:
    """The rows that differ from the row before in one of these columns."""
    differs = np.arange(len(table)) == 0
    for column in (table[name].fill_null("") for name in columns):
        differs[1:] |= pc.not_equal(column[1:], column[:-1]).to_numpy()
    return np.flatnonzero(differs)


class _Series:
    """Some patients' events. A series is one patient's events of one code, in order of time."""

    def __init__(self, events: pa.Table, withheld: tuple[str, ...]) -> None:
        self.bounds = np.append(_run_starts(events, "patient_id", "visit_id", "code"), len(events))
        self.heads = events.take(self.bounds[:-1])
        coded = self.heads["code"].combine_chunks().dictionary_encode()
        self.codes: list[str] = coded.dictionary.to_pylist()
        self.code = np.asarray(coded.indices.to_numpy(), np.int64)
        self.allowed = np.array([not any(in_category(code, name) for name in withheld) for code in self.codes])
        self.known, self.numbers = _microseconds(events["known"]), events["number"].to_numpy()
        self._times, rank = np.unique(self.known, return_inverse=True)
        self._keys = np.repeat(np.arange(len(self.code)), np.diff(self.bounds)) << 32 | rank

    def after(self, series: Ints, times: Ints, which: Ints) -> Ints:
        """Where the events of `series[i]` that became known after `times[which[i]]` begin."""
        return self._keys.searchsorted(series << 32 | self._times.searchsorted(times, "right")[which])


@dataclass(frozen=True)
class Histories:
    """All that some examples may read. A history is one example's events of one code, of which there is at least one.

    History i has the events `start[i] .. stop[i] - 1`, oldest first. Histories are in the order of their events.
    """

    rows: Ints
    """The positions of the examples in the cohort."""
    example: Ints
    """For each history, its example's place in `rows`."""
    stop: Ints
    _series: Ints
    _events: _Series
    _until: Ints

    @property
    def codes(self) -> list[str]:
        return self._events.codes

    @cached_property
    def code(self) -> Ints:
        """For each history, its code's place in `codes`."""
        return self._events.code[self._series]

    @cached_property
    def start(self) -> Ints:
        return np.asarray(self._events.bounds[self._series])

    @property
    def numbers(self) -> NDArray[np.float64]:
        """Each event's number, or NaN. Only those within a history may be read."""
        return np.asarray(self._events.numbers)

    @cached_property
    def _now(self) -> Ints:
        """An example that reads the whole record stands at its last event."""
        latest = np.full(len(self.rows), _BASELINE)
        np.maximum.at(latest, self.example, self._events.known[self.stop - 1])
        return np.where(self._until == np.datetime64(WHOLE_RECORD, "us").astype(np.int64), latest, self._until)

    @cached_property
    def hours_since_last(self) -> NDArray[np.float64]:
        """For each history, how long ago its last event became known. NaN if that is a baseline value."""
        known = self._events.known[self.stop - 1]
        return np.where(known == _BASELINE, np.nan, (self._now[self.example] - known) / HOUR)

    def start_within(self, hours: float, which: Ints) -> Ints:
        """Where the events of the last so many hours begin in these histories. No baseline value is among them."""
        edge = np.maximum(self._now - round(hours * HOUR), _BASELINE)
        return np.minimum(self._events.after(self._series[which], edge, self.example[which]), self.stop[which])


def _by_patient(path: Path) -> Iterator[pa.Table]:
    """The events in parts, none of which divides a patient."""
    with pq.ParquetFile(path) as file:
        held = file.schema_arrow.empty_table()
        for batch in file.iter_batches(EVENTS_AT_ONCE):
            held = pa.concat_tables([held, pa.Table.from_batches([batch])])
            if last := pc.index(held["patient_id"], held["patient_id"][-1]).as_py():
                yield held[:last]
                held = held[last:]
    if len(held):
        yield held


def _histories(series: _Series, patient: Ints, examples: pa.Table) -> Histories:
    """`patient` has the number of each series' patient. `examples` is sorted by that number."""
    theirs, until = examples["patient"].to_numpy(), _microseconds(examples["until"])
    some = np.arange(*patient.searchsorted([theirs[0], theirs[-1] + 1]))
    some = some[series.allowed[series.code[some]]]
    first, end = theirs.searchsorted(patient[some], "left"), theirs.searchsorted(patient[some], "right")
    each, example = np.repeat(some, end - first), ranges(first, end)
    stop = series.after(each, until, example)
    read = stop > series.bounds[each]
    if (visits := series.heads["visit_id"]).null_count < len(visits):
        general = visits.is_null().to_numpy()[each]
        own = pc.equal(visits.take(each), examples["visit_id"].take(example)).fill_null(False).to_numpy()
        pair = example * len(series.codes) + series.code[each]
        read &= own | (general & ~np.isin(pair, pair[own]))  # a visit's own value replaces the patient's
    return Histories(examples["row"].to_numpy(), example[read], stop[read], each[read], series, until)


def histories_of(cohort: Cohort, rows: Ints | None = None) -> Iterator[Histories]:
    """The histories of some examples, a few patients at a time. An example with no events may be in no part.

    Args:
        cohort: A cohort that has `events`.
        rows: Positions in `cohort.examples`; by default all.
    """
    assert cohort.events
    rows = np.arange(len(cohort.examples)) if rows is None else rows
    examples = cohort.examples.select(["patient_id", "visit_id", "until"]).take(rows).append_column("row", [rows])
    examples = examples.sort_by([("patient_id", "ascending"), ("until", "ascending")])
    ids = examples["patient_id"].combine_chunks().dictionary_encode()
    for events in _by_patient(cohort.events.file()):
        series = _Series(events, cohort.events.withheld)
        firsts = _run_starts(series.heads, "patient_id")
        sizes = np.diff(firsts, append=len(series.heads))
        places = pc.index_in(ids.dictionary, series.heads["patient_id"].take(firsts)).take(ids.indices)
        present = examples.append_column("patient", places).filter(places.is_valid()).sort_by("patient")
        parts = offsets_of(sizes[present["patient"].to_numpy()])[:-1] // HISTORIES_AT_ONCE
        for part in np.unique(parts):
            yield _histories(series, np.repeat(np.arange(len(sizes)), sizes), present.filter(parts == part))
