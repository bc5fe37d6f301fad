"""Times with zones end up on one clock, in every format, and no reading of one lets an example see its future."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io import blocks
from bench.records.io.clock import Clock
from bench.records.io.dates import DateParser
from bench.records.io.table import RowBatch
from tests.records.own_data import column, records_of, save

NEW_YORK = "America/New_York"
LABS = "SUBJECT_ID,HADM_ID,ITEMID,CHARTTIME,VALUENUM\n"


def read(tmp_path, cache, notes, labels, zone=None):
    """The times of the notes and of the labels, as text."""
    tables = {
        "notes": [["patient_id", "time", "text"], *(["a", time, "x"] for time in notes)],
        "labels": [["patient_id", "time", "y"], *(["a", time, 1] for time in labels)],
    }
    return times_of(records_of(save(tmp_path / "data", **tables), cache, ReadOptions(time_zone=zone)))


def times_of(found):
    columns = column(found, "notes", "chart_time"), column(found, "labels", "time")
    return [str(time)[:16] for times in columns for time in times]


@pytest.mark.parametrize(
    ("notes", "labels"),
    [
        (["2024-03-01 12:30"], ["2024-03-01T17:00:00Z"]),
        (["2024-03-01 12:30"], ["1709312400"]),
        (["2024-03-01 12:30"], ["2024-03-01 12:00-05:00"]),
        (["2024-03-01 17:30 UTC"], ["2024-03-01 12:00"]),
        (["2024-03-01 12:30", "2024-03-01 18:30Z"], ["2024-03-01"]),
        (["2024-03-01"], ["2024-03-02T02:00Z"]),
        (["2024-03-01T17:30Z"], ["2024-03-01"]),
    ],
)
def test_times_whose_order_is_unknown_are_refused_until_a_zone_is_given(notes, labels, tmp_path, cache):
    with pytest.raises(UserError, match="--time-zone"):
        read(tmp_path, cache, notes, labels)
    assert {time[:10] for time in read(tmp_path, cache, notes, labels, NEW_YORK)} == {"2024-03-01"}


@pytest.mark.parametrize(
    ("zone", "time"), [(NEW_YORK, "13:00"), ("america/new york", "13:00"), ("UTC", "17:00"), ("-03:30", "13:30")]
)
def test_the_given_zone_is_the_clock(zone, time, tmp_path, cache):
    found = read(tmp_path, cache, ["2024-07-01 12:30"], ["2024-07-01T17:00Z"], zone)
    assert found == ["2024-07-01 12:30", f"2024-07-01 {time}"]


@pytest.mark.parametrize("zone", ["EST", "Mars/Olympus", "../../etc/passwd", "", "+25:00"])
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(UserError, match="is unknown"):
        ReadOptions(time_zone=zone)


def test_one_place_s_offsets_keep_its_clock(tmp_path, cache):
    found = read(tmp_path, cache, ["2024-03-01 23:30-05:00", "2024-07-01 23:30-04:00"], ["2024-07-02"])
    assert found == ["2024-03-01 23:30", "2024-07-01 23:30", "2024-07-02 23:59"]


@pytest.mark.parametrize(
    ("note", "zone", "known"),
    [
        ("2024-03-01T00:00:00Z", NEW_YORK, "2024-03-01 00:00"),
        ("2024-03-01T00:00:00Z", "Asia/Tokyo", "2024-03-01 00:00"),
        ("2024-03-01T05:00:00Z", NEW_YORK, "2024-03-01 00:00"),
        ("2024-03-01T00:00:00-05:00", NEW_YORK, "2024-03-01 00:00"),
        ("2024-03-01T00:00:00+09:00", None, "2024-03-01 00:00"),
        ("2024-03-01T00:00:00-05:00", None, "2024-03-02 04:59"),
        ("2024-03-01T00:00:00-05:00", "UTC", "2024-03-02 04:59"),
    ],
)
def test_a_midnight_stays_one_or_becomes_the_end_of_its_day(note, zone, known, tmp_path, cache):
    assert read(tmp_path, cache, [note], ["2024-03-01T18:00Z"], zone)[0] == known


def test_a_prediction_at_midnight_utc_takes_its_earlier_reading_unless_all_are_dates(tmp_path, cache):
    label = ["2024-03-02T00:00Z"]
    assert read(tmp_path, cache, ["2024-03-01 21:00"], label, NEW_YORK)[1] == "2024-03-01 19:00"
    assert read(tmp_path, cache, ["2024-03-01 21:00"], label, "Asia/Tokyo")[1] == "2024-03-02 00:00"
    assert read(tmp_path, cache, label, label, NEW_YORK) == ["2024-03-02 00:00"] * 2


@pytest.mark.parametrize("hour", ["00", "05"])
def test_dates_that_were_turned_into_utc_are_noticed(hour, tmp_path, cache):
    notes = [f"2024-02-{day:02}T14:{day:02}Z" for day in range(1, 20)]
    assert len(read(tmp_path, cache, notes, ["2024-02-05T17:00Z"])) == 20
    with pytest.raises(UserError, match=r"may be dates.*--time-zone"):
        read(tmp_path, cache, notes + [f"2024-02-0{day}T{hour}:00Z" for day in range(1, 7)], ["2024-02-05T17:00Z"])


def on_clock(times, predicts):
    batch = RowBatch(None, pa.arange(0, len(times)), {"time": pa.array([time.isoformat() for time in times])})
    return Clock(NEW_YORK).convert(DateParser(ReadOptions()).parse(batch, "time"), predicts).to_pylist()


@given(st.lists(st.integers(1, 3 * 3600 - 2), min_size=2, max_size=8), st.sampled_from([2024, 2148]))
def test_no_note_is_read_early_in_the_night_that_summer_time_ends(seconds, year):
    true = [datetime(year, 11, 3, 4, 30, tzinfo=UTC) + timedelta(seconds=second) for second in seconds]
    unzoned = [time.astimezone(ZoneInfo(NEW_YORK)).replace(tzinfo=None) for time in true]
    for notes, labels in ((true, true), (true, unzoned), (unzoned, true), (unzoned, unzoned)):
        for written, note in zip(true, on_clock(notes, False), strict=True):
            for asked, label in zip(true, on_clock(labels, True), strict=True):
                assert (note <= label) == (written <= asked) or (note > label and unzoned in (notes, labels))


def test_parquet_times_with_and_without_a_zone(tmp_path, cache):
    folder, local = save(tmp_path / "data"), pd.to_datetime(["2024-03-01 23:30"]).as_unit("ns")

    def times(note, label, zone=None):
        pd.DataFrame({"patient_id": 1, "time": note, "text": "x"}).to_parquet(folder / "notes.parquet")
        pd.DataFrame({"patient_id": 1, "time": label, "y": 1}).to_parquet(folder / "labels.parquet")
        return times_of(records_of(folder, cache, ReadOptions(time_zone=zone)))

    zoned = local.tz_localize(NEW_YORK)
    assert times(zoned, zoned) == times(local, zoned.tz_convert("UTC"), NEW_YORK) == ["2024-03-01 23:30"] * 2
    assert times(zoned, zoned.tz_convert("UTC")) == ["2024-03-02 04:30"] * 2
    assert "converted to UTC" in records_of(folder, cache).remarks("notes")[0]
    with pytest.raises(UserError, match=r"notes.parquet.*no zone"):
        times(local, zoned)


def mimic(tmp_path, cache, lab, service, zone=None, earlier=""):
    services = f"SUBJECT_ID,HADM_ID,TRANSFERTIME,CURR_SERVICE\n1,2,{service},MED\n"
    folder = save(tmp_path / "mimic", LABEVENTS=f"{LABS}{earlier}1,2,3,{lab},4\n", SERVICES=services)
    return str(column(records_of(folder, cache, ReadOptions(time_zone=zone)), "labs", "time")[-1])[:16]


def test_mimic_treats_a_zone_as_own_tables_do(tmp_path, cache):
    time, other = "2024-03-01 23:30-05:00", "2024-03-01 10:00"
    for second, zone in ((time, None), (f"{other}Z", None), (other, "Europe/Berlin")):
        assert mimic(tmp_path, cache, time, second, zone) == read(tmp_path, cache, [time], [second], zone)[0]
    assert mimic(tmp_path, cache, time, time) == "2024-03-01 23:30"
    with pytest.raises(UserError, match=r"SERVICES.csv.*no zone.*--time-zone"):
        mimic(tmp_path, cache, time, other)


def test_a_zone_far_down_a_mimic_file_is_noticed(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(blocks, "FIRST_BLOCK", 100)
    with pytest.raises(UserError, match=r"row 11: the time has a zone.*--time-zone"):
        mimic(tmp_path, cache, "2150-03-01 23:30Z", "2150-03-01 10:00", earlier="1,2,3,2150-03-01 10:00,4\n" * 9)
