from dataclasses import replace

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bench.core.model import FitContext
from bench.learn.neural import loop
from bench.learn.neural.limits import FEWEST_STEPS, affordable_batch_size, affordable_epochs, longest
from bench.models.bilstm import BiLstm
from tests.learn.neural.made import Words, fitted, made


@pytest.mark.parametrize(
    ("epochs", "budget", "expected"), [(30, 0, 30), (30, 10_000, 10), (30, 100, 4), (2, 100, 2), (30, 10**6, 30)]
)
def test_a_budget_shortens_training_on_many_examples(epochs, budget, expected):
    assert affordable_epochs({"epochs": epochs, "budget": budget}, 1000) == expected


@pytest.mark.parametrize(
    ("budget", "examples", "tokens_each", "expected"),
    [
        (0, 10**4, 10, 32),
        (1, 100, 10, 32),
        (1, 2000, 10, 100),
        (1, 10**4, 0, 160),
        (1, 10**4, 256, 64),
        (1, 10**4, 999, 32),
    ],
)
def test_a_budget_enlarges_only_the_batches_of_many_short_examples(budget, examples, tokens_each, expected):
    assert affordable_batch_size({"batch_size": 32, "budget": budget}, examples, examples * tokens_each) == expected


@pytest.mark.parametrize(("merits", "says"), [([1, 2, 3, 4], True), ([1, 4, 3, 2], False), ([4, 3, 2, 1], False)])
def test_a_fit_that_still_improves_at_its_last_epoch_says_so(monkeypatch, merits, says):
    merits = iter(merits)
    monkeypatch.setattr(loop, "validate", lambda *_: ({"valid_loss": 1.0}, (next(merits), 0.0)))
    assert (loop.STILL_IMPROVING in fitted(Words, epochs=4, patience=3).remarks) == says


def test_a_record_far_longer_than_any_in_training_is_read_from_its_latest_steps(tmp_path):
    model, long = fitted(BiLstm), made(3, steps=90)
    assert longest(long) > FEWEST_STEPS
    latest = replace(long, start=(long.stop - FEWEST_STEPS).clip(long.start))
    model.save(tmp_path)
    loaded = BiLstm(model.settings, FitContext())
    loaded.load(tmp_path, long)
    model.most_steps = None
    assert_array_equal(loaded.predict(long), model.predict(latest))
    assert (model.predict(long) != model.predict(latest)).any()
    row = long.take((long.stop - long.start).argmax(keepdims=True))
    (explained,) = loaded.explain(row, 0)
    assert len(explained.steps) == len(explained.terms) == longest(long)
    assert_allclose(explained.steps[:-FEWEST_STEPS], 0)


def test_it_reads_as_far_back_as_it_was_trained_to_and_says_when_a_limit_cuts_that_short():
    long = made(3, steps=90)
    whole, cut = (fitted(BiLstm, long, epochs=1, patience=0, history_limit=limit) for limit in (256, 30))
    assert (whole.most_steps, whole.remarks) == (longest(long), [])
    assert cut.most_steps == 30 and "last 30 steps" in cut.remarks[0]
