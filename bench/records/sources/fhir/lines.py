"""The resources of an NDJSON file, a block of lines at a time. No error quotes a line."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast, get_args

import msgspec

from bench.core.errors import UserError
from bench.records.io.blocks import line_blocks
from bench.records.sources.fhir.resources import Known, Other

_KNOWN, _OTHER = msgspec.json.Decoder(Known, strict=False), msgspec.json.Decoder(Other)
_TYPES = {kind.__name__ for kind in get_args(Known)}


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(one) for name, one in value.items() if one is not None}
    return [_without_nulls(one) for one in value if one is not None] if isinstance(value, list) else value


def _irregular(line: bytes, place: str) -> Known | Other:
    """A line that holds no resource that is read, or one with the nulls that FHIR forbids and databases write."""
    try:
        if (other := _OTHER.decode(line)).resource_type not in _TYPES:
            return other
        fields = _without_nulls(msgspec.json.decode(line))
    except (msgspec.DecodeError, RecursionError):
        raise UserError(
            f"{place} is not a whole and valid JSON object.",
            "Each line must hold one resource. If it is the last line, the file may be cut short: export it again.",
        ) from None
    try:
        return cast(Known, msgspec.convert(fields, Known, strict=False))
    except msgspec.ValidationError as fault:
        where = re.search(r"at `\$\.([\w.\[\]]+)`$", str(fault))
        raise UserError(
            f"{place}: {f'the field {where[1]}' if where else 'a field'} of the {other.resource_type} does not have"
            " the form that FHIR R4 gives it.",
            "Export it as FHIR R4, or remove the line.",
        ) from None


def resource_blocks(path: Path, name: str, encoding: str) -> Iterator[list[tuple[int, Known | Other]]]:
    """Each resource with the number of its line. `name` is the file's in messages."""
    number = 0
    for block in line_blocks(path, encoding):
        resources: list[tuple[int, Known | Other]] = []
        for line in io.BytesIO(block):
            number += 1
            try:
                resources.append((number, _KNOWN.decode(line)))
            except (msgspec.DecodeError, RecursionError):
                if line.strip():
                    resources.append((number, _irregular(line, f"{name}, line {number}")))
        yield resources
