"""Writes a trained row to a folder that can be shared."""

import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.core.features import FEATURISERS
from bench.core.registry import names_a_file
from bench.core.results import Count
from bench.harness.boards.load import summary_of
from bench.harness.inference.refit import needs_refit, refit
from bench.harness.inference.stored_run import EXPORT, StoredRun
from bench.harness.inference.terms import TERMS, shareable_terms
from bench.harness.options import RunOptions
from bench.harness.store.fits import CALIBRATION, MODEL
from bench.harness.store.folder import FORMAT, Store, stored
from bench.harness.store.manifest import Manifest
from bench.harness.store.text_profile import PROFILES
from bench.harness.store.text_rules import RULES
from bench.harness.training.ensemble import MEMBERS
from bench.harness.training.featurise import LEARNED
from bench.learn.features import readability
from bench.learn.hardware import local_device
from bench.report.console import json_rows
from bench.utils.atomic import check_empty, link_or_copy, new_folder
from bench.utils.cache import Cache
from bench.utils.serialise import to_json
from bench.utils.user_code import HELPERS, SOURCE


@dataclass(frozen=True)
class Export:
    """What to check before an export is shared."""

    terms: list[str]
    """All that it holds of the data's words, concepts and categories."""
    modules: list[str]
    """The user's own Python modules that it holds."""
    scores: dict[str, dict[str, float]]
    """If the model was fitted again for sharing: the `auroc` and `mcc` of the `stored` and of the `exported` one."""


def _user_modules(run: StoredRun) -> list[str]:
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
    """Copy the featurisers, and return their terms. Folds that share a frozen encoder share its copy too."""
    terms, copies = set[str](), dict[int, Path]()

    def copy_file(source: str, to: str) -> None:
        if earlier := copies.get(Path(source).stat().st_ino):
            link_or_copy(earlier, Path(to))
        else:
            shutil.copyfile(source, to)

    def copy(name: str, source: Path, folder: Path) -> None:
        shutil.copytree(source, folder / LEARNED, copy_function=copy_file)
        terms.update(shareable_terms(run, name, folder / LEARNED))

    for name, key in (pair for row in run.rows() for fold in row.folds for pair in fold.featurisers.items()):
        source = stored(run.results, "featurisers", key) / LEARNED
        written = draft.build("featurisers", key, partial(copy, name, source)) / LEARNED
        if FEATURISERS[name].pretrained:
            copies |= {file.stat().st_ino: written / file.relative_to(source) for file in source.rglob("*")}
    return terms


def _shareable(run: StoredRun) -> Manifest:
    """The manifest without its counts and local paths."""
    manifest = run.manifest.describing(flow={}, included=Count(0, 0), unused_rows={}, origin_id="")
    rows = {row.model: replace(row, target=Path(row.target).name) for row in run.rows()}
    options = replace(manifest.task_options, terminology=None)
    return replace(manifest, rows=rows, task_options=options, flags="", origin="", superseded=0)


def write_export(run: StoredRun, folder: Path) -> list[str]:
    """Write weights, vocabularies, the encoder, calibration and text rules, and give the terms taken from the data.

    An export holds no note, id, prediction, count or local path.
    """
    assert not needs_refit(run)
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


def _scores(store: Store, run: StoredRun) -> dict[str, float]:
    alone = replace(run.manifest, rows={run.name: replace(run.row, ablation_of=None)})
    [row] = json_rows(summary_of(store, alone))
    return {name: math.nan if row[name] is None else row[name] for name in ("auroc", "mcc")}


def export(
    folder: str | Path,
    task: str,
    model: str,
    out: str | Path = RunOptions.out,
    *,
    board: str | None = None,
    terminology: str | Path | None = None,
    device: str = "auto",
) -> Export:
    """Write a trained row to a folder that can be shared. A row that knows rare terms is first fitted without them.

    Args:
        folder: A new or empty folder.
        task: The run's task.
        model: The row's name.
        out: The store.
        board: Which run, if the store has several of that task and model.
        terminology: The run's terminology, if it has moved.
        device: Where to fit: `auto`, `cpu` or `cuda`.
    """
    run, scores = StoredRun.choose(Path(out), task, model, board, None), {}
    check_empty(Path(folder).expanduser())
    if needs_refit(run):
        store = Store.open(Path(out))
        scores["stored"] = _scores(store, run)
        run = refit(store, run, Path(terminology).expanduser() if terminology else None, local_device(device))
        scores["exported"] = _scores(store, run)
    return Export(write_export(run, Path(folder)), _user_modules(run), scores)
