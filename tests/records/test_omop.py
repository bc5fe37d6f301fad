import gzip
import zipfile

import duckdb
import pytest

from bench.core.errors import UserError
from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.records import recognise
from tests.records.exports import records_at, select

TABLES = {
    "person": """person_id,gender_concept_id,year_of_birth,month_of_birth,race_concept_id,ethnicity_concept_id
-3210373572193940939,8532,1950,,8516,0
2,8507,1960,7,8527,38003563
3,0,1970,,0,0
""",
    "visit_occurrence": """visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_start_datetime,\
visit_end_date,visit_end_datetime,visit_type_concept_id,visit_source_value,discharge_to_source_value
1,-3210373572193940939,9201,2020-01-01,2020-01-01 10:00:00,2020-01-09,2020-01-09 15:00:00,0,Elective,Home
2,2,262,2020-02-01,,2020-02-05,,0,,
3,2,9201,2020-02-05,,2020-02-05,,0,non-elective,
4,3,32037,2020-03-01,,2020-06-30,,32220,,
5,3,9202,2020-02-01,,2020-02-01,,0,,
""",
    "death": """person_id,death_date,death_datetime
-3210373572193940939,2020-01-09,
2,2020-02-05,
""",
    "note": """note_id,person_id,note_date,note_datetime,note_class_concept_id,note_title,note_text,visit_occurrence_id
1,2,2020-02-01,2020-02-01 00:00:00,706550,,"Admitted,
""unwell"".",2.0
2,2,2020-02-02,2020-02-02 09:30:00,0,Nursing,Slept.,2.0
3,2,2020-02-03,1970-01-01 00:00:00,706550,DISCHARGE SUMMARY,Died.,
4,2,2020-02-03,,0,,,
""",
    "condition_occurrence": """person_id,condition_concept_id,condition_start_date,visit_occurrence_id,\
condition_source_value,condition_source_concept_id
-3210373572193940939,319835,2020-01-01,1,heart,44826642
2,0,2020-02-02,,N17.9,0
3,0,2020-03-01,4,V45.11,0
""",
    "measurement": """person_id,measurement_concept_id,measurement_date,measurement_time,operator_concept_id,\
value_as_number,measurement_source_value
2,3019550,2020-02-02,06:15,,124,2951-2
2,3019550,2020-02-03,,4171756,100,2951-2
""",
    "observation_period": """person_id,observation_period_start_date,observation_period_end_date
2,2020-01-01,2020-02-05
""",
    "cohort": "cohort_definition_id,subject_id,cohort_start_date,cohort_end_date\n7,2,2020-02-01,2020-02-05\n",
}
VOCABULARY = {
    "concept": """concept_id\tconcept_name\tdomain_id\tvocabulary_id\tconcept_code
1\t"Dry" weight, 5" long\tMeasurement\tNone\tNA
316139\tHeart failure\tCondition\tSNOMED\t84114007
319835\tCongestive heart failure\tCondition\tSNOMED\t42343007
44826642\tCHF, unspecified\tCondition\tICD9CM\t428.0
706550\tProgress note\tNote\tLOINC\tLP173-1
""",
    "concept_ancestor": "ancestor_concept_id\tdescendant_concept_id\n316139\t319835\n9201\t32037\n",
}
NOTES = "SELECT visit_id, chart_time, date_only, category, text FROM notes ORDER BY note_id"
READ_NOTES = [
    ("2", "02-01 00:00", True, "progress note", 'Admitted,\n"unwell".'),
    ("2", "02-02 09:30", False, "nursing", "Slept."),
    (None, "02-03 00:00", True, "discharge summary", "Died."),
]


def written(folder, tables):
    folder.mkdir(exist_ok=True)
    for name, text in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.csv").write_text(text)
    return folder


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return records_at(written(tmp_path_factory.mktemp("omop") / "site", TABLES | VOCABULARY))


def test_people_keep_their_64_bit_ids(export):
    assert select(export, "FROM patients ORDER BY 1", "patients") == [
        ("-3210373572193940939", "1950-01-01 00:00", "F", "Black or African American", "01-09 00:00"),
        ("2", "1960-07-01 00:00", "M", "Hispanic or Latino", "02-05 00:00"),
        ("3", "1970-01-01 00:00", None, None, None),
    ]
    assert select(export, "FROM follow_up", "follow_up") == [("2", "01-01 00:00", "02-06 00:00")]


