"""Finds tasks and models by listing their folders, and reads their cards without importing them."""

import ast
import importlib
import inspect
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from bench.core.errors import UserError, unknown_name
from bench.core.model import ModelCard, check_inputs
from bench.core.task import TaskCard
from bench.utils.imports import module_file, reachable
from bench.utils.serialise import digest
from bench.utils.user_code import UserCode

Names = str | Sequence[str]
ALL = "all"
ENSEMBLE = "ensemble"
OUTCOME = "bench.tasks.outcome"


@dataclass(frozen=True)
class Entry[Card: (ModelCard, TaskCard)]:
    card: Card
    target: str
    """`module:Class`, `/path/to/file.py:Class`, or the path of an outcome's TOML file."""
    file: Path
    code: UserCode | None = None
    """The snapshot of the user's code, if the entry comes from their own Python file."""

    def load(self) -> Any:
        return self.code.member(self.target.rpartition(":")[2]) if self.code else load_class(self.target)

    def source_hash(self) -> str:
        """A hash of its file, and of all that it imports but libraries and the engine."""
        return digest(sorted(_texts(self.target, self.code)))


def _folder(package: str) -> Path:
    return Path(importlib.import_module(package).__path__[0])


def _locate(packages: set[str], name: str) -> Iterator[tuple[str, Path | None]]:
    """A module's file, if it belongs to one of these packages."""
    for package in packages:
        if name == package and (file := getattr(importlib.import_module(package), "__file__", None)):
            yield name, Path(file)
        elif name.startswith(f"{package}."):
            for folder in getattr(importlib.import_module(package), "__path__", ()):
                yield name, module_file(Path(folder), name.removeprefix(f"{package}.").split("."))


def _texts(target: str, code: UserCode | None) -> list[str]:
    packages = {"bench.models", "bench.tasks"}
    texts: list[str] = []
    if code:
        names = code.imports()
        texts += [*map(decode_source, code.sources.values()), *code.helpers]
    elif target.endswith(".toml"):
        names = [OUTCOME]
        texts += [Path(target).read_text("utf-8")]
    else:
        module = target.partition(":")[0]
        names = [module]
        packages |= {module.partition(".")[0]} - {"bench"}
    files = reachable(names, partial(_locate, packages)).values()
    return [*texts, *(decode_source(file.read_bytes()) for file in files)]


def names_a_file(name: str) -> bool:
    return ".py:" in name or name.endswith(".toml")


def is_outcome(task: str) -> bool:
    """Whether a task, given by its name or its file, is an outcome's TOML file."""
    return task.endswith(".toml") or (_folder("bench.tasks") / f"{task}.toml").is_file()


def load_class(target: str) -> Any:
    """The class of `module:Class`, or what stands for one of an outcome's TOML file."""
    if target.endswith(".toml"):
        return partial(importlib.import_module(OUTCOME).from_toml, Path(target))
    module, _, name = target.rpartition(":")
    try:
        return getattr(importlib.import_module(module), name)
    except ModuleNotFoundError as error:
        raise UserError(f"{target} needs the module '{error.name}'.", "Install the package that has it.") from None


def outcome_card(name: str, settings: Mapping[str, Any]) -> TaskCard:
    """The card of an outcome's TOML file. Its one description is keyed by the name of its label."""
    indexed, words = "index" in settings, name.replace("-", " ").replace("_", " ")
    summary = f"Forecast {words}" if indexed else f"Forecast hospital-acquired {name} 24 to 96 hours ahead"
    return TaskCard(
        name=name,
        summary=str(settings.get("summary", summary)),
        sources=("mimic3", "mimic4", "omop", "fhir", *(("meds", "tables") if indexed else ())),
        main=False,
        descriptions={name.replace("-", "_") if indexed else name: str(settings.get("description", words))},
    )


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
class Registry[Card: (ModelCard, TaskCard)]:
    noun: str
    card_type: type[Card]
    reserved: tuple[str, ...]
    """Names that the harness uses itself, so that no model or task may take them."""

    def built_in(self) -> dict[str, Entry[Card]]:
        package = f"bench.{self.noun}s"
        entries: list[Entry[Any]] = [
            Entry(self.card_type(**card), f"{package}.{file.stem}:{name}", file)
            for file in sorted(_folder(package).glob("*.py"))
            for name, card in _cards(file, file.read_text("utf-8")).items()
        ]
        for file in sorted(_folder(package).glob("*.toml")):
            entries.append(Entry(outcome_card(file.stem, tomllib.loads(file.read_text("utf-8"))), str(file), file))
        return {entry.card.name: entry for entry in entries}

    def all(self) -> dict[str, Entry[Card]]:
        """The built-in entries, then those of installed packages."""
        outside = (self._installed(point.value) for point in entry_points(group=f"noterisk.{self.noun}s"))
        return self.built_in() | {entry.card.name: entry for entry in outside}

    def find(self, name: str) -> Entry[Card]:
        """The entry for a registered name, for `path/to/file.py:Name`, or for an outcome's TOML file."""
        if name.endswith(".toml") and self.noun == "task":
            target = str(Path(name).expanduser().resolve())
            return Entry(load_class(target)().card, target, Path(inspect.getfile(importlib.import_module(OUTCOME))))
        if ".py:" in name:
            file, _, attribute = name.rpartition(":")
            return self._in_file(Path(file).expanduser().resolve(), attribute)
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

    def _in_file(self, file: Path, name: str) -> Entry[Card]:
        code, target = UserCode.read(file), f"{file}:{name}"
        return Entry(self._checked(target, getattr(code.member(name), "card", None)), target, file, code)

    def _installed(self, target: str) -> Entry[Card]:
        loaded = load_class(target)
        return Entry(self._checked(target, getattr(loaded, "card", None)), target, Path(inspect.getfile(loaded)))

    def _checked(self, target: str, card: object) -> Card:
        if isinstance(card, ModelCard | TaskCard) and not isinstance(card, self.card_type):
            raise UserError(f"{target} is not a {self.noun}.", "Check what --task and --model are given.")
        if not isinstance(card, self.card_type):
            raise UserError(
                f"{target} has no card.", f'Add `card = {self.card_type.__name__}(name="...")` to the class.'
            )
        if card.name in (*self.built_in(), *self.reserved):
            raise UserError(
                f"{target} takes the name '{card.name}' of a built-in {self.noun}.", "Rename it in its card."
            )
        if isinstance(card, ModelCard):
            check_inputs(card)
        return card


MODELS = Registry("model", ModelCard, (ALL, ENSEMBLE))
TASKS = Registry("task", TaskCard, (ALL,))
