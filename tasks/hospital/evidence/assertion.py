"""Whether a passage says that the patient has the disease.

ConText decides by triggers and their scopes, which err both ways on ward notes. Here a scope is checked by what stands
between the trigger and the mention, and a sentence without a known trigger is judged by its topic.
"""

import re

from .forms import says_no
from .passages import Passage, has, since_last, until_first, words

_NO_QUALIFIER = words("of for or and to from with in on at by risk* is was be a an has no but as like incl* that")
QUALIFIERS = rf"(?: (?!{_NO_QUALIFIER})[\w/-]+){{0,4}} $"
"""What may stand between a word and the mention that it speaks of, as in "his *large sacral* ulcer"."""
NEGATION = words(r"no not without w/o denies denied nil never neither nor neg negative none absent free \w+n't")
CLAUSE_END = rf"[,;]| - |{words('but however though although so')}"

_DEFINITE = words("the this his her their existing known current ongoing persistent worsening worsened resolving")
_ASPECT = words(
    "worsening progression healing cause* a?etiolog* source* origin explanation* contributor* reason* work-?up w/u"
    " treatment management aware"
)
_COURSE = words(
    "worsen* improv* persist* progress* deteriorat* resolving unchanged stable looks appears measur* site dressing* dsg"
    " pain will_(?:heal|improve|resolve|shrink|decrease) does_not"
)
_REASON = words(
    "due_to d/t 2/2 secondary_to because_of b/c given despite setting_of i/s/o light_of view_of r/t related_to has had"
    " with w/ develop(?:ed|s) found noted new newly"
)
_TREATING = words("avoid* consider* hold* held stop* transfus* treat* start* order* dos* consult* prn")
_WATCHING = words("monitor* watch* observ* screen* test* eval* check* assess* inspect* surveil*")
_PARTICULARS = words(r"stage stg grade category unstageable \d[\d.x]*_?[cm]m left right l r cr creat* hgb hb hct")

_ABOUT_PREVENTION = words(
    "prevent* prophy* ppx protection precaution* risk* bundle protocol pathway policy guideline* checklist screen*"
    " education teaching leaflet handout booklet awareness audit prevalence scale tool interventions care_plan"
)
_OPENS_A_LIST = words(
    "risks consent* topics teaching education goals side_effects? adverse such_as"
    " complications_(?:explained|discussed|reviewed|covered)"
)
_TOPIC = words(
    "prevent* prophyla* protect* risk* goal* educat* teach* taught counsel* advis* warn* instruct* understand*"
    " importance recogni[sz]e catch detect* develop development_of developing_a get getting keep lead* how"
    " reduce minimi[sz]e lessen limit lower screening testing materials? handout* leaflet* booklet* video* information"
)
_HEDGE = words(
    "potential* possib* worr* concern* suspic* suspect* exclude whether if toward* may might could unlikely consider"
)
_ONLY_FEARED = r" ?(?:from (?:form|develop|occurr)ing|(?:is|as) an? (?:\w+ )?(?:side effect|risk|possible)|can\b)"
_IN_GENERAL = (
    rf"(?:{words('common frequent known leading major')} causes? of|{words('what should')}) (?:an? )?«"
    rf"|{words('makes? making')} «[^¶]*» (?:more|less) likely"
)
"""As in "a common cause of AKI", "asked what a bedsore is" and "should AKI occur"."""
_CAUSED = words("contribut(?:ed|ing)_to explain(?:s|ing)? account*_for responsible_for behind driving exacerbat*")

_TRANSPARENT = words(
    "evidence signs? s/s sx symptoms? concerns? criteria neg negative free suspicio* risk concerning consistent"
    " compatible progress* not no suggestive findings? features? significant remarkable"
)
"""A negation reaches through these, as in "no concern for AKI"."""
_PREPOSITION = words("at from around near over on in to with w/ for during under")
_HEAD = re.compile(rf"(\S+) {_PREPOSITION}(?! {words('suggest indicate support be have represent')})")
_LIST_GOES_ON = words(
    "and noted seen present observed found identified evident visible etc at_this on_exam* this_shift"
)
_RETRACTED = r"^ (?:(?:is|was) )?(?:(?:actually|in fact|really) an? |\w+ed in error|reclassified as (?!stage))"


def taken_for_granted(passage: Passage) -> bool:
    """The disease is spoken of as there, as in "his ulcer", "the cause of AKI" and "if anemia worsens"."""
    before, after = passage.before, passage.after
    return (
        has(rf"(?:{_DEFINITE}|{_ASPECT} (?:of|for|to)|{words('as since because')} \w+ (?:has|is)){QUALIFIERS}", before)
        or has(words("out_of away_from") + QUALIFIERS, before)
        or has(rf"^ (?:(?:on|to) [\w ]{{1,25}}? )?(?:is |was |has |continues to )?{_COURSE}", after)
        or has(r"^ (?:is|was) (?:\w+ )?(?:due to|2/2|secondary to|from|related to)", after)
    )


