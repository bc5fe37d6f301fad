"""Unknown and censored labels, as a task of one's own gives them to `labelled_cohort`."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from bench import records
from bench.core.errors import UserError
from bench.core.task import TaskOptions
from bench.tasks.common.labelled import labelled_cohort
from bench.utils.cache import Cache
from tests.records.own_data import save

PATIENTS = [f"{number:03}" for number in range(400)]
TIMES = [datetime(2020, 1, 2, 12) + timedelta(days=3 * number) for number in range(400)]


@pytest.fixture(scope="module")
def cohort_of(tmp_path_factory):
    notes = [["patient_id", "time", "text"], *([patient, "2020-01-01 08:00", "seen"] for patient in PATIENTS)]
    folder = save(tmp_path_factory.mktemp("data"), notes=notes)
    source = records.read(records.recognise([folder])[0], Cache(folder / "cache"))

    def cohort_of(labels, days=None, **options):
        columns = {"patient_id": PATIENTS[: len(labels)], "time": TIMES[: len(labels)], "label:death": labels}
        return labelled_cohort(
            source, TaskOptions(**options), pa.table(columns | ({} if days is None else {"days:death": days}))
        )

    return cohort_of


@pytest.fixture(scope="module")
def survival():
    death, leaving = np.random.default_rng(0).exponential([[300], [400]], (2, 400)).round()
    return death <= leaving, np.minimum(death, leaving)


@pytest.mark.parametrize("labels", [[1, None, 0], [True, None, False], [1.0, np.nan, 0.0]])
def test_a_null_label_is_unknown(cohort_of, labels):
    cohort = cohort_of(labels)
    assert (cohort.labels().ravel().tolist(), cohort.label_weights().ravel().tolist()) == ([1, 0, 0], [1, 0, 1])
    assert cohort.visits["status"].to_pylist() == ["positive", "unknown", "negative"]
    assert cohort_of([1, 0]).label_weights() is None


@pytest.mark.parametrize("labels", [[0, 1, 2], [0, -1], [0.5, 1], [0, 256], ["yes", "no"]])
def test_other_values_than_0_and_1_are_refused(cohort_of, labels):
    with pytest.raises(UserError, match="'death' has values other than 0 and 1"):
        cohort_of(labels)


@pytest.mark.parametrize(
    ("days", "options", "said"),
    [
        ([10, 400], {}, "--horizon"),
        ([10, None], {"horizon": 30}, "missing or negative"),
        ([-1, 400], {"horizon": 30}, "missing or negative"),
        ([10, 400], {"horizon": 500}, "shorter --horizon"),
    ],
)
def test_follow_up_that_cannot_be_used_is_refused(cohort_of, days, options, said):
    with pytest.raises(UserError, match=said):
        cohort_of([1, 0], days, **options)


def test_censored_examples_stay_with_no_weight(cohort_of, survival):
    event, days = survival
    cohort = cohort_of(event, days, horizon=200, folds=4)
    weights, censored = cohort.label_weights()[:, 0], ~event & (days <= 200)
    assert ((weights == 0) == censored).all() and (cohort.labels()[:, 0] == (event & (days <= 200))).all()
    assert (cohort.by_label("days")[:, 0] == days).all() and (cohort.by_label("events")[:, 0] == event).all()
    assert weights[cohort.rows("test")].sum() == pytest.approx(100) and weights.sum() == pytest.approx(400)
    assert cohort.visits["status"].to_pylist().count("censored") == censored.sum()
    assert cohort.traits.forecast and cohort.traits.horizon == 200


def learned_from(cohort):
    return cohort.examples.filter(pc.field("split") != "test")


def test_a_test_label_changes_nothing_that_its_fold_learns_from(cohort_of, survival):
    event, days = survival
    cohort = cohort_of(event, days, horizon=200, folds=4, fold=2)
    test = cohort.examples["split"].to_numpy() == "test"
    changed = cohort_of(event ^ test, np.where(test, days[::-1], days), horizon=200, folds=4, fold=2)
    assert learned_from(changed).equals(learned_from(cohort))


def test_nothing_after_the_split_date_changes_what_is_learned_from(cohort_of, survival):
    event, days = survival
    left = np.array([(datetime(2022, 1, 1) - time) / timedelta(days=1) for time in TIMES])
    cohort = cohort_of(event, days, horizon=200, split_date="2022-01-01")
    changed = cohort_of(event ^ (days > left), days + 50 * (days > left), horizon=200, split_date="2022-01-01")
    assert learned_from(changed).equals(learned_from(cohort)) and len(cohort.examples) == 400
    assert (cohort.by_label("days")[left > 0, 0] == np.minimum(days, left)[left > 0]).all()


def test_a_plain_label_whose_horizon_crosses_the_split_date_is_left_out(cohort_of, survival):
    cohort = cohort_of(survival[0], horizon=30, split_date="2022-01-01")
    assert cohort.flow == {"the label was not yet known at the split date": 10}
    assert max(learned_from(cohort)["time"].to_pylist()) + timedelta(days=30) <= datetime(2022, 1, 1)
