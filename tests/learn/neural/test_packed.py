"""Packed, compiled and graphed fine-tuning, with transformers' own classes and stand-ins for the GPU's kernels."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from torch import nn

from bench.core.model import FitContext
from bench.core.registry import MODELS
from bench.learn.contracts import Planted, planted
from bench.learn.encoders import packed
from bench.learn.encoders.chunked import ChunkedEncoder
from bench.learn.encoders.network import ATTENTION_DROPOUT
from bench.learn.neural import graphs, trainable
from bench.learn.neural.buckets import bucket
from bench.learn.neural.device import Device
from bench.learn.neural.loader import BatchLoader, TokenInput
from bench.learn.neural.packing import pack
from bench.learn.neural.trainable import TrainableEncoder
from tests.learn.encoders.families import FAMILIES, RELATIVES, UNPACKABLE
from tests.learn.neural.fake_gpu import BUCKETED, Recorder, flash_kernels
from tests.learn.neural.made import CPU, Encoded, Vectors, fitted, made, path_remarks

COMPILE = nn.Module.compile
STEADY = {"dropout": 0.0, "learning_rate": 1e-4, "encoder_learning_rate": 1e-3}


@pytest.fixture(autouse=True)
def gpu(monkeypatch):
    """Compiling takes seconds, so only the tests that are about it do it."""
    monkeypatch.setattr(graphs, "Recorder", Recorder)
    monkeypatch.setattr(Recorder, "replays", 0)
    monkeypatch.setattr(nn.Module, "compile", lambda *args, **options: None)


@pytest.fixture
def flash():
    with flash_kernels():
        yield


def encoder_of(family="bert", dropout=0.0, **changes):
    """Its weights are large enough for attention and positions to matter."""
    sizes = (FAMILIES | RELATIVES | UNPACKABLE)[family]
    config = transformers.AutoConfig.for_model(family, vocab_size=30, initializer_range=0.2, **sizes)
    for name in vars(config):
        if name.endswith(("dropout", "dropout_prob")):
            setattr(config, name, 0.0 if name in ATTENTION_DROPOUT else dropout)
    config.update(changes)
    network = transformers.AutoModel.from_config(config)
    network.pooler = None
    return ChunkedEncoder(network, 40)


def examples_for(encoder, patients=4, tokens=100, **sizes):
    """Every step starts with id 1, which is RoBERTa's padding, and some are of several chunks."""
    examples = made(patients, tokens=tokens, width=32, **sizes)
    kind = type("Real", (Encoded,), {"trainable": lambda self: deepcopy(encoder)})
    encoded = kind(examples.steps.encoded.tokens, examples.steps.encoded.table, end_to_end=True)
    return replace(examples, steps=replace(examples.steps, inputs={"encoder": encoded}))


def loader_for(encoder, device=CPU, **sizes):
    examples = examples_for(encoder, **sizes)
    given = TokenInput(examples.steps.encoded.tokens, TrainableEncoder(encoder, device))
    return BatchLoader(examples, {"encoder": given}, device)


def results(loader, form, bucketed=False, dropout=False):
    arrays = loader.arrays(np.arange(len(loader.examples)))
    tokens = loader.tokens(
        loader.put(bucket(arrays, len(loader.examples) + 3, fine=True) if bucketed else arrays), "encoder"
    )
    vectors = loader.trainable.encode(tokens, form, dropout)[: len(arrays["encoder.ids"])]
    return vectors, torch.autograd.grad(vectors.sin().mean(0).sum(), list(loader.trainable.encoder.parameters()))


def test_every_family_that_is_packed_is_tested():
    assert set(packed.FAMILIES) == set(FAMILIES | RELATIVES)


@pytest.mark.parametrize("family", packed.FAMILIES)
@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 99), tokens=st.sampled_from([100, 0, 40]), bucketed=st.booleans(), large=st.booleans())
def test_packed_vectors_and_gradients_are_the_padded_ones(flash, family, seed, tokens, bucketed, large):
    loader = loader_for(encoder_of(family), seed=seed, tokens=tokens)
    expected = results(loader, None)
    if large:
        loader.trainable.kept_tokens, loader.trainable.group_tokens = 0, 64
    found = results(loader, loader.trainable.encoder.packed(compiled=False), bucketed and not large)
    torch.testing.assert_close(found, expected, atol=5e-5, rtol=1e-4)


