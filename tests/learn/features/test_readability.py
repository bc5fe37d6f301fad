import zipfile

import numpy as np
import pytest

from bench.core.privacy import MIN_PATIENTS
from bench.learn.features.readability import EMPTY, UNKNOWN, TextProfile
from tests.learn.features.cohorts import Timeline, cohort_of, featurise, folder_in
from tests.learn.features.foreign import BLANK, COMPLAINTS, ENCODED, ENGLISH, OTHER_LANGUAGES, SPANISH


def notes(cache, texts):
    return cohort_of(cache, [Timeline(text if isinstance(text, list) else [[text]]) for text in texts])


def reasons(profile, cache, texts, history=False):
    return profile.check(notes(cache, texts), cache, history).reasons.tolist()


@pytest.fixture
def english(cache):
    return TextProfile.learn(notes(cache, ENGLISH * MIN_PATIENTS), cache)


def test_blank_encoded_and_foreign_notes_are_unreadable(english, cache):
    assert set(reasons(english, cache, BLANK)) == {EMPTY}
    assert set(reasons(english, cache, ENCODED + OTHER_LANGUAGES)) == {UNKNOWN}


def test_short_notes_and_notes_with_an_attachment_are_readable(english, cache):
    texts = [*COMPLAINTS, *ENGLISH, " ".join([*ENGLISH, ENCODED[0]])]
    assert dict(zip(texts, reasons(english, cache, texts), strict=True)) == dict.fromkeys(texts, "")


def test_a_model_trained_on_another_language_reads_that_language(cache):
    spanish = TextProfile.learn(notes(cache, SPANISH[:2] * MIN_PATIENTS), cache)
    assert reasons(spanish, cache, [*SPANISH[:2], "disnea", *ENGLISH]) == ["", "", "", UNKNOWN, UNKNOWN]
    runs = [f"{'患者胸痛发热咳嗽入院检查治疗好转'[start:]}。{start}天" for start in range(15)]
    assert set(reasons(TextProfile.learn(notes(cache, runs), cache), cache, [*runs, "头痛"])) == {""}


@pytest.mark.parametrize("people", [1, MIN_PATIENTS])
def test_a_tiny_vocabulary_refuses_no_note_like_the_training_notes(people, cache):
    words = np.array(" ".join(ENGLISH).split())
    texts = ["patient " + " ".join(np.random.default_rng(seed).choice(words, 25)) for seed in range(40)]
    profile = TextProfile.learn(notes(cache, texts[:people]), cache)
    assert len(profile.words) < 5 and set(reasons(profile, cache, texts + COMPLAINTS)) == {""}
    assert reasons(profile, cache, ["", ENCODED[0], ENCODED[3]]) == [EMPTY, UNKNOWN, UNKNOWN]
    assert reasons(profile, cache, SPANISH[:1]) == [UNKNOWN if profile.words else ""]


def test_history_helps_only_a_model_that_reads_it(english, cache):
    timelines = [[ENGLISH[0], ""], [ENGLISH[1], *ENCODED * 9], ["", ""], [*SPANISH, "Sin cambios"], ["", ENGLISH[0]]]
    assert reasons(english, cache, timelines, history=True) == ["", "", EMPTY, UNKNOWN, ""]
    assert reasons(english, cache, timelines, history=False) == [EMPTY, UNKNOWN, EMPTY, "", ""]


def test_a_profile_holds_only_what_may_be_shared_and_gives_the_figures_of_drift(cache):
    shared = [Timeline([f"fever and cough {name} mrn4481920"]) for name in ["quokka"] * 10 + ["wombat"]]
    held_out = [Timeline(["rash"], split) for split in ("valid", "test") for _ in range(MIN_PATIENTS)]
    TextProfile.learn(cohort_of(cache, shared + held_out), cache).save(folder := folder_in(cache))
    profile = TextProfile.load(folder)
    assert (profile.words, profile.length, profile.known_share) == (("and", "cough", "fever"), 5, round(13 / 19, 2))
    found = profile.check(notes(cache, ["fever, chill", "cough"]), cache, False)
    assert (found.length.tolist(), found.known_share.tolist()) == ([2, 1], [0.5, 1.0])


def test_observations_without_text_are_unreadable_only_if_there_are_none(cache):
    cohort = cohort_of(cache, [Timeline([["C1"]]), Timeline([[]])] * MIN_PATIENTS, given=True)
    assert TextProfile.learn(cohort, cache).check(cohort, cache, False).reasons[:2].tolist() == ["", EMPTY]


@pytest.mark.parametrize("name", ["words", "observations", "mentions"])
def test_a_stored_vocabulary_stands_in_for_a_profile(name, cache):
    profile = TextProfile.from_vocabulary(featurise(name, notes(cache, ENGLISH * MIN_PATIENTS), cache)[0].vocabulary)
    assert set(reasons(profile, cache, ENGLISH + COMPLAINTS)) == {""}
    assert reasons(profile, cache, ["", ENCODED[0], SPANISH[1]]) == [EMPTY, UNKNOWN, UNKNOWN]


def test_real_reports_are_readable_by_a_profile_of_others(shared, cache):
    with zipfile.ZipFile(shared / "data/codiesp/codiesp.zip") as archive:
        texts = [archive.read(name).decode() for name in archive.namelist() if "_en/" in name and name.endswith(".txt")]
    profile = TextProfile.learn(notes(cache, texts[:500]), cache)
    for each in (profile, TextProfile.from_vocabulary(profile.words)):
        assert len(texts) == 1000 and set(reasons(each, cache, texts[500:] + COMPLAINTS)) == {""}
        assert set(reasons(each, cache, ENCODED + OTHER_LANGUAGES)) == {UNKNOWN}
