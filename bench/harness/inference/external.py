"""The external-validation board: a trained row, scored on the labels of patients that its run has not seen."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import bench
from bench.harness.boards.load import Summary, replace_board, summary_of
from bench.harness.boards.naming import apart_from_other_data, origin_of, with_variant
from bench.harness.inference.predictor import Scored
from bench.harness.store import overlap
from bench.harness.store.fits import FitReport, read_calibration, write_fit
from bench.harness.store.ground_truth import fingerprint, read_cohort_info, write_ground_truth
from bench.harness.store.manifest import StoredRow, read_manifest
from bench.utils.cache import digest
from bench.utils.columns import with_column

KNOWN = "in the data of the run that trained the model"
UNCHECKED = "Whether some of these patients were in the training data could not be checked."

log = logging.getLogger(__name__)


def _without(scored: Scored, patients: Sequence[str]) -> Scored | None:
    """With these patients' visits excluded, or None if no example is left."""
    cohort, known = scored.cohort, pc.SetLookupOptions(pa.array(patients, pa.string()))
    rows = pc.indices_nonzero(pc.invert(pc.is_in(cohort.examples["patient_id"], options=known))).to_numpy()
    if not len(rows):
        return None
    visits = cohort.visits
    gone = pc.and_(pc.is_in(visits["patient_id"], options=known), pc.not_equal(visits["status"], "excluded"))
    for name, value in {"status": "excluded", "reason": KNOWN}.items():
        visits = with_column(visits, name, pc.if_else(gone, value, visits[name].cast(pa.string())))
    flow = {**cohort.flow, KNOWN: pc.sum(gone).as_py()}
    return replace(
        scored,
        cohort=replace(cohort, examples=cohort.examples.take(rows), visits=visits, flow=flow),
        examples=scored.examples.take(rows),
        logits=[logits[rows] for logits in scored.logits],
    )


def _unseen(scored: Scored) -> Scored | None:
    """What is left of the data without the run's own patients."""
    store, home, cohort = scored.store, scored.trained.manifest, scored.cohort
    if scored.source.key(store.cache) == home.data:
        return None
    with tempfile.TemporaryDirectory(dir=store.cache.root, prefix=".") as scratch:
        overlap.write_hashes(cohort, store.cache, Path(scratch))
        if not store.results.has(overlap.KIND, home.answers):
            if overlap.texts_hash(Path(scratch)) == scored.trained.texts_hash:
                return None
            log.warning("%s That needs the run's own store, after a `run` of this release.", UNCHECKED)
            return replace(scored, cohort=replace(cohort, remarks=(UNCHECKED, *cohort.remarks)))
        found = overlap.overlap(store.results.path(overlap.KIND, home.answers), Path(scratch), store.cache)
    unseen = _without(scored, found.known) if found.known else scored
    if unseen and found.known:
        log.warning("%d patients are %s, so the board leaves them out.", len(found.known), KNOWN)
    if unseen and found.same_ids:
        log.warning(
            "%d patients on the board have an id that the run's data has too, with other notes."
            " If both come from one system, they are the same people: remove them.",
            found.same_ids,
        )
    return unseen


def _write_external_fit(scored: Scored, seed: int, folder: Path) -> None:
    calibration = read_calibration(scored.trained.fit_folder(scored.trained.name, seed))
    write_fit(folder, FitReport(scored.cost, 0.0), calibration, {"test": (scored.logits[seed], None)})


def external_board(given: Scored, data: Sequence[Path], name: str | None) -> Summary | None:
    """Score labelled data from another site, with the stored calibration and thresholds."""
    if not given.cohort.label_names:
        return None
    if (scored := _unseen(given)) is None:
        log.info("These are the patients that the model was trained on, so they make no external-validation board.")
        return None
    store, trained, source, cohort = scored.store, scored.trained, scored.source, scored.cohort
    results, home, content = store.results, trained.manifest, source.key(store.cache)
    answers = digest(home.answers, content, fingerprint(cohort, store.cache), cohort.remarks, bench.__version__)
    results.build(
        "answers",
        answers,
        partial(write_ground_truth, cohort, home.head["task"], replace(source, synthetic=False), store.cache),
    )
    fits = [digest(answers, key) for key in trained.row.fits]
    for seed, key in enumerate(fits):
        results.build("fits", key, partial(_write_external_fit, scored, seed))
    head = home.head | read_cohort_info(results, answers).head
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
        replace_board(store, earlier, manifest)
    return summary_of(store, manifest)
