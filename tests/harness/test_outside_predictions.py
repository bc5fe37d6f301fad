"""Scores that were made elsewhere: ranked beside trained models by `run`, and judged as given by `score`."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from bench import api
from tests.harness.support import bench, write_ward


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """A ward with one label and no split, so that it gets five folds."""
    ward = write_ward(tmp_path_factory.mktemp("outside") / "ward", 200, prefix="1")
    labels = pd.read_csv(ward / "labels.csv").drop(columns=["split", "sepsis"])
    labels.to_csv(ward / "labels.csv", index=False)
    noise = np.random.default_rng(0).normal(size=len(labels))
    return ward, labels, labels[["patient_id", "time"]].assign(braden=(18 - 5 * labels.falls + 2 * noise).round())


def options(tables, out, **more):
    return api.RunOptions(data=tables[0], out=out, profile="quick", seeds=1, trials=0, **more)


def test_a_total_that_falls_with_risk_is_ranked_and_calibrated(tables, out):
    _, labels, braden = tables
    given = options(tables, out, predictions={"braden": braden.sample(frac=1, random_state=0)})
    rows = api.run("custom", "prevalence", given).set_index("model")
    assert rows.auroc["braden"] == pytest.approx(roc_auc_score(labels.falls, -braden.braden), abs=0.02)
    assert rows.brier["braden"] < 0.6 * rows.brier["prevalence"]
    assert "A lower score means a higher risk" in next((out / "boards").rglob("custom.md")).read_text()
    with pytest.raises(api.UserError, match="not trained here"):
        api.predict(tables[0], "custom", "braden", out)


def test_the_ensemble_blends_rows_that_cross_fit_and_leaves_out_those_made_elsewhere(tables, out):
    """The outside score is the label itself, so a blend that could take it would."""
    given = options(tables, out, predictions={"oracle": tables[1]}, task=api.TaskOptions(folds=1))
    api.run("custom", "lr,tfidf-lr,ensemble", given)
    [chosen] = (json.loads(file.read_text()) for file in out.rglob("members.json"))
    assert set(chosen) <= {"lr", "tfidf-lr"}
    stored = api.predictions("custom", "ensemble", out)
    predicted = stored[["patient_id"]].merge(api.predict(tables[0], "custom", "ensemble", out))
    assert predicted.falls.to_numpy() == pytest.approx(stored.falls.to_numpy(), abs=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[1:], "no score for 1 of the 200"),
        (lambda table: table.assign(braden=table.braden.mask(table.index == 3)), "no score for 1 of the 200"),
        (lambda table: pd.concat([table, table[:1]]), "the example is repeated"),
        (lambda table: table.assign(time="2024-03-04 10:00"), "no score for"),
        (lambda table: table.assign(other=1), "no column 'falls'"),
    ],
)
def test_a_missing_or_repeated_example_is_refused(tables, out, change, message):
    with pytest.raises(api.UserError, match=message):
        api.run("custom", None, options(tables, out, predictions={"braden": change(tables[2])}))


def test_our_own_predictions_score_the_same_when_given_back(tables, out, tmp_path):
    [trained] = api.run("custom", "tfidf-lr", options(tables, out)).itertuples()
    stored = api.predictions("custom", "tfidf-lr", out)
    assert sorted(stored.fold.unique()) == list(range(5))
    assert stored.set_index("patient_id").falls_observed.to_dict() == dict(
        zip(tables[1].patient_id.astype(str), tables[1].falls, strict=True)
    )
    [given] = api.score(tables[1], {"again": stored}, out).itertuples()
    assert (given.auroc, given.brier) == pytest.approx((trained.auroc, trained.brier), abs=1e-6)
    bench("cohort", "--task", "custom", "--data", tables[0], "--out", out, "--examples", tmp_path / "examples.csv")
    stored[["patient_id", "time", "falls"]].to_csv(tmp_path / "risks.csv", index=False)
    arguments = "--labels", tmp_path / "examples.csv", "--predictions", f"again={tmp_path / 'risks.csv'}"
    [row] = json.loads(bench("score", *arguments, "--out", out, "--json").stdout)["rows"]
    assert row["auroc"] == pytest.approx(trained.auroc, abs=1e-6)


def test_score_recalibrates_nothing_and_takes_only_risks(tables, out):
    _, labels, braden = tables
    risks = braden.rename(columns={"braden": "falls"}).assign(falls=(braden.braden / 30).round(1))
    [row] = api.score(labels, {"backwards": risks}, out).itertuples()
    assert row.auroc == pytest.approx(roc_auc_score(labels.falls, risks.falls)) and row.auroc < 0.2
    assert row.brier == pytest.approx(brier_score_loss(labels.falls, risks.falls))
    with pytest.raises(api.UserError, match="not a risk from 0 to 1"):
        api.score(labels, {"braden": braden}, out)


def test_meds_predictions_are_written_and_read(tables, out, tmp_path):
    api.run("custom", "lr", options(tables, out))
    file = tmp_path / "predictions.parquet"
    bench("predict", "--task", "custom", "--model", "lr", "--data", tables[0], "--out", out, "--meds", file)
    written = pq.read_table(file)
    assert [str(kind) for kind in written.schema.types] == ["int64", "timestamp[us]", "bool", "bool", "float"]
    expected = roc_auc_score(written["boolean_value"], written["predicted_boolean_probability"])
    for labels in (tables[1], file):
        assert api.score(labels, {"meds": file}, out).auroc[0] == pytest.approx(expected)


def test_censored_risks_have_the_published_scores(shared, out):
    table = pd.read_csv(shared / "data/dcurves/df_surv.csv")
    labels = table[["patientid", "cancer"]].assign(cancer_days=table.ttcancer * 365.25)
    [row] = api.score(
        labels, {"marker": table[["patientid", "cancerpredmarker"]]}, out, horizon=1.5 * 365.25
    ).itertuples()
    assert (row.auroc, row.brier) == pytest.approx((0.887825, 0.113569), abs=2e-6)


@pytest.mark.parametrize("blank_in", [0, 1])
def test_blank_labels_of_one_fold_are_unknown(tmp_path, blank_in):
    number = np.arange(200)
    ill, fold = number % 2, number // 100
    blank = (fold == blank_in) & (ill == 1) & (number % 100 < 40)
    labels = pd.DataFrame({"patient_id": number, "ill": np.where(blank, np.nan, ill)})
    risks = pd.DataFrame({"patient_id": number, "ill": 0.1 + 0.8 * ill, "fold": fold})
    assert api.score(labels, {"given": risks}, tmp_path).auroc.tolist() == [1]
