"""The user's tables `features` and `events`."""

from datetime import datetime

import pandas as pd
import pytest

from bench import records
from bench.core.records import ReadOptions
from tests.events_read import values_read
from tests.records.own_data import LABELS, NOTES, as_csv, build, refusal, save

IDS = [row[0] for row in LABELS[1:]]
UNTIMED = [[patient, label] for patient, _, label in LABELS]


def features(**columns):
    return [["patient_id", *columns], *map(list, zip(IDS, *columns.values(), strict=False))]


def test_cells_are_read_as_people_type_them(tmp_path, cache):
    columns = {
        "glucose": (["95 mg/dL", "101mg/dl", " 88 ", "140 MG/DL (H)"], [95, 101, 88, 140]),
        "cost": (["$1,250", "950", "1,250,000.50", "12 500", "1'000"], [1250, 950, 1250000.5, 12500, 1000]),
        "ph": (["7,35", "7,4", "1,250", "1.250,5", "\N{MINUS SIGN}0,5"], [7.35, 7.4, 1.25, 1250.5, -0.5]),
        "age": (["71 years", "1 yr", "45y", "1e1", "+3"], [71, 1, 45, 10, 3]),
        "smoker": (["Yes", "no", "TRUE", "0", "y", "1.0"], [1, 0, 1, 0, 1, 1]),
        "excess": (["(1.5)", "2.5-", "-3"], [-1.5, -2.5, -3]),
        "ward": (["3"] * 12, [3] * 12),
        "blank": (["NA", "n/a", "", "?", ".", "#DIV/0!", "None", "5"], [None] * 7 + [5]),
    }
    table = features(**{name: cells + [""] * (12 - len(cells)) for name, (cells, _) in columns.items()})
    read = values_read(build(save(tmp_path, labels=UNTIMED, features=table), cache))
    for name, (_, expected) in columns.items():
        assert [own.get(name, [None])[0] for own in read[: len(expected)]] == expected, name
    assert {code for own in read for code in own} == set(columns)


def test_limits_categories_and_pressures(tmp_path, cache):
    table = features(
        crp=["<5", "5", ">= 5", ">5", "Hemolysed"],
        Stage=["IIa", " iia", "3c", "none", ""],
        sex=["F", "female", "Male", "m", ""],
        bp=["120/80", "95/60 mmHg", "", "", ""],
        icd9_code=["250.00", "V58.61", "", "", ""],
    )
    read = values_read(build(save(tmp_path, labels=UNTIMED[:6], features=table), cache))
    below, plain, at_least, above = (own.pop("crp")[0] for own in read[:4])
    assert 4.99 < below < plain == at_least == 5 < above < 5.01
    assert (read[1]["bp//upper"], read[1]["bp//lower"]) == ([95], [60])
    assert [sorted(code for code in own if code[:2] != "bp") for own in read] == [
        ["icd9_code//250.00", "sex//f", "stage//iia"],
        ["icd9_code//v58.61", "sex//f", "stage//iia"],
        ["sex//m", "stage//3c"],
        ["sex//m", "stage//none"],
        ["crp//hemolysed"],
    ]


def test_a_semicolon_file_has_decimal_commas_unless_it_shows_otherwise(tmp_path, cache):
    table = as_csv(features(a=["1,250", "2,5"], b=["1.250", "950"], c=["1.250", "0.5"]), delimiter=";")
    read = values_read(build(save(tmp_path, labels=UNTIMED[:3], features=table), cache))
    assert read[0] == {"a": [1.25], "b": [1250], "c": [1.25]}


def test_frames_and_workbooks_give_what_csv_gives(tmp_path, cache):
    table = pd.DataFrame({"patient_id": IDS[:3], "crp": [0.1, None, 7], "ill": [True, False, True], "bay": list("abA")})
    events = pd.DataFrame({"patient_id": IDS[:2], "time": datetime(2024, 1, 1, 9), "code": "Na", "value": [140, None]})
    frames = {"labels": pd.DataFrame(LABELS[1:4], columns=LABELS[0]), "features": table, "events": events}
    with pd.ExcelWriter(tmp_path / "study.xlsx") as workbook:
        for name, frame in frames.items():
            frame.to_excel(workbook, sheet_name=name.title(), index=False)
    folder = save(tmp_path / "csv", **{name: frame.to_csv(index=False) for name, frame in frames.items()})
    read = [values_read(build(paths, cache)) for paths in (folder, tmp_path / "study.xlsx", records.as_paths(frames))]
    assert read[0] == read[1] == read[2]
    assert read[0][0] == {"crp": [0.1], "ill": [1], "bay//a": [None], "na": [140]}


