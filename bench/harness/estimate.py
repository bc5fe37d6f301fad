"""What a run still has to do, and roughly what that will take. Nothing is built or trained."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from bench.harness.execution.jobs import FeaturiseJob, FitJob, Job, PrepareJob, TuneJob
from bench.harness.plan import RunPlan, pending_jobs
from bench.harness.store.cleanup import size_of
from bench.harness.store.fits import read_report
from bench.harness.store.manifest import manifests
from bench.harness.training.experiment import Experiment

MEGABYTE = 1e6
GZIP_RATIO = 5.0
# Orders of magnitude on one CPU core, for work that this store has not seen yet.
READ_SECONDS_PER_MB = 0.03
EXTRACT_SECONDS_PER_MB = 0.3
ENCODE_SECONDS_PER_MB_AND_MODEL_MB = 0.3
VECTOR_BYTES_PER_BYTE = {"quick": 60, "full": 350}
FIT_SECONDS_PER_MB = {"quick": 2.0, "full": 40.0}
FIT_BYTES = {"quick": 1e6, "full": 30e6}
GPU_GAIN = 20.0


@dataclass(frozen=True)
class Work:
    task: str
    what: str
    jobs: int
    seconds: float
    bytes: float
    measured: bool
    """Whether the figures come from this model's earlier fits on this task and data."""


def _megabytes(experiment: Experiment) -> tuple[float, float]:
    """The unpacked size of the whole source, and that of its notes."""
    files = experiment.source.files
    sizes = {
        role: size_of(file) * (GZIP_RATIO if file.suffix == ".gz" else 1) / MEGABYTE for role, file in files.items()
    }
    text = sum(
        size for role, size in sizes.items() if any(word in role.lower() for word in ("note", "discharge", "radiology"))
    )
    return sum(sizes.values()), text or sum(sizes.values())


def _measured_fits(experiment: Experiment) -> dict[str, tuple[float, float]]:
    """Seconds and bytes of one fit of each model that has run on this cohort in this profile."""
    results = experiment.store.results
    return {
        name: (read_report(folder).cost.fit_seconds, size_of(folder))
        for manifest in manifests(experiment.store)
        if (manifest.ground_truth[0], manifest.metadata.profile) == (experiment.key, experiment.profile)
        for name, row in manifest.rows.items()
        for key in row.fit_keys[:1]
        if results.has("fits", key) and (folder := results.path("fits", key))
    }


def _work(experiment: Experiment, jobs: list[Job]) -> list[Work]:
    task, profile, features = experiment.task.card.name, experiment.profile, experiment.features
    (whole, text), gain = _megabytes(experiment), GPU_GAIN if features.device == "cuda" else 1.0
    work, counts, fits = [], Counter[str](), defaultdict[str, float](float)
    for job in jobs:
        if isinstance(job, TuneJob | FitJob):
            name = job.model_run.model.card.name
            counts[name] += 1
            fits[name] += max(job.model_run.trials - 1, 0) if isinstance(job, TuneJob) else job.experiment.share
        elif isinstance(job, FeaturiseJob) and (model := job.experiment.pretrained(job.input)):
            seconds = text * ENCODE_SECONDS_PER_MB_AND_MODEL_MB * size_of(model.folder) / MEGABYTE / gain
            disk = min(text * MEGABYTE * VECTOR_BYTES_PER_BYTE[profile], features.cache_gigabytes * 1e9)
            work.append(
                Work(task, job.action, 1, seconds, disk * (job.input == "encoder") + size_of(model.folder), False)
            )
        else:
            seconds = whole * READ_SECONDS_PER_MB if isinstance(job, PrepareJob) else text * EXTRACT_SECONDS_PER_MB
            work.append(Work(task, job.action, 1, seconds, text * MEGABYTE / 2, False))
    measured = _measured_fits(experiment)
    for name, count in counts.items():
        seconds, disk = measured.get(name, (text * FIT_SECONDS_PER_MB[profile] / gain, FIT_BYTES[profile]))
        work.append(Work(task, f"train {name}", count, seconds * fits[name], disk * count, name in measured))
    return work


def work_left(plan: RunPlan) -> list[Work]:
    work = []
    for experiment in plan.experiments:
        prepared = PrepareJob(experiment).done()
        folds = experiment.folds() if prepared else [experiment]
        rows = plan.rows(folds, experiment.info() if prepared else None)
        work += _work(experiment, [*(job for job in map(PrepareJob, folds) if not job.done()), *pending_jobs(rows)])
    return work
