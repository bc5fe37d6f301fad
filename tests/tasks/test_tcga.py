import zipfile
from datetime import datetime

import openpyxl
import pytest

from bench import records
from bench.core.errors import UserError
from bench.core.task import TaskOptions
from bench.records.sources.tcga import OUTCOMES
from bench.tasks.tcga import Tcga
from tests.records.own_data import as_csv, texts_read

HEADER = [None, "bcr_patient_barcode", "type", "initial_pathologic_dx_year", "OS", "OS.time", "Redaction"]
PATIENTS = {
    "TCGA-AA-0001": ["COAD", 2005, 1, 100, None],
    "TCGA-AA-0002": ["COAD", 2005, 1, 900, None],
    "TCGA-AA-0003": ["COAD", "#N/A", 0, 400, None],
    "TCGA-0B-0004": ["LUAD", 2010, 0, 2000, None],
    "TCGA-0B-0005": ["LUAD", 2010, 0, 0, None],
    "TCGA-0B-0006": ["LUAD", 2010, "#N/A", "#N/A", None],
    "TCGA-0B-0007": ["LUAD", 2010, 1, 50, "Redacted"],
}


@pytest.fixture
def release(tmp_path):
    """The files as they are published: a zip of reports named by barcode and file id, and a workbook."""
    reports = [
        ["patient_filename", "text"],
        *([f"{code}.25C0B433-55", code[-1]] for code in [*PATIENTS, "TCGA-ZZ-0008"]),
    ]
    with zipfile.ZipFile(tmp_path / "TCGA_Reports.csv.zip", "w") as archive:
        archive.writestr("TCGA_Reports.csv", as_csv(reports))
        archive.writestr("__MACOSX/._TCGA_Reports.csv", "x")
    book = openpyxl.Workbook()
    for row in (HEADER, *([number, code, *values] for number, (code, values) in enumerate(PATIENTS.items()))):
        book.active.append(row)
    book.create_sheet("ExtraEndpoints").append(HEADER[:3])
    book.save(tmp_path / OUTCOMES)
    return tmp_path


def build(folder, cache, **options):
    return Tcga().build(records.read(records.recognise([folder])[0], cache), TaskOptions(**options))


def test_the_full_release_s_files(release, cache):
    cohort = build(release, cache)
    assert texts_read(cohort) == [[["4"]], [["1"]], [["2"]], [["3"]]]
    assert [row["status"] for row in cohort.visits.to_pylist() if not row["reason"]] == [
        "negative",
        "positive",
        "negative",
        "censored",
    ]
    assert (cohort.flow, list(cohort.row_counts.values())) == ({"no positive follow-up": 3}, [1])
    first, *_, last = cohort.examples.to_pylist()
    assert (first["time"], last["time"]) == (datetime(2010, 12, 31, 23, 59, 59), None)
    assert [first[f"subgroup:{name}"] for name in ("site", "year", "cancer_type")] == ["0B", "2010", "LUAD"]
    assert cohort.traits.forecast and build(release, cache, horizon=1000).labels().sum() == 2


def test_absent_or_damaged_files_are_named(release, cache):
    (release / OUTCOMES).unlink()
    assert build(release, cache).missing == (OUTCOMES,)
    (release / "TCGA_Reports.csv.zip").write_text("cut short")
    with pytest.raises(UserError, match="damaged zip"):
        build(release, cache)


def test_the_open_data(shared, cache):
    folder = shared / "data/tcga"
    cohort = build(folder, cache)
    censored = (cohort.label_weights() == 0).sum()
    assert (len(cohort.examples), cohort.labels().sum(), censored, cohort.folds) == (3432, 640, 1101, 5)
    sites = build(folder, cache, split_by="site", fold=4).examples.group_by("subgroup:site")
    assert set(sites.aggregate([("fold", "count_distinct")])["fold_count_distinct"].to_pylist()) == {1}
    later = build(folder, cache, split_date="2011")
    assert min(later.examples["subgroup:year"].take(later.rows("test")).to_pylist()) == "2011"
