from datetime import datetime, timedelta, timezone

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.records import ReadOptions
from bench.records.io import blocks
from bench.records.io.dates import add_time_macros
from tests.records.own_data import build, refusal, save, texts_read

DATABASE = duckdb.connect()
add_time_macros(DATABASE)
DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%Y", "%d-%b-%Y", "%d%b%Y", "%B %d, %Y", "%a, %d %b %Y", "%Y%m%d"]
CLOCKS = [" %H:%M:%S", "T%H:%M:%S.000", " %I:%M:%S %p", ", %H:%M:%S%z", " %H:%M:%S,000 %z"]


def read(texts):
    query = "SELECT time_as_written(t, false), is_date_only(t), zone_of(t) FROM (SELECT unnest(?) AS t)"
    return DATABASE.execute(query, [texts]).fetchall()


@given(st.datetimes(datetime(1900, 1, 1), datetime(2250, 1, 1)), st.integers(-48, 56))
def test_every_spelling_gives_the_time_back(time, quarters):
    time = time.replace(microsecond=0)
    zoned = time.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    expected = {
        day + clock: (time, False, 15 * quarters if "%z" in clock else None) for day in DAYS for clock in CLOCKS
    }
    expected |= dict.fromkeys(DAYS, (datetime(time.year, time.month, time.day), True, None))
    assert dict(zip(expected, read([zoned.strftime(spelling) for spelling in expected]), strict=True)) == expected


def test_times_as_numbers():
    noon = datetime(2024, 3, 5, 12)
    texts = ["45356", "45356.5", "202403051200", "1709640000", "1709640000000"]
    assert read(texts) == [(datetime(2024, 3, 5), True, None), *[(noon, False, None)] * 2, *[(noon, False, 0)] * 2]


def test_what_is_no_time_is_not_guessed():
    texts = ["3", "365", "2024", "2024-03", "10:00", "2024-03-05 25:00", "2024-03-05 10:00 EST", "infinity", "1/2/3"]
    assert [time for time, _, _ in read(texts)] == [None] * len(texts)


def step_times(tmp_path, cache, times, read=None):
    notes = [["patient_id", "time", "text"], *(["a", time, "x"] for time in times)]
    return [str(time) for time in build(save(tmp_path / "data", notes=notes), cache, read).steps["time"].to_pylist()]


def test_the_last_row_of_a_long_file_settles_the_order_of_the_first(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(blocks, "FIRST_BLOCK", 50)
    times = ["01/02/2024 10:00", "02/13/2024 10:00"]
    assert step_times(tmp_path, cache, times) == ["2024-01-02 10:00:00", "2024-02-13 10:00:00"]


@pytest.mark.parametrize(("order", "day"), [("day-first", "2024-02-01"), ("month-first", "2024-01-02")])
def test_the_user_settles_the_order(order, day, tmp_path, cache):
    assert step_times(tmp_path, cache, ["01/02/2024 10:00"], ReadOptions(date_order=order)) == [f"{day} 10:00:00"]


def test_times_that_all_have_zones_become_utc(tmp_path, cache):
    times = ["2024-10-27T02:30+02:00", "2024-10-27T02:10+01:00", "2024-10-27T03:00Z"]
    assert step_times(tmp_path, cache, times) == [f"2024-10-27 {clock}:00" for clock in ("00:30", "01:10", "03:00")]


BESIDE_A_DATE = (
    "patient_id,time,text\na,2024-01-01,old\na,2024-01-02T14:00-05:00,later\na,2024-07-02T14:00-04:00,july\n"
)


@pytest.mark.parametrize("time", ["2024-01-02T15:00Z", "1704207600", "2024-01-02T16:00+01:00"])
def test_beside_plain_dates_the_labels_must_be_on_the_notes_clock(time, tmp_path, cache):
    """Each is 10:00 where the notes were written, so the note of 14:00 lies in its future."""
    said = refusal(save(tmp_path / "data", notes=BESIDE_A_DATE, labels=f"patient_id,time,y\na,{time},1\n"), cache)
    assert "labels.csv and notes.csv are in different zones" in said


def test_one_clock_may_change_with_the_seasons(tmp_path, cache):
    folder = save(tmp_path / "data", notes=BESIDE_A_DATE, labels="patient_id,time,y\na,2024-01-02T10:00-05:00,1\n")
    assert texts_read(build(folder, cache)) == [[["old"]]]
