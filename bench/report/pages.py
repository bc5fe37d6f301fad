"""Boards on disk. Everything written here has been through `withhold`."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from bench.core.errors import UserError
from bench.report import markdown, sentences
from bench.report.console import json_rows
from bench.report.index import TITLE, index_sections
from bench.report.names import FIGURES, FORMAT, Json
from bench.report.sections import board_sections
from bench.report.withholding import withhold
from bench.utils.cache import digest, read_json, write_atomically
from bench.utils.progress import progress

INDEX, PAGE = "README.md", "index.html"
FOOTER = f"All on one page: [{PAGE}]({PAGE})."
_PLAIN_NAME = re.compile(r"\w([\w .+-]{0,78}[\w+-])?")

log = logging.getLogger(__name__)


def location(head: Json) -> str:
    """`BoardMetadata.location`, with each part that is no plain file name replaced by its letters and a hash."""
    setting = "-".join(filter(None, (head["protocol"], head["profile"], head["variant"])))
    return "/".join(map(_file_name, (head["dataset"], setting, head["task"])))


def _file_name(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name) and len(name.encode()) <= 160 and name.lower() not in (INDEX.lower(), PAGE):
        return name
    return "-".join([*re.findall("[A-Za-z0-9]{1,20}", name)[:4], digest(name)[:8]])


def write_board(summary: Json, root: Path, figures: bool) -> Path:
    """Write one board's markdown and JSON under `root`, and give the markdown's path."""
    public = withhold(summary)
    stem = root / location(public["head"])
    drawn: dict[str, str] = {}
    if figures:
        from bench.report.figures import draw

        drawn = draw(public)
    for name in FIGURES:
        if name in drawn:
            write_atomically(_figure(stem, name), drawn[name])
        else:
            _figure(stem, name).unlink(missing_ok=True)
    write_atomically(Path(f"{stem}.json"), json.dumps(public, allow_nan=False, indent=1) + "\n")
    page = Path(f"{stem}.md")
    write_atomically(page, markdown.render(sentences.title(public["head"]), board_sections(public, drawn), stem.name))
    return page


def _figure(stem: Path, name: str) -> Path:
    return Path(f"{stem}.{name}.svg")


def _refuse_other_pages(to: Path) -> None:
    for name, mark in {INDEX: FOOTER, PAGE: f"<title>NoteRisk: {TITLE}</title>"}.items():
        if (to / name).is_file() and mark not in (to / name).read_text("utf-8", "replace"):
            raise UserError(f"{to / name} is not NoteRisk's, and would be replaced.", "Give --to a folder of its own.")


def publish(summaries: Sequence[Json], to: Path) -> None:
    """Write these boards with their figures and CSV, then the index and the HTML page of every board under `to`."""
    import pyarrow as pa

    from bench.report.website import render
    from bench.utils.csv_writer import write_csv

    _refuse_other_pages(to)
    with progress("Publishing", len(summaries)) as advance:
        for summary in summaries:
            table = write_board(summary, to, figures=True).with_suffix(".csv")
            write_csv(pa.Table.from_pylist(json_rows(withhold(summary))), table)
            table.chmod(table.with_suffix(".md").stat().st_mode)
            advance(1)
    boards = _boards(to)
    figures = {
        at: {name: file.read_text("utf-8") for name in FIGURES if (file := _figure(to / at, name)).is_file()}
        for at in boards
    }
    write_atomically(to / INDEX, markdown.render(TITLE, index_sections(boards)) + f"\n{FOOTER}\n")
    write_atomically(to / PAGE, render(boards, figures))


def _boards(root: Path) -> dict[str, Json]:
    boards = {}
    for path in sorted(root.glob("*/*/*.json")):
        try:
            board = read_json(path)
        except ValueError:
            board = None
        if isinstance(board, dict) and board.get("format") == FORMAT and "head" in board:
            boards[path.relative_to(root).with_suffix("").as_posix()] = board
        else:
            log.warning("%s is not a board in format %d, so the index leaves it out.", path, FORMAT)
    return boards
