"""Chooses the columns of the matrix, and their scales, from the training examples. It reads no label."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.cohort import Cohort
from bench.core.events import VALUE_MARK
from bench.core.histories import Histories, histories_of
from bench.learn.features.examples import patient_numbers
from bench.learn.features.structured.scale import Scale, learn_scale
from bench.learn.features.structured.summaries import (
    COUNT,
    EVER,
    LAST,
    LATEST,
    RECENCY,
    SPREAD,
    WINDOWS,
    CodeSummary,
    Numbers,
    Statistics,
    Summariser,
)
from bench.utils.arrays import Ints

FEWEST_PEOPLE = 3
"""Nothing can be learned of a code that fewer have."""
MOST_COLUMNS = 20_000
MOST_VALUES = 50_000_000
"""In the training examples' rows."""
SAMPLED_PEOPLE = 2_000
"""A column's scale is learned from about so many."""
OFTEN = 0.05
"""A statistic of several values is kept if this share of a code's histories has several."""
WINDOW_SHARES = 0.1, 0.85
"""A window is kept if, on average, it holds between these shares of a history's events."""
MOST_WINDOWS = 3


@dataclass(frozen=True)
class Column:
    summary: CodeSummary
    scale: Scale


def column_names(columns: Sequence[Column]) -> Iterator[str]:
    """As in `creatinine: highest in the last 24 hours`. A plain code, or a value that never repeats, has no more."""
    measured = {column.summary.code for column in columns if column.summary.statistic == LAST}
    repeated = {column.summary.code for column in columns if column.summary.statistic in SPREAD}
    for column in columns:
        code, statistic, window = column.summary.code, column.summary.statistic, column.summary.window
        if statistic == COUNT and not column.scale.edges:
            statistic = "recorded" if code in measured else ""
        elif statistic == LAST and code not in repeated:
            statistic = ""
        detail = " ".join(filter(None, (statistic, window and f"in the last {window}")))
        yield f"{code}: {detail}" if detail else code


@dataclass(frozen=True)
class _Profile:
    """One code's histories. All but `people` are shares of them."""

    people: float
    measured: float
    repeated: float
    timed: float
    superseded: float
    in_windows: list[float]

    @classmethod
    def of(cls, tally: Numbers) -> "_Profile":
        measured, repeated, timed, superseded, *in_windows = (tally[1:] / tally[0]).tolist()
        return cls(float(tally[0]), measured, repeated, timed, superseded, in_windows)


def _one_each(cohort: Cohort, rows: Ints) -> Ints:
    """One example of each person, so that counting examples counts people. It is drawn at random, always alike."""
    shuffled = np.random.default_rng(0).permutation(rows)
    return np.sort(shuffled[np.unique(patient_numbers(cohort)[shuffled], return_index=True)[1]])


def _tallies(histories: Histories) -> Numbers:
    """[codes, fields]: sums over each code's histories, in the order of `_Profile`."""
    statistics, start, stop = Statistics(histories), histories.start, histories.stop
    hours, repeated = histories.hours_since_last, np.flatnonzero(stop - start > 1)
    fields = [stop > start, statistics.values_in(start, stop) > 0, stop - start > 1, ~np.isnan(hours)]
    fields.append(~statistics.among_the_latest)
    for window in WINDOWS.values():
        share = (hours < window).astype(float)
        share[repeated] = (stop[repeated] - histories.start_within(window, repeated)) / (stop - start)[repeated]
        fields.append(share)
    return np.stack([np.bincount(histories.code, field, len(histories.codes)) for field in fields], 1)


def _profiles(cohort: Cohort, rows: Ints, min_people: int) -> dict[str, _Profile]:
    """The codes that enough people have, the commonest first."""
    totals: dict[str, Numbers] = defaultdict(lambda: np.zeros(5 + len(WINDOWS)))
    for histories in histories_of(cohort, rows):
        for code, tally in zip(histories.codes, _tallies(histories), strict=True):
            totals[code] += tally
    common = sorted((-tally[0], code) for code, tally in totals.items() if tally[0] >= min_people)
    return {code: _Profile.of(totals[code]) for _, code in common[:MOST_COLUMNS]}


def _tiers(code: str, profile: _Profile) -> list[list[CodeSummary]]:
    """The summaries that can differ between a code's histories, in tiers from the most needed down."""
    repeats = profile.repeated >= OFTEN
    spread = SPREAD if repeats and profile.measured else ()
    least, most = WINDOW_SHARES
    windows = [name for name, share in zip(WINDOWS, profile.in_windows, strict=True) if least <= share <= most]
    is_category = VALUE_MARK in code and not profile.measured
    timing = [RECENCY] * bool(profile.timed) + [LATEST] * (is_category and profile.superseded >= OFTEN)
    tiers = [
        [CodeSummary(code, statistic) for statistic in [COUNT] + [LAST] * bool(profile.measured)],
        [CodeSummary(code, statistic) for statistic in (*timing, *spread)],
    ]
    return tiers + [
        [CodeSummary(code, statistic, window) for statistic in (COUNT, *spread)]
        for window in (windows[:MOST_WINDOWS] if repeats else ())
    ]


def _samples(cohort: Cohort, rows: Ints, summaries: list[CodeSummary], kept: Numbers) -> tuple[list[Numbers], Ints]:
    """For each summary, its values for the share `kept` of these examples, and how many examples have one."""
    summariser, luck = Summariser(summaries), np.random.default_rng(0).random(len(cohort.examples))
    counts, parts = np.zeros(len(summaries), np.int64), [(np.zeros(0, np.int32), np.zeros(0))]
    for histories in histories_of(cohort, rows):
        own_luck = luck[histories.rows]
        for examples, columns, values in summariser.entries(histories, histories.codes):
            counts += np.bincount(columns, minlength=len(summaries))
            drawn = own_luck[examples] < kept[columns]
            parts.append((columns[drawn].astype(np.int32), values[drawn]))
    columns, values = map(np.concatenate, zip(*parts, strict=True))
    ends = np.cumsum(np.bincount(columns, minlength=len(summaries)))
    return np.split(values[np.argsort(columns, kind="stable")], ends)[:-1], counts


def learn_columns(cohort: Cohort, min_people: int) -> tuple[list[Column], bool]:
    """The columns, each code's together, and whether some were left out for want of room."""
    train, min_people = cohort.rows("train"), max(min_people, FEWEST_PEOPLE)
    rows = _one_each(cohort, train)
    profiles = _profiles(cohort, rows, min_people)
    ranked = [
        (tier, one) for code in profiles for tier, some in enumerate(_tiers(code, profiles[code])) for one in some
    ]
    summaries = [summary for _, summary in sorted(ranked, key=lambda pair: pair[0])[:MOST_COLUMNS]]
    kept = SAMPLED_PEOPLE / np.array([profiles[summary.code].people for summary in summaries])
    columns, room = [], MOST_VALUES * len(rows) / max(len(train), 1)
    for summary, values, count in zip(summaries, *_samples(cohort, rows, summaries, kept), strict=True):
        if len(values) < min_people:
            continue
        scale = learn_scale(values, min_people, counts=summary.statistic == COUNT)
        says_yes_or_no = summary.statistic in (COUNT, LATEST) and count < len(rows)
        if (scale.edges or says_yes_or_no) and (room := room - count) >= 0:
            columns.append(Column(summary, scale))
    windows = [EVER, *WINDOWS]
    columns.sort(key=lambda column: (column.summary.code, windows.index(column.summary.window)))
    return columns, room < 0 or len(ranked) > MOST_COLUMNS
