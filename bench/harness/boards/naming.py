"""Names a run's board, so that runs that are not comparable never share one."""

import re
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import bench
from bench.core.records import Source
from bench.core.registry import TASKS, names_a_file
from bench.core.results import BoardMetadata
from bench.core.task import TaskOptions, option_name
from bench.harness.boards.command import read_flags, typed_flags
from bench.harness.options import PROFILES, RunOptions
from bench.harness.pretrained import Pretrained
from bench.harness.store.folder import Store
from bench.harness.store.manifest import Manifest, read_manifest
from bench.harness.training.cohorts import content_of
from bench.harness.training.experiment import Experiment
from bench.learn.encoders.hub import public_name
from bench.utils.cache import Cache
from bench.utils.serialise import digest

Differences = dict[str, tuple[list[str], str]]
"""For each option that departs from its default: its words on the command line, and its part of the board's name."""

_NOT_NAMED = ("protocol", "fold", "trained_on")


def _difference(store: Store, option: str, value: object) -> tuple[list[str], str]:
    if value is True:
        return [f"--{option}"], option
    if isinstance(value, Path):
        return [f"--{option}", value.name], f"{option}-{value.name.split('.')[0]}-{store.cache.content(value)[:4]}"
    if isinstance(value, tuple):
        return [word for item in value for word in (f"--{option}", item)], f"{option}-{digest(sorted(value))[:4]}"
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return [f"--{option}", text], f"{option}-{text}"


def _encoders_part(encoders: Sequence[Pretrained]) -> str:
    if len(encoders) == 1:
        return f"encoder-{Path(encoders[0].name).name}-{encoders[0].hash[:4]}"
    return f"encoders-{len(encoders)}-{digest(sorted((each.variant, each.hash) for each in encoders))[:4]}"


def _differences(experiment: Experiment, options: RunOptions, encoders: Sequence[Pretrained]) -> Differences:
    usual, budget = PROFILES[experiment.profile], options.budget
    values: dict[str, tuple[object, object]] = {
        "encoder-mode": (budget.encoder_mode, usual.encoder_mode),
        "max-tokens": (options.max_tokens, RunOptions.max_tokens),
        "trials": (budget.trials, usual.trials),
        "seeds": (options.seeds, RunOptions.seeds),
    }
    for field in fields(TaskOptions):
        if field.name not in _NOT_NAMED:
            values[option_name(field.name)] = getattr(experiment.options, field.name), field.default
    found = {
        option: _difference(experiment.store, option, value)
        for option, (value, default) in values.items()
        if value != default
    }
    if budget.encoders != usual.encoders:
        found["encoder"] = [word for each in encoders for word in ("--encoder", each.name)], _encoders_part(encoders)
    if options.validation_only:
        found["validation-only"] = ["--validation-only"], "validation"
    return found


def _flags(experiment: Experiment, options: RunOptions, differences: Differences) -> str:
    words = ["--data", "DATA"] * len(options.data)
    words += ["--protocol", options.task.protocol, "--profile", experiment.profile]
    words += [word for own, _ in differences.values() for word in own]
    return typed_flags(words + read_flags(options.read), options)


def with_variant(manifest: Manifest, *parts: str) -> Manifest:
    variant = "-".join(part for part in (manifest.metadata.variant, *parts) if part)
    return manifest.describing(variant=re.sub(r"[^\w.-]+", "_", variant))


def content_hash(cache: Cache, source: Source) -> str:
    """A hash of the source's files, and of the columns that were chosen: other columns are other data."""
    columns = {**(source.options.remembered or source.options).columns, **source.options.columns}
    return digest({role: cache.content(file) for role, file in source.files.items()}, columns)


def placed(store: Store, manifest: Manifest, content: str, data: Sequence[Path]) -> Manifest:
    """The manifest as that of this data. Edited files replace their board; other files of that name get their own."""
    paths = sorted(path.expanduser().resolve() for path in data)
    origin = digest(paths, *sorted(manifest.read_options.columns.items()))
    manifest = replace(manifest, data=content, origin=origin).describing(content_id=content[:8], origin_id=origin[:8])
    earlier = read_manifest(store, manifest.location)
    if earlier and earlier.data != content and earlier.origin != origin:
        return with_variant(manifest, f"data-{origin[:4]}")
    return manifest


def empty_manifest(folds: Sequence[Experiment], options: RunOptions, encoders: Sequence[Pretrained]) -> Manifest:
    """The board of a task whose folds are prepared, without rows."""
    first, budget, terminology = folds[0], options.budget, options.task.terminology
    store, source, task = first.store, first.source, first.task
    is_own_file = names_a_file(task.target) and task.card.name not in TASKS.built_in()
    differences = _differences(first, options, encoders)
    metadata = BoardMetadata(
        **first.info().metadata(),
        dataset=options.name or source.name,
        task=task.card.name,
        task_summary=task.card.summary,
        profile=first.profile,
        source_kind=source.kind,
        synthetic=source.synthetic,
        split="valid" if options.validation_only else "test",
        encoder=", ".join(map(public_name, budget.encoders)),
        encoder_mode=budget.encoder_mode,
        terminology=terminology.name if terminology else "words and phrases of the training notes",
        trials=budget.trials,
        seeds=options.seeds,
        version=bench.__version__,
        threshold=options.threshold,
        rank_by=options.rank_by,
        public=task.card.public,
    )
    manifest = Manifest(
        metadata=metadata,
        ground_truth=tuple(fold.key for fold in folds),
        task=Path(task.target).name if is_own_file else task.card.name,
        flags=_flags(first, options, differences),
        task_options=replace(options.task, terminology=terminology and terminology.resolve(), split_file=None),
        read_options=options.read,
        max_tokens=options.max_tokens,
        terminology_hash=content_of("--terminology", terminology, store.cache),
    )
    named = with_variant(manifest, *(part for _, part in differences.values()))
    return placed(store, named, content_hash(store.cache, source), options.data)
