import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bench.tasks.hospital.negatives import draw, fit_gamma
from tests.handmade_mimic import ADMITTED, Hospital, at, visits_of

HOURS = st.lists(st.integers(48, 5000), min_size=1, max_size=30).map(lambda hours: np.array(hours, float))


@given(HOURS.filter(lambda hours: hours.std() > 1))
def test_the_fit_is_the_maximum_likelihood(hours):
    shape, _, scale = stats.gamma.fit(hours, floc=0)
    assert fit_gamma(hours) == pytest.approx((shape, scale), rel=1e-5)


@given(HOURS)
def test_no_draw_is_under_48_hours(hours):
    times = draw(hours, np.array([2**-49, 0.5, 1 - 2**-49]))
    assert np.isfinite(times).all() and (times.round(6) >= 48).all()


def test_draws_are_distributed_like_redrawing():
    random = np.random.default_rng(0)
    hours = 48 + random.exponential(60, 200)
    redrawn = random.gamma(*fit_gamma(hours), 20_000)
    assert stats.ks_2samp(draw(hours, random.random(20_000)), redrawn[redrawn >= 48]).pvalue > 0.01


def test_a_negative_takes_after_the_finest_bucket_with_twenty_training_positives(tmp_path):
    hospital = Hospital(tmp_path)
    for step in range(30):
        hospital.admit(insurance="Private").ulcer(70 + step / 10)
        hospital.admit(insurance="Medicare").ulcer(200 + step / 10)
        hospital.admit(sex="F").ulcer(130 + step / 10)
    few = [hospital.admit(sex="F", insurance="Private").ulcer(130).id for _ in range(3)]
    kinds = [{"insurance": "Private"}, {"insurance": "Medicare"}, {"sex": "F", "insurance": "Private"}, {"hours": 100}]
    negatives = [hospital.admit(**kind).id for kind in kinds]
    visits = visits_of(hospital.cohort("hapi"))
    hours = [(visits[visit]["event_time"] - ADMITTED).total_seconds() / 3600 for visit in negatives]
    assert hours == pytest.approx([71.5, 201.5, 131.5, 100], abs=4)
    assert hours[2] != 130 and visits[few[0]]["event_time"] == at(130)
    assert visits[negatives[3]]["event_time"] == at(100)


def test_test_positives_do_not_shape_the_draws(tmp_path):
    def build(name, delayed=()):
        hospital = Hospital(tmp_path / name)
        for step in range(20):
            positive = hospital.admit()
            positive.ulcer(250 if positive.id in delayed else 60 + 5 * step)
            hospital.admit()
        return visits_of(hospital.cohort("hapi"))

    before = build("before")
    after = build("after", {visit for visit, row in before.items() if row["split"] != "train"})
    assert before != after
    assert all(row == after[visit] for visit, row in before.items() if row["status"] == "negative")
