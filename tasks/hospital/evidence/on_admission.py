"""Whether a passage says that the disease came with the patient: that it was present on admission, or POA."""

import re

from .assertion import QUALIFIERS
from .passages import Passage, has, since_last, until_first, words
from .timing import ACUTE_ON_CHRONIC, LATER, is_current

_WARD = rf" (?:to|in|on) (?:the |this |our )?{words('*icu ccu csru itu hdu unit floor ward')}"
_ADMISSION = (
    rf"(?:the )?(?:time of )?(?:hospital |this |initial |ed )?{words('admission admit adm arrival presentation')}"
    rf"(?! of\b|{_WARD})"
)
# POA is also a power of attorney.
_POA = rf"\bpoa\b(?!\)? {words('aware notified updated informed called consent* at_bedside agree*')})"
_ATTORNEY = words(
    "with to by per and daughter son wife husband sister brother niece family his her the medical health*"
)
_THEN = (
    rf"(?:{words('on at upon since from before prior_to pre-?dat*')} {_ADMISSION}|{_POA}|{words('o/a pta')}"
    rf"|\b(?:when|before) (?:\w+ ){{0,2}}{words('admitted arrived came_in came_(?:up_)?from')}"
    rf"|{words('before prior_to pre-?dat*')} (?:this |the )?(?:current )?{words('hospitali[sz]ation stay')})"
)
_NO_SUBJECT = words(
    "which that it this these wound area was were is already likely also as first present noted there documented seen"
    " found identified unchanged known not non wasn't hospital acquired"
)
_DENIAL = words("not non wasn't absent intact none clear normal no")
_UNTICKED, _TICKED = r"(?:☐|□|\[ ?\]|\( \))", r"(?:☒|☑|\[x\]|\(x\))"
_ANSWERED_NO = (
    rf"\)?(?:[ :=?|-]+(?:{words('n no false 0 unknown n/a')}(?! ?{_UNTICKED})|{_UNTICKED} ?y|y(?:es)? {_UNTICKED}"
    rf"|{_TICKED} ?no?\b)|:$)"
)
_STAGE_FIELD = rf"{words('stage staging category grade')} ?: ?(?:stage )?{words('[1-4] i{1,3} iv unstageable')}"
_ARRIVED = (
    rf"{words('admitted adm admit arrived came transferred brought')}(?: in| here| to us| to (?:the )?hospital)?"
    r"(?: (?:on )?[\d/-]+)?(?: (?:from|via) [\w ]{1,25}?)?"
)
_CAME_WITH = (
    rf"(?:{_ARRIVED}|\bpresented(?: to (?:the )?\w+)?|{words('who_presents admission')}) {words('with w/ for in')}"
    rf"|{words('p/w a/w')}|\b(?:admi(?:t|tting|ssion) (?:diagnos[ei]s|dx)|reason for admission) ?:"
)
_FROM_BEFORE = words(r"pre-?_?existing pre-?_?admission community\Wacquired no[nt]\Whospital\Wacquired inherited")
_ELSEWHERE = rf"(?:the |an? |his |her )?{words('home community osh snf nh ltc rehab nursing_home care_home outside')}"
_LONGEST_LEAD = 40
"""The most characters between "on admission" and a mention that follows it."""


def _statement(text: str, own_sentence: bool) -> bool | None:
    """What some text after a mention says of its presence on admission. None if it speaks of something else."""
    found = re.search(_THEN, text)
    if not found:
        return None
    between, rest = text[: found.start()], text[found.end() :]
    item = since_last(r"[,;(]", between)
    has_subject = has(r"\w", re.sub(_NO_SUBJECT, "", item))
    if found[0] == "poa" and (has(rf"{_ATTORNEY}[ (/]+$", between) or has(r"^(?::| is) (?!y|n|true|false)\w", rest)):
        return None
    if own_sentence:
        of_another = has(words("cr creat* hgb hb hct from"), item) or (has_subject and item != between)
        if has(LATER, between) or (of_another and not has(_DENIAL, item)):
            return None
    elif has_subject or item != between or not has("present|there|poa", text[: found.end()]):
        return None
    return not (has(_DENIAL, item) or has(f"^{_ANSWERED_NO}", rest))


def stated(passage: Passage) -> bool | None:
    """Whether what follows the mention says that it was present on admission, or that it was not. None if neither."""
    statements = (_statement(text, not place) for place, text in enumerate([passage.after, *passage.later]))
    return next((statement for statement in statements if statement is not None), None)


def is_refused_field(passage: Passage) -> bool:
    """A form that asks for the disease on admission and says no, as in "Pressure injury POA: N", with no stage."""
    asked = has(rf"^ *\(?(?:present )?{_THEN}{_ANSWERED_NO}", " ".join([passage.after, *passage.later[:1]]))
    return asked and not has(_STAGE_FIELD, " ".join([passage.after, *passage.later[:3]]))


def _leads_to_it(lead: str) -> bool:
    """As in "On admission, ulcer noted" and "POA: rash, ulcer", but not "pneumonia POA, AKI"."""
    found = re.search(_THEN, lead)
    if not found or has(rf"{_ATTORNEY}[ (/]+poa\b", lead):
        return False
    gap = lead[found.end() :]
    same_clause = not has("[,;]", gap) or gap.startswith(":") or not lead[: found.start()].strip()
    return same_clause and len(gap) < _LONGEST_LEAD and not has(rf"{_DENIAL}|^{_ANSWERED_NO}", gap)


def is_implied(passage: Passage) -> bool:
    """As in "admitted with AKI", "chronic anemia" and "ulcer from the nursing home"."""
    before, after = since_last(f"{LATER}|;", passage.before), until_first(LATER, passage.after)
    under_heading = passage.earlier.endswith(":") and before == passage.before
    lead = f"{passage.earlier} {before}" if under_heading else before
    return not is_current(passage) and (
        _leads_to_it(lead)
        or has(_CAME_WITH, lead)
        or has(_FROM_BEFORE + QUALIFIERS, before)
        or (has(words("chronic long-?_?standing baseline") + QUALIFIERS, before) and not has(ACUTE_ON_CHRONIC, before))
        or has(rf"^.{{0,40}}(?:{_FROM_BEFORE}|\b(?:from|since) {_ELSEWHERE}(?! med| dose))", after)
        or has(rf"^.{{0,40}}{words('acquired developed started sustained')} (?:at|in) {_ELSEWHERE}", passage.after)
    )
