from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

from bench.learn.neural import order
from bench.learn.neural.buckets import bucket
from bench.learn.neural.loader import BatchLoader, TokenInput
from bench.learn.neural.vectors import ResidentVectors
from tests.learn.neural.made import CPU, VOCABULARY, batch_of, loader_of, made, numbers, softmax, steps_of

SEEDS = st.integers(0, 1000)


@given(SEEDS, st.integers(1, 40), st.integers(1, 50))
def test_an_epoch_holds_each_example_once_in_even_batches(seed, patients, size):
    examples = made(patients, seed, steps=9)
    batches = order.training_batches(examples, size, np.random.default_rng(seed))
    assert_array_equal(np.sort(np.concatenate(batches)), np.arange(len(examples)))
    sizes = [len(rows) for rows in batches]
    assert max(sizes) <= min(size, min(sizes) + 1)


def test_training_batches_share_steps_yet_mix_patients():
    examples = made(100, steps=40)
    batches = [examples.take(rows) for rows in order.training_batches(examples, 32, np.random.default_rng(0))]
    assert sum(len(batch.step_rows()) for batch in batches) < (examples.stop - examples.start).sum() / 3
    assert min(len(set(batch.patient)) for batch in batches) >= 5


def test_rows_in_any_order_and_repeated_come_back_in_their_order(monkeypatch):
    monkeypatch.setattr(order, "TOKENS", 40)
    examples = made(20, steps=20)
    examples = examples.take(np.random.default_rng(0).integers(len(examples), size=150))
    loader = loader_of(examples, "words")
    assert len(loader.prediction_rows()) > 10
    assert_array_equal(loader.collect(lambda batch: batch.latest(batch.hours)), examples.steps.hours[examples.last])


def test_a_step_is_in_a_batch_once():
    examples = made()
    tokens = batch_of(examples, "words").tokens
    assert tokens.steps == len(examples.steps.hours) < (examples.stop - examples.start).sum()
    assert_array_equal(tokens.ids, examples.steps.words.ids)


@given(SEEDS, st.booleans())
def test_token_helpers_work_step_by_step(seed, bucketed):
    examples = made(4, seed)
    words, tokens = examples.steps.words, batch_of(examples, "words", bucketed).tokens
    table, weights = nn.Embedding(VOCABULARY, 3), torch.rand(len(tokens.ids))
    x = tokens.embed(table)
    padded, mask = tokens.padded(x)
    for step, (start, stop) in enumerate(zip(words.offsets, words.offsets[1:], strict=False)):
        rows, w = numbers(table.weight)[words.ids[start:stop]], numbers(weights[start:stop])
        assert_allclose(numbers(tokens.bag(table, weights)[step]), w @ rows, atol=1e-5)
        assert_allclose(numbers(tokens.sum(x, weights)[step]), w @ rows, atol=1e-5)
        assert_allclose(numbers(tokens.mean(x)[step]), rows.sum(0) / max(len(rows), 1), atol=1e-5)
        assert_allclose(numbers(tokens.softmax(weights + 200)[start:stop]), softmax(w), atol=1e-4)
        assert_allclose(numbers(tokens.softmax(x)[start:stop, 1]), softmax(rows[:, 1]), atol=1e-5)
        assert_array_equal(numbers(padded[step][mask[step]]), rows)
        assert not padded[step][~mask[step]].any()


@given(SEEDS, st.booleans())
def test_timeline_helpers_follow_each_example(seed, bucketed):
    examples = made(4, seed)
    batch = batch_of(examples, "words", bucketed)
    step_numbers = torch.arange(float(batch.tokens.steps))
    laid = batch.timelines(step_numbers)
    for row in range(len(examples)):
        steps, own = steps_of(examples, row), batch.mask[row]
        assert_array_equal(laid[row][own], steps)
        assert_array_equal(batch.reverse(laid)[row][own], steps[::-1])
        assert_array_equal(batch.gaps[row][own], examples.steps.gaps[steps])
        assert batch.latest(laid)[row] == batch.last_step(step_numbers)[row] == steps[-1]
        assert batch.step_mean(laid)[row] == pytest.approx(steps.mean())
    assert batch.mean(batch.window) == pytest.approx(examples.window.mean(), rel=1e-5)


@pytest.mark.parametrize("bucketed", [False, True])
def test_cross_entropy_has_the_class_weights_and_no_padding(bucketed):
    examples = replace(made(), class_weights=True)
    batch = batch_of(examples, "words", bucketed)
    logits = torch.randn(len(batch.share), 2)
    p, y = 1 / (1 + np.exp(-numbers(logits[: len(examples)]))), examples.y
    expected = -(examples.weights() * (y * np.log(p) + (1 - y) * np.log(1 - p))).mean()
    assert batch.cross_entropy(logits) == pytest.approx(expected, rel=1e-5)


def test_a_batch_of_empty_steps_works():
    tokens = batch_of(made(tokens=0), "words").tokens
    table = nn.Embedding(VOCABULARY, 3)
    x = tokens.embed(table)
    for pooled in (tokens.bag(table), tokens.sum(x, tokens.softmax(x[:, 0])), tokens.padded(x)[0].sum(1)):
        assert_array_equal(numbers(pooled), np.zeros((tokens.steps, 3)))


def test_an_epoch_falls_into_few_buckets():
    examples = made(600, steps=7, tokens=100)
    loader = loader_of(examples, "words")
    batches = order.training_batches(examples, 32, np.random.default_rng(0))
    shapes = {tuple(array.shape for array in bucket(loader.arrays(rows), 32).values()) for rows in batches}
    assert len(shapes) <= 12 < len(batches) / 5


def test_vectors_kept_on_the_device_are_those_of_the_disk(monkeypatch):
    monkeypatch.setattr("bench.learn.neural.vectors.UPLOAD_STEPS", 5)
    examples = made()
    examples = examples.take(np.flatnonzero(examples.patient % 2))
    encoded = examples.steps.encoded
    loader = BatchLoader(
        examples, {"encoder": TokenInput(encoded.tokens, ResidentVectors(encoded, examples.step_rows(), CPU))}, CPU
    )
    rows = np.arange(1, len(examples), 2)
    expected = batch_of(examples.take(rows)).tokens.vectors
    assert torch.equal(loader.batch(loader.put(loader.arrays(rows))).tokens.vectors, expected)
