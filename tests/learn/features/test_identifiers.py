import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.features import FeatureOptions
from bench.core.privacy import MIN_PATIENTS
from bench.learn.features import examples_of, featuriser, identifiers
from bench.learn.features.identifiers import is_identifier, mask_identifiers
from bench.models.classic.findings import learn_levels
from tests.learn.features.cohorts import Timeline, cohort_of, featurise, folder_in, spelled

IDENTIFIERS = [
    *["4481920", "00448", "4481", "4,481,920", "MRN4481920", "MRN: 448-19-20", "zq48k29", "x7k9q2", "AB123456C"],
    *["617-555-0143", "(617) 555-0143", "617.555.0143", "617 555 0143", "555-0143", "+44 20 7946 0958", "pager 617"],
    *["01 99 00 12 34", "020 7946 0958", "123-45-6789", "S17-4481", "3fa85f64-5717-4562-b3fc-2c963f66afa6"],
    *["03/14/2021", "3/14/21", "2021-03-14", "2021-03-14T17", "14.03.2021", "14 March 2020", "Mar 14th, 2020"],
    *["14-Mar-21", "14mar2021", "quokka.wombat@example.org", "Quokka_Wombat@mail.example.org", "10.23.41.77"],
    "https://example.org/quokka",
]
CLINICAL = [
    *["b12", "hba1c", "t2n0m0", "pt3an1bmx", "ypt2n0m0r0", "covid19", "covid-19", "sars-cov-2", "cd117", "ca125"],
    *["h1n1", "spo2", "v600e", "g2p1001", "e4v5m6", "l4l5s1", "s1q3t3", "e11.9", "q4h", "5fu", "x3d", "25ohd3"],
    *["7", "98.6", "120", "120/80", "0.125", "1000", "0800", "1,200", "250,000", "500mg", "1000mg", "2.5x3.0x1.2cm"],
    *["3/12", "10-20", "2019", "vitamin b12", "may 2", "-nephr-", "carci-", "cpap@10", "+2"],
]


def test_identifiers_are_told_from_clinical_terms():
    assert [term for term in IDENTIFIERS if not is_identifier(term)] == []
    assert [term for term in CLINICAL if is_identifier(term)] == []


@given(st.from_regex(r"[a-z]{0,4}[0-9]{5,12}[a-z]{0,2}", fullmatch=True), st.sampled_from(["{}", "mrn {}", "-{}"]))
def test_a_long_run_of_digits_is_an_identifier_wherever_it_stands(code, phrase):
    assert is_identifier(phrase.format(code))


@given(st.lists(st.sampled_from(IDENTIFIERS + CLINICAL), max_size=6).map(" ; ".join))
def test_arrow_and_python_find_the_same_spans(text):
    assert mask_identifiers(pa.array([text]))[0].as_py() == re.sub(identifiers._SPAN, " ", text)


def test_a_long_blob_such_as_a_letterhead_s_logo_is_an_identifier():
    assert is_identifier("f" * 200_000 + "0")


def everyone(cache, text, **traits):
    return cohort_of(cache, [Timeline([text]) for _ in range(2 * MIN_PATIENTS)], **traits)


@pytest.mark.parametrize("name", ["words", "affixes", "observations", "mentions"])
def test_no_piece_of_an_identifier_enters_a_vocabulary_however_many_people_have_it(name, cache):
    text = " ".join(f"fever {identifier} fever;" for identifier in IDENTIFIERS)
    learned = featurise(name, everyone(cache, text), cache)[2]
    plain = featurise(name, everyone(cache, "fever"), cache)[0].vocabulary
    assert set(featuriser(name, FeatureOptions(), cache).terms(learned)) == set(plain) != set()


def test_nor_under_the_protocol_that_keeps_only_letters(cache):
    cohort = everyone(cache, "fever quokka.wombat@example.org", letters_only=True)
    assert featurise("words", cohort, cache)[0].vocabulary == ("fever",)


@pytest.mark.parametrize("name", ["words", "affixes", "mentions"])
def test_clinical_terms_stay_and_so_does_a_word_that_is_also_in_an_identifier(name, cache):
    text = "b12, hba1c, covid19, mi, 14, 98.6, t2n0m0. Seen on 03/14/2021 by mi@example.org"
    kept = {"b12", "hba1c", "covid19", "mi"} | (set() if name == "mentions" else {"14", "98.6", "t2n0m0"})
    assert kept <= set(featurise(name, everyone(cache, text), cache)[0].vocabulary)


def test_a_terminology_s_ids_are_not_identifiers(cache, tmp_path):
    (tmp_path / "terms.csv").write_text("concept,term\n386661006,fever\n")
    concepts = featurise("observations", everyone(cache, "fever"), cache, terminology=tmp_path / "terms.csv")[0]
    assert concepts.vocabulary == ("386661006",)


def test_a_vocabulary_stored_by_0_2_0_reads_dates_as_it_did(cache):
    learned, applied, words = folder_in(cache), folder_in(cache), featuriser("words", FeatureOptions(), cache)
    (learned / "vocabulary.json").write_text('["fever", "14", "2021"]')
    (learned / "reading.json").write_text('{"letters_only": false, "limit": 9}')
    words.apply(learned, everyone(cache, "fever 03/14/2021"), applied)
    assert spelled(words.open(learned, applied), 0) == ["fever", "14", "2021"]


def test_the_levels_of_a_measured_term_hold_no_record_number(cache):
    cohort = everyone(cache, "record 4481923. sodium 137.5.")
    examples = examples_of(cohort, {"mentions": featurise("mentions", cohort, cache)[0]})
    assert np.unique(learn_levels(examples)["levels"]).tolist() == [137.5, 4480000]
