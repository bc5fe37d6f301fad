from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from bench.core.predictions import sigmoid
from bench.report.alert_tables import alerts_line
from bench.report.console import json_rows, ranking_text
from bench.report.pages import write_board
from bench.report.summarise import summarise
from bench.scoring import sample_size
from bench.scoring.censoring import censoring_weights, labels_at_horizon
from bench.scoring.outputs import Sample
from bench.scoring.smoothing import smooth_calibration
from tests.report.boards import board, given, ground_truth, row, truth_of


def scored(labels, risks, weights=None, **fields):
    truth = truth_of(labels, weights)
    return summarise(board(truth, [given("risk", truth, risks)], **fields))


@pytest.mark.parametrize(("threshold", "net_benefit"), [(0.1, 0.087407), (0.2, 0.067333)])
def test_the_published_binary_example(shared, threshold, net_benefit):
    data = pd.read_csv(shared / "data/dcurves/df_binary.csv")
    summary = scored(data["cancer"], data["cancerpredmarker"], threshold=threshold)
    (found,) = json_rows(summary)
    assert [found[name] for name in ("auroc", "brier", "net_benefit")] == pytest.approx(
        [0.860628, 0.084929, net_benefit], abs=1e-6
    )
    assert [found[name] for name in ("oe_ratio", "calibration_slope", "calibration_intercept")] == pytest.approx(
        [1, 1, 0], abs=5e-4
    )
    table = {alerts.threshold: alerts.scores["net_benefit"].mean for alerts in summary.curves[0].alerts}
    assert [table[0.1], table[0.2]] == pytest.approx([0.087407, 0.067333], abs=1e-6)


def test_the_published_censored_example(shared):
    data = pd.read_csv(shared / "data/dcurves/df_surv.csv")
    outcome = data["ttcancer"].to_numpy(), data["cancer"].to_numpy(bool), 1.5
    summary = scored(labels_at_horizon(*outcome)[0], data["cancerpredmarker"], censoring_weights(*outcome))
    (found,) = json_rows(summary)
    assert [summary.labels[0].rate, found["auroc"], found["brier"]] == pytest.approx(
        [0.220113, 0.887825, 0.113569], abs=1e-6
    )
    assert found["examples"] == 750


def test_slope_intercept_and_ratio_of_risks_that_are_too_extreme_and_too_high():
    random = np.random.default_rng(0)
    true = random.normal(-1, 1, 3000)
    labels, weights, logits = random.random(3000) < sigmoid(true), random.choice([0, 1, 3], 3000), 2 * true + 2
    (found,) = json_rows(scored(labels, sigmoid(logits), weights))
    fitted = LogisticRegression(alpha=0, tol=1e-10).fit(logits[:, None], labels, weights)
    assert found["calibration_slope"] == pytest.approx(fitted.coef_[0, 0], rel=1e-5)
    assert found["calibration_slope_low"] < 0.5 < found["calibration_slope_high"] < 0.65
    assert weights @ sigmoid(logits + found["calibration_intercept"]) == pytest.approx(weights @ labels)
    assert found["oe_ratio"] == pytest.approx(weights @ labels / (weights @ sigmoid(logits)))


def test_risks_that_part_the_classes_have_no_slope():
    labels = np.arange(40) % 2
    assert json_rows(scored(labels, 0.2 + 0.6 * labels))[0]["calibration_slope"] is None


def test_a_risk_that_equals_the_threshold_raises_an_alert_and_the_threshold_sets_every_measure():
    risks = np.repeat([0.05, 0.1, 0.3, 0.7], 10)
    labels = np.arange(40) % 10 < np.repeat([0, 2, 4, 8], 10)
    for threshold, alerts, right in (0.1, 30, 14), (0.3, 20, 12), (0.7, 10, 8):
        (found,) = json_rows(scored(labels, risks, threshold=threshold))
        assert [found[name] for name in ("alerts", "true_alerts", "missed", "number_needed", "precision")] == (
            pytest.approx([alerts, right, 14 - right, alerts / right, right / alerts])
        )
        assert found["net_benefit"] == pytest.approx((right - (alerts - right) * threshold / (1 - threshold)) / 40)


def test_the_sentence_on_alerts_counts_no_example_whose_label_is_unknown():
    labels, risks = np.arange(100) < 40, np.where(np.arange(100) % 4 == 0, 0.1, 0.9)
    known, partly = (truth_of(labels, weights) for weights in (None, np.arange(100) < 80))
    whole, part = (alerts_line(summarise(board(truth, [given("lr", truth, risks)]))) for truth in (known, partly))
    assert "75 alerts in 100 examples. Of these, 30 (40%) are right" in whole
    assert "alerts on 75% of the examples. Of these, 50% are right" in part


