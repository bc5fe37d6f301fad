import gzip
import json
import zipfile
from base64 import b64encode, encodebytes

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.records.sources.fhir.attachments import NOT_TEXT, UNDECODABLE, text_of
from tests.records.exports import records_at, select


def at(day, clock="10:00"):
    return f"2020-{day}T{clock}:00-05:00"


def to(reference):
    return {"reference": reference}


def coded(code, system="http://loinc.org"):
    return {"coding": [{"system": system, "code": code}]}


def attached(text, kind="text/plain"):
    return {"contentType": kind, "data": b64encode(text.encode()).decode()}


def resource(kind, id, **fields):
    return {"resourceType": kind, "id": id, "subject": to("Patient/p"), **fields}


def encounter(id, kind, start, end=None, **fields):
    return resource("Encounter", id, period={"start": start, "end": end}, **{"class": {"code": kind}}, **fields)


def document(id, *attachments, **fields):
    content = [{"attachment": one} for one in attachments or [attached(id)]]
    return resource("DocumentReference", id, content=content, **{"date": at("01-02"), **fields})


STAY = {"encounter": [to("https://example.org/fhir/Encounter/ward/_history/2")]}
RESOURCES = [
    {"resourceType": "Parameters"},
    resource("Patient", "p", gender="female", birthDate="1950", identifier=[{"system": "mrn", "value": "77"}]),
    resource("Patient", "old", deceasedDateTime="2020-03", link=[{"type": "replaced-by", "other": to("Patient/p")}]),
    encounter("stay", "IMP", at("01-01"), at("01-09"), priority=coded("EL"), subject=to("urn:uuid:old")),
    encounter("ward", "IMP", at("01-03"), at("01-09"), partOf=to("Encounter/stay")),
    encounter("never", "IMP", at("01-20"), status="cancelled"),
    encounter("open", "IMP", at("04-01"), at("04-20"), status="in-progress"),
    encounter("clinic", "AMB", at("02-01"), subject={"identifier": {"system": "mrn", "value": "77"}}),
    document("summary", type=coded("18842-5"), context=STAY | {"period": {"start": at("01-01"), "end": at("01-09")}}),
    document("forms", attached("<b>x</b>", "text/html"), attached("forms"), status="superseded", date="2020-01-02"),
    document("wrong", docStatus="entered-in-error"),
    document("withdrawn", meta={"lastUpdated": "2020-05-02T00:00:00Z"}, status="entered-in-error"),
    document("withdrawn", meta={"lastUpdated": "2020-05-01T00:00:00Z"}),
    document("amended", docStatus="amended", meta={"lastUpdated": "2020-01-05T15:00:00Z"}),
    document("scan", attached("%PDF-1.4", "application/pdf")),
    document("remote", {"contentType": "text/plain", "url": "https://example.org/fhir/Binary/absent"}),
    document("local", {"contentType": "text/plain", "url": "Binary/b"}),
    {"resourceType": "Binary", "id": "b", **attached("local")},
    document("undated", date="0001-01-01T00:00:00Z", context=None),
    document("final", date=at("01-04"), relatesTo=[{"code": "replaces", "target": to("DocumentReference/draft")}]),
    document("draft", status="superseded", subject=to("Patient?identifier=mrn%7C77")),
    document("film"),
    resource("DiagnosticReport", "film", issued=at("01-02", "12:00"), presentedForm=[attached("film\n")]),
    resource("DiagnosticReport", "echo", effectiveDateTime=at("01-02"), issued=at("01-03"), conclusion="echo"),
    resource(
        "Condition",
        "billed",
        code=coded("i50.9", "http://hl7.org/fhir/sid/icd-10-cm"),
        encounter=to("Encounter/ward"),
        onsetDateTime="2015",
        recordedDate=at("01-01"),
    ),
    resource("Condition", "backdated", code=coded("1", "snomed"), onsetDateTime="2015-02"),
    resource(
        "Condition", "no", code=coded("2", "snomed"), recordedDate=at("01-01"), verificationStatus=coded("refuted")
    ),
    resource(
        "Observation",
        "pressure",
        code=coded("85354-9"),
        effectiveDateTime=at("01-02"),
        issued=at("01-02", "11:00"),
        component=[
            {"code": coded("8480-6"), "valueQuantity": {"value": 120}},
            {"code": coded("8462-4"), "valueQuantity": {"value": 40, "comparator": "<"}},
        ],
    ),
    {"eventDetail": {"transactionTime": "2020-04-10T15:00:00Z"}},
]


