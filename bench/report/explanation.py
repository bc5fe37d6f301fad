"""The private page of `predict --explain`: each patient's risk over time, and the steps and words behind it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bench.core.model import Explanation
from bench.report.website import fill
from bench.text import letters_only
from bench.utils.atomic import private_file

Json = dict[str, Any]

TERMS = 15
"""How many of a step's terms are marked and listed."""
TYPICAL_TERMS = 8
CHART = {"left": 50, "right": 690, "top": 12, "bottom": 132}
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Step:
    time: str
    """As the reader should see it; empty if unknown."""
    text: str
    """The step's notes or, for a source without text, its observations."""
    risks: Sequence[float]
    """For each label, the probability after this step."""
    cluster: int | None = None
    mentions: Sequence[tuple[int, int, str]] | None = None
    """Start, end and term of what the model read. Without them, terms are looked for in the text as whole words."""


@dataclass(frozen=True)
class Patient:
    id: str
    steps: Sequence[Step]
    explanations: Mapping[str, Explanation] = field(default_factory=dict)
    """By label, what drove the risk at step `explained`. Each covers as many steps up to that one as the model read."""
    explained: int = -1


def write_explanations(patients: Sequence[Patient], label_names: Sequence[str], model_name: str, path: Path) -> None:
    """Write one page that needs no other file, and that only its owner can read."""
    steps = [step for patient in patients for step in patient.steps]
    page = fill(
        "explanation.html.jinja",
        model=model_name,
        chart=CHART,
        patients=[_patient(patient, label_names) for patient in patients if patient.steps],
        typical=typical_terms(steps),
    )
    with private_file(path) as file:
        file.write(page.encode())


def typical_terms(steps: Sequence[Step]) -> dict[int, list[str]]:
    """For each cluster, the words that the most of its steps have and the fewest of the others."""
    clusters = [step.cluster for step in steps if step.cluster is not None]
    texts = letters_only(pa.array([step.text for step in steps if step.cluster is not None], pa.string()))
    sizes = Counter(clusters)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for cluster, text in zip(clusters, texts.to_pylist(), strict=True):
        counts[cluster].update(set(_words(text)))
    everywhere: Counter[str] = sum(counts.values(), Counter())

    def typical(cluster: int) -> list[str]:
        own, others = sizes[cluster], sizes.total() - sizes[cluster]
        strength = {
            word: n * math.log((n + 0.5) / (own + 1) / ((everywhere[word] - n + 0.5) / (others + 1)))
            for word, n in counts[cluster].items()
            if n * others > (everywhere[word] - n) * own
        }
        return sorted(strength, key=lambda word: (-strength[word], word))[:TYPICAL_TERMS]

    return {cluster: typical(cluster) for cluster in sorted(sizes)}


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(text))


def _patient(patient: Patient, label_names: Sequence[str]) -> Json:
    times = [step.time or f"step {number}" for number, step in enumerate(patient.steps, 1)]
    explained = range(len(times))[patient.explained]
    visits = groupby(zip(times, (step.cluster for step in patient.steps), strict=True), lambda visit: visit[1])
    return {
        "id": patient.id,
        "times": times,
        "explained": explained,
        "path": [(cluster, next(stay)[0]) for cluster, stay in visits if cluster is not None],
        "labels": [
            {
                "name": name,
                "risks": (risks := [float(step.risks[label]) for step in patient.steps]),
                "line": _line(risks),
                "steps": _influence(patient.steps[: explained + 1], patient.explanations.get(name)),
            }
            for label, name in enumerate(label_names)
        ],
    }


def _line(risks: Sequence[float]) -> Json:
    """The chart's points, on the smallest round scale that holds them."""
    scale = next((top for top in (0.1, 0.2, 0.5) if max(risks) <= top), 1.0)
    across = np.linspace(CHART["left"] + 15, CHART["right"] - 15, len(risks))
    down = CHART["bottom"] - np.array(risks) / scale * (CHART["bottom"] - CHART["top"])
    return {"scale": scale, "points": np.column_stack([across, down]).round(1).tolist()}


def _influence(steps: Sequence[Step], explanation: Explanation | None) -> list[Json]:
    """The steps that the model read, each with its share of all influence and its marked text."""
    if explanation is None:
        return []
    sizes = np.abs(explanation.steps)
    strongest = max((abs(weight) for terms in explanation.terms for weight in terms.values()), default=0)
    described = []
    for place, (weight, terms) in enumerate(zip(explanation.steps, explanation.terms, strict=True)):
        index = len(steps) - len(sizes) + place
        leading = sorted((term for term in terms if terms[term]), key=lambda term: (-abs(terms[term]), term))[:TERMS]
        weights = {term: terms[term] / strongest for term in leading}
        described.append(
            {
                "index": index,
                "share": float(weight / (sizes.sum() or 1)),
                "open": place == sizes.argmax(),
                "terms": [(term, _shade(weights[term]), terms[term]) for term in leading],
                "pieces": _marked(steps[index], weights),
            }
        )
    return described


def _shade(weight: float) -> str:
    """A class of the style sheet, for a weight within [-1, 1]."""
    return f"{'up' if weight > 0 else 'down'}{math.ceil(3 * abs(weight))}" if weight else ""


def _marked(step: Step, weights: Mapping[str, float]) -> list[tuple[str, str]]:
    """The whole text in pieces, each with its shade. Where terms overlap, the stronger shows."""
    shades = [""] * len(step.text)
    mentions = _occurrences(step.text, weights) if step.mentions is None else step.mentions
    for start, end, term in sorted((m for m in mentions if m[2] in weights), key=lambda m: abs(weights[m[2]])):
        shades[start:end] = [_shade(weights[term])] * len(shades[start:end])
    runs = groupby(zip(step.text, shades, strict=True), lambda character: character[1])
    return [("".join(character for character, _ in run), shade) for shade, run in runs]


def _occurrences(text: str, terms: Mapping[str, float]) -> list[tuple[int, int, str]]:
    found, words = list(_WORD.finditer(text)), _words(text)
    phrases = {phrase: term for term in reversed(list(terms)) if (phrase := _words(term))}
    return [
        (found[first].start(), found[first + length - 1].end(), phrases[words[first : first + length]])
        for length in sorted(set(map(len, phrases)))
        for first in range(len(words) - length + 1)
        if words[first : first + length] in phrases
    ]
