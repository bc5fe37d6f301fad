import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench import api
from bench.cli.predict import predict
from bench.core import versions
from bench.core.errors import UserError
from bench.core.privacy import MIN_PATIENTS
from bench.core.registry import MODELS
from bench.harness import plan
from bench.harness.inference.risk_table import risk_table
from bench.learn.contracts import tiny_encoder, tiny_llm
from bench.utils.cache import Cache
from tests.harness.support import (
    ROOT,
    bench,
    read_page,
    read_rows,
    write_chronologies,
    write_counter,
    write_rows,
    write_ward,
)

NAME = "zebulonia"
LABELS = ["falls", "sepsis"]


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Every model trained on a ward where a few patients' notes hold a name. The store has since been moved."""
    place = tmp_path_factory.mktemp("predict")
    ward = write_ward(
        place / "ward", 120, extra=lambda patient: f"Seen with {NAME}." * (patient < 12 and patient % 4 > 1)
    )
    write_rows(
        ward / "features.csv", [{"patient_id": f"p{number:03}", "age": 50 + number % 7} for number in range(120)]
    )
    encoder, llm = (str(tiny(Cache(place / "encoder"))) for tiny in (tiny_encoder, tiny_llm))
    options = api.RunOptions(
        data=(ward,), out=place / "old", profile="quick", seeds=1, trials=0, encoder=encoder, llm=llm
    )
    with pytest.MonkeyPatch.context() as patch:  # under an export's own floor, so that it holds the stored fits
        patch.setattr(plan, "RUN_MIN_PEOPLE", MIN_PATIENTS)
        assert set(api.run("custom", [*MODELS.built_in(), "ensemble"], options).status) == {"ok"}
    (place / "old").rename(place / "runs")
    shutil.rmtree(place / "encoder")
    shutil.copytree(ward, place / "unlabelled", ignore=shutil.ignore_patterns("labels.csv"))
    return place


@pytest.mark.xdist_group("predict")
@pytest.mark.parametrize("model", [*MODELS.built_in(), "ensemble"])
def test_predictions_equal_the_stored_ones_after_a_move_and_from_an_export(place, model, tmp_path):
    stored = api.predictions("custom", model, place / "runs").set_index(["patient_id", "time"])[LABELS]
    api.export(tmp_path / "export", "custom", model, place / "runs")
    from_store = api.predict(place / "unlabelled", "custom", model, place / "runs")
    from_export = api.predict(place / "unlabelled", exported=tmp_path / "export", out=tmp_path / "runs")
    assert len(from_store) == 360 and len(stored) == 30
    for scored in (from_store, from_export):
        np.testing.assert_allclose(scored.set_index(["patient_id", "time"]).loc[stored.index], stored, atol=1e-4)
    for file in (tmp_path / "export").rglob("*.*"):
        assert not any(secret.encode() in file.read_bytes() for secret in (NAME, '"p004"', str(place)))
        assert file.name not in ("valid.npz", "test.npz")


