"""What `predict --explain` puts on its page, from trained models. tests/report/test_explanation.py reads the page."""

import random
from dataclasses import replace
from datetime import date, timedelta

import pandas as pd
import pytest

from bench import api
from bench.cli.predict import predict
from bench.core.errors import UserError
from bench.harness.inference.explain import patients
from tests.harness.support import WORDS, read_page, write_chronologies

pytestmark = pytest.mark.xdist_group("explain")
MODELS = ["lr", "tfidf-lr", "history-xgboost"]
ONE_FOLD = api.TaskOptions(folds=1)


def day(number):
    return f"{date(2024, 3, 1) + timedelta(number)} 10:00"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """In two folds. The label holds on just the days whose note says `dehydrated`, and not where it is negated."""
    draw, rows = random.Random(0), []
    for patient in range(90):
        for number in range(4):
            sign = draw.choice(["Dehydrated.", "Not dehydrated.", "", ""])
            text = f"{', '.join(draw.sample(WORDS, 4))}. {sign}"
            rows.append((f"p{patient}", day(number), text, int(sign == "Dehydrated.")))
    table = pd.DataFrame(rows, columns=["patient_id", "time", "text", "injury"])
    out, data = tmp_path_factory.mktemp("explain"), {"notes": table.iloc[:, :3], "labels": table.drop(columns="text")}
    options = api.RunOptions(data=data, out=out, profile="quick", seeds=1, trials=0, task=api.TaskOptions(folds=2))
    api.run("custom", [*MODELS, "prevalence", "ensemble"], options)
    return out


NOTES = [
    *(("rises", day(number), "Alert, eating. " + "Seems DEHYDRATED." * (number == 2)) for number in range(6)),
    ("denies", day(0), "Cough. Not dehydrated."),
    ("both", day(0), "Not dehydrated at noon. Dehydrated at night."),
    ("blank", day(0), " "),
    ("late", day(9), "Alert, walking."),
]


@pytest.fixture
def explain(store, tmp_path):
    def explain(model, **options):
        pd.DataFrame(NOTES, columns=["patient_id", "time", "text"]).to_csv(tmp_path / "notes.csv", index=False)
        files = {"csv": tmp_path / "risks.csv", "explain": tmp_path / "page.html"}
        predict([tmp_path / "notes.csv"], task="custom", model=model, out=store, **files, **options)
        return *read_page(files["explain"]), pd.read_csv(files["csv"])

    return explain


@pytest.mark.parametrize("model", [*MODELS, "ensemble"])
def test_the_peak_of_a_signal_that_rises_and_fades_points_at_its_word_and_day(explain, model):
    page, records, table = explain(model)
    record, [label] = records["rises"], records["rises"]["labels"]
    assert label["risks"] == pytest.approx(table.injury[table.patient_id == "rises"].tolist(), rel=1e-4)
    assert record["times"][label["peak_at"]] == day(2) and label["risks"][-1] < label["risks"][2] / 2
    word, context, weight, step = label["peak"]["words"][0]
    assert (word, context, record["notes"][str(step)][0]) == ("DEHYDRATED", "", day(2)) and weight > 0.5
    assert max(label["peak"]["steps"], key=lambda step: step[1])[0] == step
    assert all(later < weight / 2 for _, _, later, _ in label["latest"]["words"])
    assert page["weighed_fits"] == page["fits"] == 2


@pytest.mark.parametrize("model", MODELS)
def test_a_negated_finding_is_never_shown_as_present(explain, model):
    _, records, _ = explain(model)
    denies, both = (
        {(word.lower(), context): weight for word, context, weight, _ in records[id]["labels"][0]["latest"]["words"]}
        for id in ("denies", "both")
    )
    assert ("dehydrated", "") not in denies and both["dehydrated", ""] > 0
    assert all(word.isalpha() for word, _ in denies | both)
    if model == "lr":  # it does not read negated findings
        assert ("dehydrated", "negated") not in denies | both
    if model == "history-xgboost":
        assert both.get(("dehydrated", "negated"), 0) < both["dehydrated", ""] / 2
    if model == "tfidf-lr":
        assert ("dehydrated", "negated") in denies


