"""An OBO file: the name, exact synonyms and `is_a` parents of each term that is not obsolete."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from bench.core.errors import UserError

from ..arrays import strings
from ..terminology import Terminology

_PLAIN = re.compile(r"(?:\\.|[^\\])*?(?=\s+\{.*\}\s*(?:!|$)|\s+!|$)")
"""A value, without the qualifiers and the comment that may follow it."""
_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"\s*(\w*)')


def recognises(path: Path) -> bool:
    return path.name.lower().endswith((".obo", ".obo.gz"))


def _unescape(value: str) -> str:
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "ntW" else escape[1], value)


def _stanzas(path: Path) -> Iterator[dict[str, list[str]]]:
    """Each `[Term]`, as the values of its tags."""
    stanza: dict[str, list[str]] | None = None
    with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig") as file:
        for line in map(str.strip, file):
            if line.startswith("["):
                yield stanza or {}
                stanza = {} if line.startswith("[Term]") else None
            elif stanza is not None:
                tag, _, value = line.partition(":")
                stanza.setdefault(tag, []).append(value.strip())
    yield stanza or {}


def _plain(stanza: dict[str, list[str]], tag: str) -> list[str]:
    return [_unescape(found[0]) for value in stanza.get(tag, ()) if (found := _PLAIN.match(value))]


def _synonyms(stanza: dict[str, list[str]]) -> Iterator[str]:
    for tag in ("synonym", "exact_synonym"):
        for found in filter(None, map(_QUOTED.match, stanza.get(tag, ()))):
            if tag == "exact_synonym" or found[2] == "EXACT":
                yield _unescape(found[1])


def read(path: Path) -> Terminology:
    concepts, terms, children, parents = (list[str]() for _ in range(4))
    try:
        for stanza in _stanzas(path):
            if "id" in stanza and _plain(stanza, "is_obsolete") != ["true"]:
                concept = _plain(stanza, "id")[:1]
                names, above = [*_plain(stanza, "name"), *_synonyms(stanza)], _plain(stanza, "is_a")
                concepts += concept * len(names)
                terms += names
                children += concept * len(above)
                parents += above
    except (OSError, UnicodeDecodeError) as error:
        raise UserError(f"{path} cannot be read: {error}.", "Give a whole OBO file in UTF-8.") from None
    links = pa.table({"child": strings(children), "parent": strings(parents)})
    return Terminology.compile(strings(concepts), strings(terms), links=links)
