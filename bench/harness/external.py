"""The external-validation board: a trained row, scored on another site's labels."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import bench
from bench.core.cache import digest
from bench.harness.answers import fingerprint, read_facts, write_answers
from bench.harness.boards import Summary, save_board, summary_of
from bench.harness.fits import Notes, read_calibration, write_fit
from bench.harness.manifest import StoredRow, read_manifest, write_manifest
from bench.harness.naming import apart_from_other_data, origin_of, with_variant
from bench.harness.predict import Scored

log = logging.getLogger(__name__)


def _write_external_fit(scored: Scored, seed: int, folder: Path) -> None:
    calibration = read_calibration(scored.trained.fit_folder(scored.trained.name, seed))
    write_fit(folder, Notes(scored.cost, 0.0), calibration, {"test": (scored.logits[seed], None)})


def external_board(scored: Scored, data: Sequence[Path], name: str | None) -> Summary | None:
    """Score labelled data from another site, with the stored calibration and thresholds."""
    store, trained, source, cohort = scored.store, scored.trained, scored.source, scored.cohort
    results, home, content = store.results, trained.manifest, source.key(store.cache)
    if not cohort.label_names:
        return None
    if content == home.data:
        log.info("This is the data that the model was trained on, so it makes no external-validation board.")
        return None
    answers = digest(home.answers, content, fingerprint(cohort, store.cache), bench.__version__)
    results.build(
        "answers",
        answers,
        partial(write_answers, cohort, home.head["task"], replace(source, synthetic=False), store.cache),
    )
    fits = [digest(answers, key) for key in trained.row.fits]
    for seed, key in enumerate(fits):
        results.build("fits", key, partial(_write_external_fit, scored, seed))
    head = home.head | read_facts(results, answers).head
    remark = f"External validation: trained, calibrated and given thresholds on '{home.head['dataset']}'."
    head |= {"dataset": name or source.name, "source_kind": source.kind, "synthetic": source.synthetic}
    head |= {"split": "test", "remarks": [remark, *head["remarks"]]}
    manifest = replace(home, head=head, answers=answers, data=content, verb="predict")
    manifest = replace(manifest, origin=origin_of(data, source.options), flags="--data DATA --csv FILE")
    manifest = apart_from_other_data(store, with_variant(manifest, f"trained-on-{home.head['dataset']}"))
    row = trained.row
    external = StoredRow("ok", control=row.control, settings=row.settings, fits=fits, encoder_hash=row.encoder_hash)
    with results.lock("manifests", digest(manifest.location)):
        earlier = read_manifest(store, manifest.location)
        rows = earlier.rows if earlier and earlier.answers == answers else {}
        manifest = replace(manifest, rows=dict(sorted((rows | {trained.name: external}).items())))
        write_manifest(store, manifest)
        save_board(store, manifest)
    return summary_of(store, manifest)
