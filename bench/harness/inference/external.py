"""The external-validation board: a trained row, scored on the labels of patients that its run has not seen."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import bench
from bench.core.predictions import Calibration, FitReport
from bench.core.results import RowFold
from bench.harness.boards.load import summary_of
from bench.harness.boards.naming import content_hash, placed, with_variant
from bench.harness.boards.update import add_rows
from bench.harness.inference.scored_data import ScoredData
from bench.harness.store import overlap
from bench.harness.store.cohort_info import CohortInfo
from bench.harness.store.fits import write_fit
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import GROUND_TRUTH, write_ground_truth
from bench.harness.store.manifest import Manifest
from bench.report.summary import Summary
from bench.utils.cache import Cache
from bench.utils.columns import with_column
from bench.utils.serialise import digest

KNOWN = "in the data of the run that trained the model"
UNCHECKED = "Whether some of these patients were in the training data could not be checked."

log = logging.getLogger(__name__)


def _without(scored: ScoredData, patients: Sequence[str]) -> ScoredData | None:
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
    return replace(scored, cohort=replace(cohort, visits=visits, flow=flow)).take(rows)


def _unseen(scored: ScoredData, results: Cache) -> ScoredData | None:
    """What is left of the data without the run's own patients, whose hashes are among `results` if anywhere."""
    run, cohort, cache = scored.fitted.run, scored.cohort, scored.cache
    if content_hash(cache, scored.source) == run.manifest.data:
        return None
    hashes = cache.build(overlap.KIND, "new", partial(overlap.write_hashes, cohort, cache))
    home = run.manifest.ground_truth[0]
    if not (run.layout.has_notes and results.has(overlap.KIND, home)):
        if run.layout.has_notes and overlap.texts_hash(hashes) == run.texts_hash:
            return None
        log.warning("%s That needs notes, and the run's own store after a `run` of this release.", UNCHECKED)
        return replace(scored, cohort=replace(cohort, remarks=(UNCHECKED, *cohort.remarks)))
    found = overlap.overlap(results.path(overlap.KIND, home), hashes, cache)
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


def _write_seed(scored: ScoredData, seed: int, folder: Path) -> None:
    """Store one seed's risks as a fit. They are calibrated already, so they are kept as they are."""
    thresholds = scored.fitted.thresholds()[seed].tolist()
    write_fit(
        folder, FitReport(scored.cost), Calibration.of_risks(thresholds), {"test": (scored.seed_risks[seed], None)}
    )


def _empty_board(store: Store, scored: ScoredData, data: Sequence[Path], name: str | None) -> Manifest:
    home, source, cohort = scored.fitted.run.manifest, scored.source, scored.cohort
    info, content = replace(CohortInfo.of(cohort, scored.cache), folds=1), content_hash(scored.cache, source)
    key = digest(home.ground_truth, content, info.fingerprint, cohort.remarks, bench.__version__)
    store.results.build(GROUND_TRUTH, key, partial(write_ground_truth, cohort, info, None))
    remark = f"External validation: trained, calibrated and given thresholds on '{home.metadata.dataset}'."
    board = home.describing(**info.metadata()).describing(
        dataset=name or source.name,
        source_kind=source.kind,
        synthetic=source.synthetic,
        public=False,
        split="test",
        split_by=None,
        trained_on=home.metadata.dataset,
        remarks=(remark, *info.remarks),
    )
    board = replace(board, ground_truth=(key,), verb="predict", flags="--data DATA --csv FILE", rows={}, superseded=0)
    board = with_variant(replace(board, read_options=source.options), f"trained-on-{home.metadata.dataset}")
    return placed(store, board, content, data)


def external_board(given: ScoredData, out: Path, data: Sequence[Path], name: str | None) -> Summary | None:
    """Score labelled data from another site, with the stored calibration and thresholds."""
    if (scored := _unseen(given, Store(out.expanduser()).results)) is None:
        log.info("These are the patients that the model was trained on, so they make no external-validation board.")
        return None
    if not Store.is_writable(out):
        log.warning("%s is read-only, so the board is shown but not kept.", out)
        out = scored.cache.root / "store"
    store, run = Store.open(out), scored.fitted.run
    board = _empty_board(store, scored, data, name)
    made_from = board.ground_truth, scored.fitted.thresholds().tolist()
    fits = tuple(digest(made_from, [fold.fits[seed] for fold in run.row.folds]) for seed in run.seeds)
    for seed, key in enumerate(fits):
        store.results.build("fits", key, partial(_write_seed, scored, seed))
    folds = (RowFold(fits, run.row.folds[0].settings),)
    row = replace(run.row.public(), folds=folds, members=(), ablation_of=None, encoder_hash=run.row.encoder_hash)
    return summary_of(store, add_rows(store, board, [row]))
