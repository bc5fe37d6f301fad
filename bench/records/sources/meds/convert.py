"""MEDS events, labels and splits as records. An event with a `text_value` is a note, and its code is its category."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.converted import table_file
from bench.records.io import limits
from bench.records.io.dates import DateParser
from bench.records.io.header import ColumnSpec
from bench.records.io.parquet import open_parquet
from bench.records.io.table import open_table
from bench.records.io.values import ids, plain, yes_or_no
from bench.records.sources import labels
from bench.utils.cache import Cache
from bench.utils.database import connect

NAMES = ReadOptions({"patient_id": "subject_id", "time": "prediction_time"})
SPLITS = {"train": "train", "tuning": "valid", "held_out": "test"}

_TEXTS = r"""
CREATE TEMP VIEW texts AS
SELECT (file_index::BIGINT << 40) + file_row_number AS note_id, subject_id::VARCHAR AS patient_id,
    make_timestamp(epoch_us(time)) AS time, lower(trim(code)) AS category, text_value::VARCHAR AS text
FROM read_parquet(getvariable('shards'), union_by_name = true, hive_partitioning = false)
WHERE regexp_matches(text_value::VARCHAR, '\S')
"""
# A static event is always known, so it joins the subject's first note.
_NOTES = """
SELECT note_id, patient_id, NULL::VARCHAR AS visit_id, coalesce(time, first) AS chart_time,
    NULL::TIMESTAMP AS store_time, false AS date_only, category, text
FROM texts JOIN subjects USING (patient_id)
"""
_SUBGROUPS = """
SELECT DISTINCT subject_id::VARCHAR AS patient_id, NULL::VARCHAR AS visit_id,
    lower(split_part(code, '//', 1)) AS name, split_part(code, '//', 2) AS value
FROM read_parquet(getvariable('shards'), union_by_name = true, hive_partitioning = false)
WHERE time IS NULL AND regexp_matches(code, '(?i)^(sex|gender|race|ethnicity|insurance)//.')
"""


def convert(
    shards: Sequence[Path], sets: Mapping[str, Sequence[Path]], splits: Path | None, folder: Path, cache: Cache
) -> None:
    """`sets` has the files of each label. With labels, only the labelled subjects' notes are kept."""
    _check_shards(shards)
    with connect(cache) as database:
        if sets:
            _write_labels(database, sets, splits, table_file(folder, "labels"))
        database.execute("SET VARIABLE shards = ?", [[glob.escape(str(shard)) for shard in shards]])
        try:
            _write_notes(database, bool(sets), table_file(folder, "notes"))
            database.sql(_SUBGROUPS).write_parquet(str(table_file(folder, "subgroups")))
        except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.BinderException):
            raise UserError(
                "A file in data/ is damaged, or its columns do not have the types that MEDS gives them.",
                "Validate the dataset with the meds package, and export it again.",
            ) from None


def _check_shards(shards: Sequence[Path]) -> None:
    with_text = False
    for shard in shards:
        with open_parquet(shard) as file:
            with_text |= "text_value" in file.schema_arrow.names
    if not with_text:
        raise UserError(
            "The MEDS dataset has no column 'text_value'.", "Export it with the notes' text in that column."
        )


def _write_notes(database: duckdb.DuckDBPyConnection, labelled: bool, path: Path) -> None:
    database.execute(_TEXTS)
    chosen = "texts SEMI JOIN examples USING (patient_id)" if labelled else "texts"
    database.execute(
        "CREATE TEMP TABLE subjects AS SELECT patient_id, min(time) AS first, count(*) AS notes,"
        f" max(length(text)) AS longest FROM {chosen} GROUP BY ALL"
    )
    [(count, longest)] = database.sql("SELECT sum(notes), max(longest) FROM subjects").fetchall()
    if not count:
        whose = "labelled subject" if labelled else "subject"
        raise UserError(f"No {whose} of the MEDS dataset has a 'text_value'.", "Check that the notes were exported.")
    if count > limits.ROWS:
        raise limits.too_large("The MEDS dataset", limits.ROWS, "events with text", "Label a sample of the subjects.")
    if longest > limits.CELL_CHARACTERS:
        raise limits.too_large("A 'text_value'", limits.CELL_CHARACTERS, "characters", "Cut it into several events.")
    database.sql(_NOTES).write_parquet(str(path), row_group_size=1 << 13)


def _label_set(database: duckdb.DuckDBPyConnection, files: Sequence[Path]) -> pa.Table:
    parts, count = [], 0
    for file in files:
        table = open_table(file, ColumnSpec(("patient_id", "time"), ("boolean_value",), NAMES))
        name = f"{file.parent.name}/{file.name}" if len(files) > 1 else file.name
        if "boolean_value" not in table:
            raise UserError(f"{name} has no column 'boolean_value'.", "Give yes/no labels: no other kind is predicted.")
        cells = table.renamed(name).whole(["patient_id", "time", "boolean_value"], limits.EXAMPLES)
        cells.refuse("time", cells["time"].is_null(), "the time is missing", "Fill it in, or remove the row.")
        values = yes_or_no(cells, "boolean_value", "Fill it in, or remove the row.")
        parts.append(labels.examples_of(cells, DateParser(database, NAMES, [table])).append_column("value", values))
        if (count := count + len(cells)) > limits.EXAMPLES:
            raise limits.too_large(name, limits.EXAMPLES, "labelled rows", "Label a sample of the subjects.")
    examples = pa.concat_tables(parts)
    database.register("examples", examples)
    labels.refuse_duplicates(database, {"patient": "subject_id", "time": "prediction_time"})
    return examples.sort_by([("patient_id", "ascending"), ("time", "ascending")])


def _splits(database: duckdb.DuckDBPyConnection, file: Path | None, patients: pa.ChunkedArray) -> pa.Array:
    """A subject that is not listed, or is in a split of the dataset's own, has none."""
    if file is None:
        return pa.nulls(len(patients), pa.string())
    cells = open_table(file, ColumnSpec(("patient_id", "split"), (), NAMES)).whole(["patient_id", "split"])
    listed, names = ids(cells, "patient_id"), plain(cells["split"])
    rows = {"file": pa.repeat(file.name, len(cells)), "row": cells.rows, "patient_id": listed, "split": names}
    database.register("examples", pa.table(rows))
    labels.refuse_patients_on_two_sides(database, "split")
    ours = pa.array(list(SPLITS.values())).take(pc.index_in(names, pa.array(list(SPLITS))))
    return ours.take(pc.index_in(patients, listed))


def _write_labels(
    database: duckdb.DuckDBPyConnection, sets: Mapping[str, Sequence[Path]], splits: Path | None, path: Path
) -> None:
    tables = {name: _label_set(database, files) for name, files in sets.items()}
    if empty := [name for name, table in tables.items() if not len(table)]:
        raise UserError(f"The MEDS labels {', '.join(empty)} have no rows.", "Give them a row for each example.")
    first, *others = (table.select(["patient_id", "visit_id", "time"]) for table in tables.values())
    if not all(first.equals(other) for other in others):
        raise UserError(
            f"The MEDS labels {', '.join(tables)} are not for the same subjects and times.",
            "Choose one by giving its file or folder with another --data.",
        )
    examples = first.append_column("split", _splits(database, splits, first["patient_id"]))
    database.register("examples", examples)
    labels.write_labels(examples, {name: table["value"] for name, table in tables.items()}, path)
