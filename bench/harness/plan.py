"""Expands a run into experiments, and an experiment into the jobs that are still to do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench.core.errors import UserError
from bench.core.features import FeatureOptions
from bench.core.model import ModelCard
from bench.core.registry import ALL, ENSEMBLE, MODELS, TASKS, Entry, Names
from bench.harness.execution.board_job import PlannedRow
from bench.harness.execution.jobs import Encode, Fit, Job, Study, Time
from bench.harness.options import RunOptions
from bench.harness.store.folder import Store
from bench.harness.training.cohorts import cohort_key
from bench.harness.training.experiment import Experiment, ModelRun
from bench.harness.training.sources import source_for, supported_tasks
from bench.learn.encoders import locate


def _features(options: RunOptions, models: Sequence[Entry[ModelCard]]) -> FeatureOptions:
    wanted = options.encoder or any("encoder" in entry.card.inputs for entry in models)
    return FeatureOptions(
        terminology=options.task.terminology,
        encoder=locate(options.budget.encoder) if wanted else None,
        encoder_mode=options.budget.encoder_mode,
        max_tokens=options.max_tokens,
        cache_gigabytes=options.cache_gigabytes,
        device=options.chosen_device(),
        threads=options.threads,
    )


def _check_ablations(models: Sequence[Entry[ModelCard]]) -> None:
    """A board has one row of each name, and may hold any built-in model from an earlier run."""
    cards = {entry.card.name: entry.card for entry in (*MODELS.built_in().values(), *models)}.values()
    [(name, count)] = Counter([ENSEMBLE, *(row for card in cards for row in (card.name, *card.ablations))]).most_common(
        1
    )
    if count > 1:
        raise UserError(f"Two rows would be named '{name}'.", "Rename it in the card of your model.")


@dataclass(frozen=True)
class RunPlan:
    """A run with its names resolved, its data recognised and its encoder fetched."""

    store: Store
    options: RunOptions
    experiments: list[Experiment]
    named_tasks: set[str]
    """The tasks that were asked for by name, not through `all`."""
    models: list[Entry[ModelCard]]
    ensemble: bool

    @classmethod
    def of(cls, tasks: Names, models: Names, options: RunOptions) -> "RunPlan":
        tasks, models = TASKS.names(tasks), MODELS.names(models)
        named = TASKS.select([name for name in tasks if name.lower() != ALL])
        chosen = MODELS.select([name for name in models if name.lower() not in (ALL, ENSEMBLE)])
        special = {name.lower() for name in models}
        if ALL in special:
            chosen = list((MODELS.all() | {entry.card.name: entry for entry in chosen}).values())
        if options.ablations:
            _check_ablations(chosen)
        every = supported_tasks(options.data, options.read) if ALL in map(str.lower, tasks) else []
        store, names = Store.open(options.out), {entry.card.name for entry in named}
        entries = list({entry.card.name: entry for entry in (*every, *named)}.values())
        sources = [source_for(entry.card, options.data, options.read, store.cache) for entry in entries]
        if every and any(source.kind == "chronologies" for source in sources):
            raise UserError("CANTRIP's files do not say which disease they are of.", "Give --task haaki, hapi or haa.")
        features = _features(options, chosen)
        encoder_hash = store.cache.content(features.encoder) if features.encoder else ""
        experiments = []
        for entry, source in zip(entries, sources, strict=True):
            task = options.task
            if not entry.card.split_file and any(other.card.split_file for other in entries):
                task = replace(task, split_file=None)
            key = cohort_key(store.cache, entry, source, task)
            experiments.append(
                Experiment(store, entry, source, task, features, options.chosen_profile, key, encoder_hash)
            )
        return cls(store, options, experiments, names, chosen, bool({ALL, ENSEMBLE} & special))

    def rows(self, experiment: Experiment, has_text: bool) -> list[PlannedRow]:
        options, task, rows = self.options, experiment.task.card, []
        for model in self.models:
            card, model_run = model.card, ModelRun.of(experiment, model, options.budget.trials)
            if not has_text and set(card.inputs) - {"observations"}:
                rows.append(PlannedRow(model_run))
                continue
            inputs = tuple(experiment.input_key(name) for name in card.inputs)
            needs = (model_run.study_key, *inputs)
            own_task = task.name in self.named_tasks or not (card.paper and task.paper) or card.paper == task.paper
            for ablation in (None, *(card.ablations if options.ablations and own_task else ())):
                seeds = range(options.seeds) if card.seeded else [0] * options.seeds
                fits = tuple(Fit(experiment, model_run, seed, ablation, needs=needs) for seed in seeds)
                timing = Time(experiment, model_run, needs=inputs) if options.timing and not ablation else None
                rows.append(PlannedRow(model_run, ablation, fits, timing))
        return rows


def pending_jobs(experiment: Experiment, rows: Sequence[PlannedRow]) -> list[Job]:
    """The encodings, studies and fits that these rows still need, in the order in which to start them."""
    wanted = {job.key: job for row in rows for job in (*row.fits, *filter(None, [row.timing]))}
    fits = [job for job in wanted.values() if not job.done()]
    model_runs = {job.model_run.key: job.model_run for job in fits}.values()
    needed = {name for model_run in model_runs for name in model_run.model.card.inputs}
    used = {name for job in wanted.values() for name in job.model_run.model.card.inputs}
    # `predict` needs the vocabularies of finished fits too.
    lost = {
        name for name in used - needed if not experiment.store.results.has("featurisers", experiment.input_key(name))
    }
    earlier: list[Job] = [Encode(experiment, name) for name in sorted(needed | lost)]
    for model_run in model_runs:
        earlier.append(
            Study(experiment, model_run, needs=tuple(map(experiment.input_key, model_run.model.card.inputs)))
        )
    return [job for job in earlier if not job.done()] + sorted(fits, key=lambda job: job.alone)
