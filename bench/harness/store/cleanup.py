"""Shows and frees the store's disk space."""

import shutil
from pathlib import Path

from bench.core.errors import UserError
from bench.harness.store.cohort_files import COHORTS, EVENTS, NOTES, notes_key
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import read_cohort_info
from bench.harness.store.job_log import in_use
from bench.harness.store.manifest import all_manifests, manifest_path


def size_of(path: Path) -> int:
    """The bytes of a file or folder. Folds share files through hard links, and such a file counts once."""
    stats = (file.stat() for file in (path, *path.rglob("*")) if file.is_file())
    return sum({stat.st_ino: stat.st_size for stat in stats}.values())


def usage(store: Store) -> list[tuple[str, int, int]]:
    """Each part of the cache and of the results, with its entries and bytes."""
    kinds = [kind for part in (store.cache, store.results) for kind in sorted(part.root.glob("[!.]*"))]
    return [(f"{kind.parent.name}/{kind.name}", len(list(kind.glob("[!.]*"))), size_of(kind)) for kind in kinds]


def _refuse_while_running(store: Store) -> None:
    if in_use(store):
        raise UserError(f"A run is using {store.root}.", "Wait until it ends.")


def clear_cache(store: Store) -> None:
    """Delete all that can be made again without training. Results stay."""
    _refuse_while_running(store)
    for kind in store.cache.root.iterdir():
        if kind.is_dir() and kind.name != ".locks":
            shutil.rmtree(kind)


def _forget_retrained_boards(store: Store) -> None:
    """Drop a superseded board once every model on it has been trained again on a later one."""
    later: set[tuple[str, str]] = set()
    for manifest in all_manifests(store):
        trained = {(manifest.location, name) for name, row in manifest.rows.items() if row.folds}
        if manifest.superseded and trained <= later:
            manifest_path(store, manifest.name).unlink()
        later |= trained


def prune_results(store: Store) -> None:
    """Delete the weights, predictions, vocabularies and training data that no board names, unfinished runs' too."""
    _refuse_while_running(store)
    _forget_retrained_boards(store)
    boards = all_manifests(store)
    rows = [row for manifest in boards for row in manifest.rows.values()]
    folds = [fold for row in rows for fold in row.folds]
    folds += [fold for row in rows for share in row.shares for fold in share.folds]
    named = {key for fold in folds for key in (*fold.fits, *fold.featurisers.values())} | {row.timing for row in rows}
    cohorts = {key for manifest in boards for key in manifest.ground_truth if store.results.has(COHORTS, key)}
    named |= cohorts | {notes_key(store, key) or "" for key in cohorts}
    named |= {read_cohort_info(store.results, key).events_key for key in cohorts}
    for kind in ("fits", "featurisers", COHORTS, NOTES, EVENTS):
        for entry in (store.results.root / kind).glob("*"):
            if entry.name not in named:
                shutil.rmtree(entry)
