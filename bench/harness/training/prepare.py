"""The first step of an experiment: build its cohort, check that it can be trained on, and keep its ground truth."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from bench.core.cohort import SPLITS, Cohort
from bench.core.errors import UserError
from bench.harness.store import overlap
from bench.harness.store.cohort_info import CohortInfo
from bench.harness.store.ground_truth import GROUND_TRUTH, write_ground_truth
from bench.harness.training.cohorts import cohort_of
from bench.harness.training.experiment import Experiment


def check_trainable(cohort: Cohort, task: str) -> None:
    """Each split needs both classes of some label. One test fold among several may lack a class."""
    if cohort.missing:
        missing = ", ".join(cohort.missing)
        raise UserError(f"The labels of '{task}' need {missing}, which --data lacks.", "Add it, and run again.")
    labels, known = cohort.labels(), ~cohort.unknown()
    place = f" in {cohort.labels_file}" if cohort.labels_file else ""
    remedy = f"Give more patients or another split; `cohort --task {task}` shows what each rule left out."
    for split in SPLITS:
        rows = cohort.rows(split)
        if not len(rows):
            raise UserError(f"The {split} split of '{task}' has no examples{place}.", remedy)
        both = (known & (labels == 0))[rows].any(0) & (known & (labels == 1))[rows].any(0)
        if not both.any() and (split != "test" or cohort.folds == 1):
            names = ", ".join(f"'{name}'" for name in cohort.label_names)
            raise UserError(f"Every row of the {split} split has the same class in the column {names}{place}.", remedy)


def is_prepared(experiment: Experiment) -> bool:
    return all(experiment.store.results.has(kind, experiment.key) for kind in (GROUND_TRUTH, overlap.KIND))


def prepare(experiment: Experiment) -> None:
    from bench.harness.store.text_profile import keep_profile
    from bench.harness.training.leaks import find_leaks

    results, cache, source = experiment.store.results, experiment.store.cache, experiment.source
    cohort, task = cohort_of(experiment), experiment.task.card.name
    check_trainable(cohort, task)

    def write(folder: Path) -> None:
        risk = import_module("bench.records.synthetic").true_risk(source, task, cohort) if source.synthetic else None
        leaks = () if experiment.options.fold else find_leaks(cohort)
        write_ground_truth(cohort, replace(CohortInfo.of(cohort, cache), leaks=leaks), risk, folder)

    results.build(GROUND_TRUTH, experiment.key, write)
    if not experiment.options.fold:
        keep_profile(results, experiment.key, cohort, cache)
    results.build(overlap.KIND, experiment.key, partial(overlap.write_hashes, cohort, cache))
