"""A FHIR R4 bulk export, with the variety that real servers show. A row's id decides which variant it gets."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from html import escape
from typing import Any

import msgspec

from bench.records.synthetic.formats import Files
from bench.records.synthetic.formats.exports import CONGESTIVE_IN_SNOMED, HEART_FAILURE, LOINC, records_of
from bench.records.synthetic.hospital import Hospital

Json = dict[str, Any]
OFFSET, SERVER = "-05:00", "https://hospital.example/fhir"
_HL7, _US_CORE = "http://terminology.hl7.org/CodeSystem", "http://hl7.org/fhir/us/core/StructureDefinition/us-core"
_CHARSETS = ("utf-8", "utf-8", "iso-8859-1", "utf-16")


def _time(time: datetime | date) -> str:
    return time.isoformat() + OFFSET * isinstance(time, datetime)


def _coded(system: str, code: str, display: str | None = None) -> Json:
    return {"coding": [{"system": system, "code": code} | ({"display": display} if display else {})]}


def _reference(kind: str, id: int, variant: int = 0) -> Json:
    forms = (f"{kind}/{id}", f"{SERVER}/{kind}/{id}/_history/1", f"{kind}?identifier={SERVER}/{kind}|{id}")
    return {"reference": forms[variant % len(forms)]}


def _resource(kind: str, id: object, **fields: object) -> Json:
    identifier = [{"system": f"{SERVER}/{kind}", "value": str(id)}] if kind in ("Patient", "Encounter") else None
    given = {"resourceType": kind, "id": str(id), "identifier": identifier, **fields}
    return {name: value for name, value in given.items() if value is not None}


def _about(row: Json) -> Json:
    subject = _reference("Patient", row["subject_id"], row["row_id"])
    return {"subject": subject, "encounter": row["hadm_id"] and _reference("Encounter", row["hadm_id"], row["row_id"])}


def _patient(row: Json) -> Iterator[Json]:
    part = {"url": "text", "valueString": row["race"]}
    yield _resource(
        "Patient",
        row["subject_id"],
        extension=[{"url": f"{_US_CORE}-race", "extension": [part]}],
        gender="female" if row["gender"] == "F" else "male",
        birthDate=_time(row["born"].date()),
        deceasedDateTime=row["death"] and _time(row["death"].date() if row["subject_id"] % 2 else row["death"]),
    )


def _encounter(id: object, patient: int, kind: str, start: datetime, end: datetime, **fields: object) -> Json:
    own = {"status": "finished", "class": {"system": f"{_HL7}/v3-ActCode", "code": kind}} | fields
    period = {"start": _time(start), "end": _time(end)}
    return _resource("Encounter", id, subject=_reference("Patient", patient), period=period, **own)


def _admission(row: Json) -> Iterator[Json]:
    """Some stays have a ward's encounter within them, and a few a readmission that was cancelled."""
    id, patient, start, end = row["hadm_id"], row["subject_id"], row["admittime"], row["dischtime"]
    stay = {
        "admitSource": {"text": row["admission_location"]},
        "dischargeDisposition": _coded(f"{_HL7}/discharge-disposition", "exp" if row["deathtime"] else "home"),
    }
    priority = _coded(f"{_HL7}/v3-ActPriority", "EL" if row["admission_type"] == "ELECTIVE" else "EM")
    yield _encounter(id, patient, "IMP", start, end, priority=priority, hospitalization=stay)
    if id % 3 == 0:
        yield _encounter(
            f"{id}-ward", patient, "IMP", start + (end - start) / 2, end, partOf=_reference("Encounter", id)
        )
    if id % 20 == 0:
        yield _encounter(f"{id}-next", patient, "IMP", end + timedelta(7), end + timedelta(9), status="cancelled")


def _clinic(row: Json) -> Iterator[Json]:
    yield _encounter(row["visit_id"], row["subject_id"], "AMB", row["start"], row["finish"])


