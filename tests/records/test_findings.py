"""What the reader finds across the user's tables: ids that do not match, visits, and times that are left unused."""

import pandas as pd
import pytest

from bench.core.records import ReadOptions
from tests.records.own_data import column, records_of, refusal, save


def tables(folder, notes, labels, patients=None):
    """Tables with these ids."""
    rows = {"notes": [["patient_id", "text"], *([one, "x"] for one in notes)]}
    rows["labels"] = [["patient_id", "y"], *([one, 1] for one in labels)]
    if patients:
        rows["patients"] = [["patient_id", "sex"], *([one, "F"] for one in patients)]
    return save(folder / "data", **rows)


@pytest.mark.parametrize(
    ("notes", "labels", "patients", "cause"),
    [
        (["71", "71.0", "82"], ["71", "82"], None, "decimal point"),
        (["71.0", "82.0"], ["71", "82"], None, "decimal point"),
        (["71", "82"], ["71,00", "82"], None, "decimal point"),
        (["71", "82"], ["71", "82"], ["71.0", "82"], "decimal point"),
        (["71", "71.0"], ["71", "71.0"], None, "decimal point"),
        (["0071", "71", "82"], ["0071", "82"], None, "leading zeros"),
        (["0071", "82"], ["0071", "82"], ["71", "82"], "leading zeros"),
        (["0071"], ["71.0"], None, "leading zeros"),
        (["ab71", "AB71"], ["AB71"], None, "letter case"),
        (["71,082", "71082"], ["71082"], None, "thousands separator"),
        (['="071"', "'071", "071"], ["071"], None, "quotes"),
        (["A 71\u200b", "A71"], ["A71"], None, "spaces"),
    ],
)
def test_an_id_that_is_another_one_respelled_is_refused(notes, labels, patients, cause, tmp_path, cache):
    said = refusal(tables(tmp_path, notes, labels, patients), cache)
    assert cause in said and "column 'patient_id'" in said and "71" not in said


def test_ids_that_only_look_alike_are_kept_apart(tmp_path, cache):
    ids = ["007", "7", "a1", "A1", "8.0"]
    assert column(records_of(tables(tmp_path, ids, ids), cache), "labels", "patient_id") == ids


def test_notes_alone_may_not_spell_an_id_in_two_ways(tmp_path, cache):
    assert "decimal point" in refusal(save(tmp_path / "data", notes="patient_id,text\n7,a\n7.0,b\n"), cache)


def test_a_float_column_in_parquet_matches_whole_numbers(tmp_path, cache):
    folder = save(tmp_path / "data", labels="patient_id,y\n7,1\n")
    pd.DataFrame({"patient_id": [7.0], "text": ["x"]}).to_parquet(folder / "notes.parquet")
    assert column(records_of(folder, cache), "notes", "patient_id") == ["7"]


def test_notes_and_subgroups_without_a_label_are_counted(tmp_path, cache):
    found = records_of(tables(tmp_path, "abbbc", "a", "ad"), cache)
    assert found.dropped("notes") == {"notes of patients who have no label": 4}
    assert found.dropped("subgroups") == {"patients with subgroups and no label": 1}
    assert found.dropped("labels") == {}


def test_a_remark_is_made_again_when_the_tables_are_cached(tmp_path, cache, caplog):
    folder = tables(tmp_path, "a", "a")
    save(folder, patients=[["patient_id", "name"], *([number, f"Name{number}"] for number in range(60))])
    for _ in range(2):
        [remark] = records_of(folder, cache).remarks("subgroups")
        assert "column 'name' is not used" in remark
    assert not caplog.text


def test_any_table_may_have_a_visit_id(tmp_path, cache):
    folder = save(
        tmp_path / "data",
        notes="patient_id,Visit ID,text\na,1,x\na,2,y\na,NA,z\n",
        labels="patient_id,visit_id,aki\na,1,0\na,2,1\n",
        patients="patient_id,visit_id,age\na,1,44\na,2,45\n",
    )
    found = records_of(folder, cache)
    assert column(found, "notes", "visit_id") == ["1", "2", None]
    assert (column(found, "labels", "visit_id"), column(found, "labels", "label")) == (["1", "2"], ["aki"] * 2)
    assert column(found, "subgroups", "value") == ["under 45", "45 to 64"]
    assert "decimal point" in refusal(save(folder, notes="patient_id,visit_id,text\na,1.0,x\na,,y\n"), cache)
    assert "same patient and visit" in refusal(save(folder, labels="patient_id,visit_id,y\na,1,0\na,1,1\n"), cache)


@pytest.mark.parametrize(
    ("title", "values", "holds_times"),
    [
        ("cutoff", ["2024-02-20 12:00:00", ""], True),
        ("x", ["3/25/24", "01/02/2024"], True),
        ("x", ["March 5, 2024", "unknown"], True),
        ("x", ["2024-02-20 12:00 EST", "2024-02-21 12:00 EST"], True),
        ("cutoff", ["1708430400", "1708530400"], True),
        ("cutoff", ["45356", "45357.5"], True),
        ("hospital_day", ["3", "5"], True),
        ("ChartTime", ["0.5", "12"], True),
        ("csn", ["1708430400", "1708530400"], False),
        ("hadm_id", ["100001", "110002"], False),
        ("date_of_birth", ["1950-01-01", "1960-01-01"], False),
        ("updated", ["yes", "no"], False),
        ("on_time", ["1", "0"], False),
        ("ward", ["3", "MICU"], False),
        ("date", ["", ""], False),
    ],
)
def test_unused_columns_that_hold_times_are_named(title, values, holds_times, tmp_path, cache):
    notes = [["patient_id", "text", title], *zip("ab", "xy", values, strict=True)]
    labels = [["patient_id", "time", "aki", title], *zip("ab", ["", ""], "10", values, strict=True)]
    found = records_of(save(tmp_path / "data", notes=notes, labels=labels), cache, ReadOptions({"labels": "aki"}))
    assert found.unused_times("notes") == found.unused_times("labels") == [title] * holds_times


def test_a_table_with_times_has_no_unused_ones(tmp_path, cache):
    folder = save(tmp_path / "data", notes="patient_id,time,signed,text\na,2024-01-01,2024-01-02,x\n")
    assert records_of(folder, cache).unused_times("notes") == []
