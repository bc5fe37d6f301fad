"""Whether the disease in a passage is long-standing, of an earlier time, or over."""

import re

from .assertion import CLAUSE_END, QUALIFIERS
from .passages import Passage, has, since_last, until_first, words

NOW = words("now today tonight overnight yesterday currently new newly this_(?:admission|stay|shift|morning|am)")
LATER = NOW + "|" + words("then later subsequent* develop* c/b complicat* course post-?op* pod day but however")
"""Words after which a sentence has moved on in time."""
ACUTE_ON_CHRONIC = r"\bacute(?:[ /,-]+(?:on|upon|and|or|vs))*(?:[ /,-]+chronic)?[ -]*$"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.? (?:of )?"
_YEAR = rf"(?:{_MONTH}|\d\d?/)?(?:(?:19|20|21)\d\d|'\d\d)(?![\w/-]| (?:ml|cc|hrs?)\b)"
_STAY = words("admission* admit hospitali[sz]ation* stay visit encounter")
_LONG_AGO = (
    rf"\b(?:in|during) {_YEAR}|{words('years? yrs? months? mos? decades?')} (?:ago|back|earlier)\b"
    rf"|(?<!the )\blast {words('year month winter spring summer autumn')}"
    rf"|{words('last previous prior earlier past another')} (?:\w+ )?{_STAY}"
    rf"|\b(?:in|during|as an?) (?:his |her )?{words('pregnancies childhood child teen* youth college')}"
)
_NO_SUBJECT = words("which this it that has had have is was now since fully completely well already and but appears")


def is_chronic(passage: Passage, chronic: tuple[str, ...]) -> bool:
    """As in "chronic renal failure" and "renal failure, end stage", but not "acute on chronic renal failure"."""
    if not chronic or has(ACUTE_ON_CHRONIC, passage.before):
        return False
    listed = f"(?:{'|'.join(chronic).replace(' ', '[ -]')})"
    before = rf"\b{listed}\.?(?: stage \w+| progressive| severe| stable)?[ -]*$"
    return has(before, passage.before) or has(rf"^ ?[,(-] ?{listed} ?(?:$|[^\w ])", passage.after)


def _has_ended(passage: Passage, how: str) -> bool:
    """As in "resolved AKI" and "AKI, prerenal, now resolved", but not "AKI, hypotension resolved"."""
    ended = rf"(?:{_NO_SUBJECT}[ -])*{words(how)}(?! {words('by to for hypo* hyper* calcium ca')})"
    leading = rf"(?:^|[,;:#(.-] ?|{words('a an the his her has with now well fully')} ){words(how)}"
    return (
        has(rf"(?:^|[,;:(\[=-]) ?{ended}", passage.after)
        or any(has(rf"^(?:- |status: )?{ended}(?! \w+\W*$)", sentence) for sentence in passage.later[:1])
        or has(rf"{leading}(?: from| problems:| issues:|:)?{QUALIFIERS}", passage.before)
    )


def is_resolved(passage: Passage) -> bool:
    said = has(r"^[^,;]*\bresolved\b", passage.after) or has(rf"\bresolution of{QUALIFIERS}", passage.before)
    return (said and passage.mention["negated"]) or _has_ended(passage, "resolved recovered corrected normali[sz]ed")


def is_dated_in_the_past(passage: Passage) -> bool:
    """Its own clause, or the opening of its sentence, names an earlier year or stay."""
    if has(_LONG_AGO, until_first(rf"{LATER}|[,;]", passage.after)) or has(rf"^,? ?\(?{_YEAR}", passage.after):
        return True
    before = since_last(LATER, passage.before)
    opens_so = before == passage.before and re.match(_LONG_AGO, before) is not None
    return not is_current(passage) and (opens_so or has(_LONG_AGO, since_last(CLAUSE_END, before)))


def is_current(passage: Passage) -> bool:
    return has(rf"{NOW}|\bsince\b(?!.* (?:19|20|21)\d\d)", until_first(CLAUSE_END, passage.after))


def is_history(passage: Passage) -> bool:
    """Healed, or in the patient's history with no date."""
    historical, before = passage.mention["historical"], since_last(LATER, passage.before)
    if historical and "history" in passage.mention["section"]:
        return True
    if _has_ended(passage, "healed") or has(rf"\bpast{QUALIFIERS}", before):
        return True
    # In "s/p transfusion for anemia" only the treatment is past.
    treated = has(rf"{words('s/p status_post')} [^,;]+ (?:for|of){QUALIFIERS}", before)
    only_treated = treated and not has(words("h/o hx history pmh* prior previous"), before)
    return historical and not only_treated and not is_current(passage)