def test_a_death_ends_one_stay_and_a_patient_still_in_hospital_is_not_discharged(export):
    assert select(
        export, "SELECT kind, discharge_time, death_time, elective FROM visits ORDER BY visit_id", "visits"
    ) == [
        ("inpatient", "01-09 15:00", None, True),
        ("inpatient", "02-05 00:00", None, False),
        ("inpatient", "02-05 00:00", "02-05 00:00", False),
        ("inpatient", None, None, None),
        ("outpatient", "02-01 00:00", None, None),
    ]


def test_notes_have_their_kind_and_no_invented_time(export):
    assert select(export, NOTES, "notes") == READ_NOTES
    assert export.dropped("notes") == {"note: no text": 1}
    assert export.recognised().items() >= {"inpatient visits": 4, "notes": 3, "file of note": 1}.items()


def test_a_diagnosis_is_known_when_its_stay_ends(export):
    asked = ["ICD9//428*", "ICD10//*", "SNOMED//42343007", "COHORT//7"]
    assert select(export, "SELECT code, time, store_time FROM events ORDER BY 1", events=asked) == [
        ("COHORT//7", "02-01 00:00", None),
        ("ICD10//N179", "02-02 00:00", "02-05 23:59:59"),
        ("ICD10//V4511", "03-01 00:00", None),
        ("ICD9//4280", "01-01 00:00", "01-09 15:00"),
        ("SNOMED//42343007", "01-01 00:00", "01-09 15:00"),
    ]


def test_inputs_hold_each_fact_once_and_no_cohort_bound_or_code_of_an_unfinished_stay(export):
    assert export.inputs == ("visits", "features")
    assert select(export, "SELECT code, time, number FROM features ORDER BY ALL", "features") == [
        ("OMOP//3019550", "02-02 06:15", 124),
        ("OMOP//3019550", "02-03 00:00", None),
        ("OMOP//319835", "01-01 00:00", None),
        ("SOURCE//N17.9", "02-02 00:00", None),
    ]


def test_a_concept_has_descendants_by_id_code_and_name(export):
    asked = ["NAME//heart failure", "OMOP//316139", "SNOMED//84114007"]
    found = select(export, "FROM descendants ORDER BY ALL", descendants=asked)
    assert found == [(code, f"OMOP//{id}") for code in asked for id in (316139, 319835)]


def as_tabs_in_capitals(folder):
    for name in TABLES:
        table = duckdb.read_csv(str(folder / f"{name}.csv"), all_varchar=True)
        capitals = table.project(", ".join(f"{column} AS {column.upper()}" for column in table.columns))
        capitals.write_csv(str(folder / f"{name.upper()}.tsv.gz"), sep="\t")
        (folder / f"{name}.csv").unlink()
    return folder


def as_split_parquet(folder):
    (folder / "note").mkdir()
    notes = duckdb.read_csv(str(folder / "note.csv"))
    for part, rows in enumerate(("false", "note_id < 3", "note_id >= 3")):
        notes.filter(rows).write_parquet(str(folder / f"note/part-{part}.snappy.parquet"))
    (folder / "note/_SUCCESS").write_text("done")
    (folder / "note.csv").unlink()
    return folder


def as_split_files_in_a_zip(folder):
    header, rest = TABLES["note"].split("\n", 1)
    first, second = rest.split("2,2,2020-02-02")
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in (TABLES | VOCABULARY).items():
            archive.writestr(f"cohort/{name if name != 'note' else 'note_nlp'}.csv", text)
        archive.writestr("cohort/note_001.csv", f"{header}\n{first}")
        archive.writestr("cohort/note_002.csv.gz", gzip.compress(f"{header}\n2,2,2020-02-02{second}".encode()))
        archive.writestr("__MACOSX/cohort/._note.csv", "\0\5")
    return folder.with_suffix(".zip")


def as_a_zip_beside_its_content(folder):
    with zipfile.ZipFile(folder / "download.zip", "w") as archive:
        archive.write(folder / "note.csv", "note.csv")
        archive.write(folder / "concept.csv", "concept.csv")
    (folder / "concept.csv").unlink()
    return folder


@pytest.mark.parametrize(
    "save", [as_tabs_in_capitals, as_split_parquet, as_split_files_in_a_zip, as_a_zip_beside_its_content]
)
def test_any_way_of_saving_gives_the_same_notes(tmp_path, save):
    assert select(records_at(save(written(tmp_path / "site", TABLES | VOCABULARY))), NOTES, "notes") == READ_NOTES


