"""The leak check names what gives a label away, in private, and stays silent on coin flips."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import api, records
from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.harness.training.cohorts import build_cohort
from bench.harness.training.leaks import find_leaks
from bench.utils.cache import Cache
from tests.harness.support import write_rows

LETTERS = "bcdfghklmnprstvz"


def write_export(folder, tell=lambda case, note: note, patients=300, rate=0.3, seed=0):
    """Labels that are coin flips, but for what `tell` writes into each note."""
    draw, notes, labels = random.Random(seed), [], []
    words = ["a".join(draw.choices(LETTERS, k=3)) for _ in range(400)]
    for patient in range(patients):
        case = draw.random() < rate
        note = {
            "patient_id": patient,
            "category": "nursing",
            "text": " ".join(draw.sample(words, draw.randint(20, 60))),
        }
        notes.append(tell(case, note))
        labels.append({"patient_id": patient, "died": int(case)})
    folder.mkdir()
    write_rows(folder / "notes.csv", notes)
    write_rows(folder / "labels.csv", labels)
    return folder


def leaks_of(folder):
    source = records.recognise([folder])[0]
    return [
        leak.input
        for leak in find_leaks(
            build_cohort(TASKS.find("custom"), records.read(source, Cache(folder / "c")), TaskOptions())
        )
    ]


TELLS = {
    "the term 'expired' (100% of cases, 0%": lambda case, note: note | {"text": note["text"] + " Expired." * case},
    "the term 'home' (0% of cases, 100%": lambda case, note: note | {"text": note["text"] + " home" * (not case)},
    "the category 'death note'": lambda case, note: note | {"category": "Death Note" if case else "nursing"},
    "the length of the notes": lambda case, note: note | {"text": note["text"] + " ." * 200 * case},
}


@pytest.mark.parametrize("named", TELLS)
def test_a_term_category_or_length_that_tells_is_named(named, tmp_path):
    assert any(found.startswith(named) for found in leaks_of(write_export(tmp_path / "data", TELLS[named])))


@settings(max_examples=8)
@given(seed=st.integers(0, 1000), rate=st.sampled_from([0.02, 0.05, 0.5]), patients=st.sampled_from([40, 300]))
def test_coin_flips_raise_no_alarm(tmp_path_factory, seed, rate, patients):
    assert (
        leaks_of(write_export(tmp_path_factory.mktemp("flips") / "data", patients=patients, rate=rate, seed=seed)) == []
    )


def test_every_run_names_the_term_and_the_board_does_not(tmp_path, out, caplog):
    data = write_export(tmp_path / "data", next(iter(TELLS.values())))
    for _ in range(2):
        caplog.clear()
        api.run("custom", "prevalence", api.RunOptions(data=data, out=out, profile="quick"))
        assert "the term 'expired'" in caplog.text
    (board,) = (out / "boards").rglob("custom.md")
    assert "nearly gives away died" in board.read_text() and "expired" not in board.read_text()
