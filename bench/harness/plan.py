"""Expands a run into experiments, and the folds of an experiment into rows and the jobs that are still to do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import product

from bench.core.errors import UserError
from bench.core.features import FEATURISERS, FeatureOptions, missing_data, pretrained_read, what_is_read
from bench.core.model import ModelCard
from bench.core.registry import ALL, ENSEMBLE, MODELS, TASKS, Entry, Names
from bench.core.results import Row
from bench.core.task import TaskCard
from bench.harness.execution.board_job import Fits, RowJobs
from bench.harness.execution.jobs import FeaturiseJob, FitJob, Job, ShareJob, TimingJob, TuneJob
from bench.harness.options import RunOptions
from bench.harness.pretrained import Pretrained, fetch, why_unsuited
from bench.harness.store.cohort_info import CohortInfo
from bench.harness.store.folder import Store
from bench.harness.store.text_rules import keep_rules
from bench.harness.training.cohorts import cohorts_key
from bench.harness.training.experiment import Experiment, ModelRun
from bench.harness.training.sources import source_for, supported_tasks
from bench.learn.encoders.hub import ENCODER, LLM

RUN_MIN_PEOPLE = 1
"""The fewest training people behind a term in a run. It may be below an export's, since the store is private."""
SHARES = (0.125, 0.25, 0.5)
"""Of the people, for a learning curve. Together they cost less than the fits on all."""


def _features(options: RunOptions, task: TaskCard) -> FeatureOptions:
    return FeatureOptions(
        terminology=options.task.terminology,
        encoder_mode=options.budget.encoder_mode,
        descriptions={**task.descriptions, **options.descriptions},
        max_tokens=options.max_tokens,
        cache_gigabytes=options.cache_gigabytes,
        device=options.chosen_device(),
        threads=options.threads,
        min_people=RUN_MIN_PEOPLE,
        profile=options.chosen_profile,
    )


def _pretrained(
    options: RunOptions, models: Sequence[Entry[ModelCard]], store: Store
) -> tuple[list[Pretrained], list[Pretrained]]:
    """The encoders and the instruction models. A profile's are fetched only if a model reads them."""
    read, budget = pretrained_read(name for entry in models for name in entry.card.all_inputs), options.budget
    if (options.llm or options.descriptions) and "llm" not in read:
        raise UserError("--llm and --describe are for llm-prompt, which runs only when named.", "Add it to --model.")
    encoders = fetch(budget.encoders if options.encoder or "encoder" in read else (), ENCODER, store.cache)
    return encoders, fetch(budget.llms if "llm" in read else (), LLM, store.cache)


def _llm_flags(llm: Pretrained, options: RunOptions) -> tuple[tuple[str, str], ...]:
    return ("--llm", llm.name), *(("--describe", f"{label}={text}") for label, text in options.descriptions.items())


def _check_ablations(models: Sequence[Entry[ModelCard]]) -> None:
    """Refuse two rows of one name. Built-in models count too, since an earlier run may have put them on the board."""
    cards = {entry.card.name: entry.card for entry in (*MODELS.built_in().values(), *models)}.values()
    names = Counter([ENSEMBLE, *(row for card in cards for row in (card.name, *card.ablations))])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise UserError(f"Two rows would be named '{repeated[0]}'.", "Rename it in the card of your model.")


def _why_skipped(card: ModelCard, info: CohortInfo) -> str:
    if missing := missing_data(card.inputs, info.layout):
        return missing
    if absent := [name for name in card.libraries if not find_spec(name)]:
        return f"It needs {' and '.join(absent)}, which is not installed. docs/install.md says how to get it."
    if info.weighted and not card.weighted:
        return "Some labels are unknown or censored, and its card does not say that it reads their weights."
    return ""


def _check_outside_names(options: RunOptions, models: Sequence[Entry[ModelCard]], tasks: int) -> None:
    if options.predictions and tasks > 1:
        raise UserError("A file of predictions is for one task.", "Give --task one name.")
    cards = [entry.card for entry in (*MODELS.built_in().values(), *models)] if options.predictions else []
    taken = {"", ENSEMBLE, *(row.lower() for card in cards for row in (card.name, *card.ablations))}
    for name in options.predictions:
        if name.lower() in taken:
            raise UserError(f"--predictions cannot take the name '{name}'.", "Give it a name that no model has.")


