import pandas as pd
import pytest

from bench.cli.cohort import cohort
from bench.core.errors import UserError
from tests.handmade_mimic import Hospital, at
from tests.records.own_data import save


@pytest.fixture
def hospital(tmp_path):
    hospital = Hospital(tmp_path)
    hospital.admit().ulcer(100).note(3, error=1)
    hospital.admit(icu=False).ulcer(5)
    return hospital


def test_the_flow_goes_to_standard_error_and_every_visit_to_the_file(hospital, tmp_path, capsys):
    cohort("hapi", [hospital.write()], out=tmp_path / "runs", csv=tmp_path / "cohort.csv")
    assert (tmp_path / "cohort.csv").read_text().splitlines() == [
        "patient_id,visit_id,status,reason,split,event_time,prediction_time,steps,oasis,note_time,stage_time",
        "1,100001,positive,,train,2150-03-05 12:00:00,2150-03-04 00:00:00,3,15,,2150-03-05 12:00:00",
        "2,100002,excluded,no ICU stay,,2150-03-01 13:00:00,,,,,2150-03-01 13:00:00",
    ]
    printed = capsys.readouterr()
    lines = {" ".join(line.split()) for line in printed.err.splitlines()}
    assert {"2 in the source", "1 excluded: no ICU stay", "1 positive", "1 noteevents: flagged as an error"} <= lines
    assert not printed.out and "100001" not in printed.err


def test_absent_tables_are_named_without_failing(hospital, tmp_path, capsys):
    cohort("haaki", [hospital.write(without=["LABEVENTS", "NOTEEVENTS"])], out=tmp_path / "runs")
    assert "Missing: NOTEEVENTS.csv, LABEVENTS.csv." in capsys.readouterr().err


def test_the_data_is_never_overwritten(hospital, tmp_path):
    folder = hospital.write()
    with pytest.raises(UserError, match="overwrite an input"):
        cohort("hapi", [folder], out=tmp_path / "runs", csv=folder / "PATIENTS.csv")


def test_the_examples_can_be_read_back_as_labels(tmp_path, capsys):
    notes = [["patient_id", "time", "text"], *([n, "2024-01-01 08:00", "seen"] for n in range(100))]
    labels = [["patient_id", "time", "fall", "death", "death_days"]]
    labels += [[n, "2024-01-02 09:00", ("1", "0", "")[n % 3], n % 2, 10 + n] for n in range(100)]
    folder, files = save(tmp_path / "data", notes=notes, labels=labels), [tmp_path / "e.csv", tmp_path / "v.csv"]
    cohort("custom", [folder], out=tmp_path / "runs", examples=files[0], csv=files[1], horizon=30)
    lines = [line.split() for line in capsys.readouterr().err.splitlines()]
    assert ["people", *["20"] * 5] in lines
    assert [sum(map(int, line[3:])) for line in lines if line[:2] == ["cases", "of"]] == [34, 10]
    examples, visits = map(pd.read_csv, files)
    assert list(examples) == ["patient_id", "time", "split", "fold", "fall", "death", "death_days"]
    assert set(examples.split) == set(visits.split) == {"test"} and examples.fold.tolist() == visits.fold.tolist()
    written = files[0].replace(folder / "labels.csv").read_text()
    cohort("custom", [folder], out=tmp_path / "runs", examples=files[0], horizon=30, folds=5)
    assert files[0].read_text() == written


def test_a_term_that_gives_the_label_away_is_named(tmp_path, capsys):
    notes = [["patient_id", "text"], *([n, "seen " + "dialysis" * (n % 2)] for n in range(100))]
    folder = save(tmp_path / "data", notes=notes, labels=[["patient_id", "aki"], *([n, n % 2] for n in range(100))])
    cohort("custom", [folder], out=tmp_path / "runs")
    assert "dialysis" in capsys.readouterr().err


@pytest.mark.parametrize("options", [{"folds": 3}, {"split_by": "sex"}, {"split_date": "2150-03-10"}])
def test_a_hospital_task_follows_the_split_options(options, tmp_path):
    hospital = Hospital(tmp_path)
    for number in range(12):
        admission = hospital.admit(sex="FM"[number % 2], hours=150 + 120 * (number == 0))
        if number % 3 == 0:
            admission.ulcer(120)
    later = hospital.admit(patient=1, noted=False, icu=False).id
    hospital.rows["ADMISSIONS"][-1][2:4] = at(400), at(600)
    hospital.rows["ICUSTAYS"].append([1, later, later, "MICU", "MICU", 1, 1, at(400), at(600)])
    hospital.rows["NOTEEVENTS"] += [
        [1, later, at(h).date(), at(h), None, "Nursing", None, "x"] for h in range(402, 600, 24)
    ]
    cohort("hapi", [hospital.write()], out=tmp_path / "runs", csv=tmp_path / "v.csv", **options)
    visits = pd.read_csv(tmp_path / "v.csv")
    if "split_date" in options:
        assert visits.visit_id[visits.split == "test"].tolist() == [int(later)]
        assert visits.reason.dropna().tolist() == ["the label was not yet known at the split date"]
    else:
        assert set(visits.split) == {"test"} and set(visits.groupby("patient_id").fold.nunique()) == {1}
        assert visits.fold.nunique() == options.get("folds", 2)


def test_a_task_of_one_s_own_may_name_tables_and_must_follow_the_split(tmp_path):
    (tmp_path / "own.py").write_text(
        "from dataclasses import replace\n"
        "from bench.core.task import Task, TaskCard, TaskOptions\n"
        "from bench.tasks.common.labelled import labelled_cohort\n"
        "class Own(Task):\n"
        "    card = TaskCard(name='own', summary='', needs=('notes', 'labels'))\n"
        "    def build(self, records, options):\n"
        "        return replace(labelled_cohort(records, TaskOptions(folds=1)), split_kind='')\n"
    )
    task, notes = f"{tmp_path}/own.py:Own", "patient_id,text\na,seen\n"
    folder = save(tmp_path / "data", notes=notes, labels="patient_id,aki\na,1\n")
    cohort(task, [folder], out=tmp_path / "runs", csv=tmp_path / "visits.csv")
    assert "a,,positive" in (tmp_path / "visits.csv").read_text()
    with pytest.raises(UserError, match="with the tables notes, labels"):
        cohort(task, [folder / "notes.csv"], out=tmp_path / "runs")
    with pytest.raises(UserError, match="makes its own split"):
        cohort(task, [folder], out=tmp_path / "runs", folds=2)