def test_curves_agree_with_the_tables():
    truth = ground_truth(400)
    summary = summarise(board(truth, [row("lr", truth, 1, seeds=5)], threshold=0.33))
    (curves,), (lr,) = summary.curves, summary.rows
    at, tp, fp = (np.array(values) for values in vars(curves.sweep).values())
    assert (at[0], tp[0], fp[0]) == (0, truth.labels.sum(), (1 - truth.labels).sum())
    assert -np.trapezoid([*tp / tp[0], 0], [*fp / fp[0], 0]) == pytest.approx(lr.mean("auroc"), abs=0.003)
    assert tp[at == 0.33] / tp[0] == pytest.approx(lr.mean("sensitivity"))
    assert curves.alerts[0] == lr.alerts
    for alerts in curves.alerts:
        assert (tp + fp)[at == alerts.threshold] == pytest.approx(alerts.alerts)


def test_the_smooth_curve_follows_the_true_rate_and_its_band_covers_it():
    random, held = np.random.default_rng(0), []
    for _ in range(60):
        risks, person = random.beta(2, 5, 600), np.arange(600) // 3
        shared_luck = random.random(200)[person]
        sample = Sample.of((shared_luck < risks / 2).astype(np.int8)[:, None], person=person)
        (at, observed, low, high), ici = smooth_calibration(sample, risks[None])
        assert ici == pytest.approx(risks.mean() / 2, abs=0.07)
        held.append(np.mean((low <= at / 2) & (at / 2 <= high) & (low <= observed) & (observed <= high)))
    assert np.mean(held) >= 0.92


def test_the_smooth_curve_has_no_point_that_rests_on_a_few_patients():
    risks = np.r_[np.linspace(0.01, 0.02, 300), 0.5, 0.52, np.linspace(0.95, 0.99, 30)]
    (at, *_), _ = smooth_calibration(Sample.of((risks > 0.4).astype(np.int8)[:, None]), risks[None])
    assert at.min() < 0.02 < 0.95 < at.max()
    assert not ((at > 0.2) & (at < 0.5)).any()


def test_daily_alerts_count_patients_and_the_time_from_the_first_alert():
    """Twenty stays of four days. Ten end in an event, a day after their last prediction."""
    person, day = np.divmod(np.arange(80), 4)
    hours = np.where(person < 10, 24.0 * (4 - day), np.nan).astype(np.float32)
    truth = replace(truth_of(hours <= 48), person=person, timeline=person, hours_to_event=hours)
    first_alert = np.array([1, 1, 1, 3, 3, 3, 9, 9, 9, 9, 2, 2, *[9] * 8])[person]
    made = board(truth, [given("lr", truth, np.where(day >= first_alert, 0.8, 0.1))], daily=True)
    summary = summarise(made)
    alerts = summary.curves[0].alerts[0]
    assert (alerts.scores["alert_rate"].mean, alerts.people_alerted.mean) == pytest.approx((16 / 80, 8 / 20))
    assert alerts.lead_hours.low < alerts.lead_hours.mean == 48 < alerts.lead_hours.high
    assert "Alerts for 100 patient-days" in ranking_text(summary)


def test_table_one_is_by_split_and_outcome(tmp_path):
    made, valid, train = board(), ground_truth(50, seed=1), ground_truth(300, seed=2)
    summary = summarise(replace(made, validation=board(valid), training=train))
    assert [(split.split, split.people) for split in summary.table_one] == [
        ("train", 300),
        ("valid", 50),
        ("test", 200),
    ]
    women = train.subgroups["sex"] == "F"
    cases = train.labels[women].sum()
    assert vars(summary.table_one[0].groups["sex"]["F"]) == {"examples": women.sum(), "positives": [cases]}
    text = write_board(summary, tmp_path, figures=False).read_text()
    assert f"{cases} ({cases / train.labels.sum():.0%})" in text
    assert "The test set is too small for" in text


def test_sample_sizes_equal_the_published_ones():
    """pmvalsampsize's tests, at a prevalence of 1.8% and an AUROC of 0.8."""
    assert round(sample_size.for_oe_ratio(0.018, width=1)) == 905
    assert np.ceil(sample_size.for_auroc(0.018, 0.8, width=0.1)) == 4252


def test_a_test_set_of_the_size_that_is_asked_for_gives_the_intervals_that_are_wanted():
    def drawn(people):
        random = np.random.default_rng(people)
        risks = sigmoid(random.normal(-1, 1.2, people))
        return scored(random.random(people) < risks, risks, threshold=0.3)

    needed = drawn(3000).labels[0].people_needed
    for name, width in {"auroc": 0.1, "oe_ratio": 0.2, "calibration_slope": 0.3}.items():
        found = drawn(needed[name]).rows[0].scores[name]
        assert found.high - found.low == pytest.approx(width, rel=0.25)
    assert "The test set is large enough" in ranking_text(drawn(3000))


def test_the_size_for_net_benefit_gives_its_interval_the_wanted_width():
    people = round(sample_size.for_net_benefit(0.2, sensitivity=0.7, specificity=0.8, threshold=0.3, width=0.2))
    tp, fn, fp, _ = np.random.default_rng(0).multinomial(people, [0.14, 0.06, 0.16, 0.64], 20_000).T
    assert 3.92 * np.std((tp - fp * 0.3 / 0.7) / (tp + fn)) == pytest.approx(0.2, rel=0.03)
