import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.text import Terminology, clean, concept_ids, find_mentions, find_sections, letters_only, split_words
from bench.text.arrays import leftmost_longest


def matched(text, *terms):
    found = find_mentions([text], Terminology.from_terms({term: [term] for term in terms})).to_pylist()
    return [text[mention["start"] : mention["end"]] for mention in found]


@pytest.mark.parametrize(
    ("text", "terms", "expected"),
    [
        ("acute renal failure", ["renal", "renal failure", "acute renal failure"], ["acute renal failure"]),
        ("pseudoanemia anemian anemia2", ["anemia"], []),
        ("Anaemias, oedema, tumours", ["anemia", "edema", "tumor"], ["Anaemias", "oedema", "tumours"]),
        ("hematoma, hemisphere", ["haematoma", "haemisphere"], ["hematoma"]),
        (
            "emboli, biopsies, abscesses, UTIs",
            ["embolus", "biopsy", "abscess", "UTI"],
            ["emboli", "biopsies", "abscesses", "UTIs"],
        ),
        ("has news of H. influenzae", ["ha", "HA", "new", "influenza"], []),
        ("Heart  \n FAILURE, heart-failure", ["heart failure"], ["Heart  \n FAILURE", "heart-failure"]),
        ("heart. Failure", ["heart failure"], []),
        ("x-\nray", ["X-ray"], ["x-\nray"]),
        ("\U0001f600 é \u201cMénière\u2019s disease\u201d", ["Meniere Disease"], ["Ménière\u2019s disease"]),
        ("ane\u0301mie\u00a0grave", ["anémie grave"], ["ane\u0301mie\u00a0grave"]),
        ("[**Medical Record Number 12**]", ["medical record", "number"], []),
        ("[**Medical Record\nNumber 12**] [** anemia", ["medical record", "anemia"], ["anemia"]),
        ("all aids, All; has ALL, AIDS", ["ALL", "AIDS"], ["ALL", "AIDS"]),
        ("ALL LINES INTACT", ["ALL"], []),
        ("aki and chf, ms", ["AKI", "CHF", "MS"], ["aki", "chf"]),
        ("fever", ["FEVER"], ["fever"]),
        ("cat scan", ["CAT", "scan", "", "___"], ["scan"]),
    ],
)
def test_longest_whole_words(text, terms, expected):
    assert matched(text, *terms) == expected


def test_a_lower_case_copy_of_an_abbreviation_does_not_match_the_everyday_word():
    terminology = Terminology.from_terms({"hiv": ["AIDS", "aids"], "ache": ["PAIN", "Pain"]})
    assert find_mentions(["rest aids pain"], terminology)["concept"].to_pylist() == ["ache"]


def test_a_term_of_two_concepts_gives_both():
    terminology = Terminology.from_terms({"virus": ["cold", "Cold"], "chill": ["cold"], "lung": ["COLD"]})
    found = find_mentions(["a cold", "has COLD"], terminology).group_by("row").aggregate([("concept", "list")])
    assert sorted(map(sorted, found["concept_list"].to_pylist())) == [["chill", "lung", "virus"], ["chill", "virus"]]


def test_a_plural_yields_to_a_term_that_is_spelt_so():
    terminology = Terminology.from_terms({"lens": ["glass"], "spectacles": ["glasses"]})
    assert find_mentions(["glasses"], terminology)["concept"].to_pylist() == ["spectacles"]


def test_medical_stop_words_and_headings_are_not_kept():
    terminology = Terminology.from_terms({term: [term] for term in ("patient", "allergies", "ALL")})
    found = find_mentions(["Allergies: patient has allergies and ALL"], terminology)
    assert found["kept"].to_pylist() == [False, False, True, True]


WORDS = st.lists(st.sampled_from(["ab", "cd", "éf", "g1"]), min_size=1, max_size=4).map(" ".join)


@given(st.lists(WORDS, min_size=1, max_size=8, unique=True), st.lists(WORDS, max_size=12).map(" ".join))
def test_matches_are_those_of_a_regular_expression(terms, text):
    assert matched(text, *terms) == re.findall("|".join(sorted(terms, key=len, reverse=True)), text)


def test_a_long_chain_of_overlaps_is_resolved():
    start = np.arange(10_001)
    assert leftmost_longest(start, start + 2).tolist() == list(range(0, 10_001, 2))


PIECES = st.sampled_from(
    [
        *"\n\r\0 .:;,-?()'_*#1\u2019\u2028é",
        "no",
        "PMH",
        "Plan",
        "anemia",
        "[**",
        "**]",
        "2)",
        "if",
        *"|\t[]x\u2610N",
        "   ",
    ]
)


@given(st.lists(st.none() | st.text() | st.lists(PIECES, max_size=30).map("".join), max_size=30))
def test_any_text_gives_the_same_wherever_it_stands_in_a_batch(texts):
    for find in (find_mentions, find_sections):
        found = find(texts).to_pylist()
        backwards = [each | {"row": len(texts) - 1 - each["row"]} for each in find(texts[::-1]).to_pylist()]
        assert found == sorted(backwards, key=lambda each: each["row"])
        assert all(0 <= each["start"] < each["end"] <= len(texts[each["row"]]) for each in found)


def test_a_long_note_without_punctuation():
    found = find_mentions(["no anemia " * 100_000], Terminology.from_terms({"anemia": ["anemia"]}))
    assert found["start"].to_pylist() == list(range(3, 1_000_000, 10))
    assert all(found["negated"].to_pylist())


def test_plain_words():
    texts = pa.chunked_array([["skipped", " The [**Name 1**] Café,\n had ___ B12 1.5 mg. "], [None]])[1:]
    assert split_words(texts).to_pylist() == [["the", "cafe", "had", "b12", "1.5", "mg"], []]
    assert clean(texts).to_pylist() == ["The Café, had B12 1.5 mg.", ""]
    assert letters_only(texts).to_pylist() == ["cafe b mg", ""]


def test_concept_ids_are_fixed_and_distinct():
    assert concept_ids(["anemia", ""]).tolist() == [7955614696373544710, 16294208416658607535]
    names = [f"C{number:07}" for number in range(200_000)]
    assert len(set(concept_ids(names).tolist())) == len(names)
