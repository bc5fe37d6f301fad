"""Outcomes that users write: each kind of index and of outcome, and the mistakes that are refused."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench import api
from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.core.task import TaskOptions
from bench.harness.options import RunOptions
from bench.harness.training.sources import supported_tasks
from bench.records.synthetic import write
from tests.conftest import ROOT
from tests.handmade_mimic import Hospital, visits_of
from tests.records.own_data import records_of, save
from tests.tasks.outcomes.ward import DAY, Ward, at, notes_read, on, outcomes

YEAR = 365 * DAY
AT_VISITS = 'index = "visit"\nhorizon = "1 year"\n'
HEART_FAILURE = (ROOT / "examples/heart-failure.toml").read_text()


@pytest.fixture
def ward(tmp_path):
    return Ward(tmp_path)


def seen(patient):
    return patient.visit(0, 1, "outpatient")


def test_a_first_diagnosis_within_a_year(ward):
    assert len(HEART_FAILURE.splitlines()) <= 12
    ward.rows["descendants"] = [{"code": "SNOMED//84114007", "descendant": "OMOP//7"}]
    seen(ward["icd"]).visit(99, 100).event(99, "ICD10//I509")
    seen(ward["a descendant"]).visit(99, 100).event(99, "OMOP//7")
    seen(ward["backdated"]).visit(99, 100).event(-YEAR, "ICD9//4280", stored=100)
    seen(ward["too late"]).visit(2 * YEAR, None).event(2 * YEAR, "ICD10//I509")
    seen(ward["another code"]).visit(2 * YEAR, None).event(99, "ICD10//I10")
    seen(ward["known before"]).event(-YEAR, "ICD10//I509", visit_id=None)
    seen(ward["coded after this visit"]).event(0, "ICD10//I509", stored=99)
    seen(ward["dies"]).dies(on(9))
    seen(ward["never seen again"])
    assert outcomes(ward.cohort(HEART_FAILURE)) == {
        "icd": "positive",
        "a descendant": "positive",
        "backdated": "positive",
        "too late": "negative",
        "another code": "negative",
        "known before": "the outcome had already happened",
        "coded after this visit": "the outcome had already happened",
        "dies": "negative, died first",
        "never seen again": "censored",
    }


def test_gap_washout_and_exclusion(ward):
    text = f"""{AT_VISITS}snomed = ["84114007"]\ngap = "30 days"\nwashout = "1 year"\nfirst = false
        exclude = {{ icd10 = ["C"] }}"""

    def known(name, years=3):
        return seen(ward[name].observed(-years * YEAR, 2 * YEAR))

    known("new", years=0.5)
    known("long ago").event(-2 * YEAR, "SNOMED//84114007", visit_id=None)
    known("lately").event(-DAY, "SNOMED//84114007", visit_id=None)
    known("soon").event(9 * DAY, "SNOMED//84114007", visit_id=None)
    known("later").event(99 * DAY, "SNOMED//84114007", visit_id=None)
    known("cancer").event(-DAY, "ICD10//C50")
    known("cancer later").event(DAY, "ICD10//C50", visit_id=None)
    assert outcomes(ward.cohort(text)) == {
        "new": "observed for less than the washout",
        "long ago": "negative",
        "lately": "the outcome had already happened",
        "soon": "the outcome came within the gap",
        "later": "positive",
        "cancer": "an excluding code",
        "cancer later": "negative",
    }


@pytest.mark.parametrize("outcome", ['labs = [{ loinc = ["2951-2"], below = 125 }]', 'phrases = ["hyponatremia"]'])
def test_each_midnight(ward, outcome):
    patient = ward["a"].visit(0, 100).event(20, "LOINC//2951-2", 125).note(20, "No hyponatremia.")
    patient.event(50, "LOINC//2951-2", 124).note(50, "New hyponatremia.")
    cohort = ward.cohort(f'index = "midnight"\nhorizon = "24 hours"\nfollow_up = "discharge"\n{outcome}')
    assert cohort.visits["time"].to_pylist() == [on(1), on(2), on(3), on(4)]
    assert cohort.visits["own"].to_pylist() == [0, 1, None, None]
    assert notes_read(cohort) == [[], ["No hyponatremia."]]


def test_a_code_or_a_cohort_as_the_index(ward):
    patient = ward["a"].note(-5, "before").note(5, "between").dies(on(40))
    patient.event(0, "ICD10//C509").event(20 * DAY, "ICD10//C501").event(on(0), "COHORT//1").event(on(20), "COHORT//1")
    asked = '\ndeath = true\nhorizon = "30 days"'
    by_code, by_cohort = (ward.cohort(f"index = {{ {index} }}{asked}") for index in ('icd10 = "C50"', "cohort = 1"))
    assert by_code.visits["time"].to_pylist() == [at(0)] and notes_read(by_code) == [["before"]]
    assert by_cohort.visits["own"].to_pylist() == [0, 1] and notes_read(by_cohort)[0] == ["before", "between"]
    assert ward.cohort(f'index = {{ icd10 = "C50" }}{asked}', horizon=60).visits["own"].to_pylist() == [1]


def test_a_billing_code_of_mimic_is_known_at_discharge(tmp_path, ward):
    hospital = Hospital(tmp_path)
    coded, other = hospital.admit().code("4280").id, hospital.admit().code("4019").id
    task = ward.task('index = "admission"\nafter = "24 hours"\nfollow_up = "discharge"\nicd9 = ["428"]')
    visits = visits_of(hospital.cohort(task))
    assert [visits[visit]["own"] for visit in (coded, other)] == [1, 0]
    assert (visits[coded]["event_time"] - visits[coded]["time"]).total_seconds() == (272 - 24) * 3600


def test_admissions_are_codes_in_meds(tmp_path, cache, ward):
    rows = [(subject, at(-60 * YEAR), "MEDS_BIRTH", None) for subject in (1, 2)]
    for subject, start, kind in [(1, 0, "URGENT"), (1, 200, "URGENT"), (2, 0, "URGENT"), (2, 200, "ELECTIVE")]:
        rows += [(subject, at(start), f"HOSPITAL_ADMISSION//{kind}", None), (subject, at(start + 1), "NOTE", "is well")]
        rows += [(subject, at(start + 100), "HOSPITAL_DISCHARGE//HOME", None)]
    rows += [(1, at(300), "MEDS_DEATH", None)]
    (tmp_path / "meds/data").mkdir(parents=True)
    table = pa.table(list(zip(*rows, strict=True)), ["subject_id", "time", "code", "text_value"])
    pq.write_table(table, tmp_path / "meds/data/0.parquet")
    for task, labels in {"mortality": [0, 1, 0, 0], "readmission": [1, None, 0, 0]}.items():
        cohort = ward.task(task).build(records_of(tmp_path / "meds", cache), TaskOptions())
        assert cohort.visits[task].to_pylist() == labels


def test_a_model_of_own_tables_scores_a_stay_that_goes_on(tmp_path, cache, ward):
    def tables(name, patients, finished):
        events, notes = [["patient_id", "time", "code"]], [["patient_id", "time", "text"]]
        for patient in range(patients):
            days, sign = (10, "septic shock") if patient % 2 else (3, "mild rash")
            events += [[patient, "1950-02-03", "meds_birth"], [patient, at(0), "Hospital_Admission"]]
            events += [[patient, at(days * DAY), code] for code in ("HOSPITAL_DISCHARGE", f"I{days}.9") if finished]
            notes += [[patient, at(3), f"Has {sign} today, in bed {patient}."], [patient, at(30), "Written too late."]]
        return save(tmp_path / name, events=events, notes=notes)

    old, new, out = tables("old", 60, finished=True), tables("new", 2, finished=False), tmp_path / "runs"
    coded = ward.task('index = "admission"\nfollow_up = "discharge"\ncodes = ["I10*"]')
    assert sum(coded.build(records_of(old, cache), TaskOptions(folds=1)).visits["own"].to_pylist()) == 30
    api.run(
        "long-stay", "tfidf-lr", RunOptions(data=[old], out=out, profile="quick", task=TaskOptions(folds=1), workers=1)
    )
    risks = api.predict(new, "long-stay", "tfidf-lr", out)
    assert list(risks["time"]) == [at(DAY)] * 2 and risks["long_stay"][0] < risks["long_stay"][1]


def test_all_says_which_tasks_an_export_has(tmp_path, cache):
    write(tmp_path / "export", "omop", 5)
    with pytest.raises(UserError, match=r"reads omop data.*long-stay, mortality, readmission"):
        supported_tasks([tmp_path / "export"], ReadOptions(), cache)


def test_a_file_with_no_index_keeps_its_rules_where_there_are_no_icu_stays(ward):
    def admitted(name):
        return ward[name].visit(0, 272).note(2, "Resting.").note(26, "Eating.").note(50, "Walking.")

    admitted("low").event(100, "LOINC//2951-2", 120)
    admitted("low at once").event(10, "LOINC//2951-2", 120)
    admitted("only coded").event(0, "ICD10//E871")
    admitted("named").note(100, "New hyponatremia.")
    seen(ward["outpatient"])
    text = 'phrases = "hyponatremia"\nlabs = [{ items = [50983], loinc = ["2951-2"], below = 125 }]\n'
    cohort = ward.cohort(text + 'icd10 = ["E87.1"]')
    assert not cohort.missing and outcomes(cohort) == {
        "low": "positive",
        "low at once": "evidence within 48 h of admission",
        "only coded": "a discharge code but no dated evidence",
        "named": "positive",
    }
    assert "diagnoses in icd9" in ward.cohort(text + 'icd9 = ["276.1"]').missing[0]


@pytest.mark.parametrize(
    ("codes", "message"),
    [
        ('icd10 = ["I50", "I05"]', r"has the code icd10 I05\."),
        ('snomed = ["84114007"]', "given by snomed, and the data has no codes of that kind"),
        ('labs = [{ loinc = ["2951-3"], below = 1 }]', r"has the code loinc 2951-3\."),
    ],
)
def test_a_code_that_occurs_nowhere_is_refused(ward, codes, message):
    seen(ward["a"]).visit(2 * YEAR, None).event(2 * YEAR, "ICD10//I509").event(99, "LOINC//2951-2", 140)
    with pytest.raises(UserError, match=message):
        ward.cohort(AT_VISITS + codes)
    assert "No event of the data has the code" in " ".join(
        ward.cohort(f"{AT_VISITS}check_codes = false\n{codes}").remarks
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('index = "visits"', "Did you mean 'visit'"),
        ('index = "visit"\nhorizons = "1 year"', "Did you mean 'horizon'"),
        ('index = "visit"\ndeath = true', "no horizon"),
        ('index = "visit"\ndeath = true\nhorizon = 365', "with its unit"),
        ("index = {}", "lists no code"),
        ('snomed = ["84114007"]', "needs an index"),
        (AT_VISITS, "no outcome"),
        (AT_VISITS + "snomed = [84114007]", "not a list of quoted texts"),
        (AT_VISITS + 'loinc = ["29512"]', "cannot be one of the loinc"),
        (AT_VISITS + 'death = "yes"', "neither true nor false"),
        (AT_VISITS + 'death = true\ngap = "2 years"', "ends within the gap"),
        (AT_VISITS + 'stay_over = "7 days"', "during the stay"),
        ('index = "admission"\nafter = "8 days"\nstay_over = "7 days"', "every stay is that long"),
        ('name = "mortality"\n' + AT_VISITS, "is taken"),
    ],
)
def test_a_mistake_is_named(ward, text, message):
    with pytest.raises(UserError, match=f"own.toml.*{message}"):
        ward.task(text)
