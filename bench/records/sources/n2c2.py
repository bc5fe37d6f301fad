"""n2c2 2014 track 2: folders or archives of XML records, gold or complete.

A record's file name is its patient's id, so a message gives a file's place in its folder instead.
"""

from __future__ import annotations

import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from xml.etree import ElementTree

from bench.core.errors import UserError
from bench.core.records import SCHEMA, Records, Source
from bench.records.converted import converted, table_file, write_findings
from bench.utils.cache import Cache
from bench.utils.database import connect

LABELS = ("hyperlipidemia", "hypertension", "cad", "diabetes")
DEEPEST = 4
LARGEST_FILE, LARGEST_PART, SNIFFED = 16 << 20, 2 << 30, 64 << 20
_ARCHIVE = re.compile(r"\.(tar\.gz|tgz|tar|zip)$", re.IGNORECASE)
_RECORD = re.compile(r"(\d+)-(\d+)(\D.*)?\.xml", re.IGNORECASE)
_RISK_FACTOR = re.compile(
    rb"<TAGS\b.*<(DIABETES|CAD|HYPERTENSION|HYPERLIPIDEMIA|OBESE|SMOKER|FAMILY_HIST|MEDICATION)\b", re.I | re.S
)
"""Track 1 and the unannotated test set have files of the same names, without these elements."""
_SPLIT = re.compile(r"(?:^|[^a-z])(train|test)(?:ing)?(?![a-z])", re.IGNORECASE)
_DATE = re.compile(r"^\s*record\s+date\s*:\s*(\d{4})[-/](\d\d?)[-/](\d\d?)", re.IGNORECASE | re.MULTILINE)
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_AGAIN = "Download it again from the n2c2 portal."


@dataclass(frozen=True)
class Record:
    patient_id: str
    visit_id: str
    text: str
    labels: list[str]
    date: datetime | None
    complete: bool
    """Whether it comes from the variant that nests each annotator's own elements."""
    split: str | None


def _content(stream: IO[bytes], part: Path) -> bytes:
    with stream:
        content = stream.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise UserError(f"A file in {part} is over {LARGEST_FILE >> 20} MB, unlike any n2c2 record.", "Take it out.")
    return content


def _is_record(name: str) -> bool:
    return _RECORD.fullmatch(PurePosixPath(name).name) is not None


def _files(part: Path, sniffing: bool = False) -> Iterator[tuple[str, bytes]]:
    """The name and content of each record in a folder or an archive. Nothing is unpacked to disk."""
    if part.is_dir():
        for file in sorted(part.iterdir()):
            if _is_record(file.name) and file.is_file():
                yield file.name, _content(file.open("rb"), part)
    elif part.suffix.lower() == ".zip":
        with zipfile.ZipFile(part) as zipped:
            yield from ((name, _content(zipped.open(name), part)) for name in filter(_is_record, zipped.namelist()))
    else:
        with tarfile.open(part) as archive:
            for member in archive:
                if sniffing and member.offset + member.size > SNIFFED:
                    return
                if member.isfile() and _is_record(member.name) and (stream := archive.extractfile(member)):
                    yield member.name, _content(stream, part)
            while archive.fileobj.read(1 << 20):  # a gzip's checksum is at its end
                pass


def _is_ours(part: Path) -> bool:
    try:
        return any(_RISK_FACTOR.search(content) for _, content in _files(part, sniffing=True))
    except _DAMAGE:
        return "riskfactors" in part.name.lower()


def _parts(path: Path, depth: int = 0) -> Iterator[Path]:
    if (path.is_dir() or _ARCHIVE.search(path.name)) and _is_ours(path):
        yield path
    if path.is_dir() and depth < DEEPEST:
        for child in sorted(path.glob("[!._]*")):
            yield from _parts(child, depth + 1)


def _split(names: Sequence[str]) -> str | None:
    """What the innermost of these folder or archive names that says train or test says."""
    return next((found[1].lower() for name in reversed(names) if (found := _SPLIT.search(name))), None)


def recognise(path: Path) -> Source | None:
    """A part's role is its name, after its split."""
    files: dict[str, Path] = {}
    for part in _parts(path):
        above = [path.parent.name] if "riskfactors" in path.parent.name.lower() else []
        names = [*above, path.name, *part.relative_to(path).parts]
        role = f"{_split(names) or 'any'}/{part.name}"
        while role in files:
            role += "+"
        files[role] = part
    return Source("n2c2", "n2c2", files) if files else None


def _date(text: str) -> datetime | None:
    try:
        return datetime(int(found[1]), int(found[2]), int(found[3])) if (found := _DATE.search(text)) else None
    except ValueError:
        return None


