"""Model-written cases. In each, `term/flags` lists the mentions in order; a term without flags is affirmed."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.text import Terminology, find_mentions

TERMS = [
    *["anemia", "AKI", "ulcer", "pressure ulcer", "fever", "chills", "cough", "pain", "chest pain", "pneumonia"],
    *["heart failure", "edema", "effusion", "pneumothorax", "sepsis", "bleeding", "heparin", "CABG", "DVT", "cancer"],
    *["migraine without aura", "change in vision", "no distress", "C. difficile", "murmur"],
]
TERMINOLOGY = Terminology.from_terms({term: [term] for term in TERMS})
LETTERS = {"negated": "n", "uncertain": "u", "historical": "h", "hypothetical": "i", "other_person": "o"}

PROSE = {
    "Exam is negative for anemia.": "anemia/n",
    "2.No pressure ulcer.": "pressure ulcer/n",
    "Denies anemia, AKI or ulcer.": "anemia/n, AKI/n, ulcer/n",
    "Has anemia, no fever.": "anemia, fever/n",
    "Anemia workup is negative for bleeding.": "anemia, bleeding/n",
    "No fever.Anemia is stable.": "fever/n, anemia",
    "No fever but has anemia.": "fever/n, anemia",
    "No fever; anemia.": "fever/n, anemia",
    "No fever, anemia is worse.": "fever/n, anemia",
    "Denies pain and has a cough.": "pain/n, cough",
    "No edema, + murmur.": "edema/n, murmur",
    "Denies fever, endorses chills.": "fever/n, chills",
    "No pneumothorax, edema or effusion is seen.": "pneumothorax/n, edema/n, effusion/n",
    "No fever, chills, and cough.": "fever/n, chills/n, cough/n",
    "Denies " + "nausea, " * 30 + "or chest pain.": "chest pain/n",
    "Not able to walk the whole length of the long hall at his usual pace from pain.": "pain",
    "Pt w/o edema, neg for DVT.": "edema/n, DVT/n",
    "CXR -ve for pneumonia.": "pneumonia/n",
    "DVT -ve, sepsis +ve.": "DVT/n, sepsis",
    "(-) fever, (+) cough.": "fever/n, cough",
    "He doesn\u2019t have anemia.": "anemia/n",
    "She does not have any fever or chills.": "fever/n, chills/n",
    "Anemia (no bleeding) and AKI.": "anemia, bleeding/n, AKI",
    "Pneumonia was ruled out.": "pneumonia/n",
    "Has anemia and AKI was ruled out.": "anemia, AKI/n",
    "Fever, chills and cough are absent.": "fever/n, chills/n, cough/n",
    "Effusion is not seen.": "effusion/n",
    "Anemia is not improving.": "anemia",
    "AKI has resolved.": "AKI/n",
    "AKI has not resolved.": "AKI",
    "Now pain free.": "pain/n",
    "No change in the effusion.": "effusion",
    "No change in vision or fever.": "change in vision/n, fever/n",
    "Gram negative sepsis.": "sepsis",
    "Non-healing ulcer.": "ulcer",
    "No cause for the anemia was found.": "anemia",
    "Migraine without aura and fever.": "migraine without aura, fever",
    "In no distress or pain.": "no distress, pain/n",
    "No temp above 38.5 or chills per Dr. Lee or cough.": "chills/n, cough/n",
    "No C. difficile or sepsis.": "C. difficile/n, sepsis/n",
    "No [**Name (NI) 12**] anemia, ___ fever.": "anemia/n, fever/n",
    "Pressure ulcer: none.": "pressure ulcer/n",
    "Pressure ulcer: stage 2.": "pressure ulcer",
    "Fever: no, anemia: yes.": "fever/n, anemia",
    "Anemia: no bleeding.": "anemia, bleeding/n",
    "Edema - absent.": "edema/n",
    "Fever? No.": "fever/n",
    "Denies the following: fever, chills.": "fever/n, chills/n",
    "Negative for: fever, chills.": "fever/n, chills/n",
    "CV: no murmur Resp: cough.": "murmur/n, cough",
    "1) no fever 2) anemia.": "fever/n, anemia",
    "R/O pneumonia.": "pneumonia/u",
    "Pneumonia cannot be ruled out.": "pneumonia/u",
    "Cannot exclude pneumonia.": "pneumonia/u",
    "Pneumonia is not excluded.": "pneumonia/u",
    "Fever, ?pneumonia.": "fever, pneumonia/u",
    "Pneumonia? Has fever.": "pneumonia/u, fever",
    "Possible pneumonia with AKI.": "pneumonia/u, AKI",
    "Anemia likely due to bleeding.": "anemia, bleeding",
    "Edema vs. pneumonia.": "edema/u, pneumonia/u",
    "Findings c/w pneumonia.": "pneumonia",
    "Findings not c/w pneumonia.": "pneumonia/n",
    "H/o anemia and cancer, p/w fever.": "anemia/h, cancer/h, fever",
    "Man with a history of heart failure who presents with AKI.": "heart failure/h, AKI",
    "S/p CABG c/b AKI.": "CABG/h, AKI",
    "No history of DVT.": "DVT/nh",
    "A 3-day history of fever.": "fever",
    "A 70-year-old with anemia.": "anemia",
    "A 70 year old anemia patient.": "anemia",
    "Fever prior to sepsis.": "fever, sepsis",
    "Pneumonia two years ago.": "pneumonia/h",
    "At risk for pressure ulcer.": "pressure ulcer/i",
    "Call if you have fever or chills.": "fever/i, chills/i",
    "Monitor for bleeding given anemia.": "bleeding/i, anemia",
    "Heparin for DVT prophylaxis.": "heparin, DVT/i",
    "Her mother had cancer.": "cancer/o",
    "Family history of cancer.": "cancer/ho",
    "Cancer in his father.": "cancer/o",
    "Brought by his daughter with fever.": "fever",
    "No fever The anemia is mild.": "fever/n, anemia",
    "Daughter reports fever.": "fever",
    "Mother had cancer and the patient has anemia.": "cancer/o, anemia",
    "DENIES FEVER OR CHILLS. HAS ANEMIA.": "fever/n, chills/n, anemia",
}
LINES = {
    "heart\nfailure": "heart failure",
    "Heart\r\nFailure: none": "heart failure/n",
    "heart\n\nfailure": "",
    "no\nanemia": "anemia/n",
    "There is no evidence of\nAKI": "AKI/n",
    "No fever\n\nanemia": "fever/n, anemia",
    "No fever\nAnemia\nAKI": "fever/n, anemia, AKI",
    "no fever\nanemia\nno edema\nulcer": "fever/n, anemia, edema/n, ulcer",
    "NO FEVER\rANEMIA": "fever/n, anemia",
    "No pressure ulcer seen on the sacrum today\nAnemia as before": "pressure ulcer/n, anemia",
    "Pressure ulcer: none\nAnemia: yes": "pressure ulcer/n, anemia",
    "Pressure ulcer: no\nAnemia: yes\nFever: denies\nAKI": "pressure ulcer/n, anemia, fever/n, AKI",
    "pressure ulcer: no\nanemia: yes": "pressure ulcer/n, anemia",
    "Pressure Ulcer: No Anemia: Yes": "pressure ulcer/n, anemia",
    "Pressure ulcer - no\nAnemia - yes": "pressure ulcer/n, anemia",
    "Pressure ulcer:\nnone": "pressure ulcer/n",
    "Site: chest\nPain: none": "pain/n",
    "Lungs: no\ncough.": "cough/n",
    "Anemia\nNo fever": "anemia, fever/n",
    "Anemia\nNone of the above": "anemia",
    "- no fever\n- anemia\n- AKI ruled out": "fever/n, anemia, AKI/n",
    "\u2022 no fever \u2022 anemia": "fever/n, anemia",
    "1. no fever\n2. anemia": "fever/n, anemia",
    "Denies:\n- fever\n- chills\n\nAnemia": "fever/n, chills/n, anemia",
    "No fever,\n[**Name 3**]\nchills.": "fever/n, chills/n",
}


def described(texts):
    found = [[] for _ in texts]
    for mention in find_mentions(texts, TERMINOLOGY).to_pylist():
        flags = "".join(letter for name, letter in LETTERS.items() if mention[name])
        assert mention["kept"] == (not flags)
        found[mention["row"]].append(f"{mention['concept']}/{flags}".rstrip("/"))
    return [", ".join(mentions) for mentions in found]


@pytest.mark.parametrize(("text", "expected"), (PROSE | LINES).items())
def test_attributes(text, expected):
    assert described([text]) == [expected]


@given(st.permutations(list(PROSE | LINES)))
def test_a_note_does_not_depend_on_its_neighbours(texts):
    assert described(texts) == [(PROSE | LINES)[text] for text in texts]


@given(st.integers(30, 80), st.sampled_from(["\n", "\r\n", " \n  "]), st.permutations(list(PROSE)))
def test_hard_wraps_change_nothing(width, line_end, sentences):
    notes = [" ".join(sentences[at : at + 4]) for at in range(len(sentences))]
    assert described([line_end.join(textwrap.wrap(note, width)) for note in notes]) == described(notes)


def test_words_of_the_default_vocabulary_take_the_same_attributes():
    found = find_mentions(["Denies chest pain. Has kidney disease, 40mg O2."], None).to_pylist()
    assert [(row["concept"], row["negated"], row["kept"]) for row in found] == [
        ("chest", True, False),
        ("chest pain", True, False),
        ("pain", True, False),
        ("kidney", False, True),
        ("kidney disease", False, True),
        ("disease", False, False),
        ("o2", False, True),
    ]
