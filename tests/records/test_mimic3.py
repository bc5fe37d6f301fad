import gzip
import subprocess
import sys

import duckdb
import pytest

from bench.core.errors import UserError
from bench.core.records import SCHEMA
from bench.records import recognise
from bench.records.sources import FORMATS
from tests.handmade_mimic import Hospital, at


@pytest.fixture
def hospital(tmp_path):
    hospital = Hospital(tmp_path)
    hospital.admit(born="2100-03-01").code("0389").lab(1, 50912, 1.0).ulcer(5).urine(2, 50)
    hospital.admit(born="1850-03-01", noted=False).note(5, "Seen.", "Physician ", stored=7)
    hospital.write()
    return hospital


def test_every_table_has_the_common_schema(hospital):
    records = hospital.records()
    assert not records.missing
    for table in records.tables:
        expected = duckdb.connect().execute(f"CREATE TABLE t ({SCHEMA[table]}); DESCRIBE t").fetchall()
        assert records.connect(table).execute(f"DESCRIBE {table}").fetchall() == expected


def test_ages_and_notes(hospital):
    database = hospital.records().connect("visits", "notes")
    assert database.sql("SELECT age FROM visits ORDER BY patient_id").fetchall() == [(50,), (91.4,)]
    note = database.sql("SELECT chart_time, store_time, date_only, category FROM notes WHERE patient_id = '2'")
    assert note.fetchall() == [(at(5), at(7), False, "physician")]


def test_files_are_found_in_any_case_and_an_archive_wins_over_its_unpacked_copy(hospital):
    folder = hospital.folder
    (folder / "ICUSTAYS.csv").rename(folder / "IcuStays.CSV")
    (folder / "SERVICES.csv.gz").write_bytes(gzip.compress((folder / "SERVICES.csv").read_bytes()))
    [source] = recognise([folder])
    assert (source.kind, source.name) == ("mimic3", "mimic-iii")
    assert (source.files["icustays"].name, source.files["services"].name) == ("IcuStays.CSV", "SERVICES.csv.gz")
    (folder / "PATIENTS.tsv").touch()
    with pytest.raises(UserError, match=r"Both .*PATIENTS.csv and .*PATIENTS.tsv"):
        recognise([folder])


def test_a_repeated_admission_is_refused(hospital):
    hospital.rows["ADMISSIONS"].append(hospital.rows["ADMISSIONS"][0])
    hospital.write()
    with pytest.raises(UserError, match=r"ADMISSIONS.csv, column 'HADM_ID', row 4: an earlier row has the same id"):
        hospital.records().parquet("visits")


@pytest.mark.parametrize("column", ["sex", "hadm_id"])
def test_a_users_own_patients_table_is_not_mimic(tmp_path, column):
    (tmp_path / "patients.csv").write_text(f"patient_id,{column}\n1,2\n")
    (tmp_path / "notes.csv").write_text("patient_id,text\n1,Well.\n")
    assert recognise([tmp_path])[0].kind == "tables"


def test_a_lone_table_is_recognised_by_its_header_in_any_style(tmp_path):
    (tmp_path / "NOTEEVENTS.csv").write_text("\ufeffSubject Id\tHadm Id\tText\n1\t2\tSee note_id 4.\n", "utf-8")
    assert recognise([tmp_path])[0].kind == "mimic3"


def test_recognising_loads_no_table_library():
    readers = ", ".join(f"bench.records.sources.{module}" for module, _ in FORMATS.values())
    code = f"import sys, bench.cli.cohort, {readers}; assert not {{'pyarrow', 'duckdb', 'numpy'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