def _record(name: str, content: bytes, split: str | None, place: str) -> Record:
    try:
        root = ElementTree.fromstring(content.removeprefix(b"\xef\xbb\xbf").lstrip())
    except ElementTree.ParseError as error:
        raise UserError(f"{place} is not well-formed XML at line {error.position[0]}.", _AGAIN) from None
    children = {child.tag.upper(): child for child in root}
    if not children.keys() >= {"TEXT", "TAGS"}:
        raise UserError(f"{place} lacks its TEXT or its TAGS.", _AGAIN)
    whole = [tag for tag in children["TAGS"] if not {"start", "end"} & {key.lower() for key in tag.attrib}]
    patient, number = map(int, re.findall(r"\d+", name)[:2])
    text = "".join(children["TEXT"].itertext())
    labels = [label for label in LABELS if any(tag.tag.lower() == label for tag in whole)]
    return Record(str(patient), f"{patient}-{number:02}", text, labels, _date(text), any(map(len, whole)), split)


def _records(role: str, part: Path) -> Iterator[Record]:
    folders: dict[tuple[str, ...], dict[str, bytes]] = defaultdict(dict)
    size = 0
    try:
        for name, content in _files(part):
            folders[PurePosixPath(name).parent.parts][PurePosixPath(name).name] = content
            if (size := size + len(content)) > LARGEST_PART:
                raise UserError(f"{part} holds over {LARGEST_PART >> 30} GB of records.", "Give only the n2c2 corpus.")
    except _DAMAGE:
        raise UserError(f"{part} is cut short, damaged or locked.", _AGAIN) from None
    for inner, files in folders.items():
        if any(map(_RISK_FACTOR.search, files.values())):
            split = _split([role.partition("/")[0], *inner])
            for number, name in enumerate(sorted(files), 1):
                yield _record(name, files[name], split, f"Record {number}, by name, of {part.joinpath(*inner)}")


def _merged(copies: list[Record]) -> Record:
    """One record from its copies, as in an archive and its folder. Gold wins over complete."""
    best = [copy for copy in copies if not copy.complete] or copies
    if len({(tuple(copy.text.split()), *copy.labels) for copy in best}) > 1:
        raise UserError("Two n2c2 files of one name differ in text or labels.", "Give --data one copy of the corpus.")
    return min(best, key=lambda copy: copy.text)


def _corpus(source: Source) -> tuple[list[Record], int]:
    """The records, and how many copies were left out. A patient with an undated record is ordered by number."""
    copies: dict[str, list[Record]] = defaultdict(list)
    splits: dict[str, set[str]] = defaultdict(set)
    for record in (record for role, part in source.files.items() for record in _records(role, part)):
        copies[record.visit_id].append(record)
        splits[record.patient_id].update(filter(None, [record.split]))
    if any(len(sides) > 1 for sides in splits.values()):
        raise UserError(
            "Some n2c2 patients have records in both a training and a test folder.",
            "Give the folders or archives under the names that they were published with.",
        )
    records = [_merged(copies[name]) for name in sorted(copies)]
    undated = {record.patient_id for record in records if record.date is None}
    return [
        replace(
            one, date=None if one.patient_id in undated else one.date, split=min(splits[one.patient_id], default=None)
        )
        for one in records
    ], sum(map(len, copies.values())) - len(records)


def _convert(source: Source, cache: Cache, folder: Path) -> None:
    import pyarrow as pa

    records, repeated = _corpus(source)
    text = pa.string()
    columns = {"patient_id": text, "visit_id": text, "text": text, "split": text, "date": pa.timestamp("us")}
    rows = pa.Table.from_pylist(list(map(vars, records)), pa.schema(columns | {"labels": pa.list_(text)}))
    tables = {
        "notes": "SELECT row_number() OVER (ORDER BY visit_id) - 1, patient_id, visit_id, date, NULL, date IS NOT NULL,"
        " 'record', text FROM records",
        "labels": "SELECT patient_id, visit_id, date + INTERVAL '23:59:59', split, label, list_contains(labels, label)"
        f", NULL FROM records, unnest({list(LABELS)}) AS names(label)",
    }
    with connect(cache) as database:
        database.register("records", rows)
        for name, query in tables.items():
            database.execute(f"CREATE TABLE {name} ({SCHEMA[name]}); INSERT INTO {name} {query}")
            database.table(name).write_parquet(str(table_file(folder, name)))
    write_findings(table_file(folder, "notes"), {"further copies of a record": repeated})


def read(source: Source, cache: Cache) -> Records:
    return Records(source, cache, converted(source, cache, partial(_convert, source, cache), ("notes", "labels")))
