"""Writes a trained row to a folder that can be shared."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.core.registry import names_a_file
from bench.core.results import Count
from bench.harness.inference.stored_run import EXPORT, StoredRun
from bench.harness.inference.terms import TERMS, shareable_terms
from bench.harness.store.fits import CALIBRATION, MODEL
from bench.harness.store.folder import FORMAT, stored
from bench.harness.store.manifest import Manifest
from bench.harness.store.text_profile import PROFILES
from bench.harness.store.text_rules import RULES
from bench.harness.training.ensemble import MEMBERS
from bench.harness.training.featurise import LEARNED
from bench.learn.features import readability
from bench.utils.atomic import new_folder
from bench.utils.cache import Cache, to_json
from bench.utils.user_code import HELPERS, SOURCE


def user_modules(run: StoredRun) -> list[str]:
    """The names of the user's own Python modules that predicting runs."""
    codes = ((row, code) for row in run.rows() if (code := run.user_code(row)))
    return sorted({name for row, code in codes for name in (Path(row.target.rpartition(":")[0]).stem, *code.helpers)})


def _entries(run: StoredRun) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """The kind and key of each result that predicting needs, but for featurisers, with the parts that may be shared."""
    if run.results.has(PROFILES, run.manifest.ground_truth[0]):
        yield PROFILES, run.manifest.ground_truth[0], (readability.FILE,)
    for row in run.rows():
        yield from (("fits", key, (MODEL, CALIBRATION, MEMBERS)) for key in row.fit_keys)
        if row.rules:
            yield "rules", row.rules, (RULES,)
        if names_a_file(row.target):
            yield "studies", row.folds[0].study, (SOURCE, HELPERS)


def _copy(source: Path, parts: tuple[str, ...], folder: Path) -> None:
    for path in source.iterdir():
        if path.name in parts:
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, folder / path.name)


def _copy_featurisers(run: StoredRun, draft: Cache) -> set[str]:
    """Gives their terms."""
    terms = set[str]()

    def copy(name: str, key: str, folder: Path) -> None:
        _copy(stored(run.results, "featurisers", key), (LEARNED,), folder)
        terms.update(shareable_terms(run, name, folder / LEARNED))

    for name, key in (pair for row in run.rows() for fold in row.folds for pair in fold.featurisers.items()):
        draft.build("featurisers", key, partial(copy, name, key))
    return terms


def _shareable(run: StoredRun) -> Manifest:
    """The manifest without its counts and local paths."""
    manifest = run.manifest.describing(flow={}, included=Count(0, 0), unused_rows={}, origin_id="")
    rows = {row.model: replace(row, target=Path(row.target).name) for row in run.rows()}
    options = replace(manifest.task_options, terminology=None)
    return replace(manifest, rows=rows, task_options=options, flags="", origin="", superseded=0)


def export(run: StoredRun, folder: Path) -> list[str]:
    """Write weights, vocabularies, the encoder, calibration and text rules, and give the terms taken from the data.

    An export holds no note, id, prediction, count or local path.
    """
    description = {"name": run.name, "manifest": _shareable(run), "layout": run.layout, "texts_hash": run.texts_hash}
    with new_folder(folder) as root:
        draft = Cache(root)
        for kind, key, parts in _entries(run):
            draft.build(kind, key, partial(_copy, stored(run.results, kind, key), parts))
        terms = _copy_featurisers(run, draft)
        if draft.has(PROFILES, key := run.manifest.ground_truth[0]):
            terms.update(readability.TextProfile.load(draft.path(PROFILES, key)).words)
        shutil.rmtree(root / ".locks")
        (root / TERMS).write_text("".join(f"{term}\n" for term in sorted(terms)), "utf-8")
        (root / EXPORT).write_text(to_json({"format": FORMAT} | description))
    return sorted(terms)
