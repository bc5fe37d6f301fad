"""A FHIR R4 bulk export: NDJSON files, gzipped or not, in a folder or a zip. A file may hold any types of resource."""

import gzip
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bench.core.records import Records, Source
from bench.records.converted import converted, copy_findings, table_file
from bench.records.events import Codes
from bench.records.io.files import format_of, is_gzip, plain_name
from bench.records.io.limits import ROW_BYTES
from bench.records.sources.exports.files import DAMAGE, ExportFile, export_source, find_files, unpacked
from bench.records.sources.exports.rules import count_recognised, is_asked
from bench.utils.cache import Cache
from bench.utils.serialise import digest, read_json

_TABLES = ("patients", "visits", "notes", "events", "features", "export_info")
_COUNTS = "resources.json"
_RESOURCES = "resources"


def _has_resource(file: ExportFile, lines: int) -> bool | None:
    """Whether one of the file's first lines holds a resource, or None if the file cannot be unpacked."""
    with suppress(OSError, *DAMAGE), file.open() as raw:
        text = gzip.GzipFile(fileobj=raw) if is_gzip(Path(file.name)) else raw
        first = islice(filter(bytes.strip, iter(lambda: text.readline(ROW_BYTES), b"")), lines)
        return any(b'"resourceType"' in line.replace(b"\0", b"") for line in first)
    return None


def _role_of(file: ExportFile) -> str | None:
    """A .json file may well be something else. Any that could be a broken part is read, so that it is reported."""
    name = Path(file.name)
    if format_of(name) == "json" and (plain_name(name).suffix == ".ndjson" or _has_resource(file, 1) is not False):
        return _RESOURCES
    return None


def recognise(path: Path) -> Source | None:
    files = find_files(path, _role_of)
    return export_source("fhir", path, files) if any(_has_resource(file, 10) for _, file in files) else None


def read(source: Source, cache: Cache) -> Records:
    """The files are read once, for all tables."""

    def convert(folder: Path) -> None:
        from bench.records.sources.fhir.convert import convert

        files = {key.partition(":")[2]: file for key, file in unpacked(source, cache, _role_of).files.items()}
        convert(files, source.options, cache, folder, _COUNTS)

    tables = converted(source, cache, convert, _TABLES)

    def events(codes: Codes) -> Path:
        whole = tables["events"](None)

        def select(folder: Path) -> None:
            with records.connect("events") as database:
                database.sql(f"FROM events WHERE {is_asked(codes)}").write_parquet(str(table_file(folder, "events")))
            copy_findings(whole, folder)

        key = digest(whole.parent.name, is_asked(codes))
        return whole if codes is None else table_file(cache.build("records", key, select), "events")

    def recognised() -> Mapping[str, int]:
        with records.connect("patients", "visits", "notes") as database:
            return {**count_recognised(database), **read_json(records.parquet("notes").with_name(_COUNTS))}

    records = Records(source, cache, tables | {"events": events}, recognised=recognised, inputs=("visits", "features"))
    return records
