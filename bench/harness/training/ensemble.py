"""The `ensemble` row: a blend of a board's other models, for each fold and seed, from their stored logits."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from bench.core import versions
from bench.core.features import read_together
from bench.core.predictions import Calibration, Cost, FitReport, Risks
from bench.core.registry import ENSEMBLE
from bench.core.results import Row, RowFold
from bench.harness.store.fits import read_calibration, read_fit, read_report, write_fit
from bench.harness.store.folder import stored
from bench.harness.store.ground_truth import read_ground_truth
from bench.harness.store.manifest import Manifest
from bench.harness.store.studies import Study
from bench.utils.arrays import Floats
from bench.utils.cache import Cache
from bench.utils.serialise import digest, to_json

MEMBERS = "members.json"
DEFAULT_MEMBER = "combined"
"""It is a blend already, weighed on far more examples than a validation split has."""


def blended(risks: Iterable[Risks]) -> Floats:
    from bench.harness.training.blend import logits_of

    return np.asarray(logits_of(np.stack(list(risks))).mean(0))


def _blend(
    results: Cache, truth_key: str, protocol: str, members: Mapping[str, RowFold], seed: int, folder: Path
) -> None:
    from bench.harness.training.blend import choose_blend
    from bench.scoring.calibration import calibrate
    from bench.scoring.metrics import macro_mcc

    folders = [results.path("fits", member.fits[seed]) for member in members.values()]

    def risks(split: str) -> Risks:
        fits = (read_fit(member, split) for member in folders)
        return np.stack([fit.calibration.probabilities(fit.logits) for fit in fits])

    truth = read_ground_truth(results, [truth_key], "valid")
    names = list(members)
    default = names.index(DEFAULT_MEMBER) if DEFAULT_MEMBER in names else None
    blend = choose_blend(risks("valid"), truth.labels, truth.person, truth.weights, default)
    chosen = [names[index] for index in blend.members]
    if len(chosen) == 1:  # its own calibration may have seen more examples, as a cross-fitting model's has
        thresholds = read_calibration(folders[blend.members[0]]).threshold
        calibration = Calibration([1.0] * len(thresholds), [0.0] * len(thresholds), thresholds)
    else:
        calibration = calibrate(blend.valid_logits, truth.labels, protocol, truth.weights)
    reports = [read_report(member) for member in folders]
    cost = Cost(
        fit_seconds=sum(report.cost.fit_seconds for report in reports),
        predict_seconds=sum(reports[index].cost.predict_seconds for index in blend.members),
        trained_examples=sum(report.cost.trained_examples for report in reports),
        predicted_examples=reports[0].cost.predicted_examples,
        peak_bytes=max(report.cost.peak_bytes for report in reports),
    )
    inputs = (tuple(member.featurisers) for member in members.values())
    encode_seconds = {names: report.encode_seconds for names, report in zip(inputs, reports, strict=True)}
    score = macro_mcc(calibration.decisions(blend.valid_logits), truth.labels, truth.weights)
    summary = FitReport(cost, score, sum(encode_seconds.values()), remarks=[f"Seed {seed} blends {', '.join(chosen)}."])
    outputs = {"valid": (blend.valid_logits, None), "test": (blended(risks("test")[blend.members]), None)}
    write_fit(folder, summary, calibration, outputs)
    (folder / MEMBERS).write_text(to_json(chosen))


def _fold(results: Cache, manifest: Manifest, fold: int, members: Mapping[str, RowFold]) -> RowFold:
    study = digest(versions.SCORING, {name: (member.study, member.fits) for name, member in members.items()})
    seconds = sum(Study.load(stored(results, "studies", member.study)).seconds for member in members.values())
    results.build("studies", study, Study(seconds=seconds).save)
    fits = tuple(digest(study, seed) for seed in range(manifest.metadata.seeds))
    blend = partial(_blend, results, manifest.ground_truth[fold], manifest.metadata.protocol, members)
    for seed, key in enumerate(fits):
        results.build("fits", key, partial(blend, seed))
    return RowFold(fits, study=study)


def blend_of(results: Cache, manifest: Manifest, members: Mapping[str, Row]) -> Row:
    folds = tuple(
        _fold(results, manifest, fold, {name: row.folds[fold] for name, row in members.items()})
        for fold in range(len(manifest.ground_truth))
    )
    reads = read_together(row.reads for row in members.values())
    return Row(ENSEMBLE, reads=reads, members=tuple(members), folds=folds, rules=next(iter(members.values())).rules)


def ensemble_row(results: Cache, manifest: Manifest) -> Row:
    """The blend of the manifest's finished models, but for controls and ablations."""
    members = {
        name: row
        for name, row in sorted(manifest.rows.items())
        if row.target and not (row.control or row.ablation_of) and all(results.has("fits", k) for k in row.fit_keys)
    }
    if len(members) < 2:
        return Row(ENSEMBLE, "skipped", "A blend needs two finished models on the board that are not controls.")
    return blend_of(results, manifest, members)
