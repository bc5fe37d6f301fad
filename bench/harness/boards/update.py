"""The one way onto a board, for trained models, scores made elsewhere and external validations."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from bench.core.registry import ENSEMBLE
from bench.core.results import Row
from bench.harness.boards.publish import save_pages
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import GROUND_TRUTH, read_cohort_info
from bench.harness.store.manifest import Manifest, all_manifests, read_manifest, write_manifest
from bench.harness.training.ensemble import ensemble_row
from bench.utils.cache import Cache
from bench.utils.serialise import digest

log = logging.getLogger(__name__)


def _fingerprints(results: Cache, manifest: Manifest) -> tuple[list[str], list[str]]:
    """For each fold, a hash of its examples with their notes; and for each, a hash of its structured data."""
    folds = [read_cohort_info(results, key) for key in manifest.ground_truth if results.has(GROUND_TRUTH, key)]
    return [fold.fingerprint for fold in folds], [fold.events_fingerprint for fold in folds]


def _comparable(results: Cache, earlier: Manifest, board: Manifest, new: Sequence[Row]) -> dict[str, Row]:
    """The earlier rows that were scored on the same examples, and with the same encoder and structured data."""
    (examples, events), (new_examples, new_events) = _fingerprints(results, earlier), _fingerprints(results, board)
    if earlier.terminology_hash != board.terminology_hash or examples != new_examples:
        return {}
    hashes = {row.variant: row.encoder_hash for row in new if row.encoder_hash}
    rows = ((name, row) for name, row in earlier.rows.items() if events == new_events or not row.reads_structured)
    return {name: row for name, row in rows if row.encoder_hash in ("", hashes.get(row.variant, row.encoder_hash))}


def _supersede(store: Store, earlier: Manifest, gone: set[str]) -> None:
    """Keep a board that loses rows, so that their trained models can still predict and be exported."""
    count = max(manifest.superseded for manifest in all_manifests(store) if manifest.location == earlier.location)
    kept = replace(earlier, superseded=count + 1)
    write_manifest(store, kept)
    if gone:
        log.warning(
            "%s left the board, as what they were run on has changed. `predict` and `export` still find them, as %s.",
            ", ".join(sorted(gone)),
            kept.name,
        )


def add_rows(store: Store, board: Manifest, new: Sequence[Row], ensemble: bool = False) -> Manifest:
    """Put rows on a board, beside those of earlier runs that can be compared with them, and write its pages.

    `board` has no rows. With `ensemble`, or if the board has that row already, the blend is made again.
    """
    with store.results.lock("manifests", digest(board.location)):
        earlier = read_manifest(store, board.location) or board
        rows = _comparable(store.results, earlier, board, new)
        kept = rows.keys() - {row.model for row in new if not row.folds}  # one that failed or was skipped has no fits
        if earlier.verb == "run" and any(row.folds and name not in kept for name, row in earlier.rows.items()):
            _supersede(store, earlier, earlier.rows.keys() - rows.keys() - {row.model for row in new})
        for row in new:
            old = rows.get(row.model)
            if old and old.fit_keys != row.fit_keys:  # its ablations were of the model as it was
                rows = {name: other for name, other in rows.items() if other.ablation_of != row.model}
            elif old:
                row = replace(row, timing=row.timing or old.timing, shares=row.shares or old.shares)
            rows[row.model] = row
        if board.verb == "run" and (ensemble or ENSEMBLE in rows):
            rows[ENSEMBLE] = ensemble_row(store.results, replace(board, rows=rows))
        manifest = replace(board, rows=dict(sorted(rows.items())))
        write_manifest(store, manifest)
        save_pages(store, manifest)
    return manifest
