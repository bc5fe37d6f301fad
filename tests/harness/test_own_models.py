"""A user's model that spans several files, and files that change under a run."""

import shutil

import numpy as np
import pytest

from bench import api
from bench.core.errors import UserError
from bench.harness import run as harness
from bench.harness.plan import RunPlan
from tests.harness.support import bench, write_counter, write_ward


@pytest.fixture
def signed(tmp_path):
    """A Counter whose logits a helper module multiplies by its SIGN."""
    folder = tmp_path / "project"
    folder.mkdir()
    name, file = write_counter(folder), folder / "counter.py"
    file.write_text("import signs" + file.read_text().replace("return self.bags(", "return signs.SIGN * self.bags("))
    (folder / "signs.py").write_text("SIGN = 1")
    return name


def test_a_stored_run_and_its_export_keep_the_helpers_that_they_were_trained_with(run, signed, ward, out, tmp_path):
    run(signed, trials=0)
    expected = api.predict(ward, "custom", "counter", out)
    (tmp_path / "project/signs.py").write_text("SIGN = -1")
    assert api.predict(ward, "custom", "counter", out).equals(expected)
    said = bench("export", "--task", "custom", "--model", "counter", "--out", out, tmp_path / "export").stderr
    assert "your Python modules counter, signs." in said
    shutil.rmtree(tmp_path / "project")
    elsewhere = "--from", "export", "--data", ward, "--out", "other", "--csv", "risks.csv"
    bench("predict", *elsewhere, cwd=tmp_path)
    risks = np.loadtxt(tmp_path / "risks.csv", delimiter=",", skiprows=1, usecols=(2, 3))
    np.testing.assert_allclose(risks, expected[["falls", "sepsis"]])


def test_an_edited_helper_is_trained_anew_in_the_same_process(run, signed, tmp_path):
    before = run(signed, trials=0).auroc["counter"]
    (tmp_path / "project/signs.py").write_text("SIGN = -1")
    assert run(signed, trials=0).auroc["counter"] == pytest.approx(1 - before)


def test_a_run_trains_its_model_as_it_was_when_the_run_began(counter, ward, out, tmp_path):
    plan = RunPlan.of("custom", counter, api.RunOptions((ward,), out=out, profile="quick", seeds=1, trials=0))
    file = tmp_path / "counter.py"
    file.write_text(file.read_text().replace("return self.bags(", "return -self.bags("))
    [row] = harness.run(plan).rows()
    assert row["auroc"] > 0.7
    stored = api.predictions("custom", "counter", out).set_index(["patient_id", "time"])
    scored = api.predict(ward, "custom", "counter", out).set_index(["patient_id", "time"])
    np.testing.assert_allclose(scored.loc[stored.index], stored[scored.columns], atol=1e-4)


def test_data_that_changes_under_a_run_is_never_stored_under_the_old_key(run, out, tmp_path):
    data = write_ward(tmp_path / "ward")
    options = api.RunOptions((data,), out=out, profile="quick", seeds=1, trials=0)
    plan = RunPlan.of("custom", "lr", options)
    write_ward(data, seed=1)
    with pytest.raises(UserError, match="changed during the run"):
        harness.run(plan)
    write_ward(data)
    assert api.run("custom", "lr", options).auroc[0] == run("lr", out=tmp_path / "clean", seeds=1, trials=0).auroc["lr"]


def test_a_terminology_that_changes_under_a_run_is_refused(ward, out, tmp_path):
    terms = tmp_path / "terms.csv"
    terms.write_text("concept,term\nC1,rigors\n")
    options = api.RunOptions((ward,), out=out, profile="quick", trials=0, task=api.TaskOptions(terminology=terms))
    api.run("custom", "prevalence", options)
    plan = RunPlan.of("custom", "lr", options)
    terms.write_text("concept,term\nC1,cough\n")
    with pytest.raises(UserError, match="changed during the run"):
        harness.run(plan)


def test_a_run_goes_on_with_the_cohort_that_it_prepared(out, tmp_path):
    options = api.RunOptions((write_ward(tmp_path / "ward"),), out=out, profile="quick", seeds=1, trials=0)
    api.run("custom", "prevalence", options)
    plan = RunPlan.of("custom", "lr", options)
    write_ward(tmp_path / "ward", seed=1)
    assert harness.run(plan).rows()[0]["auroc"] > 0.7


def test_an_ablation_never_takes_another_row_s_place(run, counter, tmp_path):
    file = tmp_path / "counter.py"
    file.write_text(file.read_text().replace("counter-noisy", "cantrip-gru"))
    assert list(run(counter, trials=0).status) == ["ok"]
    with pytest.raises(UserError, match="Two rows would be named 'cantrip-gru'"):
        run(counter, ablations=True)
