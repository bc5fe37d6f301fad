"""Puts the scored data, and the explanations of some patients' risks, into the page's contents."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.harness.inference.explain.clusters import cluster_words, clusters_of
from bench.harness.inference.explain.drivers import drivers_of
from bench.harness.inference.explain.notes import step_texts
from bench.harness.inference.explain.patients import Patients
from bench.harness.inference.explain.weights import distinct_fits, mean_weights
from bench.harness.inference.risk_table import left_out
from bench.harness.inference.scored_data import ScoredData
from bench.report.explanation import Drivers, ExplainedPatient, LabelRisks, Listed, Note, Page, write_page
from bench.utils.arrays import Ints

log = logging.getLogger(__name__)


def _times(column: pa.ChunkedArray, rows: Ints) -> list[str]:
    """The times of these rows as text, to the minute. A missing time is empty."""
    times = np.datetime_as_string(column.take(rows).to_numpy(), "m").tolist()
    return [time.replace("NaT", "").replace("T", " ") for time in times]


def _listed(scored: ScoredData, patients: Patients, explained: Ints) -> list[Listed]:
    """Every patient of the data. Those with no example come last."""
    examples, latest = scored.cohort.examples, patients.latest
    record = {patient: number for number, patient in enumerate(explained.tolist())}
    columns = zip(
        examples["patient_id"].take(latest).to_pylist(),
        _times(examples["time"], latest),
        patients.risks[latest].tolist(),
        patients.peak_risks.tolist(),
        scored.reasons[latest].tolist(),
        strict=True,
    )
    listed = [Listed(*row, record.get(patient)) for patient, row in enumerate(columns)]
    unscored = left_out(scored.cohort).filter(~pc.field("patient_id").isin(examples["patient_id"].unique()))
    reasons = dict(zip(unscored["patient_id"].to_pylist(), unscored["reason"].to_pylist(), strict=True))
    return listed + [Listed(id, "", [], [], reason, None) for id, reason in reasons.items()]


def _notes(scored: ScoredData, steps: Ints) -> dict[int, Note]:
    notes = map(Note, _times(scored.cohort.steps["time"], steps), step_texts(scored.cohort, steps).to_pylist())
    return dict(zip(steps.tolist(), notes, strict=True))


def _records(
    scored: ScoredData, patients: Patients, explained: Ints, drivers: Mapping[tuple[int, int], Drivers]
) -> list[ExplainedPatient]:
    """What the page shows of each explained patient. The keys of `drivers` are an example and a label."""
    notes = _notes(scored, np.array(sorted({step.step for one in drivers.values() for step in one.steps}), np.int64))
    examples = patients.examples.take(explained)
    times, clusters = _times(scored.cohort.examples["time"], examples.values), clusters_of(scored, examples.values)
    records = []
    for patient, start, stop in zip(explained, examples.offsets[:-1], examples.offsets[1:], strict=True):
        own = examples.values[start:stop].tolist()
        labels = [
            LabelRisks(risks, own.index(peak), drivers[peak, label], drivers.get((own[-1], label)))
            for label, (risks, peak) in enumerate(
                zip(patients.risks[own].T.tolist(), patients.peak[patient].tolist(), strict=True)
            )
        ]
        steps = {step.step for label in labels for one in (label.peak, label.latest) if one for step in one.steps}
        path = None if clusters is None else clusters[start:stop].tolist()
        records.append(ExplainedPatient(times[start:stop], labels, {step: notes[step] for step in steps}, path))
    return records


def explain_page(scored: ScoredData, path: Path, chosen: bool = False, as_of: str | None = None) -> None:
    """List every patient. Explain those at most risk or, if the user has `chosen` the patients, all who have a risk."""
    run, patients = scored.fitted.run, Patients.of(scored)
    with_risk = np.flatnonzero(~np.isnan(patients.peak_risks[:, 0]))
    explained = with_risk if chosen else patients.at_most_risk(scored)
    wanted = {
        (int(example), label)
        for patient in explained
        for label, peak in enumerate(patients.peak[patient])
        for example in (peak, patients.latest[patient])
        if not scored.reasons[example]
    }
    examples, labels = np.array(sorted(wanted), np.int64).reshape(-1, 2).T
    weights = mean_weights(scored, examples, labels)
    drivers = dict(zip(sorted(wanted), drivers_of(scored, examples, weights), strict=True))
    page = Page(
        model=run.name,
        labels=run.layout.label_names,
        as_of=as_of,
        at_labels=bool(scored.cohort.label_names),
        fits=len(distinct_fits(scored.fitted)),
        weighed_fits=weights.fits,
        clusters=cluster_words(scored),
        patients=_listed(scored, patients, explained),
    )
    write_page(page, _records(scored, patients, explained, drivers), path)
    if wanted and not weights.fits:
        log.warning("%s gives no weights for steps or words, so the page shows its risks alone.", run.name)
    if len(explained) < len(with_risk):
        counts = len(explained), len(with_risk)
        log.info("The page explains the %d of %d patients at most risk. --patient picks others.", *counts)
