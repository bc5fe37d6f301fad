"""The text of an admission: its hospital course, cut from its discharge summaries."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from bench.core import versions
from bench.core.records import DISCHARGE_SUMMARY, Records, arrow_schema
from bench.text import find_sections, rules_key
from bench.text.rules import load_rules
from bench.utils.progress import progress
from bench.utils.serialise import digest

from ..common.availability import known_at

BATCH = 2_000
_IDS = {"patient_id": pa.string(), "visit_id": pa.string()}
_CUTS = pa.schema(_IDS | {"time": pa.timestamp("us"), "is_course": pa.bool_(), "text": pa.string()})
_REDACTED_MEDICATIONS = re.compile(r"^_+ on Admission: *$.*", re.MULTILINE | re.DOTALL)
"""The section after the course, where MIMIC-IV's redaction has eaten the first word of its heading."""
_SUMMARIES = f"""
SELECT patient_id, visit_id, text, greatest(discharge_time, {known_at("chart_time")}) AS time
FROM notes JOIN wanted USING (patient_id, visit_id) WHERE category = '{DISCHARGE_SUMMARY}'
"""


def cut(texts: pa.Array) -> list[tuple[bool, str]]:
    """Whether each summary has a hospital course, and that course or else the summary without its diagnoses."""
    sections: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for section in find_sections(texts).to_pylist():
        sections[section["row"]].append(section)
    cuts = []
    for row, text in enumerate(texts.to_pylist()):
        bodies = (text[s["body_start"] : s["end"]] for s in sections[row] if s["section"] == "hospital_course")
        course = "\n\n".join(filter(None, (_REDACTED_MEDICATIONS.sub("", body).strip() for body in bodies)))
        for section in reversed(sections[row]):
            if "diagnos" in section["section"]:
                text = text[: section["start"]] + text[section["end"] :]
        cuts.append((bool(course), course or text.strip()))
    return cuts


def _write_cuts(database: DuckDBPyConnection, file: Path) -> None:
    with pq.ParquetWriter(file, _CUTS) as writer, progress("Finding hospital courses") as advance:
        for batch in database.sql(_SUMMARIES).to_arrow_reader(BATCH):
            cuts = cut(batch["text"])
            columns = {name: batch[name] for name in ("patient_id", "visit_id", "time")}
            columns |= {"is_course": [found for found, _ in cuts], "text": [text for _, text in cuts]}
            writer.write_table(pa.table(columns, _CUTS))
            advance(len(batch))


def _joined(cuts: pa.RecordBatchReader, every_summary: bool) -> Iterator[dict[str, Any]]:
    """One note for each admission: its distinct cuts in order of time, or its hospital courses alone if it has any."""
    rows = (row for batch in cuts for row in batch.to_pylist())
    for number, (_, group) in enumerate(groupby(rows, itemgetter("visit_id"))):
        parts = list(group)
        first: dict[str, dict[str, Any]] = {}
        for part in [part for part in parts if part["is_course"] or every_summary] or parts:
            first.setdefault(part["text"], part)
        last = list(first.values())[-1]
        yield last | {
            "note_id": number,
            "chart_time": last["time"],
            "date_only": False,
            "category": DISCHARGE_SUMMARY,
            "text": "\n\n".join(first),
        }


def hospital_courses(records: Records, wanted: pa.Table, strict: bool) -> Path:
    """A notes file with one note for each wanted admission (patient_id, visit_id, discharge_time) that has a summary.

    Its time is when the last of its parts was available, and never before discharge. Under `strict` it also holds
    the summaries and addenda that have no hospital course.
    """
    every_summary = strict and bool(load_rules().listed("sections.beside_hospital_course"))

    def make(folder: Path) -> None:
        cuts = folder / "cuts.parquet"
        with (
            records.connect("notes") as database,
            pq.ParquetWriter(folder / "notes.parquet", arrow_schema("notes")) as writer,
        ):
            database.register("wanted", wanted)
            _write_cuts(database, cuts)
            ordered = (
                database.read_parquet(str(cuts)).filter("text <> ''").order("visit_id, time, length(text) DESC, text")
            )
            notes = _joined(ordered.to_arrow_reader(BATCH), every_summary)
            while batch := list(islice(notes, BATCH)):
                writer.write_table(pa.Table.from_pylist(batch, arrow_schema("notes")))
        cuts.unlink()

    source = records.cache.content(records.parquet("notes")) if "notes" in records.tables else None
    visits = wanted.sort_by("visit_id").cast(pa.schema(dict.fromkeys(wanted.column_names, pa.string()))).to_pydict()
    key = digest(versions.COHORT, rules_key(), _SUMMARIES, source, visits, every_summary)
    return records.cache.build("courses", key, make) / "notes.parquet"
