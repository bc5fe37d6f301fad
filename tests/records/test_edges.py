"""Cells at the edge of what the table reader meets."""

import pyarrow as pa

from bench.core.records import ReadOptions
from bench.utils.csv_writer import write_csv
from tests.records.own_data import column, records_of, save


def test_an_id_that_was_guarded_against_spreadsheets_is_read_back_as_it_was(tmp_path, cache):
    ids = ["-Ab3", "+x", "'quoted"]
    write_csv(pa.table({"patient_id": ids, "text": ["Seen."] * 3}), tmp_path / "notes.csv")
    assert column(records_of([tmp_path / "notes.csv"], cache), "notes", "patient_id") == ids


def test_the_last_second_of_9999_is_read_in_a_time_zone(tmp_path, cache):
    folder = save(tmp_path / "data", notes="patient_id,time,text\na,9999-12-31 23:59:59,x\nb,2024-01-01 10:00Z,y\n")
    found = records_of([folder], cache, ReadOptions(time_zone="America/New_York"))
    assert [time.year for time in column(found, "notes", "chart_time")] == [9999, 2024]
