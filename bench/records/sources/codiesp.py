"""CodiEsp as it is published: a folder or zip with train, dev and test, each with texts and a table of diagnoses."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench.core.errors import UserError
from bench.core.records import Records, Source
from bench.records.converted import converted, table_file
from bench.utils.cache import Cache
from bench.utils.database import connect

PARTS = {"train": "train", "dev": "valid", "test": "test"}
TEXTS = "text_files_en"
DEEPEST = 2
LARGEST_FILE = 16 << 20
_AGAIN = "Download CodiEsp v4 again from https://doi.org/10.5281/zenodo.3837305."

Place = Path | zipfile.Path


def _root(folder: Place, depth: int = 0) -> Place | None:
    """The folder that holds the parts, which unpacking may have nested in others."""
    if any((folder / part / f"{part}D.tsv").is_file() for part in PARTS):
        return folder
    if depth == DEEPEST:
        return None
    inner = [child for child in folder.iterdir() if child.is_dir() and not child.name.startswith((".", "__"))]
    return _root(inner[0], depth + 1) if len(inner) == 1 else None


def recognise(path: Path) -> Source | None:
    if path.is_dir():
        root = _root(path)
        return None if root is None else Source("codiesp", "codiesp", {"corpus": Path(str(root))})
    if not zipfile.is_zipfile(path):
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            return None if _root(zipfile.Path(archive)) is None else Source("codiesp", "codiesp", {"corpus": path})
    except zipfile.BadZipFile:
        raise UserError(f"{path} is a damaged zip file.", "Copy or download it again.") from None


def read(source: Source, cache: Cache) -> Records:
    convert = partial(_convert, source.files["corpus"], cache)
    return Records(source, cache, converted(source, cache, convert, ("notes", "diagnoses", "labels")))


def _text(file: Place) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise UserError(f"{file} is larger than {LARGEST_FILE >> 20} MB, unlike any file of CodiEsp.", _AGAIN)
        return content.decode("utf-8-sig")
    except (UnicodeDecodeError, zipfile.BadZipFile, zlib.error):
        raise UserError(f"{file} is damaged or is not UTF-8 text.", _AGAIN) from None


def _reports(root: Place, part: str) -> Iterator[dict[str, object]]:
    table, texts = root / part / f"{part}D.tsv", root / part / TEXTS
    for needed in (table, texts):
        if not needed.exists():
            raise UserError(f"CodiEsp lacks {part}/{needed.name}.", _AGAIN)
    files = {file.stem: file for file in texts.iterdir() if file.suffix == ".txt" and not file.name.startswith(".")}
    codes: dict[str, list[str]] = {report: [] for report in files}
    for row, line in enumerate(_text(table).splitlines(), 1):
        match line.split():
            case []:
                continue
            case [report, code] if report in codes:
                codes[report].append(code.upper().replace(".", ""))
            case _:
                raise UserError(f"{table}, row {row}, is not the name of a report in {TEXTS} and a code.", _AGAIN)
    for report in sorted(files):
        yield {"report": report, "split": PARTS[part], "text": _text(files[report]), "codes": codes[report]}


def _convert(corpus: Path, cache: Cache, folder: Path) -> None:
    """A report is a patient with one visit. `labels` holds only the official split: the task draws on `diagnoses`."""
    import pyarrow as pa

    with ExitStack() as stack:
        root = _root(corpus if corpus.is_dir() else zipfile.Path(stack.enter_context(zipfile.ZipFile(corpus))))
        assert root is not None
        reports = [report for part in PARTS for report in _reports(root, part)]
    ids = "report AS patient_id, report AS visit_id"
    no_time = "NULL::TIMESTAMP"
    tables = {
        "notes": f"row_number() OVER (ORDER BY report) - 1 AS note_id, {ids}, {no_time} AS chart_time,"
        f" {no_time} AS store_time, false AS date_only, 'case report' AS category, text",
        "diagnoses": f"{ids}, unnest(codes) AS code, 10 AS version",
        "labels": f"{ids}, {no_time} AS time, split, NULL::VARCHAR AS label, NULL::BOOLEAN AS value,"
        " NULL::DOUBLE AS days",
    }
    schema = pa.schema(
        {"report": pa.string(), "split": pa.string(), "text": pa.string(), "codes": pa.list_(pa.string())}
    )
    with connect(cache) as database:
        database.register("reports", pa.Table.from_pylist(reports, schema))
        for name, columns in tables.items():
            database.sql(f"SELECT {columns} FROM reports").write_parquet(str(table_file(folder, name)))