def _attachment(kind: str, text: str, charset: str = "utf-8") -> Json:
    return {"contentType": f"{kind}; charset={charset}", "data": b64encode(text.encode(charset)).decode()}


def _note(row: Json) -> Iterator[Json]:
    """Most documents are `superseded` with no successor. A radiology report is given as both kinds of resource."""
    id, about, category = row["row_id"], _about(row), row["category"].strip()
    written, signed = _time(row["charttime"] or row["chartdate"]), row["storetime"] and _time(row["storetime"])
    forms = [_attachment("text/plain", row["text"], _CHARSETS[id % len(_CHARSETS)]) | {"creation": written}]
    if id % 5 == 0:
        forms.insert(0, _attachment("text/html", f"<html><body><pre>{escape(row['text'])}</pre></body></html>"))
    document = _resource(
        "DocumentReference",
        id,
        status="entered-in-error" if row["iserror"] else "superseded" if id % 10 else "current",
        type=_coded("http://loinc.org", "18842-5") if category == "Discharge summary" else {"text": category},
        subject=about["subject"],
        date=signed,
        content=[{"attachment": form} for form in forms],
        context=about["encounter"] and {"encounter": [about["encounter"]]},
    )
    yield document
    if category == "Radiology":
        fields = {"status": "final", "code": {"text": category}, "effectiveDateTime": written, "presentedForm": forms}
        yield _resource("DiagnosticReport", id, **about, **fields)
    if id % 200 == 0:
        scan = {"contentType": "application/pdf", "url": f"{SERVER}/Binary/{id}"}
        yield document | {"id": f"{id}-scan", "content": [{"attachment": scan}]}


def _condition(row: Json) -> Iterator[Json]:
    """Its onset is backdated to the admission."""
    code = _coded("http://hl7.org/fhir/sid/icd-9-cm", row["dotted"])
    if row["icd9_code"] == HEART_FAILURE:
        code["coding"] += _coded("http://snomed.info/sct", CONGESTIVE_IN_SNOMED)["coding"]
    times = {"onsetDateTime": _time(row["admittime"]), "recordedDate": _time(row["dischtime"])}
    yield (condition := _resource("Condition", row["row_id"], **_about(row), code=code, **times))
    if row["row_id"] % 50 == 0:
        refuted = {"verificationStatus": _coded(f"{_HL7}/condition-ver-status", "refuted")}
        embolism = _coded("http://hl7.org/fhir/sid/icd-9-cm", "415.19")
        yield condition | refuted | {"id": f"{row['row_id']}-refuted", "code": embolism}


def _lab(row: Json) -> Iterator[Json]:
    item, number = row["itemid"], row["valuenum"]
    yield _resource(
        "Observation",
        row["row_id"],
        status="final",
        code=_coded("http://loinc.org", *LOINC[item]) if item in LOINC else _coded(f"{SERVER}/labs", str(item)),
        **_about(row),
        effectiveDateTime=_time(row["charttime"]),
        valueQuantity=None if number is None else {"value": number, "unit": row["valueuom"]},
    )


_FILES: dict[str, dict[str, Callable[[Json], Iterator[Json]]]] = {
    "Patient.000.ndjson": {"people": _patient},
    "Encounter.000.ndjson": {"admissions": _admission, "clinic": _clinic},
    "Documents.000.ndjson.gz": {"noteevents": _note},
    "Condition.000.ndjson": {"diagnoses": _condition},
    "Observation.000.ndjson.gz": {"labevents": _lab},
}
"""For each file, the tables whose rows become its resources."""


def files(hospital: Hospital) -> Files:
    with records_of(hospital) as database:
        for name, makers in _FILES.items():
            lines = (
                msgspec.json.encode(resource) + b"\n"
                for table, make in makers.items()
                for batch in database.sql(f"FROM {table}").to_arrow_table().to_batches(4096)
                for row in batch.to_pylist()
                for resource in make(row)
            )
            yield name, b"".join(lines)
