"""One row for each patient, alerts, notes that cannot be read, and data that has drifted."""

import base64
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from bench import api
from bench.harness.inference.export import write_export
from bench.harness.inference.stored_run import StoredRun
from bench.learn.features.vocabulary import read_vocabulary, write_vocabulary
from bench.utils.cache import Cache
from tests.harness.support import write_ward

pytestmark = pytest.mark.xdist_group("daily")


@pytest.fixture(scope="module")
def store(tmp_path_factory, ward):
    out = tmp_path_factory.mktemp("daily") / "runs"
    api.run("custom", "tfidf-lr", api.RunOptions(data=ward, out=out, profile="quick", seeds=1, trials=0))
    return out


@pytest.fixture(scope="module")
def predictor(store):
    return api.Predictor.load("custom", "tfidf-lr", store)


def notes(*rows):
    return pd.DataFrame(rows, columns=["patient_id", "time", "text"])


RECORDS = notes(
    ("a", "2024-05-01 08:00", "alert, eating, walking"),
    ("a", "2024-05-02 08:00", "rigors, fever, cough"),
    ("b", "2024-05-03 08:00", "alert, resting, fluids"),
)


def test_latest_and_as_of_give_one_row_for_each_patient(predictor):
    every = predictor.predict(RECORDS)
    assert list(every.columns) == ["patient_id", "time", "falls", "sepsis"]
    assert predictor.predict(RECORDS, latest=True).equals(every[1:].reset_index(drop=True))
    for as_of, row in {"2024-05-01": 0, "2024-05-02 07:59": 0, "2024-05-02 08:00": 1}.items():
        then = predictor.predict(RECORDS, as_of=as_of).set_index("patient_id")
        assert then.sepsis["a"] == pytest.approx(every.sepsis[row])
        assert pd.isna(then.sepsis["b"]) and then.reason["b"] == "nothing to read by then"
    assert predictor.predict(RECORDS, as_of="2020-01-01").sepsis.isna().tolist() == [True, True]
    with pytest.raises(api.UserError, match="not a time"):
        predictor.predict(RECORDS, as_of="01/05/2024")


def test_a_loaded_predictor_serves_threads_and_keeps_no_note(predictor, store, tmp_path, monkeypatch):
    expected, before = predictor.predict(RECORDS), {file: file.stat().st_mtime_ns for file in store.rglob("*")}
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("bench.harness.store.migrate.model_files", None)  # no model is loaded again
    with pytest.raises(api.UserError, match="--patient c "):
        predictor.predict(RECORDS, patients=["c"])
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda id: predictor.predict(RECORDS, patients=[id]), "abab"))
    pd.testing.assert_frame_equal(pd.concat(found[2:], ignore_index=True), expected, atol=1e-6)
    assert not any(tmp_path.iterdir()) and before == {file: file.stat().st_mtime_ns for file in store.rglob("*")}


def test_latest_reads_past_the_labels(predictor):
    labels = pd.DataFrame({"patient_id": ["a"], "time": ["2024-05-01 09:00"], "falls": [0], "sepsis": [0]})
    assert predictor.predict({"notes": RECORDS, "labels": labels}, latest=True).equals(
        predictor.predict(RECORDS, latest=True)
    )


def test_alerts_say_who_reaches_the_threshold(predictor):
    assert predictor.predict(RECORDS, alerts=True).sepsis_alert.tolist() == [False, True, False]
    assert predictor.predict(RECORDS, threshold=1e-6).sepsis_alert.all()


def test_a_note_that_cannot_be_read_gets_a_reason_and_no_risk(predictor):
    encoded = base64.b64encode(random.Random(0).randbytes(300)).decode()
    spanish = "El paciente refiere dolor abdominal desde hace tres semanas, sin fiebre ni vómitos, y acude a urgencias."
    texts = {"blank": "  ", "encoded": encoded, "spanish": spanish, "plain": "alert, eating"}
    scored = predictor.predict(notes(*((name, "2024-05-01 08:00", text) for name, text in texts.items())), alerts=True)
    scored = scored.set_index("patient_id")
    assert (
        scored.sepsis.isna().to_dict() == scored.reason.notna().to_dict() == {name: name != "plain" for name in texts}
    )
    assert scored.sepsis_alert.isna().sum() == 3 and "empty" in scored.reason["blank"]


def test_drift_is_reported_only_where_there_is_some(predictor, tmp_path, caplog):
    alike = pd.read_csv(write_ward(tmp_path / "alike", 60, seed=5) / "notes.csv")
    predictor.predict(alike)
    assert "differs" not in caplog.text
    predictor.predict(alike.assign(text=(alike.text + " ") * 4))
    assert "A typical note has 20 words, and had 5" in caplog.text
    predictor.predict(alike.assign(text=alike.text + " rigors"))
    assert "The mean risk of 'sepsis'" in caplog.text
    predictor.predict(alike.assign(text=alike.text + " pyrexial breathless"))
    assert "The model knows" in caplog.text


def test_an_export_lists_its_terms_and_drops_an_identifier_of_an_older_vocabulary(store, tmp_path):
    assert "rigors" in api.export(tmp_path / "first", "custom", "tfidf-lr", store).terms
    assert "rigors\n" in (tmp_path / "first/terms.txt").read_text()
    run = StoredRun.choose(store, None, None, None, tmp_path / "first")
    key = run.row.folds[0].featurisers["ngrams"]
    learned = tmp_path / "first/featurisers" / key / "learned"
    write_vocabulary(learned, ["mrn4481920" if term == "cough" else term for term in read_vocabulary(learned)])
    learned.parent.rename(tmp_path / "edited")
    Cache(tmp_path / "first").build("featurisers", key, lambda to: (tmp_path / "edited/learned").rename(to / "learned"))
    write_export(run, tmp_path / "second")
    assert not any(b"4481920" in file.read_bytes() for file in (tmp_path / "second").rglob("*.*"))
