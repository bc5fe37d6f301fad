"""Small cohorts written out by hand, and their features."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from bench.core.cohort import Cohort
from bench.core.features import FeatureOptions
from bench.core.traits import Traits
from bench.learn.features import featuriser


@dataclass
class Timeline:
    """One example that reads all of these steps. A step is a note's text, or a list of them."""

    steps: list
    split: str = "train"
    label: int = 0
    patient: str | None = None


def folder_in(cache):
    cache.root.mkdir(parents=True, exist_ok=True)
    return Path(mkdtemp(dir=cache.root))


def cohort_of(cache, timelines, given=False, **traits):
    """The notes lie in their file in a shuffled order. If `given`, a step is a list of observations instead."""
    steps = [[step] if isinstance(step, str) else step for timeline in timelines for step in timeline.steps]
    lengths = np.array([len(timeline.steps) for timeline in timelines])
    patients = np.array([timeline.patient or f"p{place}" for place, timeline in enumerate(timelines)])
    texts = [text for step in steps for text in step]
    ids = iter(range(7, 7 + 3 * len(texts), 3))
    notes = pa.table({"note_id": np.arange(len(texts)) * 3 + 7, "text": pa.array(texts, pa.string())})
    path = folder_in(cache) / "notes.parquet"
    parquet.write_table(notes.take(np.random.default_rng(0).permutation(len(texts))), path, row_group_size=16)
    content = (
        {"observations": pa.array(steps, pa.list_(pa.string()))}
        if given
        else {"notes": pa.array([[next(ids) for _ in step] for step in steps], pa.list_(pa.int64()))}
    )
    hours = np.concatenate([5.0 + 24 * np.arange(length) for length in lengths])
    examples = {
        "start": np.cumsum(lengths) - lengths,
        "stop": np.cumsum(lengths),
        "window": np.zeros(len(lengths)),
        "patient_id": patients,
        "split": [timeline.split for timeline in timelines],
        "labels": pa.array([[timeline.label] for timeline in timelines], pa.list_(pa.int8(), 1)),
    }
    return Cohort(
        ("label",),
        pa.table({"timeline": np.repeat(np.arange(len(lengths)), lengths), "hours": hours, **content}),
        pa.table(examples),
        pa.table({}),
        None if given else path,
        {},
        Traits(**traits),
    )


def featurise(name, cohort, cache, apply_to=None, **options):
    """The features, the remarks, and the folder of what was learned."""
    maker, learned, applied = featuriser(name, FeatureOptions(**options), cache), folder_in(cache), folder_in(cache)
    maker.learn(cohort, learned)
    remarks = maker.apply(learned, apply_to or cohort, applied)
    return maker.open(learned, applied), remarks, learned


def spelled(terms, step):
    return [terms.vocabulary[id] for id in terms.ids[terms.offsets[step] : terms.offsets[step + 1]]]
