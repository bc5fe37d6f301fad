import numpy as np
import pytest

from bench.core.errors import UserError
from bench.core.features import FEATURISERS, FeaturiserCard, missing_data, what_is_read
from bench.core.privacy import MIN_PATIENTS
from bench.learn.features import examples_of, note_lists, notes
from bench.text import Flag
from bench.utils.cache import Cache
from tests.learn.features.cohorts import Timeline, cohort_of, featurise, spelled


def shared(*steps, **fields):
    return [Timeline(list(steps), **fields) for _ in range(MIN_PATIENTS)]


@pytest.mark.parametrize("name", ["observations", "mentions", "words"])
def test_a_term_needs_enough_training_patients(name, cache):
    timelines = [
        *shared("fever."),
        *shared("cough.")[1:],
        *shared("rash.", "rash.", patient="one person"),
        *shared("cough, edema.", split="valid"),
        *shared("cough, edema.", split="test"),
    ]
    terms, _, learned = featurise(name, cohort_of(cache, timelines), cache)
    assert terms.vocabulary == ("fever",)
    assert {file.name for file in learned.iterdir()} <= {"vocabulary.json", "reading.json"}


def test_words_come_in_reading_order_however_the_work_is_divided(cache, monkeypatch):
    monkeypatch.setattr(notes, "NOTES_AT_ONCE", 3)
    monkeypatch.setattr(note_lists, "VALUES_AT_ONCE", 4)
    own = Timeline([["Rash then [**Name 12**] cough", None, "FEVER, rash"], [], "", "cough"], "test")
    words, remarks, _ = featurise("words", cohort_of(cache, [own, *shared("fever cough rash name")]), cache)
    assert [spelled(words, step) for step in range(4)] == [["rash", "cough", "fever", "rash"], [], [], ["cough"]]
    assert spelled(words, len(words.offsets) - 2) == ["fever", "cough", "rash", "name"]
    assert remarks == []


def test_new_notes_are_read_as_the_training_notes_were(cache):
    trained = cohort_of(cache, shared("the fever is 39 with cough and rash"), letters_only=True, max_tokens=2)
    new = cohort_of(cache, [Timeline(["the rash is 39, cough, fever, cough"], "test")])
    words, remarks, _ = featurise("words", trained, cache, apply_to=new)
    assert spelled(words, 0) == ["rash", "cough"]
    assert remarks == ["A step is read up to 2 words, which cuts off 50.0% of them."]


def test_observations_are_distinct_and_affirmed(cache):
    own = Timeline([["Rash. No cough.", "Fever. Rash. Her mother has edema."]], "test")
    observations, _, _ = featurise("observations", cohort_of(cache, [own, *shared("fever, cough, rash, edema")]), cache)
    assert spelled(observations, 0) == ["rash", "fever"]


def test_unnegated_observations_keep_the_past_and_the_uncertain(cache):
    own = Timeline([["History of rash. No cough.", "Possible fever. Rash. Her mother has edema."]], "test")
    observations, _, _ = featurise("unnegated", cohort_of(cache, [own, *shared("fever, cough, rash, edema")]), cache)
    assert spelled(observations, 0) == ["rash", "fever", "edema"]


def test_the_paper_protocol_takes_terms_from_positives_and_keeps_the_first(cache):
    timelines = [
        Timeline(["edema, rash, rash, cough, fever"]),
        *shared("fever, cough, rash", label=1),
        *shared("edema"),
    ]
    cohort = cohort_of(cache, timelines, positive_vocabulary=True, max_observations=2)
    assert spelled(featurise("observations", cohort, cache)[0], 0) == ["rash", "cough"]


def test_mentions_keep_their_context_and_number(cache):
    own = Timeline([["Zzyzx. No cough.", "Hemoglobin 7.5."]], "test")
    mentions, _, _ = featurise("mentions", cohort_of(cache, [own, *shared("cough, hemoglobin")]), cache)
    assert spelled(mentions, 0) == ["cough", "hemoglobin"]
    assert mentions.flags[:2].tolist() == [Flag.NEGATED, Flag.KEPT]
    np.testing.assert_array_equal(mentions.numbers[:2], [np.nan, 7.5])


def test_a_cohort_without_text_has_observations_alone(cache):
    cohort = cohort_of(cache, [Timeline([["C2", "C9", "C1", "C2"], []]), *shared(["C1", "C2"])], given=True)
    observations, _, _ = featurise("observations", cohort, cache)
    assert [spelled(observations, 0), spelled(observations, 1)] == [["C2", "C1"], []]
    assert not examples_of(cohort, {}).steps.characters.any()
    for name in ("words", "mentions", "text", "encoder"):
        with pytest.raises(UserError, match="no text"):
            featurise(name, cohort, cache)


