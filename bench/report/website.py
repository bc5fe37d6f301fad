"""The one HTML page of all boards, which asks nothing of any server."""

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bench.report import glossary, index
from bench.report.document import Section, number_and_interval
from bench.report.metric_names import FIGURES
from bench.report.sections import board_sections
from bench.report.summary import Summary
from bench.report.tools import tool_data

TEMPLATES = Path(__file__).parent / "templates"


def fill(template: str, **values: object) -> str:
    """A template with every value escaped. `asset` gives a file of ours, and `signature` its hash for the CSP."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(asset=_asset, signature=_signature, **values) + "\n"


def _asset(name: str) -> str:
    return (TEMPLATES / name).read_text("utf-8")


def _signature(name: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()}"


def render(boards: Mapping[str, Summary], figures: Mapping[str, Mapping[str, str]]) -> str:
    """`boards` are withheld summaries and `figures` their SVG, by location."""
    return fill(
        "boards.html.jinja",
        title=index.TITLE,
        overview=index.overview_sections(boards),
        matrices=[Section("", [index.GUIDE]), *index.matrix_sections(boards)],
        matrices_title=index.MATRICES,
        boards=[_board(at, board, figures[at]) for at, board in index.real_first(boards).items()],
        captions=FIGURES,
        kind=lambda block: type(block).__name__,
        number_and_interval=number_and_interval,
    )


def _board(location: str, board: Summary, figures: Mapping[str, str]) -> dict[str, object]:
    """Its figures and its tools' numbers travel compressed, and are unpacked when it is opened."""
    tools = tool_data(board)
    packed = zlib.compress(json.dumps({"figures": figures, "tools": tools}, separators=(",", ":")).encode(), 9)
    return {
        "location": location,
        "title": glossary.question(board.metadata),
        "sections": board_sections(board, figures, tools),
        "packed": base64.b64encode(packed).decode(),
    }
