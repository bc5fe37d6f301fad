"""A text file, gzipped or not, as blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from isal import igzip, isal_zlib

from bench.core.errors import UserError
from bench.records.io import limits
from bench.records.io.files import is_gzip
from bench.utils.progress import progress

BLOCK = 8 << 20
FIRST_BLOCK = 1 << 18
"""The first block is small, so that a look at a file's header or first rows costs little."""
_AGAIN = "Download or export it again."


def wrong_encoding(path: Path, encoding: str) -> UserError:
    return UserError(
        f"{path.name} is not {encoding.upper()} text.",
        "Name its encoding, as in --encoding cp1252 (Excel on Windows) or --encoding utf-16, or save it as UTF-8.",
    )


@contextmanager
def _errors_named(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise UserError(f"{path.name} is cut short: its gzip data is truncated.", _AGAIN) from None
    except (igzip.BadGzipFile, isal_zlib.error):  # type: ignore[misc]  # its stub calls the class an instance
        raise UserError(f"{path.name} is damaged, or is not the gzip file that its name says.", _AGAIN) from None
    except UnicodeError:
        raise wrong_encoding(path, encoding) from None
    except LookupError:
        raise UserError(f"--encoding {encoding} is unknown.", "Give one such as utf-8, cp1252 or utf-16.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.", "Check the path and its permissions.") from None


def _bytes(path: Path) -> Generator[bytes]:
    with path.open("rb") as raw:
        file = igzip.GzipFile(fileobj=raw) if is_gzip(path) else raw  # type: ignore[no-untyped-call]
        yield file.read(FIRST_BLOCK)
        if file.peek(1):
            with progress(f"Reading {path.name}", path.stat().st_size) as advance:
                done = 0
                for chunk in iter(partial(file.read, BLOCK), b""):
                    yield chunk
                    advance(raw.tell() - done)
                    done = raw.tell()


def _whole_lines(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1  # a final \r may be half of \r\n
        if end:
            yield rest + memoryview(chunk)[:end]
            rest = chunk[end:]
        elif len(rest := rest + chunk) > limits.ROW_BYTES:
            raise limits.too_large(f"A line of {name}", limits.ROW_BYTES, "bytes", "Check that it is a table.")
    if rest:
        yield rest


def line_blocks(path: Path, encoding: str) -> Generator[bytes]:
    """The file's text without its byte-order mark. Line ends stay as they are, and every block ends at one."""
    with _errors_named(path, encoding), closing(_bytes(path)) as raw:
        "".encode(encoding)  # not every codec is a text encoding
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        chunks = raw if is_utf8 else (text.encode() for text in codecs.iterdecode(raw, encoding))
        for place, block in enumerate(_whole_lines(chunks, path.name)):
            if not block.isascii():
                block.decode()
            yield block if place else block.removeprefix(codecs.BOM_UTF8)


def opening(path: Path, encoding: str) -> bytes:
    """The file's first lines."""
    with closing(line_blocks(path, encoding)) as blocks:
        return next(blocks, b"")
