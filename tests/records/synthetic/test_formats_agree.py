"""One synthetic hospital gives the same cohorts and scores as MIMIC-III, OMOP and FHIR."""

import pytest

from bench import api
from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.harness.options import RunOptions
from bench.harness.training.cohorts import build_cohort
from bench.records import read, recognise
from bench.records.synthetic import write
from bench.utils.cache import Cache
from tests.tasks.outcomes.ward import notes_read

FORMATS = ("mimic3", "omop", "fhir")
ONE_SPLIT = TaskOptions(folds=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for format in FORMATS:
        write(folder / format, format, patients=120, seed=3)
    return folder


@pytest.mark.parametrize("task", ["mortality", "long-stay"])
def test_the_cohorts_are_the_same(folder, task):
    def summary(format):
        records = read(recognise([folder / format])[0], Cache(folder / "cache"))
        cohort = build_cohort(TASKS.find(task), records, ONE_SPLIT)
        assert 0 < cohort.labels().mean() < 1
        return cohort.visits.to_pylist(), cohort.labels().tolist(), notes_read(cohort)

    mimic, omop, fhir = map(summary, FORMATS)
    assert mimic == omop == fhir


def test_the_scores_are_the_same(folder):
    def scores(format):
        options = RunOptions(data=(folder / format,), out=folder / "runs", trials=0, seeds=1, workers=1, task=ONE_SPLIT)
        board = api.run(["mortality", "long-stay"], "tfidf-lr", options)
        return board[board.model == "tfidf-lr"][["task", "auroc", "brier", "mcc"]].dropna().values.tolist()

    mimic, omop, fhir = map(scores, FORMATS)
    assert len(mimic) == 2
    assert mimic == omop == fhir