@dataclass(frozen=True)
class RunPlan:
    """A run with its names resolved, its data recognised and its pretrained models fetched."""

    store: Store
    options: RunOptions
    experiments: list[Experiment]
    """The first fold of each task."""
    named_tasks: set[str]
    """The tasks that were asked for by name, not through `all`."""
    models: list[Entry[ModelCard]]
    ensemble: bool
    rules: str
    """The key of the text rules in force."""
    encoders: list[Pretrained]
    llms: list[Pretrained]

    @classmethod
    def of(cls, tasks: Names, models: Names | None, options: RunOptions) -> "RunPlan":
        tasks, models = TASKS.names(tasks), [] if models is None else MODELS.names(models)
        named = TASKS.select([name for name in tasks if name.lower() != ALL])
        chosen = MODELS.select([name for name in models if name.lower() not in (ALL, ENSEMBLE)])
        special = {name.lower() for name in models}
        if ALL in special:
            main = {name: entry for name, entry in MODELS.all().items() if entry.card.main}
            chosen = list((main | {entry.card.name: entry for entry in chosen}).values())
        if options.ablations:
            _check_ablations(chosen)
        store, names = Store.open(options.out), {entry.card.name for entry in named}
        if not (models or options.predictions):
            raise UserError("Nothing is named to rank.", "Give --model, --predictions or both.")
        every = supported_tasks(options.data, options.read, store.cache) if ALL in map(str.lower, tasks) else []
        entries = list({entry.card.name: entry for entry in (*every, *named)}.values())
        sources = [source_for(entry.card, options.data, options.read, store.cache) for entry in entries]
        if every and any(source.kind == "chronologies" for source in sources):
            raise UserError("CANTRIP's files do not say which disease they are of.", "Give --task haaki, hapi or haa.")
        _check_outside_names(options, chosen, len(entries))
        encoders, llms = _pretrained(options, chosen, store)
        experiments = []
        for entry, source in zip(entries, sources, strict=True):
            task = options.task
            if not entry.card.split_file and any(other.card.split_file for other in entries):
                task = replace(task, split_file=None)
            key = cohorts_key(store.cache, entry, source, task)
            features = _features(options, entry.card)
            experiments.append(Experiment(store, entry, source, task, features, key))
        ensemble = bool({ALL, ENSEMBLE} & special)
        return cls(store, options, experiments, names, chosen, ensemble, keep_rules(store.results), encoders, llms)

    def rows(self, folds: list[Experiment], info: CohortInfo | None) -> list[RowJobs]:
        """The rows of one task's board. Without `info`, as in a dry run, none is skipped."""
        rows = []
        for model in self.models:
            read = pretrained_read(model.card.all_inputs)
            encoders, llms = self.encoders if "encoder" in read else [None], self.llms if "llm" in read else [None]
            for encoder, llm in product(encoders, llms):
                rows += self._rows_of(model, [fold.using(encoder, llm) for fold in folds], info)
        return rows

    def _rows_of(self, model: Entry[ModelCard], folds: list[Experiment], info: CohortInfo | None) -> list[RowJobs]:
        """A model's own row, then its ablations."""
        model = replace(model, card=model.card.on(info.layout if info else None))
        card, task, options = model.card, folds[0].task.card, self.options
        encoder, llm = folds[0].encoder, folds[0].llm
        variant = "+".join(each.variant for each in (encoder, llm) if each and each.variant)
        suffix = f"@{variant}" if variant else ""
        row = Row(card.name + suffix, control=card.control, reads=None if card.control else what_is_read(card.inputs))
        row = replace(row, variant=variant, flags=_llm_flags(llm, options) if llm else ())
        if reason := (info and _why_skipped(card, info)) or (encoder and why_unsuited(encoder, card.inputs)):
            return [RowJobs(replace(row, status="skipped", reason=reason))]
        row = replace(row, target=model.target, rules=self.rules, encoder_hash=encoder.hash if encoder else "")
        if not all(FEATURISERS[name].pretrained for name in card.inputs):
            row = replace(row, min_people=folds[0].features.min_people)
        runs = ModelRun.each(folds, model, options.budget.trials)
        seeds = range(options.seeds) if card.seeded else [0] * options.seeds

        def fits(ablation: str | None) -> Fits:
            return tuple(tuple(FitJob.of(run, seed, ablation) for seed in seeds) for run in runs)

        shares: dict[float, Fits] = {
            share: tuple(tuple(ShareJob.of(run.on_share(share), seed) for seed in seeds) for run in runs)
            for share in (SHARES if options.learning_curve and not card.control else ())
        }
        own_task = task.name in self.named_tasks or not (card.paper and task.paper) or card.paper == task.paper
        ablations = card.ablations if options.ablations and own_task else ()
        return [
            RowJobs(row, fits(None), TimingJob.of(runs[0]) if options.timing else None, shares),
            *(RowJobs(replace(row, model=name + suffix, ablation_of=row.model), fits(name)) for name in ablations),
        ]


def pending_jobs(rows: Sequence[RowJobs]) -> list[Job]:
    """The features, studies and fits that these rows still need, in the order in which to start them."""
    wanted = {job.key: job for row in rows for job in row.jobs()}
    fits = [job for job in wanted.values() if not job.done()]
    unfinished = {job.model_run.key: job.model_run for job in fits}
    inputs = {
        key: FeaturiseJob(run.experiment.for_input(name), name)
        for run in {job.model_run.key: job.model_run for job in wanted.values()}.values()
        for name, key in sorted(run.input_keys.items())
        # `predict` needs the vocabularies of finished fits too.
        if run.key in unfinished or not run.experiment.store.results.has("featurisers", key)
    }
    earlier: list[Job] = [*inputs.values(), *(TuneJob.of(run) for run in unfinished.values() if not run.tuned_as)]
    return [job for job in earlier if not job.done()] + sorted(fits, key=lambda job: job.alone)
