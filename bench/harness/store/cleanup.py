"""Shows and frees the store's disk space."""

import shutil

from bench.core.errors import UserError
from bench.harness.estimate import size_of
from bench.harness.execution.status import in_use
from bench.harness.store.folder import Store
from bench.harness.store.manifest import manifests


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


def prune_results(store: Store) -> None:
    """Delete the weights, predictions and vocabularies that no board names, those of unfinished runs included."""
    _refuse_while_running(store)
    rows = [row for manifest in manifests(store) for row in manifest.rows.values()]
    named = {key for row in rows for key in (*row.fits, row.timing, *row.featurisers.values())}
    for kind in ("fits", "featurisers"):
        for entry in (store.results.root / kind).glob("*"):
            if entry.name not in named:
                shutil.rmtree(entry)
