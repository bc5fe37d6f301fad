"""A trained row with all that it needs to predict, found in a store or in an export."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from bench.core.errors import UserError
from bench.core.examples import Examples
from bench.core.model import Model
from bench.core.registry import MODELS, TASKS, load_class, names_a_file
from bench.core.results import Row
from bench.core.traits import TrainingLayout
from bench.harness.store import migrate, overlap
from bench.harness.store.folder import Store, check_format, stored
from bench.harness.store.ground_truth import read_cohort_info
from bench.harness.store.manifest import Manifest, all_manifests, parse_manifest
from bench.harness.training.cohorts import content_of
from bench.harness.training.ensemble import MEMBERS
from bench.utils.cache import Cache
from bench.utils.serialise import read_json, typed
from bench.utils.user_code import UserCode

EXPORT = "export.json"

log = logging.getLogger(__name__)


def _is_named(manifest: Manifest, board: str | None) -> bool:
    location = manifest.location
    return board in (None, manifest.name, location, manifest.metadata.dataset, location.rpartition("/")[0])


def find_row(store: Store, task: str, model: str, board: str | None) -> tuple[Manifest, str]:
    """The board and exact name of a finished row. A superseded board serves if the current one lacks the row."""
    task = TASKS.find(task).card.name if names_a_file(task) else task
    model = MODELS.find(model).card.name if names_a_file(model) else model
    runs = [(m, name) for m in all_manifests(store) for name, row in m.rows.items() if row.folds and m.verb == "run"]
    newest: dict[str, tuple[Manifest, str]] = {}
    for manifest, name in runs:
        is_wanted = (manifest.metadata.task.lower(), name.lower()) == (task.lower(), model.lower())
        if is_wanted and _is_named(manifest, board):
            newest.setdefault(manifest.location, (manifest, name))
    # A run with and without --validation-only is one run.
    ordered = sorted(newest.values(), key=lambda run: run[0].metadata.split == "test")
    found = {tuple(manifest.rows[name].fit_keys): (manifest, name) for manifest, name in ordered}
    if not found:
        known = ", ".join(sorted({f"{name} on {manifest.name}" for manifest, name in runs})) or "none"
        wanted = f"'{model}' on '{task}'" + (f" on the board '{board}'" if board else "")
        raise UserError(f"There is no stored run of {wanted}.", f"Use `run` first. Stored: {known}.")
    if len(found) > 1:
        boards = ", ".join(manifest.name for manifest, _ in found.values())
        raise UserError(f"'{model}' has several stored runs on '{task}': {boards}.", "Choose one with --board.")
    [(manifest, name)] = found.values()
    if manifest.superseded:
        log.warning("'%s' was trained before the data last changed, on %s.", name, manifest.name)
    return manifest, name


@dataclass(frozen=True)
class StoredRun:
    results: Cache
    manifest: Manifest
    name: str
    layout: TrainingLayout
    texts_hash: str
    """From `overlap.texts_hash`; empty if the run did not record it."""
    cache: Cache | None = None
    """That of its store, if it lies in one."""

    @classmethod
    def choose(
        cls, out: Path, task: str | None, model: str | None, board: str | None, exported: Path | None
    ) -> "StoredRun":
        """An export, or the stored run of a task and a model, each given by its name or as it was to `run`."""
        if exported:
            return cls._from_export(exported.expanduser())._agreeing(task, model)
        if not (task and model):
            raise UserError("No trained model is named.", "Give --task and --model, or --from.")
        store = Store.existing(out)
        manifest, name = find_row(store, task, model, board)
        if not manifest.rows[name].trained_here:
            raise UserError(f"'{name}' was not trained here: the store has only its scores.", "Name a trained model.")
        results, key = store.results, manifest.ground_truth[0]
        texts = overlap.texts_hash(results.path(overlap.KIND, key)) if results.has(overlap.KIND, key) else ""
        return cls(results, manifest, name, read_cohort_info(results, key).layout, texts, store.cache)

    @classmethod
    def _from_export(cls, folder: Path) -> "StoredRun":
        if not (folder / EXPORT).is_file():
            raise UserError(f"{folder} has no {EXPORT}.", "Give --from a folder that `export` wrote.")
        check_format(folder / EXPORT)
        export = migrate.export(read_json(folder / EXPORT))
        layout = typed(export["layout"], TrainingLayout)
        return cls(Cache(folder), parse_manifest(export["manifest"]), export["name"], layout, export["texts_hash"])

    def _agreeing(self, task: str | None, model: str | None) -> "StoredRun":
        """Refuse a task or model that is not the export's own. One that is given as a file is checked when used."""
        for option, given, own in (("--task", task, self.manifest.metadata.task), ("--model", model, self.name)):
            if given and not names_a_file(given) and given.lower() != own.lower():
                raise UserError(f"The export's {option[2:]} is '{own}', not '{given}'.", f"Leave {option} out.")
        return self

    @property
    def row(self) -> Row:
        return self.manifest.rows[self.name]

    @property
    def by_concepts(self) -> bool:
        """Whether its observations are the concept ids of a terminology, and not words of the notes."""
        return bool(self.manifest.terminology_hash) or not self.layout.has_text

    @property
    def folds(self) -> range:
        return range(len(self.row.folds))

    @property
    def seeds(self) -> range:
        return range(len(self.row.folds[0].fits))

    def fit_folder(self, name: str, fold: int, seed: int) -> Path:
        return stored(self.results, "fits", self.manifest.rows[name].folds[fold].fits[seed])

    def members(self, fold: int, seed: int) -> list[str]:
        """The rows whose models give this prediction: the row itself, unless it is an ensemble."""
        return list(read_json(self.fit_folder(self.name, fold, seed) / MEMBERS)) if self.row.members else [self.name]

    def rows(self) -> list[Row]:
        """The row, and those that it blends."""
        names = {name for fold in self.folds for seed in self.seeds for name in self.members(fold, seed)}
        return [self.manifest.rows[name] for name in sorted({self.name, *names})]

    def as_read_by(self, name: str, fold: int, examples: Examples) -> Examples:
        """From inputs by featuriser key to inputs by name. Each fold, and each member, may have learned its own."""
        steps, keys = examples.steps, self.manifest.rows[name].folds[fold].featurisers
        return replace(examples, steps=replace(steps, inputs={kind: steps.inputs[key] for kind, key in keys.items()}))

    def user_code(self, row: Row) -> UserCode | None:
        """The copy of the user's Python files that was kept when the row was trained."""
        return UserCode.load(stored(self.results, "studies", row.folds[0].study)) if names_a_file(row.target) else None

    def model_class(self, row: Row) -> type[Model]:
        code = self.user_code(row)
        found: type[Model] = code.member(row.target.rpartition(":")[2]) if code else load_class(row.target)
        return found

    def terminology(self, given: Path | None, cache: Cache) -> Path | None:
        """The run's terminology, where it was or where the user says that it is."""
        manifest, kept = self.manifest, self.manifest.task_options.terminology
        path = given or (kept if kept and kept.exists() else None)
        if content_of("--terminology", path, cache) == manifest.terminology_hash:
            return path
        if manifest.terminology_hash is None:
            raise UserError("The model was trained without a terminology.", "Leave --terminology out.")
        name = manifest.metadata.terminology
        raise UserError(f"The model was trained with the terminology '{name}'.", "Give the same with --terminology.")
