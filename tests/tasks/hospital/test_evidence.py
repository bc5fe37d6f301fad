"""Each case is one admission. All are written to one hospital, whose cohorts are built once."""

import csv

import pytest

from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.records import read, recognise
from tests.handmade_mimic import Hospital, at, visits_of

CREATININE, HEMOGLOBIN, WEIGHT = 50912, 51222, 226512


def creatinine(*results, linked=True):
    return lambda admission: [admission.lab(hours, CREATININE, value, linked) for hours, value in results]


def urine(volumes, weights=((1, 80),), irrigant=()):
    def write(admission):
        for hours, volume in volumes:
            admission.urine(hours, volume)
        for hours, volume in irrigant:
            admission.urine(hours, volume, item=227488)
        for hours, kg in weights:
            admission.chart(hours, WEIGHT, kg)

    return write


def says(text, **given):
    return lambda admission: admission.note(100, text, **given)


def staged(value, item=224631, **given):
    return lambda admission: admission.chart(100, item, value, **given)


CASES = {
    ("haaki", "creatinine_time"): {
        "a rise of exactly 0.3": (creatinine((60, 1.1), (84, 1.4)), 84),
        "a rise of 0.29": (creatinine((60, 1.1), (84, 1.39)), None),
        "48 h apart": (creatinine((60, 1.1), (108, 1.4)), 108),
        "just over 48 h apart": (creatinine((60, 1.1), (108.01, 1.4)), None),
        "1.5 times in 168 h": (creatinine((10, 0.8), (178, 1.2)), 178),
        "1.5 times in just over 168 h": (creatinine((10, 0.8), (178.01, 1.2)), None),
        "two results at one time": (creatinine((60, 1.0), (60, 2.0)), None),
        "history before admission, with no id": (creatinine((-160, 1.0), (5, 1.5), linked=False), 5),
        "history too old": (creatinine((-169, 1.0), (-10, 1.5)), None),
        "a rise over a day before admission": (creatinine((-40, 1.0), (-25, 2.0)), None),
        "a rise after discharge": (creatinine((270, 1.0), (273, 2.0)), None),
        "impossible values": (creatinine((60, 0), (61, 1.0), (62, 151), (63, None)), None),
    },
    ("haaki", "urine_time"): {
        "exactly at the limit": (urine([(60, 0), (66, 240)]), None),
        "just under it": (urine([(60, 900), (63, 100), (66, 139.99)]), 66),
        "under six hours": (urine([(60, 0), (65.99, 0)]), None),
        "a gap of 12 h": (urine([(60, 0), (72, 479)]), 72),
        "a gap of over 12 h": (urine([(60, 0), (72.01, 0)]), None),
        "rows of one time add up": (urine([(60, 0), (66, 120), (66, 120)]), None),
        "irrigant is subtracted": (urine([(60, 0), (66, 1000)], irrigant=[(66, 900)]), 66),
        "5000 mL is no volume": (urine([(60, 0), (63, 5000), (66, 10)]), 66),
        "no weight": (urine([(60, 0), (66, 0)], weights=[(1, 19), (2, 501)]), None),
        "the latest weight": (urine([(60, 0), (66, 200)], weights=[(1, 50), (66, 80), (67, 50)]), 66),
        "else the first": (urine([(60, 0), (66, 200)], weights=[(70, 80), (80, 50)]), 66),
        "the lowest on a tie": (urine([(60, 0), (66, 200)], weights=[(1, 80), (1, 50)]), None),
        "an error row": (lambda a: a.chart(1, WEIGHT, 80).urine(60, 0).urine(66, 0, error=1), None),
    },
    ("haaki", "note_time"): {
        "an abbreviation": (says("New AKI."), 100),
        "inside a word": (says("Taking fluids, making urine."), None),
        "negated": (says("Workup is negative for renal failure."), None),
        "chronic": (says("Chronic\nrenal failure."), None),
        "end-stage": (says("Has end-stage kidney failure."), None),
        "chronic, in a problem list": (says("Renal failure, Chronic (Chronic renal failure, CRF)"), None),
        "acute on chronic": (says("Acute on chronic renal failure."), 100),
        "acute-on-chronic": (says("Acute-on-chronic kidney injury."), 100),
        "another chronic disease next": (says("Renal failure, chronic pain."), 100),
    },
    ("haa", "hemoglobin_time"): {
        "a man at the limit": (lambda a: a.lab(100, HEMOGLOBIN, 13.0), None),
        "a man under it, by blood gas": (lambda a: a.lab(100, 50811, 12.9), 100),
        "obstetric, at the limit": (lambda a: a.code("64891").lab(100, HEMOGLOBIN, 11.0), None),
        "obstetric, under it": (lambda a: a.code("630").lab(100, HEMOGLOBIN, 10.9), 100),
        "not obstetric": (lambda a: a.code("6800").lab(100, HEMOGLOBIN, 11.0), 100),
        "zero": (lambda a: a.lab(100, HEMOGLOBIN, 0), None),
        "hemoglobin A1c": (lambda a: a.lab(100, 50852, 6), None),
        "a day before admission": (lambda a: a.lab(-24, HEMOGLOBIN, 8, linked=False), -24),
        "at discharge": (lambda a: a.lab(272, HEMOGLOBIN, 8), 272),
    },
    ("haa", "note_time"): {
        "a date with no time": (says("Severe anaemia.", category="Echo", date_only=True), 88),
        "stored later": (says("Anemia.", stored=130), 100),
        "with no admission id": (says("Anemia.", linked=False), 100),
        "a relative's": (says("Family History:\nAnemia, gout.\n\nPhysical Exam:\nAlert."), None),
        "flagged as an error": (says("Anemia.", error=1), None),
        "long after discharge": (lambda a: a.note(5000, "Anemia."), None),
    },
    ("hapi", "stage_time"): {
        "CareVue": (staged("Intact,Color Chg", item=551), 100),
        "padded": (staged(" Partial \xa0thickness skin loss through epidermis and/or dermis; ulcer may "), 100),
        "deep tissue": (staged("Deep Tiss Injury"), 100),
        "unstageable": (staged("Unable to stage; wound is covered with eschar"), 100),
        "MIMIC-IV's second set": (staged("2 - Stage II", item=228813), 100),
        "not applicable": (staged("Not applicable"), None),
        "not assessed": (staged("Unable to assess; dressing not removed"), None),
        "remarks": (staged("Other/Remarks"), None),
        "unknown": (staged("Purple"), None),
        "an error row": (staged("To Bone", error=1), None),
    },
    ("hapi", "note_time"): {
        "wrapped": (says('New 2" sacral PRESSURE \n  ULCER seen.'), 100),
        "a mark inside": (says("Pressure [**Last Name (un) 12**] ulcer on heel."), 100),
        "a plural": (says("Two pressure injuries."), 100),
        "an abbreviation": (says("Decub ulcers on back."), 100),
        "a position": (says("Left lateral decubitus film."), None),
        "a form field": (says("Skin\nbed sore: none"), None),
        "a risk": (says("At risk for pressure ulcer."), None),
    },
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    hospital, ids = Hospital(tmp_path_factory.mktemp("evidence")), {}
    for kind, cases in CASES.items():
        for name, (write, _) in cases.items():
            write(admission := hospital.admit())
            ids[kind, name] = admission.id
    ids["woman"] = hospital.admit(sex="F").lab(90, HEMOGLOBIN, 12.0).lab(100, HEMOGLOBIN, 11.9).id
    return {task: hospital.cohort(task) for task in ("haaki", "hapi", "haa")}, ids, hospital


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in CASES for name in CASES[kind]], ids=str)
def test_the_first_time_of_evidence(built, kind, name):
    (cohorts, ids, _), (task, column) = built, kind
    assert visits_of(cohorts[task])[ids[kind, name]][column] == at(CASES[kind][name][1])