@pytest.mark.xdist_group("predict")
@pytest.mark.parametrize("model", ["lr", "cantrip", "dspcr"])
def test_the_explanation_marks_the_sign_and_keeps_markup_as_text(place, model, tmp_path):
    text = "unsteady, cough <script>alert(1)</script>"
    write_rows(tmp_path / "notes.csv", [{"patient_id": "<b>1", "time": "2024-03-03 10:00:00", "text": text}])
    arguments = "--task", "custom", "--model", model, "--out", place / "runs", "--data", tmp_path / "notes.csv"
    bench("predict", *arguments, "--csv", tmp_path / "risks.csv", "--explain", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<script>alert" not in page and "<b>1" not in page
    record = read_page(tmp_path / "page.html")[1]["<b>1"]
    assert record["clusters"] if model == "dspcr" else record["labels"][0]["peak"]["words"][0][0] == "unsteady"
    assert list(read_rows(tmp_path / "risks.csv")[0]) == ["patient_id", "time", *LABELS]


def test_labels_of_another_site_give_an_external_board(run, counter, ward, out, tmp_path):
    run(counter)
    (tmp_path / "counter.py").unlink()
    arguments = "predict", "--task", "custom", "--model", "counter", "--out", out, "--csv", tmp_path / "risks.csv"
    assert "no external-validation board" in bench(*arguments, "--data", ward).stderr
    bench(*arguments, "--data", write_ward(tmp_path / "clinic", seed=5))
    external = api.leaderboard(out).set_index("dataset").loc["clinic"]
    assert external.variant.endswith("trained-on-ward") and external.auroc > 0.7
    assert len(pd.read_csv(tmp_path / "risks.csv")) == 240


def test_each_member_of_a_blend_reads_its_own_vocabulary(run, counter, ward, out, tmp_path, monkeypatch):
    run(counter)
    monkeypatch.setattr(versions, "FEATURES", versions.FEATURES + 1)
    monkeypatch.setattr("bench.learn.features.fit_vocabulary.MAX_TERMS", 16)
    run([write_counter(tmp_path, "second"), "ensemble"])
    stored = api.predictions("custom", "ensemble", out).set_index(["patient_id", "time"])
    scored = api.predict(ward, "custom", "ensemble", out).set_index(["patient_id", "time"])
    np.testing.assert_allclose(scored.loc[stored.index], stored[scored.columns], atol=1e-4)


def test_a_task_of_one_s_own_builds_the_examples_of_labelled_tables(ward, out):
    task = f"{ROOT}/examples/keywords.py:DayBefore"
    api.run(task, "lr", api.RunOptions(data=(ward,), out=out, profile="quick", seeds=1, trials=0))
    stored = api.predictions(task, "lr", out).set_index(["patient_id", "time"])
    scored = api.predict(ward, task, "lr", out).set_index(["patient_id", "time"])
    np.testing.assert_allclose(scored.loc[stored.index], stored[scored.columns], atol=1e-4)
    assert len(api.predict(ward / "notes.csv", "day-before", "lr", out)) == 720
    with pytest.raises(UserError, match=r"keywords\.py:DayBefore.*--task"):
        api.predict(ward, "day-before", "lr", out)


def test_a_model_of_given_observations_refuses_notes_and_another_task(ward, out, tmp_path):
    nine = write_chronologies(tmp_path / "nine")
    api.run("hapi", "lr", api.RunOptions(data=(nine,), out=out, profile="quick", trials=0))
    assert len(api.predict(nine, "hapi", "lr", out)) == 180
    with pytest.raises(UserError, match="knows no term of this data"):
        api.predict(ward / "notes.csv", "hapi", "lr", out)
    api.export(tmp_path / "export", "hapi", "lr", out)
    with pytest.raises(UserError, match="task is 'hapi', not 'haa'"):
        api.predict(nine, "haa", out=out, exported=tmp_path / "export")


def test_several_runs_are_listed_and_one_can_be_chosen(run, ward, out):
    run("lr", name="first")
    run("lr", name="first", validation_only=True)
    assert len(api.predict(ward, "custom", "lr", out)) == 240
    run("lr", name="second", seeds=1)
    with pytest.raises(UserError, match=r"first/.*second/.*--board"):
        api.predict(ward, "custom", "lr", out)
    assert len(api.predict(ward, "custom", "lr", out, board="second")) == 240


def test_a_daily_model_reads_own_notes_by_day(out, tmp_path):
    bench("synth", tmp_path / "hospital", "--patients", 300)
    api.run("hapi", "lr", api.RunOptions(data=(tmp_path / "hospital",), out=out, profile="quick", seeds=1, trials=0))
    times = "2024-03-01 09:00", "2024-03-01 21:00", "2024-03-02 08:00"
    write_rows(tmp_path / "notes.csv", [{"patient_id": "a", "time": time, "text": "Sedated."} for time in times])
    assert list(api.predict(tmp_path / "notes.csv", "hapi", "lr", out).time.astype(str)) == ["2024-03-02", "2024-03-03"]


def test_an_output_never_replaces_the_data_even_through_a_link(run, ward, out, tmp_path):
    run("lr")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/notes.csv").symlink_to(ward / "notes.csv")
    arguments = "--task", "custom", "--model", "lr", "--out", out, "--data", "linked", "--csv", "linked/notes.csv"
    assert "overwrite an input" in bench("predict", *arguments, status=2, cwd=tmp_path).stderr


def test_a_label_named_time_gets_a_column_of_its_own():
    table = risk_table(["a"], [None], ["time", "falls"], np.array([[0.25, 0.5]]))
    assert table.to_pylist() == [{"patient_id": "a", "time": None, "label:time": 0.25, "falls": 0.5}]


def test_an_empty_vocabulary_is_explained_by_no_term(run, out, tmp_path):
    few = write_ward(tmp_path / "few", 16)
    run("tfidf-lr", data=(few,), trials=0)
    predict([few / "notes.csv"], tmp_path / "risks.csv", "custom", "tfidf-lr", explain=tmp_path / "page.html", out=out)
    assert "p015" in (tmp_path / "page.html").read_text()


def test_a_withheld_category_stays_withheld_however_it_is_spelled(run, ward, out, tmp_path):
    data, notes = shutil.copytree(ward, tmp_path / "ward"), read_rows(ward / "notes.csv")
    kinds = ["Nursing", "Nursing", "Discharge summary"]
    write_rows(data / "notes.csv", [note | {"category": kinds[row % 3]} for row, note in enumerate(notes)])
    run("lr", data=(data,), task=api.TaskOptions(exclude_categories=("discharge_summary",)))
    assert len(api.predict(data / "notes.csv", "custom", "lr", out)) == 480


def test_the_explanation_never_replaces_the_risks(run, ward, out, tmp_path):
    run("prevalence")
    with pytest.raises(UserError, match="Two outputs"):
        predict([ward], tmp_path / "risks", "custom", "prevalence", explain=tmp_path / "risks", out=out)


def test_an_export_is_not_passed_off_as_another_model_and_a_tilde_is_home(run, ward, out, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(ward.parent)
    run("prevalence")
    api.export(Path("~/export"), "custom", "prevalence", out)
    assert len(api.predict(ward, model="prevalence", out=out, exported="~/export")) == 240
    assert (tmp_path / "export").is_dir()
    with pytest.raises(UserError, match="model is 'prevalence', not 'lr'"):
        api.predict(ward, "custom", "lr", out, exported=tmp_path / "export")
