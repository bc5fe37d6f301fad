"""Files for a manuscript, which its authors go on to edit: a board's TRIPOD+AI report, and its tables as LaTeX."""

import logging
from pathlib import Path

from bench.report import glossary, latex, markdown
from bench.report.sections import board_sections
from bench.report.summary import Summary
from bench.report.tripod.checklist import tripod_sections
from bench.utils.atomic import write_atomically
from bench.utils.serialise import digest

SEALS = {".md": "\n<!-- NoteRisk {} -->\n", ".tex": "% NoteRisk {}\n"}
"""Each file ends in a hash of its text, by which an edit is noticed."""

log = logging.getLogger(__name__)


def write_manuscript_files(summary: Summary, stem: Path) -> None:
    """Write `stem.tripod.md` and `stem.tex` from a public summary."""
    title = glossary.question(summary.metadata)
    _write(Path(f"{stem}.tripod.md"), markdown.render(f"TRIPOD+AI report: {title}", tripod_sections(summary)))
    _write(Path(f"{stem}.tex"), latex.render(title, board_sections(summary, ())))


def _sealed(text: str, path: Path) -> str:
    return text + SEALS[path.suffix].format(digest(text))


def _edited(path: Path) -> bool:
    if not path.is_file():
        return False
    stored = path.read_text("utf-8", "replace")
    return stored != _sealed(stored[: -len(_sealed("", path))], path)


def _write(path: Path, text: str) -> None:
    """A file that someone has edited stays as it is, and the new one goes beside it."""
    while _edited(path):
        kept, path = path, path.with_suffix(f".new{path.suffix}")
        log.warning("%s was edited, so it is kept. The current text goes to %s.", kept, path.name)
    write_atomically(path, _sealed(text, path))
