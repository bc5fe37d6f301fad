"""What a mention of an outcome means under `strict`: evidence of onset, a reason to exclude, or neither."""

from enum import StrEnum

from bench.text.flags import ATTRIBUTES

from ..definition import OutcomeTerms
from . import assertion, on_admission, timing
from .passages import Passage, has


class Reading(StrEnum):
    EVIDENCE = "evidence"
    ON_ADMISSION = "present on admission"
    RESOLVED = "resolved"
    PAST = "past"
    CHRONIC = "chronic"
    NEGATED = "negated"
    UNCERTAIN = "uncertain"
    HYPOTHETICAL = "hypothetical"
    OTHER_PERSON = "another person's"
    OTHER_SENSE = "another sense"
    AMBIGUOUS = "ambiguous term"
    NOT_KEPT = "in a heading or a list of consults"


def reading_of(passage: Passage, terms: OutcomeTerms) -> Reading:
    """What one mention means. The first rule that holds decides."""
    if any(has(pattern, passage.marked) for pattern in terms.other_senses):
        return Reading.OTHER_SENSE
    if assertion.is_another_person_s(passage):
        return Reading.OTHER_PERSON
    resolved, present_then = timing.is_resolved(passage), on_admission.stated(passage)
    # ConText also negates "AKI has resolved" and "the ulcer was not present on admission".
    only_timed = (resolved or present_then is False) and not assertion.is_denied(passage)
    if (assertion.is_negated(passage) and not only_timed) or on_admission.is_refused_field(passage):
        return Reading.NEGATED
    if assertion.is_hypothetical(passage):
        return Reading.HYPOTHETICAL
    if assertion.is_uncertain(passage):
        return Reading.UNCERTAIN
    if timing.is_chronic(passage, terms.chronic):
        return Reading.CHRONIC
    if timing.is_dated_in_the_past(passage) or (timing.is_history(passage) and not present_then):
        return Reading.PAST
    if present_then or (present_then is None and on_admission.is_implied(passage)):
        return Reading.ON_ADMISSION
    if resolved:
        return Reading.RESOLVED
    flagged = any(passage.mention[attribute] for attribute in ATTRIBUTES)
    return Reading.EVIDENCE if flagged or passage.mention["kept"] else Reading.NOT_KEPT
