"""TCGA's pathology reports (TCGA-Reports) and outcomes (the TCGA Clinical Data Resource), in one folder."""

from __future__ import annotations

import zipfile
import zlib
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from bench.core.errors import UserError
from bench.core.events import VALUE_MARK
from bench.core.records import SCHEMA, Records, Source
from bench.records.converted import converted, table_file, write_findings
from bench.utils.cache import Cache
from bench.utils.database import connect
from bench.utils.sql_dates import END_OF_DAY

if TYPE_CHECKING:
    import pyarrow as pa

REPORTS = ("tcga_reports.csv.zip", "tcga_reports.csv.gz", "tcga_reports.csv")
OUTCOMES = "TCGA-CDR-SupplementalTableS1.xlsx"
LABEL = "death"
LARGEST_REPORTS = 1 << 30

# The workbook's other columns are outcomes, or were recorded later. It writes a blank as `[Not Available]` or the like.
_AT_DIAGNOSIS = {
    "cancer_type": "type",
    "sex": "gender",
    "race": "race",
    "pathologic_stage": "ajcc_pathologic_tumor_stage",
    "clinical_stage": "clinical_stage",
    "histology": "histological_type",
    "grade": "histological_grade",
}
_STAGE = """list_position(['0', 'I', 'II', 'III', 'IV'], regexp_extract(
    concat(pathologic_stage, ' ', clinical_stage), 'Stage (0|IV|I+)', 1))::DOUBLE - 1"""
# Only the year of diagnosis is given, so its last day stands for the day of the report.
_PATIENTS = """
CREATE TABLE patients AS
SELECT *, make_date(year, 12, 31)::TIMESTAMP AS day
FROM (SELECT DISTINCT patient_id FROM reports) LEFT JOIN outcomes USING (patient_id) WHERE redaction IS NULL
"""
_TABLES = {
    "notes": """
        SELECT row_number() OVER (ORDER BY patient_id, text) - 1 AS note_id, patient_id, day AS chart_time,
            day IS NOT NULL AS date_only, 'pathology report' AS category, text
        FROM reports JOIN patients USING (patient_id)""",
    "labels": f"""
        SELECT patient_id, day + INTERVAL '{END_OF_DAY}' AS time, '{LABEL}' AS label, died AS value, days
        FROM patients""",
    "subgroups": """
        UNPIVOT (SELECT patient_id, split_part(patient_id, '-', 2) AS site, year::VARCHAR AS year, cancer_type
            FROM patients)
        ON site, year, cancer_type INTO NAME name VALUE value""",
    "features": f"""
        SELECT patient_id, code, number FROM (
            UNPIVOT (SELECT patient_id, age, year::DOUBLE AS year, {_STAGE} AS stage_number FROM patients)
            ON COLUMNS(* EXCLUDE patient_id) INTO NAME code VALUE number)
        UNION ALL SELECT patient_id, name || '{VALUE_MARK}' || value, NULL FROM (
            UNPIVOT (SELECT patient_id, {", ".join(_AT_DIAGNOSIS)} FROM patients)
            ON COLUMNS(* EXCLUDE patient_id) INTO NAME name VALUE value)
        WHERE value NOT LIKE '[%]'""",
}


def recognise(path: Path) -> Source | None:
    if not path.is_dir():
        return None
    present = {file.name.lower(): file for file in path.iterdir()}
    names = {"reports": REPORTS, "outcomes": (OUTCOMES.lower(),)}
    files = {role: present[name] for role, choices in names.items() for name in choices if name in present}
    return Source("tcga", "tcga", files) if files else None


def read(source: Source, cache: Cache) -> Records:
    if "reports" not in source.files:
        raise UserError("The TCGA folder has no reports.", "Put TCGA_Reports.csv.zip beside the workbook of outcomes.")
    labelled = "outcomes" in source.files
    tables = converted(source, cache, partial(_convert, source, cache), _TABLES if labelled else ["notes"])
    return Records(source, cache, tables, missing={} if labelled else {"labels": OUTCOMES})


def _unpacked(file: Path, folder: Path) -> Path:
    """The CSV file of a zip. One that was made on a Mac has a hidden file of the same name too."""
    again = "Download TCGA_Reports.csv.zip again."
    try:
        with zipfile.ZipFile(file) as archive:
            tables = [item for item in archive.infolist() if Path(item.filename).name.lower() == REPORTS[-1]]
            if len(tables) != 1 or tables[0].file_size > LARGEST_REPORTS:
                raise UserError(f"{file.name} does not hold one TCGA_Reports.csv of at most 1 GB.", again)
            return Path(archive.extract(tables[0], folder))
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise UserError(f"{file.name} is a damaged zip file.", again) from None


def _reports(source: Source, scratch: Path) -> pa.Table:
    """In the full release, a dot and the id of a file follow the patient's barcode."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from bench.records.io.reader import read_table

    with TemporaryDirectory(dir=scratch) as folder:
        file = source.files["reports"]
        file = _unpacked(file, Path(folder)) if file.suffix.lower() == ".zip" else file
        batch = read_table(file, {"patient_filename": "id", "text": "text"}, options=source.options)
    barcodes = pc.replace_substring_regex(pc.utf8_upper(batch.columns["patient_filename"]), r"\..*", "")
    others = pc.invert(pc.match_substring_regex(barcodes, r"^TCGA-\w\w-\w{4}$"))
    batch.refuse("patient_filename", others, "it does not begin with a patient's barcode", "Use the original file.")
    return pa.table({"patient_id": barcodes, "text": batch.columns["text"].fill_null("")})


def _outcomes(source: Source) -> pa.Table:
    import pyarrow as pa

    from bench.records.io.kinds import Kind
    from bench.records.io.reader import read_table
    from bench.utils.columns import repeats

    columns: dict[str, tuple[str, Kind]] = {
        "patient_id": ("bcr_patient_barcode", "id"),
        "cancer_type": ("type", "category"),
        "year": ("initial_pathologic_dx_year", "whole"),
        "died": ("OS", "yes/no"),
        "days": ("OS.time", "number"),
        "redaction": ("Redaction", "category"),
    }
    required = dict(columns.values())
    columns |= {ours: (theirs, "category") for ours, theirs in _AT_DIAGNOSIS.items()}
    columns["age"] = "age_at_initial_pathologic_diagnosis", "number"
    if "outcomes" not in source.files:
        types = {"whole": pa.int64(), "number": pa.float64()}
        return pa.table({name: pa.array([], types.get(kind, pa.string())) for name, (_, kind) in columns.items()})
    optional = {theirs: kind for theirs, kind in columns.values() if theirs not in required}
    batch = read_table(source.files["outcomes"], required, optional)
    table = pa.table({ours: batch.columns[theirs] for ours, (theirs, _) in columns.items()})
    repeated = repeats(table["patient_id"])
    batch.refuse("bcr_patient_barcode", repeated, "the patient has an earlier row", "Use the original file.")
    return table


def _convert(source: Source, cache: Cache, folder: Path) -> None:
    with connect(cache) as database:
        database.register("reports", _reports(source, folder))
        database.register("outcomes", _outcomes(source))
        database.execute(_PATIENTS)
        for name, query in _TABLES.items():
            database.execute(f"CREATE TABLE {name} ({SCHEMA[name]}); INSERT INTO {name} BY NAME FROM ({query})")
            database.table(name).write_parquet(str(table_file(folder, name)))
        [(redacted,)] = database.sql("SELECT count(*) FROM reports ANTI JOIN patients USING (patient_id)").fetchall()
    write_findings(table_file(folder, "notes"), {"reports of patients whom TCGA has redacted": redacted})