def test_as_of_gives_one_row_each_and_a_page_of_all_that_was_known_by_then(explain):
    page, records, table = explain("lr", as_of="2024-03-04")
    assert table.patient_id.is_unique and records["rises"]["times"] == [*map(day, range(4))]
    reasons = {row[0]: row[4] for row in page["patients"] if row[4]}
    assert reasons == {"blank": "the text is empty", "late": "nothing to read by then"}
    assert set(records) == {"rises", "denies", "both"}
    assert not explain("lr", as_of="2020-01-01")[1]


def test_everyone_is_listed_and_patient_picks_those_left_out(explain, monkeypatch):
    monkeypatch.setattr(patients, "MOST_PATIENTS", 1)
    page, records, _ = explain("lr", latest=True)
    assert len(page["patients"]) == 5 and len(records) == 1 and set(records) < {"rises", "both"}
    page, records, table = explain("lr", latest=True, patient=["late", "denies", "blank", "late"])
    assert set(records) == {"late", "denies"} and sorted(table.patient_id) == ["blank", "denies", "late"]
    with pytest.raises(UserError, match="--patient Late is not among"):
        explain("lr", patient=["rises", "Late"])


def test_a_model_without_weights_still_shows_its_risks_and_the_latest_note(explain):
    page, records, _ = explain("prevalence")
    assert page["weighed_fits"] == 0 and [*records["late"]["notes"].values()] == [[day(9), "Alert, walking."]]


def test_given_observations_are_explained_in_place_of_words(out, tmp_path):
    nine = write_chronologies(tmp_path / "nine")
    api.run("hapi", "lr", api.RunOptions(data=(nine,), out=out, profile="quick", trials=0))
    predict([nine], task="hapi", model="lr", out=out, explain=tmp_path / "page.html", patient=["1"])
    assert read_page(tmp_path / "page.html")[1]["1"]["labels"][0]["peak"]["words"][0][:2] == ["C99", ""]


@pytest.mark.parametrize("model", ["structured-lr", "combined"])
def test_structured_data_is_explained_as_it_was_known_at_each_time(model, out, tmp_path):
    def tables(values):
        """A patient's lactate on each day, and a note on the first day of every other patient."""
        rows = [(f"p{id}", day(at), value) for id, own in enumerate(values) for at, value in enumerate(own)]
        features = pd.DataFrame(rows, columns=["patient_id", "time", "lactate"])
        return {"features": features, "notes": features.iloc[::2, :2].assign(text="Alert, eating.")}

    data = tables([[number % 9] for number in range(120)])
    data["labels"] = data["features"].iloc[:, :2].assign(shock=(data["features"].lactate > 5).astype(int))
    api.run("custom", model, api.RunOptions(data=data, out=out, profile="quick", seeds=1, trials=0, task=ONE_FOLD))
    for name, table in tables([[1, 1, 8, 1], [], [8]]).items():
        table.iloc[: 2 if name == "notes" else None].to_csv(tmp_path / f"{name}.csv", index=False)
    predict([tmp_path], task="custom", model=model, out=out, explain=tmp_path / "page.html", latest=True)
    _, records = read_page(tmp_path / "page.html")
    for id, peak_day in {"p0": 2, "p2": 0}.items():
        [label] = records[id]["labels"]
        name, weight = label["peak"]["inputs"][0]
        assert "lactate" in name and weight > 0 and records[id]["times"][label["peak_at"]] == day(peak_day)


def test_a_terminology_s_concept_is_marked_on_its_phrase_in_notes_with_no_time(out, tmp_path):
    (tmp_path / "terms.csv").write_text("concept,term\nC01,pressure ulcer\nC02,cough\n")
    notes = pd.DataFrame(
        {"patient_id": range(60), "text": ["Cough. A pressure ulcer.", "Cough. No pressure ulcer."] * 30}
    )
    data = {"notes": notes, "labels": notes[["patient_id"]].assign(injury=[1, 0] * 30)}
    task = replace(ONE_FOLD, terminology=tmp_path / "terms.csv")
    api.run("custom", "lr", api.RunOptions(data=data, out=out, profile="quick", trials=0, task=task))
    notes[:1].to_csv(tmp_path / "notes.csv", index=False)
    predict([tmp_path / "notes.csv"], task="custom", model="lr", out=out, explain=tmp_path / "page.html")
    record = read_page(tmp_path / "page.html")[1]["0"]
    assert record["times"] == [""] and record["labels"][0]["peak"]["words"][0][:2] == ["pressure ulcer", ""]
