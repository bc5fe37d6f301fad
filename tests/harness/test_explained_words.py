"""Terms' weights as the weights of whole words."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.harness.inference.explain.clusters import typical_words
from bench.harness.inference.explain.drivers import leading
from bench.harness.inference.explain.words import word_weights
from bench.learn.features.affixes import affixes_of
from bench.text import load_terminology


def placed(texts, terms, terminology=None):
    """For each text, the weights of its words, given those of its terms."""
    rows = [
        {"row": at, "text": at, "term": term, "weight": weight}
        for at, own in enumerate(terms)
        for term, weight in own.items()
    ]
    texts = pa.array(texts)
    words, weights = word_weights(texts, terminology, pa.Table.from_pylist(rows), len(texts))
    return [{words.shown(word, texts): row[word] for word in np.flatnonzero(row)} for row in weights.toarray()]


def test_a_fragment_or_a_pair_gives_its_weight_to_the_words_that_hold_it():
    terms = {"-ehydr-": 1.0, "-ion": 0.5, "sacral redness": 0.5, ",": 9.0, "absent": 9.0}
    assert placed(["Dehydrated, dehydration. Sacral\nREDNESS, not rednesses."], [terms]) == [
        {("Dehydrated", ""): 0.5, ("dehydration", ""): 1.0, ("Sacral", ""): 0.25, ("REDNESS", ""): 0.25}
    ]


def test_a_word_is_told_apart_by_its_context_and_gets_only_its_own_readings():
    text = "No ARDS on Monday. ARDS today. Mother had cancer."
    terms = {"ards": 1.0, "ards [affirmed]": 2.0, "ards [negated]": -4.0, "cancer": 1.0}
    assert placed([text], [terms]) == [
        {("ARDS", "negated"): -3.5, ("ARDS", ""): 2.5, ("cancer", "about someone else"): 1.0}
    ]


def test_a_term_in_another_spelling_stands_for_its_words():
    assert placed(["😀 Fièvre. No rash"], [{"Fièvre": 1.0, "no rash": 1.0}]) == [
        {("Fièvre", ""): 1.0, ("No", ""): 0.5, ("rash", "negated"): 0.5}
    ]


def test_a_concept_falls_on_its_whole_phrase(tmp_path, cache):
    (tmp_path / "terms.csv").write_text("concept,term\nC01,pressure ulcer\nC01,bedsore\n")
    found = placed(
        ["No bedsore. A pressure\nulcer is seen."],
        [{"C01 [kept]": 1.0, "-ulcer-": 0.5}],
        load_terminology(tmp_path / "terms.csv", cache),
    )
    assert found == [{("pressure ulcer", ""): 1.5}]


@given(
    st.lists(
        st.lists(st.sampled_from(["no", "fever", "feverish", "b12", "İlaç", "but"]), min_size=1, max_size=6),
        min_size=1,
        max_size=4,
    )
)
def test_no_weight_is_lost_or_moved_to_another_text_in_any_batch(notes):
    terms = [
        {name: 1.0 for word in note if word.isascii() for name in [word, *affixes_of(word)]} | {"!": 0.0}
        for note in notes
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bench.text.batches.BATCH_BYTES", 40)
        found = placed([" ".join(note) for note in notes], terms)
    for note, own, weights in zip(notes, terms, found, strict=True):
        assert sum(weights.values()) == pytest.approx(sum(own.values()))
        assert {word.text for word in weights} <= set(note)


def test_negligible_weights_are_dropped():
    assert leading(np.array([0.01, -2.0, 0.5, 0.0]), 9).tolist() == [1, 2]
    assert leading(np.array([1e-4, -2e-4]), 9).tolist() == []


def test_typical_words_set_a_cluster_apart():
    texts = pa.array(["patient with cough", "patient with no cough"] * 5)
    assert typical_words(texts, np.array([0, 3] * 5)) == {0: [("cough", "")], 3: [("cough", "negated")]}
