"""Notes that come as several rows, or in several versions."""

import csv
import textwrap
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.cli.concepts import concepts
from bench.core.records import ReadOptions
from bench.utils.cache import Cache
from tests.records.own_data import build, column, records_of, refusal, save, texts_read

HEADER = ["patient_id", "time", "note_id", "version", "line", "text"]
NOON = "2024-03-01 12:00"


def texts_of(rows, tmp_path, cache, header=HEADER, read=None):
    return column(records_of(save(tmp_path / "data", notes=[header, *rows]), cache, read), "notes", "text")


def test_rows_are_joined_in_the_numeric_order_of_their_lines(tmp_path, cache):
    rows = [["a", NOON, 7, "", line, text] for line, text in ((10, "cer."), (1, "No "), (2, "pressure ul"), (1, "No "))]
    rows += [
        ["b", NOON, 7, "", 1, "Another patient."],
        ["a", NOON, "", "", 1, "No id."],
        ["a", NOON, "", "", 1, "Nor this."],
    ]
    assert texts_of(rows, tmp_path, cache) == ["No pressure ulcer.", "Another patient.", "No id.", "Nor this."]


def test_rows_that_are_whole_lines_get_their_breaks_back(tmp_path, cache):
    rows = [["a", NOON, 1, 1, line, text] for line, text in enumerate(["Skin:", "No rash", "", "Edema of legs"])]
    assert texts_of(rows, tmp_path, cache) == ["Skin:\nNo rash\n\nEdema of legs"]


PROSE = " ".join(f"On day {day} there was {'still ' * (day % 4)}no sign of a pressure ulcer." for day in range(40))


@pytest.mark.parametrize(
    ("pieces", "separator"),
    [
        (["Skin:", "No rash ", "Edema of legs", "Walks daily"], "\n"),
        (textwrap.wrap(PROSE, 40), "\n"),
        (textwrap.wrap(PROSE, 40, drop_whitespace=False), ""),
        ([PROSE[at : at + 40] for at in range(0, len(PROSE), 40)], ""),
        ([PROSE[at : at + 40].upper() for at in range(0, len(PROSE), 40)], ""),
    ],
)
def test_joining_rows_neither_glues_words_nor_cuts_them(pieces, separator, tmp_path, cache):
    rows = [["a", NOON, 1, 1, line, text] for line, text in enumerate(pieces)]
    assert texts_of(rows, tmp_path, cache) == [separator.join(pieces)]


def test_the_columns_can_have_other_names(tmp_path, cache):
    read = ReadOptions({"note_id": "HNO_ID", "line": "PIECE"})
    rows = [["a", 1, 2, "fever."], ["a", 1, 1, "No "]]
    assert texts_of(rows, tmp_path, cache, ["patient_id", "HNO_ID", "PIECE", "text"], read) == ["No fever."]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        (["note_id"], [[1], [1]]),
        (["line", "version"], [[1, 1], [2, 1]]),
        (["note_id", "version"], [[1, "draft"], [2, "final"]]),
    ],
)
def test_columns_that_tie_no_rows_change_nothing(header, cells, tmp_path, cache):
    rows = [["a", text, *own] for text, own in zip(["One.", "Two."], cells, strict=True)]
    assert texts_of(rows, tmp_path, cache, ["patient_id", "text", *header]) == ["One.", "Two."]


@pytest.mark.parametrize(
    ("second", "message"), [([1, 1], "row 2: another row of this patient has the same"), ([1, "two"], "'line', row 3")]
)
def test_rows_whose_order_is_unknown_are_refused(second, message, tmp_path, cache):
    notes = [HEADER, ["a", NOON, 1, 1, 1, "Secret one"], ["a", NOON, 1, *second, "Secret two"]]
    said = refusal(save(tmp_path / "data", notes=notes, labels=f"patient_id,time,aki\na,{NOON},1\n"), cache)
    assert message in said and "Secret" not in said


def test_a_note_is_known_when_its_last_row_is(tmp_path, cache):
    notes = [
        HEADER,
        ["a", "2024-03-01 08:00", 1, 1, 1, "Early "],
        ["a", "2024-03-01", 1, 1, 2, "late "],
        ["a", "", 1, 1, 3, "."],
    ]
    found = records_of(save(tmp_path / "data", notes=notes), cache)
    assert [column(found, "notes", name) for name in ("chart_time", "date_only")] == [[datetime(2024, 3, 1)], [True]]


def at(hour):
    return datetime(2024, 3, 1, 0, 30) + timedelta(hours=hour)


@settings(max_examples=8)
@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=3), min_size=1, max_size=4), st.randoms())
def test_an_example_reads_the_latest_version_known_at_its_time(tmp_path_factory, documents, random):
    rows = [
        ["a", at(hour), note, f"v{version + 9}", line, text]
        for note, hours in enumerate(documents)
        for version, hour in enumerate(hours)
        for line, text in enumerate([f"{note} ", f"{version}"])
    ]
    random.shuffle(rows)
    folder = tmp_path_factory.mktemp("versions")
    labels = [["patient_id", "time", "aki"], *(["a", at(hour), 0] for hour in range(6))]
    cohort = build(save(folder / "data", notes=[HEADER, *rows], labels=labels), Cache(folder / "cache"), folds=1)
    expected = []
    for hour in range(6):
        known = [sum(max(hours[: n + 1]) <= hour for n in range(len(hours))) for hours in documents]
        expected.append([f"{note} {count - 1}" for note, count in enumerate(known) if count])
    read = [sorted(text for step in steps for text in step) for steps in texts_read(cohort)]
    assert read == [each for each in expected if each]
    assert all(cohort.steps["hours"][start].as_py() == 0 for start in cohort.examples["start"].to_pylist())


def test_without_labels_each_step_reads_its_own_version(tmp_path, cache):
    notes = [HEADER, ["a", at(0), 1, 1, 1, "Draft"], ["a", at(1), 2, 1, 1, "Other"], ["a", at(2), 1, 2, 1, "Final"]]
    read = texts_read(build(save(tmp_path / "data", notes=notes), cache))
    assert read == [[["Draft"]], [["Draft"], ["Other"]], [["Other"], ["Final"]]]


def test_concepts_reads_the_shared_case_as_whole_notes(shared, tmp_path):
    folder = shared / "cases/split-notes"
    concepts(folder, tmp_path / "found.csv", folder / "terms.tsv", tmp_path / "runs")
    with (tmp_path / "found.csv").open() as file:
        found = [(row["row"], row["start"], row["concept"], row["negated"]) for row in csv.DictReader(file)]
    assert found[:3] == [("0", "38", "edema", "1"), ("0", "55", "ulcer", "0"), ("3", "38", "edema", "1")]
    assert len(found) == 80
