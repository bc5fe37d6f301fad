"""The `ensemble` row: a blend of a board's other models, seed by seed, from their stored logits."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core import versions
from bench.core.examples import Floats
from bench.core.results import Cost
from bench.harness.boards.load import stored
from bench.harness.store.fits import FitReport, read_fit, read_report, write_fit
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import read_ground_truth
from bench.harness.store.manifest import Manifest, StoredRow
from bench.utils.cache import Cache, digest, read_json, to_json

MEMBERS = "members.json"


def blended(probabilities: Iterable[NDArray[np.float64]]) -> Floats:
    from bench.harness.training.blend import logits_of

    return np.asarray(logits_of(np.stack(list(probabilities))).mean(0))


def _blend(results: Cache, manifest: Manifest, members: Mapping[str, StoredRow], seed: int, folder: Path) -> None:
    from bench.harness.training.blend import choose_blend
    from bench.scoring.calibration import calibrate
    from bench.scoring.metrics import macro_mcc

    folders = [results.path("fits", row.fits[seed]) for row in members.values()]

    def probabilities(split: str) -> NDArray[np.float64]:
        fits = (read_fit(member, seed, split) for member in folders)
        return np.stack([fit.calibration.probabilities(fit.logits) for fit in fits])

    answers = read_ground_truth(results, manifest.answers, "valid")
    blend = choose_blend(probabilities("valid"), answers.labels, answers.patient)
    calibration = calibrate(blend.valid_logits, answers.labels, manifest.head["protocol"])
    chosen = [list(members)[index] for index in blend.members]
    reports = [read_report(member) for member in folders]
    cost = Cost(
        fit_seconds=sum(member.cost.fit_seconds for member in reports),
        predict_seconds=sum(reports[index].cost.predict_seconds for index in blend.members),
        trained_examples=sum(member.cost.trained_examples for member in reports),
        predicted_examples=reports[0].cost.predicted_examples,
        peak_bytes=max(member.cost.peak_bytes for member in reports),
    )
    encodings = {
        tuple(row.featurisers): member.encode_seconds for row, member in zip(members.values(), reports, strict=True)
    }
    score = macro_mcc(calibration.decisions(blend.valid_logits), answers.labels)
    summary = FitReport(cost, score, sum(encodings.values()), remarks=[f"Seed {seed} blends {', '.join(chosen)}."])
    outputs = {"valid": (blend.valid_logits, None), "test": (blended(probabilities("test")[blend.members]), None)}
    write_fit(folder, summary, calibration, outputs)
    (folder / MEMBERS).write_text(to_json(chosen))


def ensemble_row(store: Store, manifest: Manifest, rows: Mapping[str, StoredRow]) -> StoredRow:
    results = store.results
    members = {
        name: row
        for name, row in sorted(rows.items())
        if row.target and not (row.control or row.ablation_of) and all(results.has("fits", key) for key in row.fits)
    }
    if len(members) < 2:
        return StoredRow("skipped", "A blend needs two finished models on the board that are not controls.")
    study = digest(versions.SCORING, {name: (row.study, row.fits) for name, row in members.items()})

    def total(folder: Path) -> None:
        studies = (stored(results, "studies", row.study) for row in members.values())
        seconds = sum(read_json(member / "study.json")["seconds"] for member in studies)
        (folder / "study.json").write_text(to_json({"settings": {}, "seconds": seconds, "remarks": []}))

    results.build("studies", study, total)
    fits = [digest(study, seed) for seed in range(manifest.head["seeds"])]
    for seed, key in enumerate(fits):
        results.build("fits", key, partial(_blend, results, manifest, members, seed))
    return StoredRow("ok", study=study, fits=fits, members=list(members))
