"""Finds the folders and archives that hold n2c2 2014 records, and reads the records' bytes."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from bench.core.errors import UserError

DEEPEST = 4
LARGEST_FILE, LARGEST_PART, SNIFFED = 16 << 20, 2 << 30, 64 << 20
_ARCHIVE = re.compile(r"\.(tar\.gz|tgz|tar|zip)$", re.IGNORECASE)
_RECORD = re.compile(r"(\d+)-(\d+)(\D.*)?\.xml", re.IGNORECASE)
RISK_FACTOR = re.compile(
    rb"<TAGS\b.*<(DIABETES|CAD|HYPERTENSION|HYPERLIPIDEMIA|OBESE|SMOKER|FAMILY_HIST|MEDICATION)\b", re.I | re.S
)
"""Track 1 and the unannotated test set have files of the same names, without these elements."""
_SPLIT = re.compile(r"(?:^|[^a-z])(train|test)(?:ing)?(?![a-z])", re.IGNORECASE)
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
AGAIN = "Download it again from the n2c2 portal."


def _content(stream: IO[bytes], part: Path) -> bytes:
    with stream:
        content = stream.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise UserError(f"A file in {part} is over {LARGEST_FILE >> 20} MB, unlike any n2c2 record.", "Take it out.")
    return content


def _is_record(name: str) -> bool:
    return _RECORD.fullmatch(PurePosixPath(name).name) is not None


def record_files(part: Path, sniffing: bool = False) -> Iterator[tuple[str, bytes]]:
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


def _has_risk_factors(part: Path) -> bool:
    try:
        return any(RISK_FACTOR.search(content) for _, content in record_files(part, sniffing=True))
    except DAMAGE:
        return "riskfactors" in part.name.lower()


def find_parts(path: Path, depth: int = 0) -> Iterator[Path]:
    """The folders and archives of records, at or under a path."""
    if (path.is_dir() or _ARCHIVE.search(path.name)) and _has_risk_factors(path):
        yield path
    if path.is_dir() and depth < DEEPEST:
        for child in sorted(path.glob("[!._]*")):
            yield from find_parts(child, depth + 1)


def split_named(names: Sequence[str]) -> str | None:
    """train or test, from the innermost of these folder or archive names that has either word."""
    return next((found[1].lower() for name in reversed(names) if (found := _SPLIT.search(name))), None)