def lines(resources):
    return "".join(json.dumps(one) + "\n" for one in resources)


def written(tmp_path, text):
    (tmp_path / "export").mkdir()
    (tmp_path / "export/1.ndjson").write_text(text)
    return tmp_path / "export"


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return records_at(written(tmp_path_factory.mktemp("fhir"), lines(RESOURCES)))


def test_merged_patients_are_one_and_a_ward_is_part_of_its_stay(export):
    assert select(export, "FROM patients", "patients") == [("p", "1950-01-01 00:00", "F", None, "03-31 00:00")]
    assert select(export, "SELECT patient_id, visit_id, kind, discharge_time, elective FROM visits", "visits") == [
        ("p", "stay", "inpatient", "01-09 10:00", True),
        ("p", "clinic", "outpatient", "02-01 00:00", None),
        ("p", "open", "inpatient", None, None),
    ]
    assert select(export, "FROM export_info", "export_info") == [("04-10 10:00", "-05:00")]


def test_a_note_is_known_at_the_latest_of_its_times(export):
    assert dict(select(export, "SELECT text, store_time FROM notes WHERE patient_id = 'p'", "notes")) == {
        "summary": "01-09 10:00",
        "forms": "01-02 23:59:59",
        "amended": "01-05 10:00",
        "local": "01-02 10:00",
        "draft": "01-02 10:00",
        "final": "01-04 10:00",
        "film": "01-02 12:00",
        "echo": "01-03 10:00",
    }
    assert select(export, "SELECT category FROM notes WHERE visit_id = 'stay'", "notes") == [("discharge summary",)]


def test_a_replacement_is_a_later_version(export):
    query = "SELECT list(text ORDER BY version) FROM notes WHERE first_version NOTNULL GROUP BY first_version"
    assert select(export, query, "notes") == [(["draft", "final"],)]


def test_what_cannot_be_read_is_counted(export):
    assert export.dropped("notes") == {
        "DiagnosticReport: it repeats a DocumentReference": 1,
        "DocumentReference: entered in error": 2,
        "DocumentReference: no date": 1,
        "DocumentReference: the attachment is not text, HTML or RTF": 1,
        "DocumentReference: the export has a later copy of it": 1,
        "DocumentReference: the text is only at a URL, which is never fetched": 1,
    }
    assert export.recognised().items() >= {"notes": 8, "resources of other types, which are not read": 1}.items()


def test_facts_are_known_when_recorded_and_a_backdated_one_is_no_input(export):
    assert select(export, "SELECT code, store_time, number FROM features ORDER BY 1", "features") == [
        ("ICD10//I509", "01-09 10:00", None),
        ("LOINC//8462-4", "01-02 11:00", None),
        ("LOINC//8480-6", "01-02 11:00", 120),
        ("LOINC//85354-9", "01-02 11:00", None),
    ]
    assert select(export, "SELECT code, time FROM events", events=["SNOMED//*"]) == [("SNOMED//1", "2015-02-28 00:00")]
    assert export.dropped("events", ["SNOMED//*"]) == {"Condition: refuted or not confirmed": 1}


