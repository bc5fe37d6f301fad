"""Looks for one term, note category, length of text, code or value that nearly gives a label away.

Such a thing is often written after the outcome was known. Only training and validation examples are looked at, and of
a large cohort only a sample, so the check takes seconds.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import betaln, ndtr

from bench.core.cohort import Cohort
from bench.harness.store.cohort_info import Leak
from bench.harness.training.structured_sample import structured_sample
from bench.learn.features.examples import patient_numbers
from bench.learn.features.notes import NOTES_AT_ONCE, chosen, step_notes
from bench.learn.features.ragged import RaggedArray
from bench.scoring.metrics import chance_auroc_error
from bench.text import split_words
from bench.utils.arrays import Ints, ranges

AUROC, MCC = 0.9, 0.8
"""One input that reaches either on its own is reported."""
CHANCE = 1e-3
"""The most that luck may explain a finding, after allowing for how many inputs were tried."""
EXAMPLES = 1000
"""About so many cases are sampled, over all labels, and as many others."""
LATEST_STEPS = 10
MOST_NAMED = 3
"""For each label."""


@dataclass(frozen=True)
class _Sample:
    """One label's cases and other examples, as places among the sampled rows. A person is in each at most once."""

    label: str
    cases: Ints
    others: Ints
    prevalence: float


