"""Turns a manifest into the board that the reports read, and keeps its summary in the cache."""

from dataclasses import replace
from pathlib import Path

import msgspec

import bench
from bench.core import versions
from bench.core.predictions import Predictions
from bench.core.results import Board, Row
from bench.harness.boards.command import board_command
from bench.harness.store.fits import read_fit, read_report
from bench.harness.store.folder import Store, stored
from bench.harness.store.ground_truth import read_ground_truth, read_training
from bench.harness.store.manifest import Manifest
from bench.harness.store.reviews import review_remarks
from bench.harness.store.studies import Study
from bench.report.summary import FORMAT, Summary
from bench.utils.cache import Cache
from bench.utils.serialise import digest


def load_predictions(results: Cache, row: Row, split: str) -> Predictions:
    studies = [Study.load(stored(results, "studies", fold.study)) if fold.study else Study() for fold in row.folds]
    folds = []
    for fold, study in zip(row.folds, studies, strict=True):
        fits = (read_fit(stored(results, "fits", key), split) for key in fold.fits)
        folds.append([replace(f, report=replace(f.report, remarks=f.report.remarks + study.remarks)) for f in fits])
    return Predictions(
        tuple(zip(*folds, strict=True)),
        tune_seconds=0.0 if row.ablation_of else sum(study.seconds for study in studies),
        timing=read_report(stored(results, "fits", row.timing)).cost if row.timing else None,
    )


def _with_shares(results: Cache, row: Row, whole: Predictions) -> Predictions:
    """The predictions with the points of the row's learning curve. A point whose fits are gone is left out."""
    rows = {own.share: _checked(results, replace(row, folds=own.folds)) for own in row.shares}
    return replace(whole, shares={at: load_predictions(results, own, "test") for at, own in rows.items() if own.folds})


def _checked(results: Cache, row: Row) -> Row:
    if all(results.has("fits", key) for key in row.fit_keys):
        return row
    return replace(row, status="failed", reason="Its stored predictions are damaged. Run it again.", folds=())


def load_board(store: Store, manifest: Manifest) -> Board:
    results, metadata = store.results, manifest.metadata
    rows = tuple(_checked(results, row) for row in manifest.rows.values())
    finished = [row for row in rows if row.status == "ok"]

    def on(split: str) -> Board:
        predictions = {row.model: load_predictions(results, row, split) for row in finished}
        return Board(metadata, read_ground_truth(results, manifest.ground_truth, split), rows, predictions)

    board = on(metadata.split)
    reports = {name: predictions.fits[0][0].report for name, predictions in board.predictions.items()}
    remarks = [remark for report in reports.values() for remark in report.input_remarks]
    older = [name for name, report in reports.items() if report.scoring < versions.SCORING]
    if 0 < len(older) < len(reports):
        remarks.append(f"An earlier release chose the thresholds of {', '.join(older)}. Run them again to compare MCC.")
    devices = {fit.report.cost.device for each in board.predictions.values() for seed in each.fits for fit in seed}
    completed = replace(
        metadata,
        remarks=tuple(dict.fromkeys([*metadata.remarks, *review_remarks(store, manifest), *remarks])),
        encoder=metadata.encoder if any(row.encoder_hash for row in finished) else "",
        hardware=", ".join(sorted(devices - {""})),
        command=board_command(manifest),
    )
    board = replace(board, metadata=completed)
    if manifest.verb != "run":
        return board
    return replace(
        board,
        predictions={row.model: _with_shares(results, row, board.predictions[row.model]) for row in finished},
        validation=on("valid"),
        training=read_training(results, manifest.ground_truth),
    )


def summary_key(store: Store, manifest: Manifest) -> str:
    whole = [store.results.has("fits", key) for row in manifest.rows.values() for key in row.fit_keys]
    return digest(versions.SCORING, FORMAT, bench.__version__, manifest, whole, review_remarks(store, manifest))


def summary_of(store: Store, manifest: Manifest) -> Summary:
    def make(folder: Path) -> None:
        from bench.report.summarise import summarise

        (folder / "summary.json").write_bytes(msgspec.json.encode(summarise(load_board(store, manifest))))

    folder = store.cache.build("summaries", summary_key(store, manifest), make)
    return msgspec.json.decode((folder / "summary.json").read_bytes(), type=Summary)