def test_labels_ids_free_text_and_other_dates_are_no_inputs_and_the_board_says_so(tmp_path, cache):
    rows = range(60)
    table = pd.DataFrame(
        {"patient_id": rows, "time": "2020-01-01", "age": [40 + row % 9 for row in rows], "Dead": 1}
        | {"serial": [500 + row for row in rows], "MRN": [row * 977 for row in rows], "died_on": "2021-02-03"}
        | {"comment": [f"seen by team {row} today" for row in rows], "prothrombin_time": 12}
    )
    labels = [["patient_id", "time", "dead"], *([row, "2020-06-01", row % 2] for row in rows)]
    cohort = build(save(tmp_path, labels=labels, features=table.to_csv(index=False)), cache)
    assert {code for own in values_read(cohort) for code in own} == {"age", "prothrombin_time"}
    said = " ".join(cohort.remarks)
    assert "free text: 'serial', 'MRN', 'comment'." in said and "times: 'died_on'." in said and "are: 'Dead'." in said
    assert "baseline" not in said


def test_values_are_read_up_to_the_label_less_the_gap_and_midnight_ends_its_day(tmp_path, cache):
    times = ["2024-03-01 09:00", "2024-03-02 00:00", "2024-03-02", "2024-03-02 12:00", "2024-03-02 12:01", ""]
    events = [["patient_id", "time", "code", "value"], *(["1", time, "CRP", at] for at, time in enumerate(times))]
    table = [["patient_id", "time", "weight"], *(["1", time, at] for at, time in enumerate(times))]
    labels = [["patient_id", "time", "ill"], ["1", "2024-03-02 12:00", 1]]
    folder = save(tmp_path, labels=labels, features=table, events=[*events, ["1", "", "blood group", "A"]])
    cohort = build(folder, cache)
    assert values_read(cohort) == [{"crp": [0, 3], "weight": [5, 0, 3], "blood group//a": [None]}]
    assert list(cohort.row_counts.values()) == [1] and sum("baseline" in remark for remark in cohort.remarks) == 2
    assert values_read(build(folder, cache, gap=1))[0]["crp"] == [0]


def test_a_patient_with_values_and_no_notes_is_kept(tmp_path, cache):
    folder = save(tmp_path, notes=NOTES[:-4], labels=LABELS, features=features(age=[*range(11), ""]))
    cohort = build(folder, cache)
    assert cohort.examples["patient_id"].to_pylist() == IDS[:11]
    assert cohort.flow == {"no notes or structured data to read": 1}


def test_a_visit_reads_its_own_baseline_row(tmp_path, cache):
    labels = [["patient_id", "visit_id", "ill"], ["1", "a", 0], ["1", "b", 1]]
    table = [["patient_id", "visit_id", "age"], ["1", "a", 50], ["1", "b", 60]]
    assert values_read(build(save(tmp_path, labels=labels, features=table), cache)) == [{"age": [50]}, {"age": [60]}]


def test_two_thousand_columns(tmp_path, cache):
    table = features(**{f"gene {column}": [column + row / 4 for row in range(12)] for column in range(2000)})
    read = values_read(build(save(tmp_path, labels=UNTIMED, features=table), cache))
    assert len(read[1]) == 2000 and read[1]["gene 1999"] == [1999.25]


@pytest.mark.parametrize(
    ("labels", "table", "message"),
    [
        (UNTIMED, features(time=["2024-01-01"], age=[5]), "The features have times, and no row of labels.csv has one"),
        (LABELS, features(drawn=["2024-01-13", "14/01/2024"], crp=[1, 2]), "--column features.time=drawn"),
        (LABELS, features(drawn=[20240113, 20240114], crp=[1, 2]), "--column features.time=drawn"),
        (LABELS, [["patient_id", "week", "crp"], ["001", 1, 5], ["001", 2, 9]], "row 3: the patient has other values"),
        (LABELS, features(sugar=["5 mmol/L", "7", "90 mg/dL"]), "column 'sugar', row 4: the unit differs"),
        (LABELS, [["patient_id", "age"], ["1", 50]], "differ only by leading zeros"),
        (LABELS, [["patient_id", "age"], ["x", 50]], "the patient has no features in features.csv"),
        (LABELS, features(time=["2024-01-01 09:00Z", "2024-01-01 09:00"], age=[5, 6]), "--time-zone"),
        (LABELS, features(), "features.csv has no feature"),
    ],
)
def test_faults(labels, table, message, tmp_path, cache):
    assert message in refusal(save(tmp_path, labels=labels, features=table), cache)


def test_a_time_column_can_be_named_and_a_birth_date_is_none(tmp_path, cache):
    table = features(drawn=["2024-01-13", "2025-01-01"], crp=[1, 2])
    folder = save(tmp_path / "named", labels=LABELS[:3], features=table)
    assert values_read(build(folder, cache, ReadOptions({"features.time": "drawn"}))) == [{"crp": [1]}]
    folder = save(tmp_path / "born", labels=LABELS[:2], features=features(dob=["1950-01-13"], crp=[1]))
    assert values_read(build(folder, cache)) == [{"crp": [1]}]
