"""An outcome's file with no `index`: a hospital-acquired outcome, which runs on the rules of `hapi`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow.parquet as pq

from bench.core.cohort import SENSITIVITY, Cohort
from bench.core.records import Records
from bench.core.task import TaskCard, TaskOptions

from ..common.events import events_of
from ..hospital.criteria import LABS_OF_ADMISSIONS
from ..hospital.definition import Criterion, Outcome, starting_with
from ..hospital.items import Items
from ..hospital.task import HospitalAcquired
from .codes import Code, Lab, read_codes, read_labs
from .matching import find_events
from .onsets import lab_role
from .question import read_terms
from .settings import OutcomeFile
from .tables import with_admissions_as_stays, with_table

ICD = ("icd9", "icd10")
_DIAGNOSES = """
SELECT DISTINCT patient_id, visit_id, split_part(code, '//', 2) AS code, split_part(code, '//', 1)[4:] AS version
FROM events WHERE visit_id IN (SELECT visit_id FROM visits)
"""
# The results of each lab rule have the rule's own number as their item.
_LABS = "SELECT patient_id, visit_id, split_part(role, ' ', 2) AS item, time, number FROM ({})"


def _criteria(labs: Sequence[Lab], items: Sequence[Items]) -> tuple[Criterion, ...]:
    """The lab rules as one kind of evidence. `items` are the numbers of each rule's results in the table `labs`."""
    if not labs:
        return ()
    past = " OR ".join(f"item IN {own} AND ({lab.past})" for lab, own in zip(labs, items, strict=True))
    every = Items(item for own in items for item in own)
    unusable = {"lab results with no number": f"FROM labs WHERE item IN {every} AND number IS NULL"}
    sql = f"SELECT visit_id, time FROM {LABS_OF_ADMISSIONS} WHERE {past}"
    return (Criterion("lab_time", ("labs",), sql, unusable, every),)


def _beginnings(codes: Sequence[Code]) -> list[list[str]]:
    return [[code.written for code in codes if code.key == key] for key in ICD]


@dataclass
class AcquiredOutcome(HospitalAcquired):
    card: TaskCard
    outcome: Outcome
    labs: tuple[Lab, ...]
    icd_codes: tuple[Code, ...]
    check_codes: bool

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        """MIMIC has the tables of these rules. Any other source's are made from its visits and events."""
        given, is_mimic, remarks = records, "stays" in {*records.tables, *records.missing}, list[str]()
        if not is_mimic:
            records, unlisted = self._with_diagnoses(with_admissions_as_stays(records))
            remarks += ["The source records no ICU stays, so every admission takes part.", *unlisted]
        items = [Items(int(code.written) for code in lab.codes if code.key == "items") for lab in self.labs]
        by_item = is_mimic and all(items)
        if self.labs and not by_item:
            roles = {lab_role(place): lab.codes for place, lab in enumerate(self.labs)}
            matches = find_events(records, options, roles, self.check_codes)
            records = with_table(records, "labs", _LABS.format(matches.query), events=matches.selection)
            items, remarks = [Items([place + 1]) for place in range(len(items))], remarks + matches.remarks
        check = self.check_codes and by_item  # otherwise `find_events` has checked them
        outcome = replace(self.outcome, criteria=_criteria(self.labs, items), check_lab_items=check)
        cohort = HospitalAcquired.build(replace(self, outcome=outcome), records, options)
        if not is_mimic:  # the structured inputs come from visits of every kind
            examples = cohort.examples.drop_columns(SENSITIVITY + "in the ICU")
            cohort = replace(cohort, examples=examples, events=events_of(given, options, all_dates=False))
        return replace(cohort, remarks=(*cohort.remarks, *remarks))

    def _with_diagnoses(self, records: Records) -> tuple[Records, list[str]]:
        """A file that lists ICD codes cannot keep its meaning where the visits have none, so they count as missing."""
        coded = with_table(records, "diagnoses", _DIAGNOSES, "visits", events=["ICD9//*", "ICD10//*"])
        versions = pq.read_table(coded.parquet("diagnoses"), columns=["version"])[0].unique().to_pylist()
        used, listed = {f"icd{version}" for version in versions}, {code.key for code in self.icd_codes}
        if listed and not listed & used:
            absent = f"diagnoses in {' or '.join(sorted(listed))}, for the rules on discharge codes"
            return replace(records, missing={**records.missing, "diagnoses": absent}), []
        unlisted = sorted(used - listed) if listed else []
        return coded, [f"Some diagnoses are in {key}, of which the outcome lists no code." for key in unlisted]


def read_outcome(card: TaskCard, settings: OutcomeFile, check_codes: bool) -> AcquiredOutcome:
    terms, codes, chronic = read_terms(settings), read_codes(settings, ICD), read_codes(settings, ICD, "chronic_")
    if not ((labs := read_labs(settings)) or terms.phrases or terms.seeds):
        raise settings.mistake(
            "it gives nothing that could date an onset",
            'Add phrases, seeds or labs. To forecast a diagnosis by its codes, add an index, as in index = "visit".',
        )
    chronic_codes = starting_with(*_beginnings(chronic)) if chronic else None
    outcome = Outcome(terms=terms, codes=starting_with(*_beginnings(codes)), chronic_codes=chronic_codes)
    return AcquiredOutcome(card, outcome, labs, codes + chronic, check_codes)
