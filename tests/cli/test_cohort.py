import pytest

from bench.cli.cohort import cohort
from bench.core.errors import UserError
from tests.handmade_mimic import Hospital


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
