"""Finds table files, and tells their format by their name. Nothing heavy is imported here."""

import zipfile
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from bench.core.errors import UserError

FileFormat = Literal["delimited", "json", "parquet", "workbook"]
SUFFIXES: dict[str, FileFormat] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
}


def plain_name(path: Path) -> Path:
    """The file's name in lower case, without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz"))


def format_of(path: Path) -> FileFormat | None:
    return SUFFIXES.get(plain_name(path).suffix)


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def find_tables(
    folders: Iterable[Path], names: Collection[str], formats: tuple[FileFormat, ...] = ("delimited",)
) -> dict[str, Path]:
    """The file of each named table in these folders, in any letter case.

    Where a file lies beside its own `.gz` archive, the archive is taken, because it has a checksum.
    """
    found: dict[str, Path] = {}
    for file in sorted(file for folder in folders for file in folder.iterdir()):
        name = plain_name(file).stem
        if name in names and format_of(file) in formats and file.is_file():
            if name in found and found[name] != file.with_suffix(""):
                raise UserError(f"Both {found[name]} and {file} hold the table '{name}'.", "Move one of them away.")
            found[name] = file
    return found


def unreadable_workbook(path: Path) -> UserError:
    return UserError(
        f"{path.name} is damaged, has a password, or is not an .xlsx workbook.",
        "Save it again as .xlsx with no password, or as CSV.",
    )


def sheet_names(path: Path) -> list[str]:
    """A workbook's sheets. openpyxl would first load every string of the workbook."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("xl/workbook.xml") as index:
            return [sheet.attrib["name"] for sheet in ElementTree.parse(index).iterfind("{*}sheets/{*}sheet")]
    except (zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError):
        raise unreadable_workbook(path) from None
