"""Each resource as rows of the flat tables that `queries` then joins. References and times are still as written."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from bench.records.sources.exports.rules import SUMMARY_LOINC
from bench.records.sources.fhir import resources as fhir
from bench.records.sources.fhir.attachments import best_text, text_of
from bench.records.sources.fhir.references import codes_of, identified, target, target_of

Row = tuple[Any, ...]
WithText = tuple[Row, bytes | None]
_RESOURCE = "part whole, line whole, type text, id text, updated update, fault text"
_CLINICAL = f"{_RESOURCE}, patient text, encounter text"
COLUMNS = {
    "Patient": f"{_RESOURCE}, aliases texts, birthDate text, deceasedDateTime time, sex text, race text,"
    " successor text",
    "Encounter": f"{_CLINICAL}, aliases texts, parent text, start time, finish time, ongoing flag, class_code text,"
    " class_name text, priority text, admission_source text, disposition text, site text",
    # A Binary is a row with only an id and a text.
    "Document": f"{_CLINICAL}, creation time, issued time, start time, finish time, amended flag, summary flag,"
    " name text, words text, replaces texts, binary_id text, content whole",
    "Fact": f"{_CLINICAL}, effective time, recorded time, at_end flag, codes texts, number number, answer text",
}
"""Each table's columns and their kinds. `part` numbers a resource's rows, and `fault` says why one is left out."""

_IN_ERROR = "entered in error"
_FAULTS: dict[str | None, str] = {
    "entered-in-error": _IN_ERROR,
    **dict.fromkeys(("cancelled", "not-done"), "cancelled"),
    **dict.fromkeys(("planned", "registered", "preparation", "draft"), "only planned"),
}
_ONGOING = ("arrived", "triaged", "in-progress", "onleave")
_SEXES: dict[str | None, str] = {"female": "F", "male": "M"}
_HISPANIC = "2135-2"


def _aliases(resource: fhir.Resource) -> list[str]:
    """What a reference may call it, other than by its id."""
    known = [one for one in resource.identifier if one.value]
    return [*map(identified, known), *(str(one.value).removeprefix("urn:uuid:") for one in known)]


def _race(patient: fhir.Patient) -> str | None:
    """From US Core's extensions for race and ethnicity."""
    parts = {one.url.rpartition("-")[2]: one.extension for one in patient.extension}
    if any(part.value_coding.code == _HISPANIC for part in parts.get("ethnicity", ())):
        return "Hispanic or Latino"
    return next(filter(None, (part.value_coding.display or part.value_string for part in parts.get("race", ()))), None)


def patient(one: fhir.Patient) -> Row:
    successor = next((target(link.other, "Patient") for link in one.link if link.type == "replaced-by"), None)
    sex = _SEXES.get((one.gender or "").lower())
    return None, _aliases(one), one.birth_date, one.deceased_date_time, sex, _race(one), successor


def encounter(one: fhir.Encounter) -> Row:
    stay, provider = one.hospitalization, one.service_provider
    return (
        *(_FAULTS.get(one.status), target(one.subject, "Patient"), None, _aliases(one)),
        *(target(one.part_of, "Encounter"), one.period.start, one.period.end, one.status in _ONGOING),
        *(one.class_.code, one.class_.display, one.priority.words, stay.admit_source.name),
        *(stay.discharge_disposition.words, provider.display or target(provider, "Organization")),
    )


@lru_cache(4096)
def _kind(kind: fhir.Concept, categories: tuple[fhir.Concept, ...]) -> Row:
    """Whether a note's code is a discharge summary's, its name, and all else that it is called."""
    names = [concept.name for concept in (kind, *categories)]
    return kind.has(*SUMMARY_LOINC), next(filter(None, names), None), " ".join(filter(None, (kind.text, *names)))


def _with_text(row: Row, text: bytes | str, url: str | None = None) -> WithText:
    """A URL is of use only if the row has no other fault. `content` is the same for the same text, within one run."""
    if isinstance(text, str):
        return (*row, target_of(url, "Binary") if url and row[0] is text else None, None), None
    return (*row, None, hash(text.strip())), text


def _fault(text: bytes | str, status: str | None = None, doc_status: str | None = None) -> str | None:
    return _FAULTS.get(status) or _FAULTS.get(doc_status) or (text if isinstance(text, str) else None)


