"""Words and affixes, which are read from numbered notes, against their definitions in plain Python."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from bench.learn.features import fit_vocabulary, note_lists
from bench.learn.features.affixes import affixes_of
from bench.text import batches
from bench.utils.cache import Cache
from tests.learn.features.cohorts import Timeline, cohort_of, featurise, spelled

WORDS = {"Rash": "rash", "rash,": "rash", "naïve": "naive", "naive": "naive", "1.5": "1.5", "nephroma": "nephroma"}
TEXTS = st.lists(st.sampled_from([*WORDS, "[**Name 1**]"]), max_size=5).map(" ".join)
TIMELINES = st.builds(
    Timeline,
    st.lists(st.lists(TEXTS, max_size=2), min_size=1, max_size=3),
    st.sampled_from(["train", "train", "test"]),
    patient=st.sampled_from("abcd"),
)


def terms_of(step, name):
    words = [WORDS[word] for text in step for word in text.split() if word in WORDS]
    return words if name == "words" else [*dict.fromkeys(affix for word in words for affix in affixes_of(word))]


@settings(max_examples=30, deadline=None)
@given(st.lists(TIMELINES, min_size=1, max_size=8), st.sampled_from(["words", "affixes"]), st.sampled_from([3, 99]))
def test_terms_are_those_that_training_patients_share_the_commonest_first(timelines, name, most):
    training = [(one.patient, step) for one in timelines if one.split == "train" for step in one.steps]
    patients = Counter(term for _, term in {(who, term) for who, step in training for term in terms_of(step, name)})
    kept = sorted((term for term in patients if patients[term] >= 2), key=lambda term: (-patients[term], term))[:most]
    with (
        TemporaryDirectory() as folder,
        patch.multiple(fit_vocabulary, MAX_TERMS=most),
        patch.object(note_lists, "VALUES_AT_ONCE", 7),
        patch.object(batches, "BATCH_BYTES", 100),
    ):
        cache = Cache(Path(folder))
        terms = featurise(name, cohort_of(cache, timelines), cache, threads=2, min_people=2)[0]
        assert list(terms.vocabulary) == kept
        for row, step in enumerate(step for one in timelines for step in one.steps):
            assert spelled(terms, row) == [term for term in terms_of(step, name) if term in kept]
