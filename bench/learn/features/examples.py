"""A cohort's examples as a model is given them."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.examples import Examples, Steps
from bench.core.inputs import Input
from bench.learn.features.note_lists import places
from bench.learn.features.notes import note_texts, step_notes, steps_key
from bench.learn.features.ragged import RaggedArray
from bench.utils.arrays import Ints
from bench.utils.cache import Cache
from bench.utils.serialise import digest


def _note_lengths(notes: Path, wanted: Ints) -> Ints:
    """[2, notes]: ids, and lengths in characters."""
    import pyarrow.compute as pc

    parts = [np.stack([ids, pc.utf8_length(texts).to_numpy()]) for ids, texts in note_texts(notes, wanted)]
    return np.hstack([np.zeros((2, 0), np.int64), *parts])


def step_characters(cohort: Cohort, cache: Cache | None = None) -> Ints:
    """The length of each step's text. It takes a pass over the notes, which a cache keeps."""
    path, steps = cohort.notes, step_notes(cohort)
    if path is None:
        return np.zeros(len(steps), np.int64)
    if cache is None:
        ids, lengths = _note_lengths(path, steps.values)
    else:
        key = digest(versions.FEATURES, steps_key(cohort, cache))
        folder = cache.build("lengths", key, lambda to: np.save(to / "lengths.npy", _note_lengths(path, steps.values)))
        ids, lengths = np.load(folder / "lengths.npy")
    return RaggedArray(places(steps.values, ids), steps.offsets).sums(lengths)


def patient_numbers(cohort: Cohort) -> Ints:
    """A number for the person of each example."""
    numbers = cohort.people().combine_chunks().dictionary_encode().indices
    return np.asarray(numbers.to_numpy(), np.int64)


def examples_of(cohort: Cohort, inputs: dict[str, Input], cache: Cache | None = None) -> Examples:
    """All of the cohort's examples, with their labels."""
    hours, timeline = cohort.steps["hours"].to_numpy(), cohort.steps["timeline"].to_numpy()
    gaps = np.where(np.diff(timeline, prepend=-1) != 0, hours, np.diff(hours, prepend=0))
    followed = "days" in cohort.examples.column_names
    return Examples(
        Steps(hours.astype(np.float32), gaps.astype(np.float32), step_characters(cohort, cache), inputs),
        start=cohort.examples["start"].to_numpy(),
        stop=cohort.examples["stop"].to_numpy(),
        window=cohort.examples["window"].to_numpy().astype(np.float32),
        patient=patient_numbers(cohort),
        labels=cohort.labels(),
        class_weights=cohort.traits.class_weights,
        label_weights=cohort.label_weights(),
        days=cohort.by_label("days") if followed else None,
        events=cohort.by_label("events") if followed else None,
    )
