"""The numbers that summarise one example's history of one code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bench.core.events import VALUE_MARK
from bench.core.histories import Histories
from bench.utils.arrays import Ints, offsets_of

type Numbers = NDArray[np.float64]

WINDOWS = {"6 hours": 6, "24 hours": 24, "4 days": 96, "14 days": 336, "90 days": 2160, "year": 8766, "5 years": 43830}
"""In hours. Each code is given those that divide its own events, so they suit an ICU and primary care alike."""
EVER = ""
COUNT, LAST, RECENCY, LATEST = "count", "last value", "hours since the last", "among the latest"
SPREAD = ("mean", "lowest", "highest", "change")
"""The statistics of several values. `change` is the last value less the first."""


@dataclass(frozen=True)
class CodeSummary:
    """One statistic of one code's events in one of the `WINDOWS`, or `EVER`."""

    code: str
    statistic: str
    window: str = EVER


def _reduced(function: np.ufunc, values: Numbers, start: Ints, stop: Ints) -> Numbers:
    """The function over each `values[start[i]:stop[i]]`. Nothing outside that range touches its result."""
    return np.asarray(function.reduceat(values, np.stack([start, stop], 1).ravel())[::2]) if len(start) else np.zeros(0)


@dataclass(frozen=True)
class Statistics:
    histories: Histories

    @cached_property
    def _measured(self) -> tuple[Numbers, Ints]:
        """The events' numbers without the blanks, and how many of them come before each event."""
        given = ~np.isnan(self.histories.numbers)
        return np.append(self.histories.numbers[given], 0), offsets_of(given.astype(np.int64))

    def values_in(self, start: Ints, stop: Ints) -> Ints:
        """How many of these events have a number."""
        return np.asarray(self._measured[1][stop] - self._measured[1][start])

    @cached_property
    def among_the_latest(self) -> NDArray[np.bool_]:
        """For each history, whether no other value of its code's first part, such as `stage`, came later."""
        histories, hours = self.histories, np.nan_to_num(self.histories.hours_since_last, nan=np.inf)
        parents = np.unique([code.rpartition(VALUE_MARK)[0] for code in histories.codes], return_inverse=True)[1]
        group = np.unique(histories.example * len(parents) + parents[histories.code], return_inverse=True)[1]
        least = np.full(len(hours), np.inf)
        np.minimum.at(least, group, hours)
        return np.asarray(hours == least[group])

    def of(self, statistic: str, which: Ints, start: Ints) -> tuple[Ints, Numbers]:
        """Those of the histories `which` that have the statistic among their events from `start` on, and its values."""
        stop = self.histories.stop[which]
        if statistic == COUNT:
            return which[stop > start], (stop - start)[stop > start].astype(float)
        if statistic == RECENCY:
            timed = which[~np.isnan(self.histories.hours_since_last[which])]
            return timed, self.histories.hours_since_last[timed]
        if statistic == LATEST:
            latest = which[self.among_the_latest[which]]
            return latest, np.ones(len(latest))
        values, before = self._measured
        enough = self.values_in(start, stop) > (statistic == "change")
        which, start, stop = which[enough], before[start[enough]], before[stop[enough]]
        if statistic == LAST:
            return which, values[stop - 1]
        if statistic == "change":
            return which, values[stop - 1] - values[start]
        result = _reduced({"mean": np.add, "lowest": np.minimum, "highest": np.maximum}[statistic], values, start, stop)
        return which, result / (stop - start) if statistic == "mean" else result


class Summariser:
    """Computes a list of summaries, which are the columns of a matrix."""

    def __init__(self, summaries: Sequence[CodeSummary]) -> None:
        codes = dict.fromkeys(summary.code for summary in summaries)
        self._codes = {code: place for place, code in enumerate(codes)}
        self._columns: dict[str, dict[str, Ints]] = {}
        """By window and statistic, the column of each code. It is -1 for none, and for the code -1."""
        for column, summary in enumerate(summaries):
            by_statistic = self._columns.setdefault(summary.window, {})
            if summary.statistic not in by_statistic:
                by_statistic[summary.statistic] = np.full(len(codes) + 1, -1)
            by_statistic[summary.statistic][self._codes[summary.code]] = column

    def entries(self, histories: Histories, codes: Sequence[str]) -> Iterator[tuple[Ints, Ints, Numbers]]:
        """The example, column and value of each entry, in parts. `codes` are the histories' codes as we spell them."""
        code = np.array([self._codes.get(name, -1) for name in codes], np.int64)[histories.code]
        statistics = Statistics(histories)
        for window, by_statistic in self._columns.items():
            some = np.flatnonzero((np.max(list(by_statistic.values()), 0) >= 0)[code])
            start = histories.start_within(WINDOWS[window], some) if window else histories.start[some]
            for statistic, columns in by_statistic.items():
                wanted = columns[code[some]] >= 0
                which, values = statistics.of(statistic, some[wanted], start[wanted])
                yield histories.example[which], columns[code[which]], values
