"""Finds tasks and models by listing their folders, and reads their cards without importing them."""

import ast
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar

from bench.core.cache import digest
from bench.core.errors import UserError, unknown_name
from bench.core.model import ModelCard
from bench.core.task import TaskCard

Card = TypeVar("Card", ModelCard, TaskCard)
Names = str | Sequence[str]
ALL = "all"
ENSEMBLE = "ensemble"
OUTCOME = "bench.tasks.outcome"


@dataclass(frozen=True)
class Entry(Generic[Card]):
    card: Card
    target: str
    """`module:Class`, `/path/to/file.py:Class`, or the path of an outcome's TOML file."""
    file: Path

    def load(self) -> Any:
        return load_class(self.target)

    def source_hash(self) -> str:
        """A hash of its file and of the models, tasks and neighbouring files that it imports."""
        files = _with_imports(self.file, set())
        if self.target.endswith(".toml"):
            files.add(Path(self.target))
        return digest(sorted(file.read_text("utf-8") for file in files))


def _folder(package: str) -> Path:
    return Path(importlib.import_module(package).__path__[0])


@cache
def _imported_places(file: Path, text: str) -> list[Path]:
    """Where each module that a file imports would lie, if it is not a library's or the engine's."""
    places = []
    for node in ast.walk(ast.parse(text, file)):
        if isinstance(node, ast.Import):
            places += [file.parent.joinpath(*alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parts = (node.module or "").split(".")
            if parts[:2] in (["bench", "models"], ["bench", "tasks"]):
                base = _folder(".".join(parts[:2])).joinpath(*parts[2:])
            else:
                base = file.parents[max(node.level - 1, 0)].joinpath(*parts)
            places += [base, *(base / alias.name for alias in node.names)]
    return places


def _with_imports(file: Path, seen: set[Path]) -> set[Path]:
    seen.add(file)
    for place in _imported_places(file, file.read_text("utf-8")):
        for candidate in (place.with_suffix(".py"), place / "__init__.py"):
            if candidate not in seen and candidate.is_file():
                _with_imports(candidate, seen)
    return seen


def names_a_file(name: str) -> bool:
    return ".py:" in name or name.endswith(".toml")


def load_class(target: str) -> Any:
    if target.endswith(".toml"):
        return partial(importlib.import_module(OUTCOME).from_toml, Path(target))
    place, _, name = target.rpartition(":")
    if not place.endswith(".py"):
        return getattr(importlib.import_module(place), name)
    if not Path(place).is_file():
        raise UserError(f"The file {place} does not exist.", "Give the path of a Python file, as in path/file.py:Name.")
    module_name = f"noterisk_outside_{digest(Path(place).read_text('utf-8'))}"
    if module_name not in sys.modules:
        spec = importlib.util.spec_from_file_location(module_name, place)
        assert spec and spec.loader
        sys.modules[module_name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[module_name])
        except Exception as error:
            del sys.modules[module_name]
            raise UserError(f"{place} could not be imported: {error!r}.", "Mend the file and run again.") from None
    members = vars(sys.modules[module_name])
    if name not in members:
        raise unknown_name(f"class in {place}", name, (key for key, item in members.items() if hasattr(item, "card")))
    return members[name]


@cache
def _cards(file: Path, text: str) -> dict[str, dict[str, Any]]:
    """The literal arguments of `card = ...` in each class of a file."""
    return {
        node.name: {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in line.value.keywords}
        for node in ast.parse(text, file).body
        if isinstance(node, ast.ClassDef)
        for line in node.body
        if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == "card" and isinstance(line.value, ast.Call)
    }


@dataclass(frozen=True)
class Registry(Generic[Card]):
    noun: str
    card_type: type[Card]
    reserved: tuple[str, ...]
    """Names that the harness itself answers to."""

    def built_in(self) -> dict[str, Entry[Card]]:
        package = f"bench.{self.noun}s"
        entries = (
            Entry(self.card_type(**card), f"{package}.{file.stem}:{name}", file)
            for file in sorted(_folder(package).glob("*.py"))
            for name, card in _cards(file, file.read_text("utf-8")).items()
        )
        return {entry.card.name: entry for entry in entries}

    def all(self) -> dict[str, Entry[Card]]:
        """The built-in entries, then those of installed packages."""
        outside = (self._outside(point.value) for point in entry_points(group=f"noterisk.{self.noun}s"))
        return self.built_in() | {entry.card.name: entry for entry in outside}

    def find(self, name: str) -> Entry[Card]:
        """The entry for a registered name, for `path/to/file.py:Name`, or for an outcome's TOML file."""
        if name.endswith(".toml") and self.noun == "task":
            target = str(Path(name).expanduser().resolve())
            card = self._checked(target, load_class(target)().card)
            return Entry(card, target, Path(inspect.getfile(importlib.import_module(OUTCOME))))
        if ".py:" in name:
            file, _, attribute = name.rpartition(":")
            return self._outside(f"{Path(file).expanduser().resolve()}:{attribute}")
        if name.endswith(".py"):
            raise UserError(f"{name} names a file but no class.", f"Write {name}:Name.")
        if name.lower() in self.reserved:
            raise UserError(f"'{name}' stands for several {self.noun}s.", "Name one of those that `list` shows.")
        if entry := self.built_in().get(name.lower()):
            return entry
        entries: dict[str, Entry[Card]] = self.all()
        if name not in entries:
            raise unknown_name(self.noun, name, [*entries, *self.reserved])
        return entries[name]

    def names(self, given: Names) -> list[str]:
        """The names of a list, or of text with commas between them. Only a list can hold a path with a comma."""
        parts = given.split(",") if isinstance(given, str) else given
        if not (names := [name for part in parts if (name := part.strip())]):
            raise UserError(f"--{self.noun} is empty.", "Give names from `list`, or `all`.")
        return names

    def select(self, names: Sequence[str]) -> list[Entry[Card]]:
        chosen: dict[str, Entry[Card]] = {}
        for entry in map(self.find, names):
            if (first := chosen.setdefault(entry.card.name, entry)).target != entry.target:
                raise UserError(f"{first.target} and {entry.target} are both named '{entry.card.name}'.", "Rename one.")
        return list(chosen.values())

    def _outside(self, target: str) -> Entry[Card]:
        loaded = load_class(target)
        return Entry(self._checked(target, getattr(loaded, "card", None)), target, Path(inspect.getfile(loaded)))

    def _checked(self, target: str, card: object) -> Card:
        if not isinstance(card, self.card_type):
            raise UserError(
                f"{target} has no card.", f'Add `card = {self.card_type.__name__}(name="...")` to the class.'
            )
        if card.name in (*self.built_in(), *self.reserved):
            raise UserError(
                f"{target} takes the name '{card.name}' of a built-in {self.noun}.", "Rename it in its card."
            )
        return card


MODELS = Registry("model", ModelCard, (ALL, ENSEMBLE))
TASKS = Registry("task", TaskCard, (ALL,))
