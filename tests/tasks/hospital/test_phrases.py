import duckdb
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from bench.tasks.hospital.definition import OutcomeTerms
from bench.tasks.hospital.phrases import could_hold, terminology_of
from bench.tasks.hospital.terms import BUILT_IN
from bench.text import find_mentions

WORDINGS = (*BUILT_IN, OutcomeTerms(("Crohn's flare", "c. diff", "type 1.5", "délire", "HA")))
PHRASES = [phrase for wording in WORDINGS for phrase in wording.phrases]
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
    return {row for (row,) in duckdb.from_arrow(notes).filter(could_hold(WORDINGS)).project("row").fetchall()}


@given(st.lists(written(), min_size=20, max_size=40))
def test_the_quick_search_loses_no_note_with_a_phrase(texts):
    assert set(find_mentions(texts, terminology_of(WORDINGS))["row"].to_pylist()) <= candidates(texts)


def test_the_quick_search_skips_other_notes():
    assert candidates(["Taking fluids.", "Renal diet, heart failure.", "Blood pressure low; ulcer.", "Bed\nsore"]) == {
        3
    }


def test_an_abbreviation_has_no_plural():
    assert find_mentions(["She has HA.", "Two bed sores."], terminology_of(WORDINGS))["start"].to_pylist() == [8, 4]
