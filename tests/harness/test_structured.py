"""Structured data from a run to its board, `predict` and an export."""

import json

import numpy as np
import pandas as pd
import pytest

from bench import api, records
from bench.core.errors import UserError
from bench.harness.inference.no_risk import NO_VALUES
from bench.harness.training.leaks import find_leaks
from tests.harness.support import bench
from tests.records.own_data import build

RARE, ODD_AGE = "zebulonia", 117.25
PATIENTS = 240

pytestmark = pytest.mark.xdist_group("structured")


def clinic():
    """Lactate raises the risk, and so does a word that no table shows. The last 12 patients have no notes."""
    random, ids = np.random.default_rng(0), [f"p{number:03}" for number in range(PATIENTS)]
    lactate, frail = random.normal(size=PATIENTS), random.random(PATIENTS) < 0.5
    ill = 1.5 * lactate + 3 * (frail - 0.5) + random.logistic(size=PATIENTS) / 2 > 0
    texts = [f"Seen on the ward round today. Appears {'frail' if one else 'sturdy'} and rests." for one in frail]
    town = np.where(np.arange(PATIENTS) < 10, RARE, random.choice(["north", "south"], PATIENTS))
    age = np.append(ODD_AGE, random.integers(40, 90, PATIENTS - 1))
    split = np.resize(["train", "train", "valid", "test", "train", "test"], PATIENTS)
    tables = {
        "notes": {"time": "2024-03-01 10:00", "text": texts},
        "labels": {"time": "2024-03-02 12:00", "ill": ill, "split": split},
        "features": {"age": age, "town": town},
        "events": {"time": "2024-03-02 09:00", "code": "lactate", "value": lactate.round(2)},
    }
    frames = {name: pd.DataFrame({"patient_id": ids, **columns}) for name, columns in tables.items()}
    return frames | {"notes": frames["notes"][:-12]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("structured")
    options = api.RunOptions(data=clinic(), out=out, profile="quick", seeds=1, trials=0, workers=1)
    return out, api.run("custom", ["structured-lr", "tfidf-lr", "combined"], options).set_index("model")


def test_the_board_says_what_the_notes_add_on_the_same_people(run):
    out, rows = run
    assert rows.reads[["structured-lr", "tfidf-lr", "combined"]].tolist() == ["structured", "notes", "both"]
    assert set(rows.examples) == {PATIENTS // 3}
    assert rows.gain_low["combined"] > 0
    assert rows.gain["combined"] == pytest.approx(rows.auroc["combined"] - rows.auroc["structured-lr"], abs=1e-3)
    board = " ".join(page.read_text() for page in (out / "boards").rglob("*.md"))
    assert "baseline" in board and f"{rows.gain['combined']:+.3f}" in board and RARE not in board


@pytest.mark.parametrize("model", ["structured-lr", "combined"])
def test_latest_and_as_of_read_the_events_after_the_last_note(run, model):
    predictor, data = api.Predictor.load("custom", model, run[0]), clinic()
    labelled = predictor.predict(data).ill
    del data["labels"]
    assert np.allclose(predictor.predict(data, as_of="2024-03-02 12:00").ill, labelled)
    latest = predictor.predict(data, latest=True)
    assert set(latest.time.astype(str)) == {"2024-03-02 09:00:00"} and latest.ill.corr(labelled) > 0.99
    before = predictor.predict(data, as_of="2024-03-02 08:59")
    assert before.equals(predictor.predict(data | {"events": data["events"][:0]}, as_of="2024-03-02 08:59"))


def test_one_patient_alone_gets_the_same_risk_and_one_with_nothing_gets_the_reason(run):
    predictor, data = api.Predictor.load("custom", "structured-lr", run[0]), clinic()
    everyone = predictor.predict(data, latest=True)
    features = pd.DataFrame({"Patient ID": ["p020", "x", "y"], "AGE": [f"{data['features'].age[20]} years", "", ""]})
    features["Town"] = [data["features"].town[20].upper(), "atlantis", "NA"]
    few = predictor.predict({"features": features, "events": data["events"][20:21]}, latest=True)
    assert few.ill[0] == pytest.approx(everyone.ill[20]) and few.ill[1:].isna().all()
    assert few.reason[1:].tolist() == [NO_VALUES, "no notes or structured data to read"]


def test_data_that_lacks_what_the_model_reads_is_refused(run):
    predictor, data = api.Predictor.load("custom", "combined", run[0]), clinic()
    for table in ("notes", "features", "events"):
        with pytest.raises(UserError, match=f"reads the table '{table}', which this data lacks"):
            predictor.predict({name: frame for name, frame in data.items() if name != table})
    with pytest.raises(UserError, match="reads 'age', which is not among"):
        predictor.predict(data | {"features": data["features"].drop(columns="age")})
    assert len(api.predict(data["notes"], "custom", "tfidf-lr", run[0])) == len(data["notes"])


def test_an_export_holds_no_rare_category_and_nobody_s_value(run, tmp_path):
    def holds(folder, text):
        return any(text.encode() in file.read_bytes() for file in folder.rglob("*.*"))

    assert holds(run[0] / "results/featurisers", RARE)
    written = api.export(tmp_path / "export", "custom", "structured-lr", run[0])
    assert "town//north" in written.terms
    assert not holds(tmp_path / "export", RARE) and not holds(tmp_path / "export", str(ODD_AGE))
    [columns] = (json.loads(file.read_text())["columns"] for file in (tmp_path / "export").rglob("columns.json"))
    [edges] = (one["scale"]["edges"] for one in columns if one["summary"]["code"] == "age" and one["scale"]["edges"])
    ages = clinic()["features"].age[clinic()["labels"].split == "train"]
    assert np.bincount(np.searchsorted(edges, ages)).min() >= 11 and not set(edges) & set(ages)
    assert api.predict(clinic(), exported=tmp_path / "export").ill.notna().all()


def test_the_leak_check_names_a_feature_or_code_that_gives_the_label_away(cache):
    data = clinic()
    assert not find_leaks(build(records.as_paths({name: data[name] for name in ("labels", "features")}), cache))
    ill = data["labels"].ill
    data["features"] = data["features"].assign(hospice=ill, days=data["features"].age + 100 * ill)
    data["events"] = data["events"].assign(code="autopsy", value=None)[ill]
    found = " ".join(leak.input for leak in find_leaks(build(records.as_paths(data), cache)))
    assert all(name in found for name in ("'hospice' (100%", "'autopsy' (100%", "the value of 'days'"))


def test_an_export_of_a_run_without_notes_does_not_take_another_site_for_its_own(tmp_path):
    data = {name: frame for name, frame in clinic().items() if name != "notes"}
    api.run("custom", "structured-lr", api.RunOptions(data=data, out=tmp_path / "runs", profile="quick", seeds=1))
    bench("export", tmp_path / "export", "--task", "custom", "--model", "structured-lr", "--out", tmp_path / "runs")
    (tmp_path / "site").mkdir()
    for name, frame in data.items():
        frame.assign(patient_id="other-" + frame.patient_id).to_csv(tmp_path / "site" / f"{name}.csv", index=False)
    given = "--from", tmp_path / "export", "--data", tmp_path / "site", "--csv", tmp_path / "risks.csv"
    bench("predict", *given, "--out", tmp_path / "theirs")
    assert api.leaderboard(tmp_path / "theirs").examples.tolist() == [PATIENTS]
