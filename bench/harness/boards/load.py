"""Turns a manifest into the board that the reports read, and keeps its summary."""

import logging
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import bench
from bench.core import versions
from bench.core.errors import UserError
from bench.core.results import Board, Row
from bench.harness.store.fits import read_fit, read_report
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import read_ground_truth
from bench.harness.store.manifest import Manifest, StoredRow, manifests, write_manifest
from bench.utils.cache import Cache, digest, read_json, to_json, write_atomically

Summary = dict[str, Any]

log = logging.getLogger(__name__)


def stored(results: Cache, kind: str, key: str) -> Path:
    """The folder of a result that a manifest names."""
    if not results.has(kind, key):
        raise UserError(
            f"The stored result {results.path(kind, key)} is missing or damaged.",
            "Repeat the run that made it; only what is missing is computed again.",
        )
    return results.path(kind, key)


def _row(results: Cache, name: str, row: StoredRow, split: str) -> Row:
    if row.status == "ok" and not all(results.has("fits", key) for key in row.fits):
        row = replace(row, status="failed", reason="Its stored predictions are damaged. Run it again.", fits=[])
    board_row = Row(name, row.status, reason=row.reason, control=row.control, ablation_of=row.ablation_of)
    if row.status != "ok":
        return board_row
    folders = [results.path("fits", key) for key in row.fits]
    study = read_json(stored(results, "studies", row.study) / "study.json") if row.study else {}
    fits = [read_fit(folder, seed, split) for seed, folder in enumerate(folders)]
    return replace(
        board_row,
        fits=tuple(replace(fit, remarks=[*fit.remarks, *study.get("remarks", ())]) for fit in fits),
        settings=row.settings,
        encode_seconds=read_report(folders[0]).encode_seconds,
        tune_seconds=0.0 if row.ablation_of else study.get("seconds", 0.0),
        timing=read_report(stored(results, "fits", row.timing)).cost if row.timing else None,
    )


def _command(manifest: Manifest) -> str:
    rows = manifest.rows
    models = [Path(row.target).name if ".py:" in row.target else n for n, row in rows.items() if not row.ablation_of]
    words = ["--ablations"] if any(row.ablation_of for row in rows.values()) else []
    words += ["--timing"] if any(row.timing for row in rows.values()) else []
    start = ["python", "-m", "bench", manifest.verb, "--task", manifest.task, "--model"]
    each = models if manifest.verb == "predict" else [",".join(models)]
    return " && ".join(f"{shlex.join([*start, model, *words])} {manifest.flags}".strip() for model in each)


def load_board(store: Store, manifest: Manifest) -> Board:
    results, split = store.results, manifest.head["split"]
    stored(results, "answers", manifest.answers)
    rows = tuple(_row(results, name, row, split) for name, row in manifest.rows.items())
    finished = {row.model: manifest.rows[row.model] for row in rows if row.fits}
    reports = {name: read_report(results.path("fits", row.fits[0])) for name, row in finished.items()}
    remarks = [remark for report in reports.values() for remark in report.input_remarks]
    older = [name for name, report in reports.items() if report.scoring < versions.SCORING]
    if 0 < len(older) < len(reports):
        remarks.append(f"An earlier release chose the thresholds of {', '.join(older)}. Run them again to compare MCC.")
    head = manifest.to_head(
        remarks=list(dict.fromkeys([*manifest.head["remarks"], *remarks])),
        encoder=manifest.head["encoder"] if any(row.encoder_hash for row in finished.values()) else "",
        hardware=", ".join(sorted({fit.cost.device for row in rows for fit in row.fits} - {""})),
        command=_command(manifest),
    )
    return Board(head, read_ground_truth(results, manifest.answers, split), rows)


def _summary_key(store: Store, manifest: Manifest) -> str:
    whole = [store.results.has("fits", key) for row in manifest.rows.values() for key in row.fits]
    return digest(versions.SCORING, bench.__version__, manifest, whole)


def summary_of(store: Store, manifest: Manifest) -> Summary:
    def make(folder: Path) -> None:
        from bench.report.summary import summarise

        (folder / "summary.json").write_text(to_json(summarise(load_board(store, manifest))))

    summary: Summary = read_json(store.cache.build("summaries", _summary_key(store, manifest), make) / "summary.json")
    return summary


def _save_pages(store: Store, manifest: Manifest) -> None:
    """Write the board's pages under `--out`. They are rendered once for each summary."""

    def make(folder: Path) -> None:
        from bench.report.pages import write_board

        write_board(summary_of(store, manifest), folder / "pages", figures=False)

    pages = store.cache.build("pages", _summary_key(store, manifest), make) / "pages"
    for page in pages.rglob("*.*"):
        if page.is_file():
            write_atomically(store.boards / page.relative_to(pages), page.read_text("utf-8"))


def replace_board(store: Store, earlier: Manifest | None, manifest: Manifest) -> None:
    """The caller holds the board's lock."""
    if earlier and (gone := ", ".join(sorted(earlier.rows.keys() - manifest.rows.keys()))):
        log.warning("%s left the board %s, as what they were run on has changed.", gone, manifest.location)
    write_manifest(store, manifest)
    _save_pages(store, manifest)


def publish(out: Path, to: Path) -> int:
    """Write every board of a store, with figures, an index and the HTML page. Gives their number."""
    from bench.report import pages

    store = Store.existing(out)
    summaries = [summary_of(store, manifest) for manifest in manifests(store)]
    if not summaries:
        raise UserError(f"{out} holds no finished board.", "Use `run` first.")
    if to.expanduser().is_file():
        raise UserError(f"{to} is a file.", "Give --to a folder.")
    pages.publish(summaries, to.expanduser())
    return len(summaries)