@pytest.mark.parametrize("name", ["observations", "mentions", "words"])
def test_too_few_patients_give_no_terms_and_say_so(name, cache):
    terms, remarks, _ = featurise(name, cohort_of(cache, [Timeline(["fever"])]), cache)
    assert terms.offsets.tolist() == [0, 0]
    assert f"No {name} occur for enough training patients" in remarks[0]


def test_raw_text_is_each_step_s_notes_as_written(cache):
    own = Timeline([["Fièvre, MRN 4481920\n\n", None, "Cough"], [], "", "Rash"], "test")
    texts, _, learned = featurise("text", cohort_of(cache, [own]), cache)
    assert [texts[step] for step in range(4)] == ["Fièvre, MRN 4481920" + "\n" * 6 + "Cough", "", "", "Rash"]
    assert not list(learned.iterdir())


def test_a_model_is_told_what_the_data_lacks_and_a_row_what_it_reads(cache, monkeypatch):
    with_text, without = (cohort_of(cache, [Timeline([["C1"]])], given).layout() for given in (False, True))
    assert missing_data(FEATURISERS, with_text) == "It reads structured data, and this data has none."
    assert missing_data(FEATURISERS.keys() - {"structured"}, with_text) == missing_data(["observations"], without) == ""
    assert missing_data(["observations", "words", "text"], without) == "It reads text, and this data has none."
    monkeypatch.setitem(FEATURISERS, "labs", FeaturiserCard("", needs="events", reads="structured"))
    found = [what_is_read(inputs) for inputs in ([], ["words", "text"], ["labs"], ["labs", "words"])]
    assert found == [None, "notes", "structured", "both"]


def test_a_cache_may_have_any_name(tmp_path):
    cache = Cache(tmp_path / "it's [a] *cache?")
    assert featurise("words", cohort_of(cache, shared("fever")), cache)[0].vocabulary == ("fever",)


@pytest.mark.parametrize("cached", [False, True])
def test_examples_have_gaps_lengths_and_patients(cache, cached):
    timelines = [Timeline(["é", ["ab", "cde"]], patient="b"), Timeline([""], label=1), Timeline(["x"], patient="b")]
    examples = examples_of(cohort_of(cache, timelines, class_weights=True), {}, cache if cached else None)
    assert examples.steps.gaps.tolist() == [5, 24, 5, 5]
    assert examples.steps.characters.tolist() == [1, 5, 0, 1]
    assert examples.patient.tolist() == [0, 1, 0]
    assert examples.weights().tolist() == [[1], [2], [1]]


def test_affixes_are_shared_though_their_words_are_not(cache):
    rare = [Timeline([f"{letter * 2}oma, rash rash, 123", ""]) for letter in "abcdefghijk"]
    affixes, _, _ = featurise("affixes", cohort_of(cache, rare), cache)
    assert [spelled(affixes, 2), spelled(affixes, 3)] == [["-oma", "ras-", "-ash", "123"], []]


def test_a_stem_is_shared_wherever_it_lies_in_a_word(cache):
    rare = [Timeline([f"{letter * (row % 4)}nephr{letter}"]) for row, letter in enumerate("abcdefghijkl")]
    affixes, _, _ = featurise("affixes", cohort_of(cache, rare), cache)
    assert [spelled(affixes, row) for row in range(12)] == [["-nephr-"]] * 12


def test_word_vectors_follow_the_vocabulary_of_words_and_put_words_of_one_context_together(cache):
    topics = [["liver", "spleen", "bowel", "gallbladder", "pancreas"], ["knee", "hip", "ankle", "elbow", "wrist"]]
    random = np.random.default_rng(0)
    cohort = cohort_of(cache, [Timeline([" ".join(random.choice(topic, 200))]) for topic in topics * 20])
    vocabulary, vectors = featurise("words", cohort, cache)[0].vocabulary, featurise("word_vectors", cohort, cache)[0]
    assert vectors.values.shape == (len(vocabulary), 100)
    likeness = dict(zip(vocabulary, vectors.values @ vectors.values[vocabulary.index("liver")], strict=True))
    assert likeness["liver"] == pytest.approx(1) and min(map(likeness.get, topics[0])) > max(
        map(likeness.get, topics[1])
    )