def test_the_vocabulary_and_a_cohort_are_optional_and_may_come_apart(tmp_path):
    site = written(tmp_path / "site", {name: TABLES[name] for name in ("visit_occurrence", "measurement")})
    alone = records_at(site)
    assert set(alone.missing) == {"patients", "notes"}
    assert select(alone, "SELECT count(*) FROM events", events=["LOINC//2951-2"]) == [(2,)]
    cohort = written(tmp_path / "atlas", {"cohort": TABLES["cohort"]}) / "cohort.csv"
    [source] = recognise([site, written(tmp_path / "athena", VOCABULARY), cohort])
    assert len(source.files) == 5
    with pytest.raises(UserError, match="no patients"):
        records_at(cohort)


def test_a_stay_that_lasts_to_the_export_has_not_ended(tmp_path):
    visits = TABLES["visit_occurrence"].replace("32220", "0").replace("32037", "9201")
    source = "cdm_source_name,source_release_date\nsite,2020-06-30\n"
    records = records_at(written(tmp_path / "site", {"visit_occurrence": visits, "cdm_source": source}))
    assert select(records, "SELECT visit_id FROM visits WHERE discharge_time ISNULL", "visits") == [("4",)]
    assert select(records, "FROM export_info", "export_info") == [("06-30 00:00", None)]


def test_own_tables_are_not_taken_for_omop(tmp_path):
    folder = written(tmp_path / "own", {"note": TABLES["note"], "person": TABLES["person"], "labels": "patient_id,y\n"})
    assert [recognise([path])[0].kind for path in (folder, folder / "note.csv")] == ["tables", "tables"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"note": TABLES["note"].replace("2020-02-02,", "SECRET,")}, "note.csv, column 'note_date', row 3"),
        ({"note/0": TABLES["note"] + "5,2,SECRET"}, "note/0.csv, row 6"),
        ({"note": TABLES["note"].replace("note_text", "SECRET")}, "note.csv has no column named 'note_text'"),
        ({"note_1": TABLES["note"], "note_2": TABLES["note"]}, "note_2.csv, column 'note_id', row 2: an earlier row"),
        ({"note": TABLES["note"], "cdm_note": TABLES["note"]}, "Both cdm_note.csv and note.csv"),
    ],
)
def test_a_broken_table_stops_with_its_place(tmp_path, files, message):
    with pytest.raises(UserError, match=message) as error:
        records_at(written(tmp_path / "site", {"person": TABLES["person"], **files})).parquet("notes")
    assert "SECRET" not in str(error.value)


def test_the_open_sample_has_its_13_inpatient_stays(shared, tmp_path):
    (tmp_path / "omop").symlink_to(shared / "data/omop")
    records = records_at(tmp_path / "omop")
    assert records.recognised().items() >= {"patients": 28, "inpatient visits": 13, "notes": 0}.items()


def test_the_mimic_demo_as_omop_has_the_expected_labels(shared, tmp_path):
    demo, site = shared / "data/mimic-iii-demo", written(tmp_path / "site", {})
    queries = {
        "person": """SELECT subject_id person_id, year(dob) year_of_birth, dob birth_datetime
            FROM read_csv('{}/PATIENTS.csv*')""",
        "death": "SELECT subject_id person_id, dod death_date FROM read_csv('{}/PATIENTS.csv*')",
        "visit_occurrence": """SELECT hadm_id visit_occurrence_id, subject_id person_id, 9201 visit_concept_id,
            admittime::DATE visit_start_date, admittime visit_start_datetime, dischtime::DATE visit_end_date,
            dischtime visit_end_datetime, admission_type visit_source_value,
            discharge_location discharged_to_source_value FROM read_csv('{}/ADMISSIONS.csv*')""",
    }
    for name, query in queries.items():
        duckdb.sql(query.format(demo)).write_parquet(str(site / f"{name}.parquet"))
    records, expected = records_at(site), duckdb.read_csv(str(shared / "expected/mimic3_demo_outcomes.csv"))
    for task, label in {"mortality": "mortality", "long-stay": "long_stay", "readmission": "readmission"}.items():
        visits = TASKS.find(task).load()().build(records, TaskOptions(folds=1)).visits.to_pylist()
        assert {int(row["visit_id"]): row[label] for row in visits} == dict(
            expected.select("visit_id", label).fetchall()
        )
