"""A UMLS `META` folder: English terms in use (MRCONSO), semantic types (MRSTY) and children (MRREL or MRHIER)."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bench.core.errors import UserError

from ..arrays import strings
from ..rules import load_rules
from ..terminology import Terminology

_COLUMNS = {
    "MRCONSO": "CUI LAT TS LUI STT SUI ISPREF AUI SAUI SCUI SDUI SAB TTY CODE STR SRL SUPPRESS CVF",
    "MRSTY": "CUI TUI STN STY ATUI CVF",
    "MRREL": "CUI1 AUI1 STYPE1 REL CUI2 AUI2 STYPE2 RELA RUI SRUI SAB SL RG DIR SUPPRESS CVF",
    "MRHIER": "CUI AUI CXN PAUI SAB RELA PTR HCD CVF",
}
_BLOCK_BYTES = 32 << 20

log = logging.getLogger(__name__)


def recognises(path: Path) -> bool:
    return path.is_dir() or path.name.upper().startswith("MRCONSO.RRF")


def _parts(path: Path, name: str) -> list[Path]:
    """A table's file, or the parts `.aa.gz`, `.ab.gz`... in which a full release has it."""
    folder = path.parent if path.is_file() else path / "META" if (path / "META").is_dir() else path
    for ending in ("", r"\.gz", r"\.a[a-z](\.gz)?"):
        if found := sorted(file for file in folder.iterdir() if re.fullmatch(rf"(?i){name}\.RRF{ending}", file.name)):
            return found
    return []


def files(path: Path) -> list[Path]:
    if not _parts(path, "MRCONSO"):
        raise UserError(f"{path} has no MRCONSO.RRF.", "Give the META folder of UMLS, an OBO file or a table.")
    return [*_parts(path, "MRCONSO"), *_parts(path, "MRSTY"), *(_parts(path, "MRREL") or _parts(path, "MRHIER"))]


def _blocks(parts: list[Path]) -> Iterator[bytes]:
    """Whole lines, though a part may end within one."""
    rest = b""
    for part in parts:
        with pa.input_stream(part) as stream:
            while block := stream.read(_BLOCK_BYTES):
                lines, _, rest = (rest + block).rpartition(b"\n")
                yield lines
    yield rest


def _select(path: Path, name: str, wanted: list[str], where: pc.Expression) -> pa.Table:
    """Fields end with `|`, and nothing is quoted."""
    columns = [*_COLUMNS[name].split(), ""]
    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    options = (
        csv.ReadOptions(column_names=columns),
        csv.ParseOptions(delimiter="|", quote_char=False),
        csv.ConvertOptions(column_types=schema),
    )
    try:
        blocks = (csv.read_csv(pa.py_buffer(block), *options) for block in _blocks(_parts(path, name)) if block.strip())
        tables = [block.filter(where).select(wanted) for block in blocks]
    except (OSError, pa.ArrowInvalid) as error:
        raise UserError(
            f"{name}.RRF in {path} cannot be read: {error}.",
            f"It needs UTF-8 lines of {len(columns) - 1} fields, each followed by '|'. Check that it is whole.",
        ) from None
    return pa.concat_tables([schema.empty_table().select(wanted), *tables])


def _links(path: Path) -> pa.Table:
    loose = pa.array(load_rules().lists["umls.loose_sources"], pa.string())
    is_a = pc.field("RELA").isin(["", "isa"]) & ~pc.field("SAB").isin(loose)
    if _parts(path, "MRREL"):
        # REL says what the second concept is to the first.
        children = is_a & (pc.field("REL") == "CHD") & pc.field("SUPPRESS").isin(["N", ""])
        return _select(path, "MRREL", ["CUI2", "CUI1"], children).rename_columns(["child", "parent"])
    if not _parts(path, "MRHIER"):
        log.warning("%s has neither MRREL.RRF nor MRHIER.RRF, so its concepts have no descendants.", path)
        return pa.table({"child": strings([]), "parent": strings([])})
    atoms = _select(path, "MRCONSO", ["AUI", "CUI"], pc.scalar(True)).rename_columns(["PAUI", "parent"])
    children = _select(path, "MRHIER", ["CUI", "PAUI"], is_a).rename_columns(["child", "PAUI"])
    return children.join(atoms, "PAUI", join_type="inner")


def _other_concepts(path: Path, concepts: pa.Array) -> pa.Array:
    if not _parts(path, "MRSTY"):
        log.warning("%s has no MRSTY.RRF, so concepts of every semantic type are kept.", path)
        return strings([])
    types = pa.array(load_rules().lists["umls.semantic_types"], pa.string())
    clinical = _select(path, "MRSTY", ["CUI"], pc.field("TUI").isin(types))["CUI"]
    return concepts.filter(pc.invert(pc.is_in(concepts, strings(clinical))))


def read(path: Path) -> Terminology:
    terms = _select(path, "MRCONSO", ["CUI", "STR"], (pc.field("LAT") == "ENG") & (pc.field("SUPPRESS") == "N"))
    concepts = strings(terms["CUI"])
    links = _links(path).group_by(["child", "parent"]).aggregate([])
    return Terminology.compile(concepts, strings(terms["STR"]), _other_concepts(path, concepts.unique()), links)
