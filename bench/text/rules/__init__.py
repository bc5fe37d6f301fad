"""The rules, as data: the TOML files of this folder, changed by the user's file that `NOTERISK_RULES` names."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from bench.core import versions
from bench.core.errors import UserError, unknown_name
from bench.utils.serialise import digest

VARIABLE = "NOTERISK_RULES"
BUILT_IN = tuple(sorted(Path(__file__).parent.glob("*.toml")))
MOST_ALTERNATIVES = 100_000
_OPEN_TABLES = ("headings.", "minor_headings.")
"""Tables in which a new name makes a new section."""


@dataclass(frozen=True, eq=False)
class Rules:
    """Lists of phrases and numbers by their dotted names, such as `negated.forward`."""

    lists: dict[str, list[str]]
    numbers: dict[str, int]

    def listed(self, name: str) -> list[str]:
        """A list, which is empty if the rules lack it. So a stored model's rules switch off later features."""
        return self.lists.get(name, [])


_in_force = ContextVar[Rules | None]("rules", default=None)


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def expand(name: str, patterns: object) -> Iterator[str]:
    """`no {sign|signs|} of` stands for three phrases."""
    if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
        raise UserError(f"The rule '{name}' is not a list of phrases.", 'Write it as ["one phrase", "another"].')
    for pattern in patterns:
        choices = [part.split("|") for part in re.split(r"\{([^{}]*)\}", pattern)]
        stray = re.search(r"[{}|]", re.sub(r"\{[^{}]*\}", "", pattern))
        if stray or prod(map(len, choices)) > MOST_ALTERNATIVES:
            raise UserError(
                f"The rule '{name}' cannot use '{pattern}'.",
                f"Write alternatives as {{one|other}}, not nested, and at most {MOST_ALTERNATIVES:,} in a phrase.",
            )
        yield from filter(None, (" ".join("".join(parts).split()) for parts in product(*choices)))


def _change(rules: Rules, name: str, value: object) -> None:
    target = name.removeprefix("remove.")
    if name in rules.numbers:
        if not isinstance(value, int) or not 0 < value <= 1000:
            raise UserError(f"The rule '{name}' is not a number of words.", "Give a whole number from 1 to 1000.")
        rules.numbers[name] = value
    elif target not in rules.lists and not name.startswith(_OPEN_TABLES):
        raise unknown_name("rule", target, [*rules.lists, *rules.numbers])
    elif target == name:
        rules.lists.setdefault(name, []).extend(expand(name, value))
    else:
        unwanted = {phrase.lower() for phrase in expand(name, value)}
        rules.lists[target] = [phrase for phrase in rules.lists[target] if phrase.lower() not in unwanted]


@lru_cache(maxsize=4)
def _parse(files: tuple[Path, ...], own: str) -> Rules:
    rules = Rules({}, {})
    for file in files:
        for name, value in _flatten(tomllib.loads(file.read_text("utf-8"))):
            if isinstance(value, int):
                rules.numbers[name] = value
            else:
                rules.lists[name] = list(expand(name, value))
    for name, value in _flatten(tomllib.loads(own)):
        _change(rules, name, value)
    return rules


def read_rules(files: tuple[Path, ...]) -> Rules:
    """The rules of these files with the user's changes: the same object for as long as their file stays the same."""
    own = os.environ.get(VARIABLE)
    try:
        return _parse(files, Path(own).read_text("utf-8-sig") if own else "")
    except (OSError, ValueError) as error:
        raise UserError(
            f"{VARIABLE} names {own}, which cannot be read: {error}.", "It must name a TOML file in UTF-8."
        ) from None


def load_rules() -> Rules:
    """The rules in force."""
    return _in_force.get() or read_rules(BUILT_IN)


@contextmanager
def rules_in_force(rules: Rules) -> Iterator[None]:
    """Read text by a stored run's rules, in place of this release's and the user's."""
    token = _in_force.set(rules)
    try:
        yield
    finally:
        _in_force.reset(token)


def rules_key() -> str:
    """A hash of the rules in force and of the pipeline's version, for the key of anything made from text."""
    return _key(load_rules(), versions.TEXT)


@lru_cache(maxsize=8)
def _key(rules: Rules, version: int) -> str:
    return digest(version, rules.lists, rules.numbers)
