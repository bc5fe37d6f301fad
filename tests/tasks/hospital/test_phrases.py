import duckdb
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.tasks.hospital.definition import OutcomeTerms
from bench.tasks.hospital.evidence.phrases import PhraseFinder
from bench.tasks.hospital.terms import BUILT_IN
from bench.text import find_mentions
from bench.text.rules import load_rules
from bench.text.variants import variants

WORDINGS = (*BUILT_IN, OutcomeTerms(("Crohn's flare", "c. diff", "type 1.5", "délire", "HA")))
FINDER = PhraseFinder(WORDINGS)
CONDITION = FINDER.could_hold()
PHRASES = [phrase for _, _, phrases in FINDER._wordings for phrase in phrases[:: 1 + len(phrases) // 60]]
BETWEEN = [" ", "\n", " \r\n\t", "-", "-\n", " [**Name (NI) 7**] ", "[**2150-3-1**]", " ___ ", "'s ", "\xa0", "\u2013"]
SPELLINGS = [str, str.upper, str.title, lambda text: text.replace("e", "é"), lambda text: text.replace("a", "a\xad")]


@st.composite
def written(draw):
    phrase = draw(st.sampled_from(PHRASES)) + draw(st.sampled_from(["", "s", "'s"]))
    phrase = draw(st.sampled_from(SPELLINGS))(phrase).replace(" ", draw(st.sampled_from(BETWEEN)))
    return (
        draw(st.sampled_from(["", "2.", "has ", "#", "x_", "[**a**]"])) + phrase + draw(st.sampled_from(["", ".", ":"]))
    )


def candidates(texts):
    notes = pa.table({"row": range(len(texts)), "text": texts})
    return {row for (row,) in duckdb.from_arrow(notes).filter(CONDITION).project("row").fetchall()}


@settings(max_examples=10)
@given(st.lists(written(), min_size=20, max_size=40))
def test_the_quick_search_loses_no_note_with_a_phrase(texts):
    assert set(find_mentions(texts, FINDER.terminology)["row"].to_pylist()) <= candidates(texts)


def test_the_quick_search_finds_every_phrase_with_its_misspellings_and_variants():
    phrases = pa.array([phrase for _, _, phrases in FINDER._wordings for phrase in phrases], pa.large_string())
    texts = phrases.to_pylist() + variants(phrases, load_rules())[1].to_pylist()
    found = set(find_mentions(texts, FINDER.terminology)["row"].to_pylist())
    assert len(found) > 10_000 and [texts[row] for row in found - candidates(texts)] == []


def test_the_quick_search_skips_other_notes():
    assert candidates(["Taking fluids.", "Renal diet, heart failure.", "Blood pressure low; ulcer.", "Bed\nsore"]) == {
        3
    }


def test_an_abbreviation_has_no_plural():
    assert find_mentions(["She has HA.", "Two bed sores."], FINDER.terminology)["start"].to_pylist() == [8, 4]


def test_each_pattern_of_the_quick_search_is_small_enough_for_a_fast_automaton():
    patterns = PhraseFinder(BUILT_IN).could_hold().split(" OR ")[1:]
    assert 1 < len(patterns) < 10 and max(map(len, patterns)) < 7_000
