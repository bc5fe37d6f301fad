"""The fields that are read of FHIR R4's resources. Their JSON names are these in camel case, and others are skipped."""

from typing import Any

from msgspec import Struct, field


class Element(Struct, rename="camel", frozen=True, gc=False):
    pass


class Coding(Element, frozen=True):
    system: str | None = None
    code: str | None = None
    display: str | None = None


class Concept(Element, frozen=True):
    """A CodeableConcept."""

    coding: tuple[Coding, ...] = ()
    text: str | None = None

    @property
    def name(self) -> str | None:
        return next((coding.display for coding in self.coding if coding.display), self.text)

    @property
    def words(self) -> str:
        """Every code and name that it has."""
        named = (word for coding in self.coding for word in (coding.code, coding.display))
        return " ".join(filter(None, (*named, self.text)))

    def has(self, *codes: str) -> bool:
        return any(coding.code in codes for coding in self.coding)


class Identifier(Element, frozen=True):
    system: str | None = None
    value: str | None = None


class Reference(Element, frozen=True):
    reference: str | None = None
    identifier: Identifier | None = None
    display: str | None = None


class Period(Element, frozen=True):
    start: str | None = None
    end: str | None = None


class Quantity(Element, frozen=True):
    value: float | None = None
    comparator: str | None = None


class Attachment(Element, frozen=True):
    content_type: str | None = None
    data: str | None = None
    url: str | None = None
    creation: str | None = None


class Meta(Element, frozen=True):
    last_updated: str | None = None


class Extension(Element, frozen=True):
    url: str = ""
    extension: "tuple[Extension, ...]" = ()
    value_coding: Coding = Coding()
    value_string: str | None = None


class PatientLink(Element, frozen=True):
    other: Reference = Reference()
    type: str | None = None


class Hospitalization(Element, frozen=True):
    admit_source: Concept = Concept()
    discharge_disposition: Concept = Concept()


class Content(Element, frozen=True):
    attachment: Attachment = Attachment()


class DocumentContext(Element, frozen=True):
    encounter: tuple[Reference, ...] | Reference = ()
    period: Period = Period()


class Relation(Element, frozen=True):
    code: str | None = None
    target: Reference = Reference()


class Component(Element, frozen=True):
    code: Concept = Concept()
    value_quantity: Quantity = Quantity()
    value_integer: float | None = None
    value_codeable_concept: Concept = Concept()


class Resource(Element, frozen=True, tag_field="resourceType", tag=True):
    id: str | None = None
    meta: Meta = Meta()
    status: str | None = None
    identifier: tuple[Identifier, ...] = ()


class Patient(Resource, frozen=True):
    gender: str | None = None
    birth_date: str | None = None
    deceased_date_time: str | None = None
    extension: tuple[Extension, ...] = ()
    link: tuple[PatientLink, ...] = ()


class Encounter(Resource, frozen=True):
    subject: Reference = Reference()
    class_: Coding = field(name="class", default=Coding())
    priority: Concept = Concept()
    period: Period = Period()
    hospitalization: Hospitalization = Hospitalization()
    service_provider: Reference = Reference()
    part_of: Reference = Reference()


class DocumentReference(Resource, frozen=True):
    subject: Reference = Reference()
    doc_status: str | None = None
    type: Concept = Concept()
    category: tuple[Concept, ...] = ()
    date: str | None = None
    relates_to: tuple[Relation, ...] = ()
    content: tuple[Content, ...] = ()
    context: DocumentContext = DocumentContext()


class Binary(Resource, frozen=True):
    content_type: str | None = None
    data: str | None = None


class Clinical(Resource, frozen=True):
    """A resource about one patient, perhaps in one encounter."""

    subject: Reference = Reference()
    encounter: Reference = Reference()
    code: Concept = Concept()


class Result(Clinical, frozen=True):
    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period = Period()
    issued: str | None = None


class DiagnosticReport(Result, frozen=True):
    category: tuple[Concept, ...] = ()
    presented_form: tuple[Attachment, ...] = ()
    conclusion: str | None = None


class Observation(Result, frozen=True):
    value_quantity: Quantity = Quantity()
    value_integer: float | None = None
    value_codeable_concept: Concept = Concept()
    component: tuple[Component, ...] = ()


class Condition(Clinical, frozen=True):
    verification_status: Concept = Concept()
    category: tuple[Concept, ...] = ()
    onset_date_time: str | None = None
    onset_period: Period = Period()
    recorded_date: str | None = None


class Procedure(Clinical, frozen=True):
    performed_date_time: str | None = None
    performed_period: Period = Period()


class MedicationRequest(Clinical, frozen=True):
    medication_codeable_concept: Concept = Concept()
    authored_on: str | None = None


class Other(Element, frozen=True):
    """Any other line. Bulk clients log the time of the export as `eventDetail.transactionTime`."""

    resource_type: str | None = None
    event_detail: Any = None


Fact = Condition | Observation | Procedure | MedicationRequest
Known = Patient | Encounter | DocumentReference | DiagnosticReport | Binary | Fact