def test_women_have_their_own_hemoglobin_limit(built):
    cohorts, ids, _ = built
    assert visits_of(cohorts["haa"])[ids["woman"]]["hemoglobin_time"] == at(100)


def test_rows_that_are_not_used_are_counted(built):
    cohorts, _, _ = built
    shared = {
        "noteevents: flagged as an error": 1,
        "chartevents: flagged as an error": 1,
        "outputevents: flagged as an error": 1,
        "notes outside every admission": 1,
    }
    assert cohorts["hapi"].row_counts == {**shared, "ulcer stages with an unknown value": 1}
    assert cohorts["haaki"].row_counts == {
        **shared,
        "creatinine results with no number in (0, 150]": 3,
        "urine volumes with no number in [0, 5000)": 1,
        "weights with no number in [20, 500]": 2,
    }


def test_the_three_tasks_share_one_scan_of_each_file_and_one_text_pass(built):
    _, _, hospital = built
    entries = {kind: len(list((hospital.cache.root / kind).iterdir())) for kind in ("records", "mentions", "severity")}
    assert entries == {"records": len(hospital.rows) + 1, "mentions": 1, "severity": 1}  # one more joins the patients


def cohorts_of(folder, cache):
    records = read(recognise([folder])[0], cache)
    return {task: TASKS.find(task).load()().build(records, TaskOptions()) for task in ("haaki", "hapi", "haa")}


def anemic_early(folder, cache, cohort):
    database = read(recognise([folder])[0], cache).connect("visits")
    database.register("found", cohort.visits)
    early = "FROM found JOIN visits USING (visit_id) WHERE hemoglobin_time < admit_time + INTERVAL 48 HOUR"
    return len(database.sql(early).fetchall())


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_open_demo_gives_the_independently_computed_evidence_and_oasis(shared, cache):
    found = {}
    cohorts = cohorts_of(shared / "data/mimic-iii-demo", cache)
    for cohort in cohorts.values():
        for visit, row in visits_of(cohort).items():
            found.setdefault(visit, {}).update({name: str(value or "") for name, value in row.items()})
    evidence = rows_of(shared / "expected/mimic3_demo_evidence.csv")
    assert [{name: found[row["visit_id"]][name] for name in row} for row in evidence] == evidence
    stays = rows_of(shared / "expected/mimic3_demo_oasis.csv")
    oasis = {row["visit_id"]: row["oasis"] for row in stays if row["first_stay"] == "true"}
    assert {visit: row["oasis"] for visit, row in found.items()} == oasis
    assert anemic_early(shared / "data/mimic-iii-demo", cache, cohorts["haa"]) == 124


def test_the_faults_reported_against_other_tools(shared, cache):
    cohorts = cohorts_of(shared / "cases/mimic3", cache)
    for case in rows_of(shared / "cases/mimic3/expected.csv"):
        row = visits_of(cohorts[case["task"]])[case["visit_id"]]
        for name in ("status", "event_time", "prediction_time"):
            assert case[name] in ("", str(row[name])), case["what_it_shows"]


def test_the_fourth_demo_is_reported_with_its_missing_tables_named(shared, cache):
    cohorts = cohorts_of(shared / "data/mimic-iv-demo", cache)
    assert cohorts["hapi"].missing == ("note/discharge.csv and note/radiology.csv", "icu/chartevents.csv")
    assert len(cohorts["haa"].visits) == 275
    assert anemic_early(shared / "data/mimic-iv-demo", cache, cohorts["haa"]) == 229