def test_modernbert_packs_under_a_transformers_that_will_not_switch_its_attention(flash, monkeypatch):
    """As 5.2 to 5.6 will not."""
    loader = loader_for(encoder_of("modernbert"))
    monkeypatch.setattr(transformers.ModernBertModel, "set_attn_implementation", lambda *given: None)
    assert pack(loader.trainable, loader) == []


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("mixed", [False, True])
def test_the_check_passes_a_sound_form_and_changes_nothing(flash, family, mixed):
    loader = loader_for(encoder_of(family, dropout=0.1), replace(CPU, mixed=mixed))
    encoder, random = loader.trainable.encoder, torch.get_rng_state()
    before = deepcopy(encoder.state_dict()), encoder.network.config._attn_implementation
    assert pack(loader.trainable, loader) == [] and loader.trainable.packed
    torch.testing.assert_close(encoder.state_dict(), before[0], atol=0, rtol=0)
    assert encoder.network.config._attn_implementation == before[1] and torch.equal(torch.get_rng_state(), random)
    assert all(weight.grad is None for weight in encoder.parameters())


@pytest.mark.parametrize("family", FAMILIES)
def test_layers_compile_whole_and_once_for_all_sizes_and_fits(flash, monkeypatch, family):
    compiled = []

    def backend(graph, inputs):
        compiled.append(inputs)
        assert all(given.ndim for given in inputs if isinstance(given, torch.Tensor))
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    torch.compiler.reset()
    monkeypatch.setattr(nn.Module, "compile", lambda layer, **options: COMPILE(layer, backend=backend, **options))
    counts = []
    for seed, large in enumerate([False, False, True]):
        loader = loader_for(encoder_of(family), patients=2 + seed, seed=seed)
        if large:
            loader.trainable.kept_tokens, loader.trainable.group_tokens = 0, 200
        found = results(loader, loader.trainable.encoder.packed(compiled=True))
        torch.testing.assert_close(found, results(loader, None), atol=5e-5, rtol=1e-4)
        counts.append(len(compiled))
    assert 0 < counts[0] == counts[2]


@pytest.mark.parametrize("form", [None, False])
def test_recomputation_drops_the_same_units_after_a_read_without_gradients(flash, form):
    def gradients(kept_tokens):
        torch.manual_seed(0)
        loader = loader_for(encoder_of(dropout=0.3))
        source, tokens = loader.trainable, loader.tokens(loader.put(loader.token_arrays(np.arange(5))), "encoder")
        source.learning, source.kept_tokens = True, kept_tokens
        source.packed = None if form is None else source.encoder.packed(compiled=form)
        loss = tokens.vectors.sin().sum()
        with torch.no_grad():
            assert not torch.equal(tokens.vectors.sin().sum(), loss)
        return torch.autograd.grad(loss, list(source.encoder.parameters()))

    torch.testing.assert_close(gradients(0), gradients(1 << 20))


def agrees_with_plain(kind, train, **settings):
    plain, fast = (fitted(kind, train, train, device, **STEADY, **settings) for device in (None, BUCKETED))
    assert_allclose([e["train_loss"] for e in fast.curve], [e["train_loss"] for e in plain.curve], rtol=2e-3)
    assert_allclose(fast.predict(train), plain.predict(train), atol=5e-3, rtol=5e-3)
    return fast


@pytest.mark.parametrize(
    ("name", "family"),
    [("dspcr", "bert"), ("camelot", "roberta"), ("bert-caml", "modernbert"), ("dspcr", "distilbert")],
)
def test_replayed_packed_batches_train_as_the_plain_loop_does(flash, name, family, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)  # Noise would differ with the shape.
    kind, train = MODELS.find(name).load(), examples_for(encoder_of(family), tokens=50, steps=3)
    model = agrees_with_plain(kind, train, epochs=12, patience=0, batch_size=100)
    assert Recorder.replays > 0 and path_remarks(model) == []
    model.save(tmp_path)
    loaded = kind(model.settings, FitContext())
    loaded.load(tmp_path, train)
    assert np.array_equal(loaded.predict(train), model.predict(train))


