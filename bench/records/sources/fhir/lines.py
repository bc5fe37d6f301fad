"""The resources of an NDJSON file, a block of lines at a time. No error quotes a line."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import msgspec

from bench.core.errors import UserError
from bench.records.io.blocks import line_blocks
from bench.records.sources.fhir.resources import Known, Other

_KNOWN, _OTHER = msgspec.json.Decoder(Known, strict=False), msgspec.json.Decoder(Other)
_TYPES = {kind.__name__ for kind in get_args(Known)}


def _other(line: bytes, place: str, fault: Exception) -> Other:
    """A line that holds no resource that is read. One that is broken is refused."""
    try:
        other = _OTHER.decode(line)
    except (msgspec.DecodeError, RecursionError):
        raise UserError(
            f"{place} is not a whole JSON object.",
            "Each line must hold one resource. If it is the last line, the file may be cut short: export it again.",
        ) from None
    if other.resource_type in _TYPES:
        where = re.search(r"at `\$\.([\w.\[\]]+)`$", str(fault))
        raise UserError(
            f"{place}: {f'the field {where[1]}' if where else 'a field'} of the {other.resource_type} does not have"
            " the form that FHIR R4 gives it.",
            "Export it as FHIR R4, or remove the line.",
        )
    return other


def resource_blocks(path: Path, name: str, encoding: str) -> Iterator[list[tuple[int, Known | Other]]]:
    """Each resource with the number of its line. `name` is the file's in messages."""
    number = 0
    for block in line_blocks(path, encoding):
        resources: list[tuple[int, Known | Other]] = []
        for line in io.BytesIO(block):
            number += 1
            try:
                resources.append((number, _KNOWN.decode(line)))
            except (msgspec.DecodeError, RecursionError) as fault:
                if line.strip():
                    resources.append((number, _other(line, f"{name}, line {number}", fault)))
        yield resources
