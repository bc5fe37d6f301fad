"""Names a run's board, so that runs that are not comparable never share one."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import bench
from bench.core.records import ReadOptions
from bench.core.registry import names_a_file
from bench.core.task import TaskOptions
from bench.harness.options import PROFILES, RunOptions
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import read_cohort_info
from bench.harness.store.manifest import Manifest, read_manifest
from bench.harness.training.cohorts import content_of
from bench.harness.training.experiment import Experiment
from bench.utils.cache import digest


def _public_name(encoder: str) -> str:
    """A hub's name whole, and of a folder its last part alone."""
    return Path(encoder).expanduser().resolve().name if Path(encoder).expanduser().exists() else encoder


def _differences(experiment: Experiment, options: RunOptions) -> dict[str, tuple[list[str], str]]:
    """For each option that departs from the profile: its arguments, and its value in the board's name."""
    plain, usual, budget, task = RunOptions(), PROFILES[experiment.profile], options.budget, experiment.options
    values = {
        "encoder-mode": (budget.encoder_mode, usual.encoder_mode),
        "max-tokens": (options.max_tokens, plain.max_tokens),
        "trials": (budget.trials, usual.trials),
        "seeds": (options.seeds, plain.seeds),
        "train-on": (task.train_on, plain.task.train_on),
        "max-steps": (task.max_steps, None),
        "gap": (f"{task.gap:g}", "0"),
    }
    found = {name: ([str(value)], str(value)) for name, (value, default) in values.items() if value != default}
    if budget.encoder != usual.encoder:
        name = _public_name(budget.encoder)
        found["encoder"] = [name], f"{Path(name).name}-{experiment.encoder_hash[:4]}"
    for option, path in {"terminology": task.terminology, "split-file": task.split_file}.items():
        if path is not None:
            found[option] = [path.name], f"{path.name.split('.')[0]}-{experiment.store.cache.content(path)[:4]}"
    if task.exclude_categories:
        found["exclude-category"] = list(task.exclude_categories), digest(sorted(task.exclude_categories))[:4]
    return found


def _flags(experiment: Experiment, options: RunOptions, differences: dict[str, tuple[list[str], str]]) -> str:
    arguments = {"data": ["DATA"] * len(options.data), "name": [options.name] if options.name else []}
    arguments |= {"protocol": [options.task.protocol], "profile": [experiment.profile]}
    arguments |= {option: values for option, (values, _) in differences.items()}
    arguments["column"] = [f"{ours}={theirs}" for ours, theirs in options.read.columns.items()]
    arguments["date-order"] = [options.read.date_order] if options.read.date_order else []
    arguments["encoding"] = [options.read.encoding] if options.read.encoding != RunOptions().read.encoding else []
    arguments["threads"] = [str(options.threads)] if options.threads != RunOptions.threads else []
    words = [word for option, values in arguments.items() for value in values for word in (f"--{option}", value)]
    return shlex.join(words + ["--validation-only"] * options.validation_only)


def with_variant(manifest: Manifest, *parts: str) -> Manifest:
    variant = re.sub(r"[^\w.-]+", "_", "-".join(part for part in (manifest.head["variant"], *parts) if part))
    return replace(manifest, head=manifest.head | {"variant": variant})


def empty_manifest(experiment: Experiment, options: RunOptions) -> Manifest:
    """The board of a prepared experiment, without rows."""
    store, source, task, budget = experiment.store, experiment.source, experiment.task, options.budget
    differences = _differences(experiment, options)
    terminology = options.task.terminology
    head = read_cohort_info(store.results, experiment.key).head | {
        "dataset": options.name or source.name,
        "task": task.card.name,
        "profile": experiment.profile,
        "variant": "",
        "source_kind": source.kind,
        "synthetic": source.synthetic,
        "split": "valid" if options.validation_only else "test",
        "encoder": _public_name(budget.encoder),
        "encoder_mode": budget.encoder_mode,
        "terminology": terminology.name if terminology else "words and phrases of the training notes",
        "trials": budget.trials,
        "seeds": options.seeds,
        "version": bench.__version__,
    }
    manifest = Manifest(
        head=head,
        answers=experiment.key,
        data=source.key(store.cache),
        origin=origin_of(options.data, options.read),
        task=Path(task.target).name if names_a_file(task.target) else task.card.name,
        flags=_flags(experiment, options, differences),
        task_options=asdict(_absolute(options.task)),
        terminology_hash=content_of("--terminology", terminology, store.cache),
    )
    parts = [f"{option}-{value}" for option, (_, value) in differences.items()]
    return apart_from_other_data(store, with_variant(manifest, *parts, "validation" * options.validation_only))


def _absolute(task: TaskOptions) -> TaskOptions:
    return replace(task, terminology=task.terminology and task.terminology.resolve(), split_file=None)


def origin_of(data: Sequence[Path], read: ReadOptions) -> str:
    """Other columns of the same files are other data, not an edit."""
    return digest(sorted(path.expanduser().resolve() for path in data), *sorted(read.columns.items()))


def apart_from_other_data(store: Store, manifest: Manifest) -> Manifest:
    """Edited files replace their board. Other files that happen to have the same name get a board of their own."""
    earlier = read_manifest(store, manifest.location)
    if earlier and earlier.data != manifest.data and earlier.origin != manifest.origin:
        return with_variant(manifest, f"data-{manifest.origin[:4]}")
    return manifest
