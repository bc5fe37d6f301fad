"""A made-up cohort in which one word, or one measurement, gives each label away."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from bench.core.cohort import Cohort
from bench.core.traits import Traits
from bench.learn.contracts.events import planted_events
from bench.utils.cache import Cache
from bench.utils.columns import list_column
from bench.utils.serialise import digest

Signal = Literal["last", "first", "value", "none"]
TELLING = ("sepsis", "anemia", "delirium", "pneumonia", "ascites", "syncope")
"""The word that gives each label away, in the labels' order."""
FILLERS = (
    "abdomen ankle appetite artery aspirin bandage bladder bowel breath bruise calcium catheter chest cough cramp diet"
    " dizziness drain dressing edema elbow fatigue fever finger fluid gait glucose headache heart heparin hip insulin"
    " itch joint kidney knee liver lung morphine murmur muscle nausea neck nerve oxygen pain platelets potassium pulse"
    " pupil rash reflex rhythm saline scar shoulder skin sleep sodium spine sputum stomach stool suture sweat swelling"
    " thigh thirst throat tongue tremor urine vein vision vitamin vomiting weight wheeze wound wrist"
)
RATE = 0.4
FIRST_DAY = np.datetime64("2020-01-01", "us")


@dataclass(frozen=True)
class Planted:
    """The design of a made-up cohort: by default 600 training patients, each with four notes and one example."""

    signals: tuple[Signal, ...] = ("last",)
    """For each label, which note of a positive example holds its word.

    `value`: the last value of a measurement is high. `none`: the label is independent of the data.
    """
    train: int = 600
    valid: int = 100
    test: int = 200
    steps: int = 4
    irregular: bool = False
    """Timelines of 1 to `steps` steps with an example at each, and notes that are empty, long or of unknown words."""
    class_weights: bool = False
    seed: int = 0

    def cohort(self, cache: Cache) -> Cohort:
        """Times and note lengths say nothing of the labels."""
        random, patients = np.random.default_rng(self.seed), self.train + self.valid + self.test
        lengths = random.integers(1, self.steps + 1, patients) if self.irregular else np.full(patients, self.steps)
        timeline, ends = np.repeat(np.arange(patients), lengths), np.cumsum(lengths)
        last = np.arange(len(timeline)) if self.irregular else ends - 1
        patient = timeline[last]
        start = (ends - lengths)[patient]

        notes = [self._note(random) for _ in timeline]
        labels = random.random((len(last), len(self.signals))) < RATE
        for label, signal in enumerate(self.signals):
            if signal == "first":
                labels[:, label] = (random.random(patients) < RATE)[patient]
            if signal in ("first", "last"):
                for step in np.unique((start if signal == "first" else last)[labels[:, label]]):
                    _plant(TELLING[label], notes[step], random)
        texts = [", ".join(note) + "." * bool(note) for note in notes]
        table = pa.table({"note_id": np.arange(len(texts)), "text": texts})
        folder = cache.build(
            "planted", digest(self, texts), lambda to: parquet.write_table(table, to / "notes.parquet")
        )

        elapsed = np.cumsum(random.uniform(6, 72, len(timeline)))
        known = FIRST_DAY + (elapsed * 3600e6).astype("timedelta64[us]")
        raised = np.zeros((len(timeline), len(self.signals)))
        raised[last] = labels & (np.array(self.signals) == "value")
        steps = {
            "timeline": timeline.astype(np.int32),
            "patient_id": timeline.astype(str),
            "time": pa.nulls(len(timeline), pa.timestamp("us")),
            "hours": elapsed - elapsed[ends - lengths][timeline],
            "notes": [[step] for step in range(len(timeline))],
        }
        examples = {
            "start": start,
            "stop": last + 1,
            "window": np.full(len(last), 24.0),
            "patient_id": patient.astype(str),
            "visit_id": patient.astype(str),
            "time": pa.nulls(len(last), pa.timestamp("us")),
            "until": known[last],
            "split": np.repeat(["train", "valid", "test"], [self.train, self.valid, self.test])[patient],
            "labels": list_column(labels.astype(np.int8)),
        }
        return Cohort(
            label_names=TELLING[: len(self.signals)],
            steps=pa.table(steps),
            examples=pa.table(examples),
            visits=pa.table({"patient_id": np.arange(patients).astype(str)}),
            notes=folder / "notes.parquet",
            flow={},
            traits=Traits(class_weights=self.class_weights),
            events=planted_events(timeline, known, raised, self.seed, cache),
        )

    def _note(self, random: np.random.Generator) -> list[str]:
        kind = random.choice(["plain", "empty", "unknown", "long"], p=[0.8, 0.1, 0.07, 0.03]) if self.irregular else ""
        if kind == "unknown":
            return ["".join(random.choice(list("qxzjkv"), 9)) for _ in range(3)]
        words, size = FILLERS.split(), {"empty": 0, "long": 50}.get(kind, random.integers(8, 17))
        return [words[place] for place in random.integers(len(words), size=size)]


def _plant(word: str, note: list[str], random: np.random.Generator) -> None:
    """Put the word in place of a filler word, or add it if the note has none."""
    free = [place for place, other in enumerate(note) if other not in TELLING]
    if free:
        note[random.choice(free)] = word
    else:
        note.append(word)