def test_the_order_and_packing_of_resources_change_nothing(export, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("out/a.NDJSON.gz", gzip.compress(lines(RESOURCES[:-15:-1]).encode()))
        archive.writestr("out/b.jsonl", "\ufeff" + lines(RESOURCES[-15::-1]).replace("\n", "\r\n\r\n"))
        archive.writestr("out/manifest.json", json.dumps({"output": []}, indent=1))
    query = "SELECT * EXCLUDE (note_id, first_version) FROM notes ORDER BY text"
    assert select(records_at(tmp_path / "export.zip"), query, "notes") == select(export, query, "notes")


def test_dates_beside_times_in_utc_need_the_hospitals_zone(tmp_path):
    folder = written(tmp_path, lines([document("a", date="2020-07-02T03:00:00Z"), document("b", date="2020-07-01")]))
    with pytest.raises(UserError, match="--time-zone"):
        records_at(folder).parquet("notes")
    known = select(records_at(folder, time_zone="America/New_York"), "SELECT store_time FROM notes", "notes")
    assert known == [("07-01 23:00",), ("07-01 23:59:59",)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"resourceType": "Patient", "id": "SECRET', "1.ndjson, line 3 is not a whole and valid JSON object"),
        ('["SECRET"]', "1.ndjson, line 3 is not a whole and valid JSON object"),
        (json.dumps(document("a", context={"period": "SECRET"})), "1.ndjson, line 3: the field context.period of"),
        (json.dumps(document("a", date="SECRET day")), "1.ndjson, column 'date or issued', row 3"),
    ],
)
def test_a_broken_line_stops_with_its_place(tmp_path, line, message):
    with pytest.raises(UserError, match=message) as error:
        records_at(written(tmp_path, f"{json.dumps(document('a'))}\n\n{line}")).parquet("notes")
    assert "SECRET" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("1.ndjson", b"{\n" + lines(RESOURCES).encode(), "1.ndjson, line 1 "),
        ("2.jsonl.gz", gzip.compress(lines(RESOURCES).encode())[:30], "2.jsonl.gz is cut short"),
        ("more.zip", b"PK\3\4", "more.zip is damaged"),
    ],
    ids=["first line", "gzip", "zip"],
)
def test_a_damaged_part_is_never_skipped(tmp_path, name, content, message):
    folder = written(tmp_path, lines(RESOURCES))
    (folder / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        records_at(folder).parquet("notes")


@given(st.text("aé€ \n").map("x{}".format), st.sampled_from(["utf-8", "utf-16", "utf-16be", "windows-1252"]))
def test_a_text_survives_any_charset_and_wrapping(text, charset):
    data = encodebytes((text * 20).encode(charset)).decode().rstrip("=\n")
    assert text_of(f'Text/Plain; Charset="{charset.upper()}"', data) == (text * 20).encode()


@pytest.mark.parametrize(
    ("kind", "content", "read"),
    [
        ("text/plain", b"caf\xe9", "café".encode()),
        ("text/plain; charset=utf-8", b"caf\xe9", UNDECODABLE),
        ("text/plain; charset=none", b"cafe", UNDECODABLE),
        ("application/rtf", rb"{\rtf1 cafe}", rb"{\rtf1 cafe}"),
        (None, b"%PDF-1.4", NOT_TEXT),
    ],
)
def test_an_attachment_is_read_or_has_a_cause(kind, content, read):
    assert text_of(kind, b64encode(content).decode()) == read


def test_the_open_sample_has_its_1215_notes(shared, tmp_path):
    (tmp_path / "fhir").symlink_to(shared / "data/fhir")
    records = records_at(tmp_path / "fhir")
    assert select(records, "SELECT count(visit_id), count(DISTINCT patient_id) FROM notes", "notes") == [(1215, 13)]
    assert not records.dropped("notes")


def test_a_note_that_gives_only_its_start_is_not_known_from_then(tmp_path):
    def report(id, **fields):
        return resource("DiagnosticReport", id, effectivePeriod={"start": at("01-01")}, conclusion=id, **fields)

    reports = [
        report("of a stay", encounter=to("Encounter/stay")),
        report("updated", meta={"lastUpdated": "2020-01-05T15:00:00Z"}),
        report("unknown"),
    ]
    given = [resource("Patient", "p"), encounter("stay", "IMP", at("01-01"), at("01-09")), *reports]
    found = select(records_at(written(tmp_path, lines(given))), "SELECT text, store_time FROM notes", "notes")
    assert dict(found) == {"of a stay": "01-09 10:00", "updated": "01-05 10:00"}


@pytest.mark.parametrize("words", ["Not elective", "not planned", "Non-elective", "unscheduled"])
def test_a_negated_priority_is_not_elective(tmp_path, words):
    given = [resource("Patient", "p"), encounter("stay", "IMP", at("01-01"), at("01-09"), priority={"text": words})]
    export = records_at(written(tmp_path, lines([*given, document("note")])))
    assert select(export, "SELECT elective FROM visits", "visits") == [(False,)]
