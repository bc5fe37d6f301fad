"""What a file's name says of the table in it, and its bytes as text."""

import codecs
import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TextIO
from xml.etree import ElementTree

from bench.core.errors import UserError

Format = Literal["delimited", "json", "parquet", "workbook"]
FORMATS: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
}


def plain_name(path: Path) -> Path:
    """The file's name in lower case, without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz"))


def format_of(path: Path) -> Format | None:
    return FORMATS.get(plain_name(path).suffix)


def unreadable_workbook(path: Path) -> UserError:
    return UserError(
        f"{path.name} is damaged, has a password, or is not an .xlsx workbook.",
        "Save it again as .xlsx with no password, or as CSV.",
    )


def sheet_names(path: Path) -> list[str]:
    """A workbook's sheets, found without loading any of its cells."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("xl/workbook.xml") as index:
            return [sheet.attrib["name"] for sheet in ElementTree.parse(index).iterfind("{*}sheets/{*}sheet")]
    except (zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError):
        raise unreadable_workbook(path) from None


def wrong_encoding(path: Path, encoding: str) -> UserError:
    return UserError(
        f"{path.name} is not {encoding.upper()} text.",
        "Name its encoding, as in --encoding cp1252 (Excel on Windows) or --encoding utf-16, or save it as UTF-8.",
    )


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """The file's text, unzipped, with no byte-order mark and with its line ends as they are."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        "".encode(codec)  # not every codec is a text encoding
    except LookupError:
        raise UserError(f"--encoding {encoding} is unknown.", "Give one such as utf-8, cp1252 or utf-16.") from None
    try:
        with opener(path, "rt", encoding=codec, newline="") as file:
            yield file
    except UnicodeError:
        raise wrong_encoding(path, encoding) from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{path.name} is cut short or is not a gzip file.", "Copy or download it again.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.", "Check the path and its permissions.") from None
