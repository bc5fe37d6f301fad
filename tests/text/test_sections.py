import csv
import gzip
import re
import textwrap

import pytest

from bench.text import Terminology, find_mentions, find_sections

DISCHARGE_SUMMARY = {
    "Service": "service",
    "Allergies": "allergies",
    "Attending": "administrative",
    "Chief Complaint": "chief_complaint",
    "Major Surgical or Invasive Procedure": "procedures",
    "___ Surgical or Invasive Procedure": "procedures",
    "History of Present Illness": "history_of_present_illness",
    "Past Medical History": "past_medical_history",
    "Social History": "social_history",
    "Family History": "family_history",
    "Physical Exam": "physical_exam",
    "PHYSICAL EXAMINATION": "physical_exam",
    "Pertinent Results": "results",
    "Brief Hospital Course": "hospital_course",
    "HOSPITAL COURSE": "hospital_course",
    "SUMMARY OF HOSPITAL COURSE": "hospital_course",
    "CONCISE SUMMARY OF HOSPITAL COURSE BY ISSUE/SYSTEM": "hospital_course",
    "Medications on Admission": "admission_medications",
    "Discharge Medications": "discharge_medications",
    "Discharge Disposition": "discharge_disposition",
    "Facility": "facility",
    "Discharge Diagnosis": "discharge_diagnosis",
    "DISCHARGE DIAGNOSES": "discharge_diagnosis",
    "Discharge Condition": "discharge_condition",
    "Discharge Instructions": "discharge_instructions",
    "Followup Instructions": "followup_instructions",
}
ANEMIA = Terminology.from_terms({"anemia": ["anemia"]})


def bodies(text):
    return [(row["section"], text[row["body_start"] : row["end"]].strip()) for row in find_sections([text]).to_pylist()]


@pytest.mark.parametrize("layout", ["{}:\ncafé\n\n", "{}: café\n", "{}:\r\ncafé\r\n", "{}\n\ncafé\n\n", "{}: café. "])
@pytest.mark.parametrize("case", [str, str.upper])
def test_the_headings_of_a_discharge_summary(layout, case):
    text = "".join(layout.format(case(heading)) for heading in DISCHARGE_SUMMARY)
    found = [(section, body.strip("._ \r\n")) for section, body in bodies(text)]
    assert found == [(section, "café") for section in DISCHARGE_SUMMARY.values()]


def test_headings_survive_wrapping():
    text = textwrap.fill(" ".join(f"{heading}: Nothing of note." for heading in DISCHARGE_SUMMARY), 40)
    assert [section for section, _ in bodies(text)] == list(DISCHARGE_SUMMARY.values())


def test_the_hospital_course_keeps_its_own_headings():
    course = "# Anemia: stable.\nPlan: watch.\nSocial: son came.\nLabs: fine. Seen by the\nservice today."
    text = f"Brief Hospital Course:\n{course}\n\nDischarge Diagnosis:\nAnemia"
    assert bodies(text) == [("hospital_course", course), ("discharge_diagnosis", "Anemia")]


@pytest.mark.parametrize("heading", ["ASSESSMENT AND PLAN:", "Assessment/Plan:", "Impression & Plan:"])
def test_an_assessment_and_plan_is_part_of_a_hospital_course_and_elsewhere_a_section(heading):
    course = f"{heading} Sepsis, given cefepime.\nLabs: better."
    text = f"Brief Hospital Course:\n{course}\n\nDischarge Diagnosis:\nSepsis\n\n{heading} Home."
    expected = [("hospital_course", course), ("discharge_diagnosis", "Sepsis"), ("assessment_and_plan", "Home.")]
    assert bodies(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Family history of anemia.",
        "FAMILY HISTORY OF ANEMIA.",
        "We went over her\nfamily history\nand her plan.",
        "Past medical history is notable for anemia.",
        "She takes the following medications: iron.",
        "- Labs\n- Imaging",
    ],
)
def test_prose_is_no_heading(text):
    assert bodies(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Anemia.\nFamily History:\nAnemia\n\nAnemia\nPlan: anemia", ["", *["family_history"] * 2, "plan"]),
        ("Past Medical History:\nHeme: anemia", ["past_medical_history"]),
        ("PMH: anemia\nHeme: anemia", ["past_medical_history", ""]),
        ("pmh: anemia\n\nanemia overnight", ["past_medical_history", ""]),
        ("Social history: anemia. Consults: anemia.", ["social_history", "consults"]),
        ("## Family history\nanemia\n\n**Plan:** anemia", ["family_history", "plan"]),
        ("FAMILY HISTORY Anemia. PLAN Treat anemia.", ["family_history", "plan"]),
        ("HISTORY: anemia\nIMPRESSION: anemia", ["indication", "impression"]),
    ],
)
def test_mentions_know_their_section_and_histories_are_not_kept(text, expected):
    found = find_mentions([text, "anemia"], ANEMIA)
    assert found["section"].to_pylist() == [*expected, ""]
    assert found["kept"].to_pylist() == [not re.search("history|consults", name) for name in [*expected, ""]]


def test_the_headings_of_aci_bench(shared):
    with gzip.open(shared / "data/aci-bench/notes.csv.gz", "rt", encoding="utf-8", newline="") as file:
        notes = [row["text"] for row in csv.DictReader(file)]
    headings = {
        (row, line.start())
        for row, note in enumerate(notes)
        for line in re.finditer(r"^[A-Z][A-Z ]+:?$", note, re.MULTILINE)
        if line[0] not in ("MSK:", "HIV")
    }
    found = find_sections(notes)
    assert len(headings) > 600
    assert headings <= set(zip(found["row"].to_pylist(), found["start"].to_pylist(), strict=True))
