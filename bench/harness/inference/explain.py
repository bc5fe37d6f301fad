"""Gathers what the page of `predict --explain` shows."""

import logging
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from bench.core.examples import Examples, Ints, ranges
from bench.core.features import FEATURISERS
from bench.harness.inference.scored_data import ScoredData
from bench.report.explanation import Patient, Step, write_explanations
from bench.text import find_mentions, load_terminology

MOST_PATIENTS = 200

log = logging.getLogger(__name__)


def _shown(scored: ScoredData) -> Ints:
    """The last example of each timeline, those with the highest risk at any time first."""
    examples = scored.examples
    timeline = scored.cohort.steps["timeline"].to_numpy()[examples.last]
    last, peak = np.zeros(timeline.max() + 1, np.int64), np.full(timeline.max() + 1, -1.0)
    order = np.argsort(examples.stop, kind="stable")
    last[timeline[order]] = order
    np.maximum.at(peak, timeline, np.nan_to_num(scored.risks).max(1))
    count = len(np.unique(timeline))
    if count > MOST_PATIENTS:
        log.info("The page shows the %d patients with the highest risk, of %d.", MOST_PATIENTS, count)
    return last[np.argsort(-peak, kind="stable")[: min(count, MOST_PATIENTS)]]


def _at_every_step(scored: ScoredData, finals: Examples) -> tuple[Examples, Ints]:
    """An example at each step up to each of these, and which of these it leads to."""
    timeline = scored.cohort.steps["timeline"].to_numpy()
    first = np.searchsorted(timeline, timeline[finals.last]).astype(np.int64)
    owner, stop = np.repeat(np.arange(len(finals)), finals.stop - first), ranges(first, finals.stop) + 1
    start = np.maximum(first[owner], stop - (finals.stop - finals.start)[owner])
    return replace(finals.take(owner), start=start, stop=stop), owner


def _texts(scored: ScoredData, steps: Ints) -> list[str]:
    cohort = scored.cohort
    if cohort.notes is None:
        return [" ".join(terms) for terms in cohort.steps["observations"].take(steps).to_pylist()]
    ids = cohort.steps["notes"].take(steps).to_pylist()
    wanted = [("note_id", "in", {note for step in ids for note in step})]
    notes = pq.read_table(cohort.notes, columns=["note_id", "text"], filters=wanted, partitioning=None)
    text = dict(zip(notes["note_id"].to_pylist(), notes["text"].fill_null("").to_pylist(), strict=True))
    return ["\n\n".join(text[note] for note in step) for step in ids]


def _concepts(scored: ScoredData, texts: list[str]) -> list[list[tuple[int, int, str]]] | None:
    """Where each concept is mentioned, for a model whose terms are a terminology's concepts and not words."""
    run = scored.fitted.run
    inputs = run.manifest.rows[run.members(0, 0)[0]].folds[0].featurisers
    if (
        scored.terminology is None
        or scored.cohort.notes is None
        or not any(FEATURISERS[name].concepts for name in inputs)
    ):
        return None
    found = defaultdict(list)
    for mention in find_mentions(texts, load_terminology(scored.terminology, scored.cache)).to_pylist():
        found[mention["row"]].append((mention["start"], mention["end"], mention["concept"]))
    return [found[row] for row in range(len(texts))]


def explain_page(scored: ScoredData, path: Path) -> None:
    """Risks are the mean over all fits. Weights and clusters are the first fit's or, in a blend, its best member's."""
    trained = scored.fitted.run
    names = trained.layout.label_names
    finals = scored.examples.take(_shown(scored))
    every, owner = _at_every_step(scored, finals)
    risks = scored.fitted.seed_risks(every).mean(0)
    member = trained.members(0, 0)[0]
    finals, every = trained.as_read_by(member, 0, finals), trained.as_read_by(member, 0, every)
    model = scored.fitted.model(member, 0, 0, every)
    clusters = model.clusters(every)
    explanations = {name: found for label, name in enumerate(names) if (found := model.explain(finals, label))}
    if not explanations:
        log.warning("%s gives no weights for steps or words, so the page shows its risks alone.", model.card.name)
    texts, facts = _texts(scored, every.last), scored.cohort.steps.select(["patient_id", "time"]).take(every.last)
    concepts = _concepts(scored, texts)
    steps = [
        Step(
            f"{time:%Y-%m-%d %H:%M}" if time else "",
            texts[row],
            risks[row].tolist(),
            int(clusters.assignment[row]) if clusters else None,
            concepts[row] if concepts else None,
        )
        for row, time in enumerate(facts["time"].to_pylist())
    ]
    bounds = np.searchsorted(owner, np.arange(len(finals) + 1)).tolist()
    patients = [
        Patient(facts["patient_id"][first].as_py(), steps[first:end], {n: e[index] for n, e in explanations.items()})
        for index, (first, end) in enumerate(pairwise(bounds))
    ]
    write_explanations(patients, names, trained.name, path)
