"""Boards on disk. Only the public part of a summary is ever written here."""

import json
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from math import copysign
from pathlib import Path
from typing import Any

import msgspec

from bench.core.errors import UserError
from bench.core.results import BoardMetadata
from bench.report import glossary, markdown
from bench.report.console import json_rows
from bench.report.formatting import score
from bench.report.index import TITLE, index_sections
from bench.report.metric_names import FIGURES
from bench.report.sections import board_sections
from bench.report.summary import FORMAT, Summary
from bench.utils.atomic import write_atomically
from bench.utils.progress import progress
from bench.utils.serialise import digest, read_json, typed

INDEX, PAGE = "README.md", "index.html"
FOOTER = f"All on one page: [{PAGE}]({PAGE})."
DECIMALS = 4
_PLAIN_NAME = re.compile(r"\w([\w .+-]{0,78}[\w+-])?")

Upgrade = Callable[[dict[str, Any]], dict[str, Any]]
"""Turns a board's JSON of any earlier format into this one."""

log = logging.getLogger(__name__)


def location(metadata: BoardMetadata) -> str:
    """The board's location, with each part that is no plain file name replaced by its letters and a hash."""
    return "/".join(map(_file_name, metadata.location_parts))


def _file_name(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name) and len(name.encode()) <= 160 and name.lower() not in (INDEX.lower(), PAGE):
        return name
    return "-".join([*re.findall("[A-Za-z0-9]{1,20}", name)[:4], digest(name)[:8]])


def _rounded(value: Any) -> Any:
    """A number near 0 keeps two digits, and so its sign. Settings and thresholds stay as they are."""
    if isinstance(value, dict):
        exact = ("settings", "threshold", "thresholds")
        return {key: item if key in exact else _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    if not isinstance(value, float):
        return value
    rounded = round(value, DECIMALS)
    if score(rounded) != score(value):  # rounding twice must not change the digits that a table shows
        rounded = round(rounded + copysign(10**-DECIMALS, value - rounded), DECIMALS)
    return rounded or (float(f"{value:.2g}") if abs(value) > 1e-9 else 0.0)


def write_board(summary: Summary, root: Path, figures: bool) -> Path:
    """Write one board's markdown and JSON under `root`, and give the markdown's path."""
    public = summary.public or summary
    stem = root / location(public.metadata)
    drawn: dict[str, str] = {}
    if figures:
        from bench.report.figures import draw

        drawn = draw(public)
    for name in FIGURES:
        if name in drawn:
            write_atomically(_figure(stem, name), drawn[name])
        else:
            _figure(stem, name).unlink(missing_ok=True)
    stored = json.dumps(_rounded(msgspec.to_builtins(public)), allow_nan=False, separators=(",", ":"))
    write_atomically(Path(f"{stem}.json"), stored + "\n")
    page = Path(f"{stem}.md")
    write_atomically(
        page, markdown.render(glossary.question(public.metadata), board_sections(public, drawn), stem.name)
    )
    return page


def _figure(stem: Path, name: str) -> Path:
    return Path(f"{stem}.{name}.svg")


def _refuse_other_pages(to: Path) -> None:
    for name, mark in {INDEX: FOOTER, PAGE: f"<title>NoteRisk: {TITLE}</title>"}.items():
        if (to / name).is_file() and mark not in (to / name).read_text("utf-8", "replace"):
            raise UserError(f"{to / name} is not NoteRisk's, and would be replaced.", "Give --to a folder of its own.")


def publish(summaries: Sequence[Summary], to: Path, upgrade: Upgrade = dict) -> None:
    """Write these boards with all of their files, then the index and the HTML page of every board under `to`."""
    import pyarrow as pa

    from bench.report.manuscript import write_manuscript_files
    from bench.report.website import render
    from bench.utils.csv_writer import write_csv

    _refuse_other_pages(to)
    boards = _read_boards(to, upgrade)
    with progress("Publishing", len(summaries)) as advance:
        for summary in summaries:
            public = _placed(summary.public or summary, boards)
            page = write_board(public, to, figures=True)
            write_manuscript_files(public, to / location(public.metadata))
            boards[location(public.metadata)] = typed(read_json(page.with_suffix(".json")), Summary)
            write_csv(pa.Table.from_pylist(_rounded(json_rows(public))), page.with_suffix(".csv"))
            page.with_suffix(".csv").chmod(page.stat().st_mode)
            advance(1)
    figures = {
        at: {name: file.read_text("utf-8") for name in FIGURES if (file := _figure(to / at, name)).is_file()}
        for at in boards
    }
    write_atomically(to / INDEX, markdown.render(TITLE, index_sections(boards)) + f"\n{FOOTER}\n")
    write_atomically(to / PAGE, render(boards, figures))


def _same_dataset(ours: Summary, theirs: Summary) -> bool:
    """Boards of format 1 have no ids, so they are known by their sizes."""
    own, other = ours.metadata, theirs.metadata
    if other.content_id:
        return own.content_id == other.content_id or own.origin_id == other.origin_id
    sizes = [
        (board.metadata.included, board.examples, [(label.name, label.positives) for label in board.labels])
        for board in (ours, theirs)
    ]
    return sizes[0] == sizes[1]


def _placed(summary: Summary, boards: Mapping[str, Summary]) -> Summary:
    """The summary under the name of its dataset's earlier board or, if there is none, under a name that is free."""
    metadata = summary.metadata
    variant = re.compile(rf"{re.escape(metadata.variant)}-?(data-\w+)?")
    for at, board in boards.items():
        named = replace(metadata, variant=board.metadata.variant)
        if variant.fullmatch(named.variant) and location(named) == at and _same_dataset(summary, board):
            return replace(summary, metadata=named)
    taken, named = {at.lower() for at in boards}, metadata
    for attempt in count():
        if location(named).lower() not in taken:
            break
        suffix = f"data-{metadata.origin_id[:4]}{attempt or ''}"
        named = replace(metadata, variant="-".join(filter(None, (metadata.variant, suffix))))
    if named is not metadata:
        log.warning("%s is another dataset's board, so this one is %s.", location(metadata), location(named))
    return replace(summary, metadata=named)


def _read_boards(root: Path, upgrade: Upgrade) -> dict[str, Summary]:
    boards = {}
    for path in sorted(root.glob("*/*/*.json")):
        try:
            board = typed(upgrade(read_json(path)), Summary)
        except (ValueError, KeyError, TypeError):
            board = None
        if board and board.format == FORMAT:
            boards[path.relative_to(root).with_suffix("").as_posix()] = board
        else:
            log.warning("%s is not a board that this release can read, so the index leaves it out.", path)
    return boards