def _is_the_reason(passage: Passage) -> bool:
    """The disease is why something is done or feared, as in "avoid ACEi for AKI" and "risk of falls with anemia"."""
    clause = since_last(CLAUSE_END, passage.before)
    treated = has(rf"{_TREATING}.* for{QUALIFIERS}", clause) and not has(rf"{_WATCHING}|{words('risk* call*')}", clause)
    return treated or has(
        rf"{words('for of reduce relieve avoid*')} \w.* {words('with from on in to')}{QUALIFIERS}", clause
    )


def _only_a_topic(passage: Passage, cues: str, clause_end: str = CLAUSE_END) -> bool:
    """One of the cues comes before the mention, and nothing after it makes the disease this patient's own."""
    clause = since_last(clause_end, passage.before)
    own = has(rf"{_REASON}{QUALIFIERS}|{_PARTICULARS}", since_last(cues, clause))
    return has(cues, clause) and not own and not has(rf"^.{{0,15}}{_PARTICULARS}", passage.after)


def is_hypothetical(passage: Passage) -> bool:
    """A risk, a goal, teaching, consent or a protocol."""
    if has(rf"^ (?:care |management |\w+ion |\w+ (?:and|&) )?{_ABOUT_PREVENTION}", passage.after):
        return True
    if has(_IN_GENERAL, passage.marked):
        return True
    if taken_for_granted(passage) or _is_the_reason(passage):
        return False
    return bool(
        passage.mention["hypothetical"]
        or _only_a_topic(passage, _TOPIC)
        or _only_a_topic(passage, _OPENS_A_LIST, ";")
        or has(rf"{_WATCHING}.* for{QUALIFIERS}", since_last(CLAUSE_END, passage.before))
        or re.match(_ONLY_FEARED, passage.after)
        or has(r"^ assessment (?:completed?|done|performed)", passage.after)
    )


def is_uncertain(passage: Passage) -> bool:
    """The disease is in doubt, and not only its cause."""
    # "Suspected deep tissue injury" is the name of a stage.
    if taken_for_granted(passage) or has(r"\bsusp(?:ected|\.)? «(?:deep tissue|dti)", passage.marked):
        return False
    if has(_CAUSED + QUALIFIERS, passage.before):
        return False
    if has(r"^ ?\(.* (?:vs|versus)\b", passage.after):
        return _only_a_topic(passage, rf"{_HEDGE}|\?")
    return bool(passage.mention["uncertain"] or (_only_a_topic(passage, _HEDGE) and not _is_the_reason(passage)))


def is_denied(passage: Passage) -> bool:
    """A negation before the mention is meant for it, and not for something else."""
    if not has(NEGATION, passage.before):
        return False
    reach = since_last(NEGATION, passage.before)
    *items, item = re.split(r",|(?<!\bw)(?<!\bc)(?<!\bs)/| or | and ", reach)
    if any(not has(_TRANSPARENT, head) for head in _HEAD.findall(item)) or has(rf"{_ASPECT} of{QUALIFIERS}", item):
        return False  # "no odor at the ulcer"
    if has(r"^ (?:\w+ed|done|given)(?: \w+)? \($", reach):
        return False  # "contrast not given (AKI)"
    if has(rf"{words('the his her')}{QUALIFIERS}", item):
        return False  # "did not uncover the ulcer"
    if has(words("or nor"), passage.after):
        return True
    if items and has(words(r"not_\w+(?:ing|ed) not_on not_an?"), passage.before) and " or " not in reach:
        return False  # "not making urine, AKI"
    list_is_over = has(r"^[^,]*(?:,| and )[^,]*$| or [^,]*,[^,]*$", reach) and " or " not in since_last(",", reach)
    return not (list_is_over and has(rf"^ (?!{_LIST_GOES_ON})\w", passage.after))  # "no pain, ulcer dressed"


def is_negated(passage: Passage) -> bool:
    if says_no(passage) or has(_RETRACTED, passage.after):
        return True
    answered = has(rf"{NEGATION}|{words('n 0 false ruled_out excluded')}", until_first(r"[,;]", passage.after))
    return bool(passage.mention["negated"]) and (is_denied(passage) or answered or not has(NEGATION, passage.before))


def is_another_person_s(passage: Passage) -> bool:
    others = words(
        "wife husband spouse partner friend roommate neighbou?r baby sons daughters sisters brothers parents"
    )
    if has(rf"{others}(?:'s| (?:has|had|are|is|(?:died|passed away) (?:of|from))){QUALIFIERS}", passage.before):
        return True
    in_family_history = passage.mention["section"] == "family_history"
    return bool(passage.mention["other_person"]) and (
        in_family_history or not has(rf"\bthe{QUALIFIERS}", passage.before)
    )
