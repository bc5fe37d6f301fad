"""New data is read with a stored run's options, as far as they apply to it."""

from datetime import datetime

import pytest

from bench.core.records import ReadOptions
from tests.records.own_data import column, records_of, save

RUN = ReadOptions({"patient_id": "mrn", "notes.category": "kind", "labels": "aki"}, "day-first")
NEW = ReadOptions(remembered=RUN)


@pytest.mark.parametrize("header", ["mrn,kind,category", "patient_id,category,other"])
def test_the_run_s_column_names_come_before_ours_and_may_be_absent(header, tmp_path, cache):
    found = records_of(save(tmp_path / "data", notes=f"{header},text\n1,right,wrong,x\n"), cache, NEW)
    assert (column(found, "notes", "category"), list(found.tables)) == (["right"], ["notes"])


def test_a_name_that_is_given_now_comes_first(tmp_path, cache):
    folder = save(tmp_path / "data", notes="mrn,kind,type,text\n1,wrong,right,x\n")
    found = records_of(folder, cache, ReadOptions({"category": "type"}, remembered=RUN))
    assert column(found, "notes", "category") == ["right"]


def test_the_run_s_labels_are_chosen_where_they_are_found(tmp_path, cache):
    both = save(tmp_path / "both", notes="mrn,text,AKI,ward\n1,x,1,3\n")
    apart = save(tmp_path / "apart", notes="mrn,text\n1,x\n", labels="mrn,AKI,comment\n1,1,fine\n")
    assert [column(records_of(folder, cache, NEW), "labels", "label") for folder in (both, apart)] == [["AKI"]] * 2


@pytest.mark.parametrize(("other", "month"), [("03/04/2024", 2), ("03/25/2024", 1)])
def test_the_run_s_date_order_settles_only_what_is_open(other, month, tmp_path, cache):
    folder = save(tmp_path / "data", notes=f"mrn,time,text\n1,01/02/2024,x\n1,{other},y\n")
    assert column(records_of(folder, cache, NEW), "notes", "chart_time")[0] == datetime(2024, month, 3 - month)


def test_the_run_s_time_zone_applies_unless_another_is_given():
    run = ReadOptions(time_zone="Europe/Berlin")
    assert ReadOptions(remembered=run) == run
    assert ReadOptions(time_zone="UTC", remembered=run).time_zone == "UTC"