def test_batches_of_other_lengths_share_a_graph(flash):
    model = agrees_with_plain(Vectors, examples_for(encoder_of(), 60, tokens=50, steps=1))
    assert Recorder.replays >= 4 and path_remarks(model) == []


@pytest.mark.parametrize(
    "encoder",
    [
        *(lambda family=family: encoder_of(family) for family in UNPACKABLE),
        lambda: encoder_of(is_decoder=True),
        lambda: encoder_of(attention_probs_dropout_prob=1e-9),
    ],
)
def test_an_encoder_that_cannot_be_packed_is_padded(flash, encoder):
    remarks = path_remarks(agrees_with_plain(Vectors, examples_for(encoder())))
    assert "its kind cannot be packed" in remarks[0] and "without CUDA graphs" in remarks[1] and not Recorder.replays


def test_a_gpu_without_flash_attention_pads():
    assert "packed form failed" in path_remarks(agrees_with_plain(Vectors, examples_for(encoder_of())))[0]


def test_a_machine_without_a_compiler_still_packs_and_replays(flash, monkeypatch):
    def backend(graph, inputs):
        raise FileNotFoundError("gcc")

    torch.compiler.reset()
    monkeypatch.setattr(nn.Module, "compile", lambda layer, **options: COMPILE(layer, backend=backend, **options))
    (remark,) = path_remarks(agrees_with_plain(Vectors, examples_for(encoder_of()), batch_size=100))
    assert "without compiling" in remark and Recorder.replays


@pytest.mark.parametrize("fault", ["positions", "window", "gradient", "nan"])
def test_the_check_refuses_a_form_that_disagrees_in_bfloat16(flash, monkeypatch, fault):
    attend = packed.varlen_attn
    faults = {
        "positions": (packed.PackedEncoder, "_positions", lambda self, ids, places: places // 2),
        "window": (packed, "varlen_attn", lambda *given, window_size, **more: attend(*given, **more)),
        "gradient": (packed, "varlen_attn", lambda q, *given, **more: attend(q.detach(), *given, **more)),
        "nan": (packed, "varlen_attn", lambda *given, **more: attend(*given, **more) * torch.nan),
    }
    monkeypatch.setattr(*faults[fault])
    loader = loader_for(encoder_of("modernbert"), replace(CPU, mixed=True))
    assert "gave other results" in pack(loader.trainable, loader)[0] and loader.trainable.packed is None


def test_a_large_batch_is_recomputed_and_not_captured(flash, monkeypatch):
    monkeypatch.setattr(trainable, "KEPT_TOKENS", 10)
    (remark,) = path_remarks(agrees_with_plain(Vectors, examples_for(encoder_of())))
    assert "recomputed ran without CUDA graphs" in remark and not Recorder.replays


@pytest.mark.parametrize(
    ("error", "last"), [(torch.OutOfMemoryError, "read small groups"), (KeyError, "went on with padded")]
)
def test_a_failure_in_training_takes_a_slower_path_and_loses_no_batch(flash, monkeypatch, error, last):
    forward = packed.PackedEncoder.forward

    def failing(self, ids, places, steps):
        if self.training and (error is KeyError or len(ids) > 200):
            raise error()
        return forward(self, ids, places, steps)

    monkeypatch.setattr(packed.PackedEncoder, "forward", failing)
    monkeypatch.setattr(trainable, "FRUGAL_TOKENS", 64)
    remarks = path_remarks(agrees_with_plain(Vectors, examples_for(encoder_of())))
    assert len(remarks) == 2 and "without CUDA graphs" in remarks[0] and last in remarks[1]


def test_staged_takes_the_fast_paths(flash, monkeypatch, cache):
    monkeypatch.setattr(Device, "of", lambda context: replace(CPU, **BUCKETED))
    planted(["encoder"], cache, Planted(train=32, valid=2, test=2, steps=1), encoder_mode="staged")
    assert Recorder.replays > 12
