from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bench.core.features import FeatureOptions
from bench.learn.features import featuriser, ngrams
from bench.utils.cache import Cache
from tests.learn.features.cohorts import Timeline, cohort_of, featurise


def counted(cache, timelines, apply_to=None, min_people=1):
    """The input, its terms, and each step's counts by term."""
    cohort, new = cohort_of(cache, timelines), apply_to and cohort_of(cache, apply_to)
    found, _, learned = featurise("ngrams", cohort, cache, new, min_people=min_people)
    terms = featuriser("ngrams", FeatureOptions(), cache).terms(learned)
    rows = found.counts(np.arange(len((new or cohort).steps))).toarray()
    return found, terms, [{terms[term]: row[term] for term in np.flatnonzero(row)} for row in rows]


def test_it_counts_words_marks_pairs_and_runs(cache):
    [step] = counted(cache, [Timeline(["Cough? Cough, rash"])])[2]
    runs = {"cou-": 2, "-coug-": 2, "-ough-": 2, "-ugh": 2, "ras-": 1, "-rash-": 1, "-ash": 1}
    assert step == {"cough": 2, "rash": 1, "?": 1, ",": 1, "cough cough": 1, "cough rash": 1} | runs


def test_a_new_word_has_its_known_runs_and_parts_a_pair(cache):
    [step] = counted(cache, [Timeline(["no nephritis"])], [Timeline(["no nephroma nephritis"])])[2]
    assert step["-neph-"] == 2 and not {"nephroma", "no nephritis"} & set(step)


@given(st.lists(st.lists(st.sampled_from(["ache", "back", "cold", "dry"]), max_size=6), min_size=1, max_size=5))
def test_pairs_are_those_within_each_step(tmp_path_factory, steps):
    found = counted(Cache(tmp_path_factory.mktemp("pairs")), [Timeline([" ".join(step) for step in steps])])[2]
    for step, counts in zip(steps, found, strict=True):
        assert {term: count for term, count in counts.items() if " " in term} == Counter(map(" ".join, pairwise(step)))


def test_no_word_pair_or_run_is_of_fewer_people_than_the_floor(cache):
    timelines = [Timeline(["Zebulon red rash"] * 3) for _ in range(10)] + [Timeline(["rash red"]) for _ in range(11)]
    timelines += [Timeline(["Zebulon red rash"], split="test") for _ in range(5)]
    terms = counted(cache, timelines, min_people=11)[1]
    assert set(terms) == {"red", "rash", "rash red", "red-", "-red", "ras-", "-rash-", "-ash"}


def test_an_identifier_gives_no_term(cache):
    terms = counted(cache, [Timeline(["ok mrn4481920 jane.roe@example.org 617-555-0123 ok"])] * 12)[1]
    assert set(terms) == {"ok"}


def test_a_large_corpus_is_sampled_and_the_commonest_terms_stay(cache, monkeypatch):
    monkeypatch.setattr("bench.learn.features.note_lists.VALUES_AT_ONCE", 10)
    monkeypatch.setattr(ngrams, "SAMPLED_WORDS", 30)
    monkeypatch.setattr(ngrams, "MAX_RUNS", 4)
    found, terms, _ = counted(cache, [Timeline([f"fever {number}"]) for number in range(100)])
    assert found.sizes == (16, 15, 4) and set(terms[-4:]) == {"fev-", "-feve-", "-ever-", "-ver"}


def test_the_weights_of_words_add_up_to_those_of_the_terms(cache):
    found, terms, _ = counted(cache, [Timeline(["Dry cough, no rash.", "", "rash rash"])])
    steps, weights = np.arange(3), np.random.default_rng(0).normal(size=(3, len(terms)))
    words = found.word_weights(steps, sparse.csr_array(weights))
    assert [sum(step.values()) for step in words] == pytest.approx((found.counts(steps) * weights).sum(1), abs=1e-5)
    assert [set(step) for step in words] == [{"dry", "cough", ",", "no", "rash", "."}, set(), {"rash"}]
