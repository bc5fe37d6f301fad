import shutil
from collections import Counter

import pytest

from bench.core.errors import UserError
from bench.core.task import TaskOptions
from bench.records import read, recognise
from bench.records.synthetic import write
from bench.tasks.n2c2 import N2c2, N2c2Subset

TEST = "testing-RiskFactors-Gold"


@pytest.fixture
def data(tmp_path):
    write(tmp_path / "data", "n2c2", patients=100)
    return tmp_path / "data"


def build(path, cache, task=N2c2, **options):
    return task().build(read(recognise([path])[0], cache), TaskOptions(**options))


def patients(cohort):
    return Counter(split for _, split in {(row["patient_id"], row["split"]) for row in cohort.visits.to_pylist()})


def test_strict_keeps_the_official_test_set(data, cache):
    cohort = build(data, cache)
    tested = set(cohort.examples.take(cohort.rows("test"))["visit_id"].to_pylist())
    assert tested == {file.stem for file in (data / TEST).iterdir()}
    assert patients(cohort)["valid"] in (7, 8) and patients(cohort).total() == 100
    assert cohort.label_names == ("hyperlipidemia", "hypertension", "cad", "diabetes")
    assert (cohort.traits.forecast, cohort.traits.letters_only, cohort.traits.max_tokens) == (False, False, None)


def test_paper_splits_four_to_one_and_trims_the_text(data, cache):
    cohort = build(data, cache, N2c2Subset, protocol="paper")
    assert patients(cohort) == {"train": 70, "valid": 10, "test": 20}
    assert cohort.label_names == ("hypertension", "cad")
    assert (cohort.traits.letters_only, cohort.traits.max_tokens) == (True, 300)


def test_one_side_alone_is_split_four_to_one(data, cache):
    assert patients(build(data / TEST, cache))["test"] == 8
    shutil.rmtree(data / TEST)
    assert patients(build(data, cache))["test"] == 12


@pytest.mark.parametrize("dates", ["as written", "none", "all the same"])
def test_an_example_reads_its_record_and_the_earlier_ones(data, cache, dates):
    for file in data.rglob("*.xml"):
        line = {"as written": "Record date:", "none": "Seen", "all the same": "Record date: 2090-01-01\n"}[dates]
        file.write_text(file.read_text().replace("Record date:", line))
    examples = build(data, cache).examples.to_pylist()
    assert len(examples) == len(list(data.rglob("*.xml")))
    assert all(row["stop"] - row["start"] == int(row["visit_id"][-2:]) for row in examples)


def test_the_board_says_that_a_gap_withholds_notes(data, cache):
    assert "Notes of the last 24 hours before each label's time are withheld." in build(data, cache, gap=24).remarks


def test_an_unknown_category_is_refused_with_those_that_the_task_reads(data, cache):
    with pytest.raises(UserError, match=r"would withhold nothing.* 'record'\.$"):
        build(data, cache, exclude_categories=("ecg",))
