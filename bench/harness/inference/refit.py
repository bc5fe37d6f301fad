"""Fits a trained row again without the terms of few people, so that it may be shared.

`run` may use rare terms, since the store is private. The new fits have the row's own settings, folds and seeds.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from bench.core.errors import UserError
from bench.core.features import FEATURISERS, FeatureOptions, Profile
from bench.core.model import FitContext
from bench.core.privacy import MIN_PATIENTS
from bench.core.results import Row, RowFold
from bench.harness.inference.stored_run import StoredRun
from bench.harness.store.cohort_files import has_cohort, load_cohort
from bench.harness.store.folder import Store
from bench.harness.store.text_rules import rules_of
from bench.harness.training.ensemble import blend_of
from bench.harness.training.featurise import Featurisation
from bench.harness.training.fit import train
from bench.text.rules import rules_in_force
from bench.utils.progress import progress
from bench.utils.serialise import digest


def needs_refit(run: StoredRun) -> bool:
    return any(row.min_people < MIN_PATIENTS for row in run.rows())


def _fold(store: Store, run: StoredRun, row: Row, number: int, options: FeatureOptions) -> RowFold:
    fold, cohort = row.folds[number], run.manifest.ground_truth[number]
    inputs = {
        name: key if FEATURISERS[name].pretrained else digest(key, MIN_PATIENTS)
        for name, key in fold.featurisers.items()
    }

    def fit(seed: int, folder: Path) -> None:
        if not has_cohort(store, cohort):
            raise UserError("The store's copy of the training data is missing or damaged.", "Repeat the run.")
        splits = Featurisation(store, load_cohort(store, cohort), options).split_examples(inputs)
        context = FitContext(seed, options.device, options.threads, options.min_people)
        train(run.model_class(row), context, splits, fold.settings).save(folder)

    fits = tuple(digest(key, MIN_PATIENTS) for key in fold.fits)
    with progress(f"Fitting {row.model} again for sharing", len(fits)) as advance:
        for seed, key in enumerate(fits):
            store.results.build("fits", key, partial(fit, seed))
            advance(1)
    return replace(fold, fits=fits, featurisers=inputs)


def refit(store: Store, run: StoredRun, terminology: Path | None, device: str) -> StoredRun:
    """The run with no term of fewer than `MIN_PATIENTS` people. An ensemble chooses again among its chosen rows."""
    options = FeatureOptions(
        terminology=run.terminology(terminology, store.cache),
        max_tokens=run.manifest.max_tokens,
        device=device,
        min_people=MIN_PATIENTS,
        profile=cast(Profile, run.manifest.metadata.profile),
    )
    rows = {row.model: row for row in run.rows() if not row.members}
    for name, row in rows.items():
        if row.min_people < MIN_PATIENTS:
            with rules_in_force(rules_of(store.results, row)):
                folds = tuple(_fold(store, run, row, fold, options) for fold in run.folds)
            rows[name] = replace(row, folds=folds, min_people=MIN_PATIENTS)
    if run.row.members:
        rows[run.name] = blend_of(store.results, run.manifest, dict(rows))
    return replace(run, manifest=replace(run.manifest, rows=rows))
