"""A trained row, from a store or an export: find it, load its fits, or export it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.core.errors import UserError
from bench.core.examples import Examples
from bench.core.model import FitContext, Model
from bench.core.registry import MODELS, TASKS, load_class, names_a_file
from bench.harness.boards.load import stored
from bench.harness.store import overlap
from bench.harness.store.fits import CALIBRATION, MODEL
from bench.harness.store.folder import FORMAT, Store, check_format
from bench.harness.store.ground_truth import CohortInfo, read_cohort_info
from bench.harness.store.manifest import Manifest, StoredRow, manifests, parse_manifest
from bench.harness.training.ensemble import MEMBERS
from bench.utils.atomic import new_folder
from bench.utils.cache import Cache, read_json, to_json
from bench.utils.user_code import HELPERS, SOURCE, UserCode

EXPORT = "export.json"


@dataclass(frozen=True)
class TrainedRow:
    results: Cache
    manifest: Manifest
    name: str
    facts: CohortInfo
    texts_hash: str
    """From `overlap.texts_hash`; empty if an earlier release made the run."""

    @classmethod
    def choose(
        cls, out: Path, task: str | None, model: str | None, board: str | None, exported: Path | None
    ) -> "TrainedRow":
        """An export, or the stored run of a task and a model, each given by its name or as it was to `run`."""
        if exported:
            return cls._from_export(exported.expanduser())._agreeing(task, model)
        if not (task and model):
            raise UserError("No trained model is named.", "Give --task and --model, or --from.")
        task = TASKS.find(task).card.name if names_a_file(task) else task
        model = MODELS.find(model).card.name if names_a_file(model) else model
        return cls._find(Store.existing(out), task, model, board)

    @classmethod
    def _find(cls, store: Store, task: str, model: str, board: str | None) -> "TrainedRow":
        runs = [
            (manifest, name)
            for manifest in manifests(store)
            for name, row in manifest.rows.items()
            if row.fits and manifest.verb == "run"
        ]
        # A run with and without --validation-only is one run.
        found = {
            tuple(manifest.rows[name].fits): (manifest, name)
            for manifest, name in sorted(runs, key=lambda run: run[0].head["split"] == "test")
            if (manifest.head["task"].lower(), name.lower()) == (task.lower(), model.lower())
            and board in (None, manifest.location, manifest.head["dataset"], manifest.location.rpartition("/")[0])
        }
        if not found:
            known = ", ".join(sorted({f"{name} on {manifest.location}" for manifest, name in runs})) or "none"
            wanted = f"'{model}' on '{task}'" + (f" on the board '{board}'" if board else "")
            raise UserError(f"There is no stored run of {wanted}.", f"Use `run` first. Stored: {known}.")
        if len(found) > 1:
            boards = ", ".join(manifest.location for manifest, _ in found.values())
            raise UserError(f"'{model}' has several stored runs on '{task}': {boards}.", "Choose one with --board.")
        [(manifest, name)] = found.values()
        stored(store.results, "answers", manifest.answers)
        results, key = store.results, manifest.answers
        texts = overlap.texts_hash(results.path(overlap.KIND, key)) if results.has(overlap.KIND, key) else ""
        return cls(results, manifest, name, read_cohort_info(results, key), texts)

    @classmethod
    def _from_export(cls, folder: Path) -> "TrainedRow":
        if not (folder / EXPORT).is_file():
            raise UserError(f"{folder} has no {EXPORT}.", "Give --from a folder that `export` wrote.")
        check_format(folder / EXPORT)
        export = read_json(folder / EXPORT)
        manifest, facts = parse_manifest(export["manifest"]), CohortInfo(**export["facts"])
        return cls(Cache(folder), manifest, export["name"], facts, export.get("texts_hash", ""))

    def _agreeing(self, task: str | None, model: str | None) -> "TrainedRow":
        """An export names its own task and model. A file's card is compared only where the file is needed."""
        for option, given, own in (("--task", task, self.manifest.head["task"]), ("--model", model, self.name)):
            if given and not names_a_file(given) and given.lower() != own.lower():
                raise UserError(f"The export's {option[2:]} is '{own}', not '{given}'.", f"Leave {option} out.")
        return self

    @property
    def row(self) -> StoredRow:
        return self.manifest.rows[self.name]

    def fit_folder(self, name: str, seed: int) -> Path:
        return stored(self.results, "fits", self.manifest.rows[name].fits[seed])

    def members(self, seed: int) -> list[str]:
        """The rows whose models give this seed's prediction."""
        return list(read_json(self.fit_folder(self.name, seed) / MEMBERS)) if self.row.members else [self.name]

    def needed(self) -> dict[str, StoredRow]:
        names = {name for seed in range(len(self.row.fits)) for name in self.members(seed)}
        return {name: self.manifest.rows[name] for name in sorted({self.name, *names})}

    def as_read_by(self, name: str, examples: Examples) -> Examples:
        """From inputs by featuriser key. Two members of a blend may have learned the same input differently."""
        steps, keys = examples.steps, self.manifest.rows[name].featurisers
        return replace(examples, steps=replace(steps, inputs={kind: steps.inputs[key] for kind, key in keys.items()}))

    def _code(self, row: StoredRow) -> UserCode | None:
        return UserCode.saved(stored(self.results, "studies", row.study)) if names_a_file(row.target) else None

    def own_modules(self) -> list[str]:
        """The names of the user's own Python that predicting runs."""
        codes = ((row, code) for row in self.needed().values() if (code := self._code(row)))
        return sorted(
            {name for row, code in codes for name in (Path(row.target.rpartition(":")[0]).stem, *code.helpers)}
        )

    def model(self, name: str, seed: int, examples: Examples, device: str) -> Model:
        row = self.manifest.rows[name]
        code = self._code(row)
        model_class = code.member(row.target.rpartition(":")[2]) if code else load_class(row.target)
        model: Model = model_class(row.settings, FitContext(seed, device))
        model.load(self.fit_folder(name, seed) / MODEL, examples)
        return model

    def _exported(self) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        """The kind and key of each entry that predicting needs, with the parts of it that may leave the store."""
        for row in self.needed().values():
            yield from (("fits", key, (MODEL, CALIBRATION, MEMBERS)) for key in row.fits)
            yield from (("featurisers", key, ("learned",)) for key in row.featurisers.values())
            if names_a_file(row.target):
                yield "studies", row.study, (SOURCE, HELPERS)

    def export(self, folder: Path) -> None:
        """Weights, vocabularies, the encoder and calibration: no note, id, prediction, count or local path."""
        head = self.manifest.head | {"flow": {}, "included": {"visits": 0, "patients": 0}}
        rows = {name: replace(row, target=Path(row.target).name) for name, row in self.needed().items()}
        options = self.manifest.task_options | {"terminology": None}
        manifest = replace(self.manifest, head=head, rows=rows, task_options=options, flags="", origin="")
        export = {"format": FORMAT, "name": self.name, "manifest": manifest, "facts": replace(self.facts, head={})}
        export["texts_hash"] = self.texts_hash
        with new_folder(folder) as root:
            draft = Cache(root)
            for kind, key, parts in self._exported():
                draft.build(kind, key, partial(_copy, stored(self.results, kind, key), parts))
            shutil.rmtree(draft.root / ".locks")
            (draft.root / EXPORT).write_text(to_json(export))


def _copy(source: Path, parts: tuple[str, ...], folder: Path) -> None:
    for path in source.iterdir():
        if path.name in parts:
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, folder / path.name)
