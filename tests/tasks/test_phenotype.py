import csv
import gzip
import random
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.core.task import TaskOptions
from bench.records import read, recognise
from bench.records.synthetic import write
from bench.tasks.longitudinal.split_file import splits_from
from bench.tasks.longitudinal.summaries import cut
from bench.tasks.phenotype import Phenotype, Phenotype25, PhenotypeNext
from bench.utils.cache import Cache

HEADERS = {
    "PATIENTS": "subject_id gender dob",
    "ADMISSIONS": "subject_id hadm_id admittime dischtime deathtime admission_type admission_location insurance"
    " ethnicity",
    "ICUSTAYS": "subject_id hadm_id icustay_id first_careunit last_careunit first_wardid last_wardid intime outtime",
    "DIAGNOSES_ICD": "subject_id hadm_id icd9_code",
    "NOTEEVENTS": "subject_id hadm_id chartdate charttime storetime category iserror text",
}


class Ward:
    """A small MIMIC-III. Admission 12 is patient 1's second, in the second month."""

    def __init__(self, folder, cache):
        self.folder, self.cache, self.rows = folder, cache, {name: [] for name in HEADERS}

    def admit(self, visit, codes=("4019",), stays=({},), summary="Brief Hospital Course:\nWell.", born=2090, **more):
        ids, month = {"subject_id": visit // 10, "hadm_id": visit}, f"2150-{visit % 10:02}"
        start, end = f"{month}-01 08:00:00", f"{month}-05 15:00:00"
        if visit % 10 == 1:
            self.rows["PATIENTS"].append(ids | {"gender": "F", "dob": f"{born}-01-01 00:00:00"})
        self.rows["ADMISSIONS"].append(ids | {"admittime": start, "dischtime": end, "ethnicity": "ASIAN - THAI"} | more)
        self.rows["DIAGNOSES_ICD"] += [ids | {"icd9_code": code} for code in codes]
        plain = {"first_careunit": "CCU", "last_careunit": "CCU", "first_wardid": 7, "last_wardid": 7}
        for i, stay in enumerate(stays):
            self.rows["ICUSTAYS"].append(ids | plain | {"icustay_id": 10 * visit + i, "intime": start, "outtime": end})
            self.rows["ICUSTAYS"][-1].update(stay)
        if summary:
            self.note(visit, summary)

    def note(self, visit, text, day=5, category="Discharge summary", **more):
        row = {"subject_id": visit // 10, "hadm_id": visit, "chartdate": f"2150-{visit % 10:02}-{day:02}"}
        self.rows["NOTEEVENTS"].append(row | {"category": category, "text": text} | more)

    def build(self, task=Phenotype, **options):
        self.folder.mkdir(exist_ok=True)
        for name, rows in self.rows.items():
            with (self.folder / f"{name}.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, HEADERS[name].split(), extrasaction="ignore")
                writer.writeheader()
                writer.writerows(rows)
        return build(self.folder, self.cache, task, **options)


@pytest.fixture
def ward(tmp_path, cache):
    return Ward(tmp_path / "data", cache)


def build(folder, cache, task=Phenotype, **options):
    return task().build(read(recognise([folder])[0], cache), TaskOptions(**options))


def by_visit(table, *columns):
    return {int(row["visit_id"]): tuple(row[name] for name in columns) for row in table.to_pylist()}


def inputs(cohort):
    texts = {row["note_id"]: row["text"] for row in pq.read_table(cohort.notes).to_pylist()}
    steps = [texts[note] for [note] in cohort.steps["notes"].to_pylist()]
    return {visit: steps[start:stop] for visit, (start, stop) in by_visit(cohort.examples, "start", "stop").items()}


def test_each_rule_excludes_and_is_counted(ward):
    ward.admit(11)
    ward.admit(12, stays=({"last_wardid": 8}, {}))
    ward.admit(13, stays=())
    ward.admit(14, stays=({"last_careunit": "MICU"},))
    ward.admit(15, stays=({}, {}))
    ward.admit(16, stays=({"outtime": ""},))
    ward.admit(17, codes=())
    ward.admit(18, summary="")
    ward.admit(21, born=2133)
    ward.admit(31, born=1850)
    cohort = ward.build()
    reasons = by_visit(cohort.visits, "reason")
    assert reasons[11] == reasons[12] == (None,)
    assert [reasons[visit][0] for visit in (21, 13, 14, 15, 16, 31, 17, 18)] == list(cohort.flow)
    assert set(cohort.flow.values()) == {1}
    assert by_visit(cohort.visits, "status", "chronic")[21] == ("excluded", 1)
    assert by_visit(cohort.examples, "subgroup:age", "subgroup:race")[11] == ("45 to 64", "Asian")


def test_labels_come_from_every_code(ward):
    ward.admit(11, codes=("0389", "4280"))
    ward.admit(12, codes=("3890", "V4511"))
    assert by_visit(ward.build().examples, "labels") == {11: ([1, 1, 0],), 12: ([0, 0, 1],)}
    cohort = ward.build(Phenotype25)
    assert len(cohort.label_names) == 25 and cohort.labels().sum() == 3
    assert by_visit(cohort.visits, "septicemia", "chronic_kidney_disease") == {11: (1, 0), 12: (0, 1)}


def test_an_example_reads_the_courses_up_to_its_own(ward):
    ward.admit(11, summary="Brief Hospital Course:\nFirst.\n\nDischarge Diagnosis:\nSepsis")
    ward.note(11, "HOSPITAL COURSE:\nAnd later.", day=7)
    ward.note(11, "HOSPITAL COURSE:\nAnd later.", day=8)
    ward.note(11, "Addendum: the clinic has moved.", day=9)
    ward.note(11, "Brief Hospital Course:\nWrong chart.", iserror=1)
    ward.note(11, "Brief Hospital Course:\nNot a summary.", category="Nursing")
    ward.admit(12, summary="Came in tired.\n\nDischarge Diagnosis:\nSepsis")
    for protocol, addendum, day in (("strict", "\n\nAddendum: the clinic has moved.", 9), ("paper", "", 7)):
        cohort, first = ward.build(protocol=protocol), f"First.\n\nAnd later.{addendum}"
        assert inputs(cohort) == {11: [first], 12: [first, "Came in tired."]}
        assert by_visit(cohort.examples, "time")[11] == (datetime(2150, 1, day, 23, 59, 59),)
        assert not cohort.traits.forecast


@pytest.mark.parametrize(
    "heading", ["Brief Hospital Course:", "HOSPITAL COURSE:", "CONCISE SUMMARY OF HOSPITAL COURSE BY ISSUE/SYSTEM:"]
)
def test_a_course_runs_past_its_own_subheadings(heading):
    course = "é Admitted with\nfever.\nNeuro: intact.\nAssessment: better.\nPlan: home.\nID: cefepime."
    text = f"Service: MEDICINE\n\n{heading}\n{course}\n\nMedications on Admission:\nNone\n\nDischarge Diagnosis:\nFlu"
    assert cut(pa.array([text])) == [(True, course)]


def test_a_course_ends_at_a_redacted_heading():
    course = "Sepsis.\n___ on admission: 12, then better."
    text = f"___ Hospital Course:\n{course}\n \n___ on Admission:\n1. Metformin\n \nDischarge Medications:\nNone"
    assert cut(pa.array([text])) == [(True, course)]


@pytest.mark.parametrize(
    "diagnoses",
    [
        "DISCHARGE DIAGNOSES:\n1. Sepsis",
        "Discharge Diagnosis:\nPrimary:\nSepsis\nSecondary:\nSepsis",
        "FINAL DIAGNOSIS: Sepsis",
        "ADMITTING DIAGNOSIS: Sepsis",
        "PRIMARY DIAGNOSIS: Sepsis\nSECONDARY DIAGNOSES: Sepsis",
    ],
)
def test_without_a_course_the_diagnoses_are_cut_out(diagnoses):
    text = f"Chief Complaint:\nFever\n\n{diagnoses}\n\nBrief Hospital Course:\n\nDischarge Condition:\nGood"
    [(is_course, kept)] = cut(pa.array([text]))
    assert not is_course and "Fever" in kept and "Good" in kept and "Sepsis" not in kept


def test_the_forecast_has_the_next_admissions_labels_and_none_of_its_text(ward):
    ward.admit(11, codes=("4019",), summary="Hospital Course:\nOne.")
    ward.admit(12, codes=("0389",), stays=())
    ward.admit(13, codes=("4280",))
    ward.admit(14, admittime="2150-03-05 20:00:00")
    cohort = ward.build(PhenotypeNext)
    assert by_visit(cohort.examples, "labels") == {11: ([1, 0, 0],)} and inputs(cohort) == {11: ["One."]}
    assert cohort.flow["readmitted before the summary was available"] == cohort.flow["no later admission"] == 1
    assert by_visit(cohort.visits, "mixed") == {11: (0,), 12: (1,), 13: (0,), 14: (None,)}
    assert cohort.traits.forecast


@pytest.mark.parametrize("table", ["NOTEEVENTS", "DIAGNOSES_ICD", "ICUSTAYS"])
def test_an_absent_table_is_named(ward, table):
    ward.admit(11)
    ward.admit(12)
    del ward.rows[table]
    cohort = ward.build()
    assert cohort.missing == (f"{table}.csv",) and len(cohort.visits) == 2 and not len(cohort.examples)


def test_a_split_file_decides_the_test_patients(ward, tmp_path):
    for visit in (11, 12, 21, 22, 31, 32):
        ward.admit(visit)
    (tmp_path / "split.csv").write_text("1,1\n2,0\n9,1\n")
    cohort = ward.build(split_file=tmp_path / "split.csv")
    assert by_visit(cohort.examples, "split") == {11: ("test",), 12: ("test",), 21: ("train",), 22: ("train",)}
    assert cohort.flow["in no split"] == 2


@pytest.mark.parametrize(
    "text", ["1,1\n2,0", '\ufeffMy split\r\n\r\nid;test\r\n"1";"1"\r\n;\r\n2;0\r\n', "1.0\tTRUE\n2.0\tFALSE\n1\t1"]
)
def test_split_files_as_people_save_them(tmp_path, text):
    (tmp_path / "split.csv").write_bytes(text.encode())
    assert splits_from(tmp_path / "split.csv", pa.array(["2", "1", "3"])).to_pylist() == ["train", "test", None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1,1\n2,7", "row 2"),
        (b"#N/A,1\n2,0", "row 1"),
        (b"1,1\n1,0", "second side"),
        (b"8,1", "none of"),
        (b"", "none of"),
        (b"\xff", "UTF-8"),
    ],
)
def test_a_bad_split_file_is_refused(tmp_path, content, message):
    (tmp_path / "split.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        splits_from(tmp_path / "split.csv", pa.array(["1", "2"]))


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_no_leak_and_no_dependence_on_row_order_or_header_case(tmp_path_factory, seed):
    root = tmp_path_factory.mktemp("shuffled")
    write(root / "data", "mimic3", patients=40, seed=seed)
    cohort = build(root / "data", Cache(root / "cache"))
    examples, times = cohort.examples.to_pylist(), cohort.steps["time"].to_pylist()
    assert len({(row["patient_id"], row["split"]) for row in examples}) == len({row["patient_id"] for row in examples})
    assert all(max(times[row["start"] : row["stop"]]) <= row["time"] for row in examples)
    assert len(examples) + sum(cohort.flow.values()) == len(cohort.visits)
    assert not any("Discharge Diagnosis" in text for texts in inputs(cohort).values() for text in texts)

    for file in (root / "data" / f"{name}.csv.gz" for name in HEADERS):
        with gzip.open(file, "rt", newline="") as text:
            header, *rows = csv.reader(text)
        random.Random(seed).shuffle(rows)
        with gzip.open(file, "wt", newline="") as text:
            csv.writer(text).writerows([[name.lower() for name in header], *rows])
    again = build(root / "data", Cache(root / "cache"))
    assert (again.examples, again.visits, inputs(again)) == (cohort.examples, cohort.visits, inputs(cohort))


def test_every_label_of_the_mimic3_demo(shared, cache):
    cohort = build(shared / "data/mimic-iii-demo", cache)
    with (shared / "expected/mimic3_demo_phenotypes.csv").open() as file:
        expected = {int(row[1]): tuple(map(int, row[2:])) for row in list(csv.reader(file))[1:]}
    assert len(expected) == 129 and by_visit(cohort.visits, "acute", "mixed", "chronic") == expected


def test_the_mimic4_demo_has_labels_and_names_its_missing_notes(shared, cache):
    cohort = build(shared / "data/mimic-iv-demo", cache)
    assert cohort.missing == ("note/discharge.csv",)
    assert len(cohort.visits) == 275 and not cohort.visits["acute"].null_count
    assert not any("ICU" in reason for reason in cohort.flow)
