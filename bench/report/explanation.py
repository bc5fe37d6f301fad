"""The private page of `predict --explain`. Its contents travel as JSON, from which `explanation.js` draws one patient.

A weight is a part of the log-odds of a risk, and a risk that is NaN is one that the model could not give.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import NamedTuple

from bench.report.website import fill
from bench.utils.atomic import private_file


class Word(NamedTuple):
    text: str
    """As a note spells it."""
    context: str
    """Such as `negated`; empty for a word that is plainly stated."""


class WeightedWord(NamedTuple):
    text: str
    context: str
    weight: float
    """Over all the steps that the prediction read."""
    step: int
    """Where it weighs most."""


class WeightedInput(NamedTuple):
    """A column of the structured data."""

    name: str
    weight: float


class Mark(NamedTuple):
    """One occurrence of a listed word in a step's text."""

    start: int
    end: int
    weight: float
    """That of the word in this step."""
    word: int
    """Its position in `Drivers.words`."""


class WeightedStep(NamedTuple):
    step: int
    """A key of `ExplainedPatient.notes`."""
    weight: float
    marks: Sequence[Mark]


@dataclass(frozen=True)
class Drivers:
    """What drove one prediction. Words and inputs come with the strongest first, and steps in order of time."""

    words: Sequence[WeightedWord]
    inputs: Sequence[WeightedInput]
    steps: Sequence[WeightedStep]
    other_steps: int
    """How many more steps the prediction read, whose weights add up to `other_weight`."""
    other_weight: float


@dataclass(frozen=True)
class LabelRisks:
    risks: Sequence[float]
    """At each of `ExplainedPatient.times`."""
    peak_at: int
    peak: Drivers
    latest: Drivers | None
    """None if the latest prediction has no risk."""


class Note(NamedTuple):
    time: str
    text: str


@dataclass(frozen=True)
class ExplainedPatient:
    """One patient's risks over time, with what drove them."""

    times: Sequence[str]
    """Of each prediction; empty where it is unknown."""
    labels: Sequence[LabelRisks]
    notes: Mapping[int, Note]
    """The steps that are shown."""
    clusters: Sequence[int] | None
    """At each time, if the model has clusters."""


class Listed(NamedTuple):
    """A row of the list of patients."""

    id: str
    time: str
    """That of the latest prediction."""
    latest: Sequence[float]
    """For each label; empty if the patient has no prediction."""
    peak: Sequence[float]
    reason: str
    """Why there is no latest risk."""
    record: int | None
    """The position of the patient's `ExplainedPatient`, if they are explained."""


@dataclass(frozen=True)
class Page:
    model: str
    labels: Sequence[str]
    as_of: str | None
    at_labels: bool
    """Whether the predictions are at the times of the data's labels, and not at every step."""
    fits: int
    """How many fits the risks are the mean of."""
    weighed_fits: int
    """The same for the weights. It is 0 if the model gives none."""
    clusters: Mapping[int, Sequence[Word]]
    """The words that are typical of each."""
    patients: Sequence[Listed]


def _plain(value: object) -> object:
    """With dataclasses as objects, tuples as lists, and numbers to five digits."""
    if isinstance(value, (int, str)):
        return value
    if isinstance(value, float):
        return float(f"{value:.5g}") if math.isfinite(value) else None
    if isinstance(value, (list, tuple)):
        return [*map(_plain, value)]
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return _plain(vars(value)) if is_dataclass(value) else value


def write_page(page: Page, records: Sequence[ExplainedPatient], path: Path) -> None:
    """Write one page that needs no other file, and that only its owner can read."""
    text = fill("explanation.html.jinja", page=page, contents=_plain(page), records=_plain(records))
    with private_file(path) as file:
        file.write(text.encode())
