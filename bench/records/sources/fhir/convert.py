"""Converts a FHIR export into all of our tables."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.records import VERSION_COLUMNS, ReadOptions
from bench.records.converted import parquet_writer, table_file, write_findings
from bench.records.sources.exports import rules
from bench.records.sources.fhir import queries
from bench.records.sources.fhir.rows import COLUMNS
from bench.records.sources.fhir.staging import Staged, stage
from bench.utils.cache import Cache
from bench.utils.database import connect
from bench.utils.serialise import to_json


def _write_notes(database: DuckDBPyConnection, staged: Staged, file: Path) -> None:
    """The texts are read in their own order, and each batch of them is given its notes' other columns."""
    notes = database.sql(queries.NOTES).to_arrow_table()
    if notes["first_version"].null_count == len(notes):
        notes = notes.drop_columns(list(VERSION_COLUMNS))
    places, notes, done = notes["text_place"].to_numpy(), notes.drop_columns("text_place"), 0
    with parquet_writer(file, notes.schema.append(pa.field("text", pa.string()))) as writer:
        for texts in staged.texts():
            start, end = np.searchsorted(places, [done, done + len(texts)])
            if start < end:
                writer.write_table(notes[start:end].append_column("text", texts.take(places[start:end] - done)))
            done += len(texts)


def convert(files: Mapping[str, Path], options: ReadOptions, cache: Cache, folder: Path, counts: str) -> None:
    """Write each table into the folder, and beside them the file `counts`, of the resources of each type."""
    (folder / "flat").mkdir()
    staged = stage(files, options, folder / "flat")
    with connect(cache) as database:

        def write(table: str, query: str, made_from: str | None = None) -> None:
            if query:
                database.sql(query).write_parquet(str(table_file(folder, table)))
            dropped = dict(database.sql(queries.faults_of(made_from)).fetchall()) if made_from else {}
            write_findings(table_file(folder, table), dropped, staged.clock.remarks())

        for table in COLUMNS:
            database.read_parquet(str(staged.table(table))).create_view(table)
        for statements in (queries.PEOPLE_AND_VISITS, queries.DOCUMENTS, queries.FACTS):
            database.execute(statements)
        write("patients", "FROM patients ORDER BY patient_id", "people")
        write("visits", "FROM visits", "encounters")
        write("events", queries.EVENTS, "dated_facts")
        write("features", queries.FEATURES, "dated_facts")
        stated = f"TIMESTAMP '{staged.exported}'" if staged.exported else "NULL::TIMESTAMP"
        write("export_info", rules.export_info_sql(stated, "FROM visits", staged.clock.zone))
        _write_notes(database, staged, table_file(folder, "notes"))
        write("notes", "", "documents")
        every = " UNION ALL ".join(f"SELECT type FROM {table} WHERE part = 0" for table in COLUMNS)
        types = database.sql(f"SELECT type || ' resources', count(*) FROM ({every}) GROUP BY 1 ORDER BY 1").fetchall()
    others = {"resources of other types, which are not read": staged.other_resources} if staged.other_resources else {}
    (folder / counts).write_text(to_json(dict(types) | others))
    shutil.rmtree(staged.folder)