def _created(attachments: Iterable[fhir.Attachment]) -> str | None:
    times = [attachment.creation for attachment in attachments if attachment.creation]
    return max(times) if times else None


def document(one: fhir.DocumentReference) -> WithText:
    attachments, context = [content.attachment for content in one.content], one.context
    text, url = best_text(attachments)
    fault = _fault(text, one.status, one.doc_status)
    visits = context.encounter if isinstance(context.encounter, tuple) else (context.encounter,)
    row = (
        *(fault, target(one.subject, "Patient"), target(visits[0], "Encounter") if visits else None),
        *(_created(attachments), one.date, context.period.start, context.period.end, one.doc_status == "amended"),
        *_kind(one.type, one.category),
        [target(other.target, "DocumentReference") for other in one.relates_to if other.code == "replaces"] or None,
    )
    return _with_text(row, text, url)


def _finished(one: fhir.Result) -> str | None:
    return one.effective_date_time or one.effective_instant or one.effective_period.end


def report(one: fhir.DiagnosticReport) -> WithText:
    text, url = best_text(one.presented_form)
    if isinstance(text, str) and one.conclusion and one.conclusion.strip():
        text = one.conclusion.encode()
    fault = _fault(text, one.status)
    changed = one.status in ("amended", "corrected", "appended") and not one.issued
    row: Row = (
        *(fault, target(one.subject, "Patient"), target(one.encounter, "Encounter")),
        *(_created(one.presented_form), one.issued, one.effective_period.start, _finished(one), changed),
        *(*_kind(one.code, one.category), None),
    )
    return _with_text(row, text, url)


def binary(one: fhir.Binary) -> WithText:
    text = text_of(one.content_type, one.data)
    return _with_text((_fault(text), *[None] * 11), text)


def _result(one: fhir.Observation | fhir.Component) -> Row:
    """A value that is only a bound, such as <5, is no number."""
    number = one.value_integer if one.value_quantity.value is None else one.value_quantity.value
    answer = next(iter(codes_of(one.value_codeable_concept)), None)
    return codes_of(one.code), None if one.value_quantity.comparator else number, answer


def _condition(one: fhir.Condition) -> tuple[str | None, Row]:
    fault = _IN_ERROR if one.verification_status.has("entered-in-error") else None
    if one.verification_status.has("refuted", "unconfirmed", "provisional", "differential"):
        fault = "refuted or not confirmed"
    listed = any(category.has("problem-list-item") for category in one.category)
    at_end = not one.recorded_date or (one.encounter != fhir.Reference() and not listed)
    onset = one.onset_date_time or one.onset_period.end or one.onset_period.start
    return fault, (onset, one.recorded_date, at_end, codes_of(one.code), None, None)


def facts(one: fhir.Fact) -> Iterator[Row]:
    """A row for each of an Observation's values, and one for any other resource."""
    fault, rows = _FAULTS.get(one.status), list[Row]()
    if isinstance(one, fhir.Observation):
        results = [_result(one), *map(_result, one.component)]
        rows = [(_finished(one) or one.effective_period.start, one.issued, False, *result) for result in results]
    elif isinstance(one, fhir.Condition):
        fault, *rows = _condition(one)
    elif isinstance(one, fhir.Procedure):
        done = one.performed_date_time or one.performed_period.end or one.performed_period.start
        rows = [(done, None, True, codes_of(one.code, of_procedure=True), None, None)]
    else:
        rows = [(one.authored_on, None, False, codes_of(one.medication_codeable_concept), None, None)]
    return ((fault, target(one.subject, "Patient"), target(one.encounter, "Encounter"), *row) for row in rows)


def rows_of(line: int, one: fhir.Known) -> tuple[str, list[Row], bytes | None]:
    """The table of `COLUMNS` that a resource belongs to, its rows there, and its text if it is a document."""
    start = 0, line, type(one).__name__, one.id, one.meta.last_updated
    match one:
        case fhir.DocumentReference():
            row, text = document(one)
        case fhir.DiagnosticReport():
            row, text = report(one)
        case fhir.Binary():
            row, text = binary(one)
        case fhir.Encounter():
            return "Encounter", [start + encounter(one)], None
        case fhir.Patient():
            return "Patient", [start + patient(one)], None
        case _:
            return "Fact", [(part, *start[1:], *row) for part, row in enumerate(facts(one))], None
    return "Document", [start + row], text
