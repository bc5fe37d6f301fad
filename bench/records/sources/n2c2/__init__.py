"""n2c2 2014 track 2: folders or archives of XML records, gold or complete.

A record's file name is its patient's id, so a message gives a file's place in its folder instead.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from bench.core.errors import UserError
from bench.core.records import SCHEMA, Records, Source
from bench.records.converted import converted, table_file, write_findings
from bench.records.sources.n2c2.files import (
    AGAIN,
    DAMAGE,
    LARGEST_PART,
    RISK_FACTOR,
    find_parts,
    record_files,
    split_named,
)
from bench.utils.cache import Cache
from bench.utils.database import connect
from bench.utils.sql_dates import END_OF_DAY

LABELS = ("hyperlipidemia", "hypertension", "cad", "diabetes")
_DATE = re.compile(r"^\s*record\s+date\s*:\s*(\d{4})[-/](\d\d?)[-/](\d\d?)", re.IGNORECASE | re.MULTILINE)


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


def recognise(path: Path) -> Source | None:
    """Each folder or archive has the role SPLIT/NAME, as in `train/training-RiskFactors-Gold-Set1`."""
    files: dict[str, Path] = {}
    for part in find_parts(path):
        above = [path.parent.name] if "riskfactors" in path.parent.name.lower() else []
        names = [*above, path.name, *part.relative_to(path).parts]
        role = f"{split_named(names) or 'any'}/{part.name}"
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
        raise UserError(f"{place} is not well-formed XML at line {error.position[0]}.", AGAIN) from None
    children = {child.tag.upper(): child for child in root}
    if not children.keys() >= {"TEXT", "TAGS"}:
        raise UserError(f"{place} lacks its TEXT or its TAGS.", AGAIN)
    whole = [tag for tag in children["TAGS"] if not {"start", "end"} & {key.lower() for key in tag.attrib}]
    patient, number = map(int, re.findall(r"\d+", name)[:2])
    text = "".join(children["TEXT"].itertext())
    labels = [label for label in LABELS if any(tag.tag.lower() == label for tag in whole)]
    return Record(str(patient), f"{patient}-{number:02}", text, labels, _date(text), any(map(len, whole)), split)


def _records(role: str, part: Path) -> Iterator[Record]:
    folders: dict[tuple[str, ...], dict[str, bytes]] = defaultdict(dict)
    size = 0
    try:
        for name, content in record_files(part):
            folders[PurePosixPath(name).parent.parts][PurePosixPath(name).name] = content
            if (size := size + len(content)) > LARGEST_PART:
                raise UserError(f"{part} holds over {LARGEST_PART >> 30} GB of records.", "Give only the n2c2 corpus.")
    except DAMAGE:
        raise UserError(f"{part} is cut short, damaged or locked.", AGAIN) from None
    for inner, files in folders.items():
        if any(map(RISK_FACTOR.search, files.values())):
            split = split_named([role.partition("/")[0], *inner])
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
        "labels": f"SELECT patient_id, visit_id, date + INTERVAL '{END_OF_DAY}',"
        " split, label, list_contains(labels, label)"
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