def _samples(cohort: Cohort) -> tuple[Ints, list[_Sample]]:
    """The sampled rows of the cohort, and each label's part of them."""
    labels, unknown = cohort.labels(), cohort.unknown()
    person = patient_numbers(cohort)
    shuffled = np.random.default_rng(0).permutation(np.union1d(cohort.rows("train"), cohort.rows("valid")))
    quota = max(EXAMPLES // max(labels.shape[1], 1), 30)

    def first_people(rows: Ints) -> Ints:
        return rows[np.sort(np.unique(person[rows], return_index=True)[1])[:quota]]

    drawn = []
    for place, label in enumerate(cohort.label_names):
        known = shuffled[~unknown[shuffled, place]]
        case = labels[known, place] > 0
        if case.any() and not case.all():
            drawn.append((label, first_people(known[case]), first_people(known[~case]), float(case.mean())))
    rows = np.unique(np.concatenate([shuffled[:0], *(part for _, *parts, _ in drawn for part in parts)]))
    return rows, [_Sample(name, rows.searchsorted(yes), rows.searchsorted(no), rate) for name, yes, no, rate in drawn]


def _incidence(lists: RaggedArray, width: int) -> csr_array:
    return csr_array((np.ones(len(lists.values), np.bool_), lists.values, lists.offsets), (len(lists), width))


def _term_incidence(terms: Sequence[pa.Array]) -> tuple[csr_array, list[str]]:
    """[lists, distinct terms] for arrays of lists of terms, and those terms."""
    lists = pa.concat_arrays([part.cast(pa.list_(pa.string())) for part in terms])
    coded = lists.flatten().fill_null("").dictionary_encode()
    names = coded.dictionary.to_pylist()
    return _incidence(RaggedArray.like(lists, coded.indices.to_numpy()), len(names)), names


def _inputs(cohort: Cohort, rows: Ints) -> tuple[dict[str, tuple[csr_array, list[str]]], dict[str, Ints]]:
    """What the examples read: by kind the terms that each holds, and by name a number for each."""
    start, stop = cohort.step_ranges(rows)
    counts = {"the number of notes": stop - start}
    start = np.maximum(start, stop - LATEST_STEPS)
    notes = step_notes(cohort).take(ranges(start, stop))
    read = RaggedArray(notes.values, notes.offsets[RaggedArray.of(start, stop - start).offsets])
    if not len(read.values):
        return {}, counts
    if cohort.notes is None:
        ids = np.unique(read.values)
        terms = {"term": [cohort.steps["observations"].take(ids).combine_chunks()]}
    else:
        with pq.ParquetFile(cohort.notes, pre_buffer=False) as file:
            columns = {"note_id", "text", "category"} & set(file.schema_arrow.names)
            batches = list(chosen(file.iter_batches(NOTES_AT_ONCE, columns=sorted(columns)), read.values))
        table = pa.Table.from_batches(batches).sort_by("note_id")
        ids, texts = table["note_id"].to_numpy(), table["text"].fill_null("")
        terms = {"term": [split_words(part["text"].fill_null("")) for part in table.to_batches(NOTES_AT_ONCE)]}
        if "category" in columns:
            terms["category"] = [pa.ListArray.from_arrays(np.arange(len(ids) + 1), table["category"].combine_chunks())]
        lengths = pc.utf8_length(texts).to_numpy()
        last = step_notes(cohort).take(stop - 1)
        for name, some in {"the length of the notes": read, "the length of the last note": last}.items():
            counts[name] = RaggedArray(ids.searchsorted(some.values), some.offsets).sums(lengths)
    reads = _incidence(RaggedArray(ids.searchsorted(read.values), read.offsets), len(ids))
    found = {kind: _term_incidence(lists) for kind, lists in terms.items()}
    return {kind: (reads @ holds, names) for kind, (holds, names) in found.items()}, counts


def _log_choose(total: NDArray[np.int64] | int, taken: NDArray[np.int64] | int) -> NDArray[np.float64]:
    return np.asarray(-np.log1p(total) - betaln(total - taken + 1, taken + 1))


def _telling_terms(kind: str, holds: csr_array, names: list[str], sample: _Sample) -> Iterator[Leak]:
    cases, others, rate = len(sample.cases), len(sample.others), sample.prevalence
    hits, alarms = holds[sample.cases].sum(0), holds[sample.others].sum(0)
    of_cases, of_others = hits / cases, alarms / others
    share, gap = rate * of_cases + (1 - rate) * of_others, np.abs(of_cases - of_others)
    mcc = gap * np.sqrt(rate * (1 - rate) / np.maximum(share * (1 - share), 1e-12))
    # The hypergeometric probability of the counts, which is nearly all of Fisher's test for a table so extreme.
    luck = np.exp(_log_choose(cases, hits) + _log_choose(others, alarms) - _log_choose(cases + others, hits + alarms))
    telling = (((1 + gap) / 2 >= AUROC) | (mcc >= MCC)) & (luck * len(names) < CHANCE)
    for term in np.flatnonzero(telling):
        what = f"the {kind} '{names[term]}' ({of_cases[term]:.0%} of cases, {of_others[term]:.0%} of the others)"
        yield Leak(sample.label, what, float(1 + gap[term]) / 2)


def _telling_number(name: str, values: NDArray[Any], sample: _Sample, tried: int = 1) -> Iterator[Leak]:
    """Among the examples whose value is not NaN. `tried` is how many such numbers there are."""
    cases, others = (np.sort(own[~np.isnan(own)]) for own in (values[sample.cases], values[sample.others]))
    if not (len(cases) and len(others)):
        return
    below = (others.searchsorted(cases, "left") + others.searchsorted(cases, "right")).mean() / 2 / len(others)
    auroc = max(below, 1 - below)
    spread = chance_auroc_error(len(cases), len(others))
    if auroc >= AUROC and ndtr((0.5 - auroc) / spread) * tried < CHANCE:
        yield Leak(sample.label, name, float(auroc))


def _strongest(leaks: Iterable[Leak]) -> list[Leak]:
    return sorted(leaks, key=lambda leak: -leak.auroc)[:MOST_NAMED]


def find_leaks(cohort: Cohort) -> tuple[Leak, ...]:
    """The inputs that nearly give a label away: the strongest few of each kind, for each label."""
    rows, samples = _samples(cohort)
    if not samples:
        return ()
    terms, numbers = _inputs(cohort, rows)
    measured = {}
    if cohort.events and not cohort.events.curated:
        structured = structured_sample(cohort, rows)
        terms["feature or code"] = structured.holds, structured.codes
        measured = {f"the value of '{code}'": values for code, values in structured.last_values.items()}
    leaks: list[Leak] = []
    for sample in samples:
        found = [leak for name, values in numbers.items() for leak in _telling_number(name, values, sample)]
        for kind, (holds, names) in terms.items():
            found += _strongest(_telling_terms(kind, holds, names, sample))
        each = (_telling_number(name, values, sample, len(measured)) for name, values in measured.items())
        leaks += found + _strongest(chain.from_iterable(each))
    return tuple(leaks)
