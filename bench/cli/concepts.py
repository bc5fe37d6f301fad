"""`concepts`: what the text pipeline finds in a table of notes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli import options


def concepts(
    notes: Annotated[Path, Argument(help="A table of notes with a 'text' column, or a folder that holds one.")],
    csv: Annotated[Path, Option(help="The file to write: one row for each mention.")],
    terminology: options.Terminology = None,
    out: options.Out = options.OUT,
    columns: options.Columns = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """List the concepts in notes, with their sections and attributes such as negation."""
    from bench.harness.store.folder import Store
    from bench.records.sources.custom import read_notes
    from bench.text import load_terminology, stream_mentions
    from bench.utils.csv_writer import write_csv

    notes, csv, terminology = notes.expanduser(), csv.expanduser(), terminology and terminology.expanduser()
    options.refuse_overwriting([notes, *notes.glob("notes.*"), terminology], csv)
    cache = Store.open(out).cache
    terms = load_terminology(terminology, cache) if terminology else None
    texts = read_notes(notes, options.read_options(columns, None, encoding), cache)
    write_csv(stream_mentions(texts, terms), csv)
