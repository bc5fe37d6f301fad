"""Which of OMOP's tables a file holds, by its name or its folder's."""

import re
from dataclasses import replace
from pathlib import Path

from bench.core.errors import UserError
from bench.core.records import Source
from bench.records.io.files import format_of, plain_name
from bench.records.sources.exports.files import ExportFile, export_source, find_files, unpacked
from bench.utils.cache import Cache

_ONLY_OMOP = (
    *("visit_occurrence", "observation_period", "condition_occurrence", "procedure_occurrence", "drug_exposure"),
    *("concept_ancestor", "cdm_source"),
)
TABLES = (*_ONLY_OMOP, "person", "death", "note", "measurement", "observation", "cohort", "concept")
_PART = re.compile(r"\d|^(part|data)")
GIVEN_COHORT = "cohort:./"
_NAME = re.compile(
    rf"(?:\w+\.|cdm_|omop_)?(?P<table>{'|'.join(TABLES)})"  # it may have its schema in front
    r"(?P<part>[_. -]?(?:part|chunk|shard)?[_.-]?\d+(?:[_.-](?:of[_-])?\d+)*)?(?:\.snappy|\.zstd|\.gz)?"
)


def table_of(file: ExportFile) -> str | None:
    """`NOTE.csv`, `note_002.csv.gz` and `note/part-0.parquet` all hold `note`."""
    if format_of(Path(file.name.name)) not in ("delimited", "parquet", "json"):
        return None
    own, *folders = (plain_name(Path(name)).stem for name in reversed(file.name.parts))
    if named := _NAME.fullmatch(own):
        return named["table"]
    # A whole export may lie in a folder such as cohort/, whose other tables are no parts of that one.
    whole = (named for named in map(_NAME.fullmatch, folders) if named and not named["part"])
    return next((named["table"] for named in whole), None) if _PART.search(own) else None


def _refuse_copies(files: list[tuple[str, ExportFile]]) -> None:
    """A file that is named for a whole table has only numbered parts beside it. A copy would double its rows."""
    for table, file in files:
        if _is_whole(file):
            for other in (other for role, other in files if role == table and other is not file):
                if _is_whole(other) or other.name.parent != file.name.parent:
                    raise UserError(f"Both {file.name} and {other.name} hold the table '{table}'.", "Keep one of them.")


def _is_whole(file: ExportFile) -> bool:
    named = _NAME.fullmatch(plain_name(Path(file.name)).stem)
    return bool(named and not named["part"])


def _has_column(file: ExportFile, column: str) -> bool:
    from bench.records.io.header import ColumnSpec
    from bench.records.io.reader import open_table

    try:
        return not file.zipped and column in open_table(file.path, ColumnSpec((column,)))
    except UserError:
        return False


def find_export(path: Path) -> Source | None:
    """Anyone may have a `note` or a `person`, so one of those alone is not OMOP. A cohort may come on its own."""
    files = find_files(path, table_of)
    tables = {table for table, _ in files}
    if tables == {"cohort"} and _has_column(files[0][1], "cohort_definition_id"):
        return Source("omop", path.stem, {f"{GIVEN_COHORT}{file.name}": file.path for _, file in files})
    is_vocabulary = tables == {"concept"} and _has_column(files[0][1], "vocabulary_id")
    if not (is_vocabulary or tables & {*_ONLY_OMOP} or tables > {"person"}):
        return None
    _refuse_copies(files)
    return export_source("omop", path, files)


def table_files(source: Source, cache: Cache) -> Source:
    """The source with its zips unpacked. A cohort that is given on its own takes the place of the export's."""
    source = unpacked(source, cache, table_of)
    given = {key: file for key, file in source.files.items() if key.startswith(GIVEN_COHORT)}
    others = {key: file for key, file in source.files.items() if not (given and key.startswith("cohort:"))}
    return replace(source, files=others | given)
