"""Puts what a board knows under the checklist's items, and marks what only the authors can say."""

import tomllib
from pathlib import Path

from bench.report import text
from bench.report.document import Block, Notice, Section, filled
from bench.report.summary import Summary
from bench.report.tripod.methods import methods
from bench.report.tripod.results import results

ITEMS = Path(__file__).with_name("items.toml")
OPEN = "For the authors:"
UNKNOWN = "The board does not hold this. Describe it, or say that it does not apply."


def tripod_sections(summary: Summary) -> list[Section]:
    """A section for each item. `summary` is public, so the report withholds what the board does."""
    by_item, sections = methods(summary) | results(summary), []
    for part, items in tomllib.loads(ITEMS.read_text("utf-8")).items():
        for number, (topic, *questions) in items.items():
            blocks = filled(by_item.get(number, []))
            blocks += [Notice(f"{OPEN} {question}") for question in questions or ([] if blocks else [UNKNOWN])]
            sections.append(Section(f"{number}. {topic} ({part})", blocks))
    subject = f"{summary.best}, the best model of" if summary.best else "the board"
    introduction: list[Block] = [
        f"This report is of {subject} {text.title(summary.metadata)}. It follows the items of TRIPOD+AI (Collins et "
        f"al., BMJ 2024;385:e078378). NoteRisk filled in what it could compute. Lines that begin '{OPEN}' are open.",
        text.SYNTHETIC * summary.metadata.synthetic,
        text.withholding_line(summary),
    ]
    return [Section("", filled(introduction)), *sections]
