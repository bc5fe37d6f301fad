"""The one HTML page of all boards, which asks nothing of any server."""

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bench.report import text
from bench.report.index import TITLE, index_sections
from bench.report.metric_names import FIGURES
from bench.report.sections import board_sections
from bench.report.summary import Summary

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
    """`boards` are withheld summaries and `figures` their SVG, by location. Figures travel compressed."""
    pictures = [svg for name in FIGURES for drawn in figures.values() if (svg := drawn.get(name))]
    return fill(
        "boards.html.jinja",
        title=TITLE,
        index=index_sections(boards),
        boards=[
            {
                "location": location,
                "title": text.title(board.metadata),
                "sections": board_sections(board, figures[location]),
                "pictures": {name: pictures.index(svg) for name, svg in figures[location].items()},
            }
            for location, board in boards.items()
        ],
        captions=FIGURES,
        pictures=base64.b64encode(zlib.compress(json.dumps(pictures).encode(), 9)).decode(),
    )
