import shutil
import socket

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from bench.core.errors import UserError
from bench.core.features import FeatureOptions
from bench.core.model import FitContext
from bench.learn.contracts import Planted, planted, tiny_encoder
from bench.learn.encoders import frozen, staged
from bench.learn.encoders.chunking import ChunkingConfig
from bench.learn.features import examples_of, featuriser
from bench.learn.features.ragged import RaggedArray
from bench.learn.neural.device import Device
from bench.utils.cache import Cache
from tests.learn.encoders.families import FAMILIES
from tests.learn.features.cohorts import Timeline, cohort_of, featurise, folder_in, spelled
from tests.learn.neural.made import Vectors, fitted

LONG = " ".join(["fever", "cough", "rash"] * 30)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_encoder(Cache(tmp_path_factory.mktemp("encoder")))


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *args: pytest.fail("the network was used"))


def encoder_of(family, tiny, folder, **changes):
    """Saved with a language model's head, as published encoders are."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **{"vocab_size": 100, **FAMILIES[family], **changes})
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_file=str(tiny / "tokenizer.json")).save_pretrained(folder)
    return folder


def texts(cache, *steps, **traits):
    return cohort_of(cache, [Timeline(list(steps))], **traits)


@pytest.mark.parametrize("family", FAMILIES)
def test_vectors_are_those_of_transformers_on_each_chunk_alone(family, tiny, cache, tmp_path):
    folder = encoder_of(family, tiny, tmp_path / family)
    cohort = texts(cache, "fever, rash", "", LONG, ["cough", "pain"])
    encoded, remarks, _ = featurise("encoder", cohort, cache, encoder=folder, encoder_mode="end-to-end")
    tokens, plain, steps = encoded.tokens, transformers.AutoModel.from_pretrained(folder), np.array([2, 0, 1, 3])
    assert tokens.lengths(steps).tolist() == [96, 5, 2, 4] and remarks == []
    each = [torch.tensor(tokens.ids[tokens.positions(step)]).long() for step in steps[:, None]]
    expected = torch.cat([plain(chunk[None]).last_hidden_state[0] for ids in each for chunk in ids.split(40)]).detach()
    np.testing.assert_allclose(encoded.vectors(steps), expected, atol=3e-3)

    ids = torch.nn.utils.rnn.pad_sequence(each, batch_first=True, padding_value=9)
    mask = torch.arange(96) < torch.tensor(tokens.lengths(steps))[:, None]
    np.testing.assert_allclose(encoded.trainable().eval()(ids, mask)[mask].detach(), expected, atol=1e-5)


@given(st.lists(st.integers(0, 30), max_size=5), st.integers(3, 9), st.integers(3, 30))
def test_chunks_are_marked_and_lose_nothing_within_the_limit(lengths, chunk, limit):
    config = ChunkingConfig(chunk, limit, [-1], [-2], 0, False, False)
    steps = RaggedArray.of(np.arange(sum(lengths), dtype=np.int32), np.array(lengths, int)).head(config.room)
    chunked = config.in_chunks(steps)
    assert np.array_equal(chunked.values[chunked.values >= 0], steps.values)
    for step in np.split(chunked.values, chunked.offsets[1:-1])[: len(lengths)]:
        assert 2 <= len(step) <= limit
        assert all(part[0] == -1 and part[-1] == -2 for part in np.split(step, range(chunk, len(step), chunk)))


def test_the_share_cut_off_is_reported(tiny, cache):
    encoded, remarks, _ = featurise("encoder", texts(cache, LONG), cache, encoder=tiny, max_tokens=76)
    assert len(encoded.tokens.ids) == 76 and encoded.trainable() is None
    assert remarks == ["A step is read up to 76 encoder tokens, which cuts off 20.0% of them."]


def test_text_is_cleaned_and_stays_text(tiny, cache):
    plain, _, _ = featurise("encoder", texts(cache, "fever [**Name 3**]\n[SEP]"), cache, encoder=tiny)
    assert spelled(plain.tokens, 0) == ["[CLS]", "fever", *["[UNK]"] * 3, "[SEP]"]
    letters, _, _ = featurise("encoder", texts(cache, "the fever, 39", letters_only=True), cache, encoder=tiny)
    assert spelled(letters.tokens, 0) == ["[CLS]", "fever", "[SEP]"]


def test_a_text_is_stored_once_and_what_the_budget_leaves_is_encoded_as_needed(tiny, cache):
    cohort, steps = texts(cache, LONG, "fever", LONG, "rash", "fever"), np.array([0, 4, 2, 3, 1])
    whole, _, _ = featurise("encoder", cohort, cache, encoder=tiny)
    assert len(whole.table) == 94 + 3 + 3
    part, remarks, _ = featurise("encoder", cohort, cache, encoder=tiny, cache_gigabytes=50 * 64 * 2 / 1e9)
    assert len(part.table) == 6 and "holds 6% of the token vectors" in remarks[0]
    np.testing.assert_allclose(part.vectors(steps), whole.vectors(steps), atol=3e-3)


def test_bfloat16_keeps_to_its_tolerance_in_any_batch(tiny, tmp_path, monkeypatch):
    folder = encoder_of("bert", tiny, tmp_path, hidden_size=256)
    random = np.random.default_rng(0)
    lengths = random.integers(2, 60, 40)
    steps = RaggedArray.of(random.integers(5, 90, lengths.sum()), lengths)
    encoders = {}
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(frozen, "precision", lambda *args, dtype=dtype: dtype)
        encoders[dtype] = frozen.FrozenEncoder(folder, 40, 256, "cpu")
    exact, together = (encode(steps).astype(float) for encode in encoders.values())
    alone = np.concatenate([encoders[torch.bfloat16](steps.take(row)) for row in np.arange(40)[:, None]])
    for other in (exact, alone):
        assert np.linalg.norm(together - other) < 0.03 * np.linalg.norm(together)


def test_what_was_learned_stands_without_the_original(tiny, cache, tmp_path):
    original, cohort = shutil.copytree(tiny, tmp_path / "private-place"), texts(cache, "fever")
    before, _, learned = featurise("encoder", cohort, cache, encoder=original)
    shutil.rmtree(original)
    maker, applied = featuriser("encoder", FeatureOptions(), cache), folder_in(cache)
    maker.apply(learned, cohort, applied)
    assert np.array_equal(maker.open(learned, applied).table, before.table)
    assert not any(b"private-place" in file.read_bytes() for file in learned.iterdir())


def test_the_older_layout_of_files_gives_the_same_vectors(tiny, cache):
    """Bio_ClinicalBERT has only config.json, vocab.txt and pytorch_model.bin."""
    cohort, older = texts(cache, "Fever, rash"), folder_in(cache)
    expected, _, _ = featurise("encoder", cohort, cache, encoder=tiny)
    shutil.copy(tiny / "config.json", older)
    (older / "vocab.txt").write_text("\n".join(expected.tokens.vocabulary))
    weights = load_file(tiny / "model.safetensors")
    torch.save({f"bert.{name}": torch.tensor(value) for name, value in weights.items()}, older / "pytorch_model.bin")
    assert np.array_equal(featurise("encoder", cohort, cache, encoder=older)[0].table, expected.table)


@pytest.mark.parametrize(
    ("capitals", "config", "read"),
    [
        (True, None, ["Fever", "fever"]),
        (True, '{"model_max_length": 64}', ["Fever", "fever"]),
        (True, '{"do_lower_case": true}', ["fever", "fever"]),
        (False, None, ["fever", "fever"]),
    ],
)
def test_the_vocabulary_decides_case_where_the_configuration_does_not(capitals, config, read, tiny, cache, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "encoder", ignore=shutil.ignore_patterns("tokenizer*"))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "fever", "rash", *["Fever"] * capitals]
    (folder / "vocab.txt").write_text("\n".join(words))
    if config:
        (folder / "tokenizer_config.json").write_text(config)
    encoded, _, _ = featurise("encoder", texts(cache, "Fever fever"), cache, encoder=folder)
    assert spelled(encoded.tokens, 0)[1:-1] == read


@pytest.mark.parametrize("family", FAMILIES)
def test_no_kernel_is_sought_on_the_hub(family, tiny, cache, tmp_path, monkeypatch):
    """transformers looks for kernels for the device as it loads, and again at each change between train and eval."""
    folder, sought = encoder_of(family, tiny, tmp_path / family), []
    monkeypatch.setattr("transformers.modeling_utils.kernelize", lambda *args, **_: sought.append(args), raising=False)
    encoded, _, _ = featurise("encoder", texts(cache, "fever"), cache, encoder=folder, encoder_mode="end-to-end")
    assert not encoded.trainable().eval().train().network.use_kernels and not sought


def drop_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["encoder.layer.0.output.dense.weight"]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    "damage",
    [
        drop_a_weight,
        lambda folder: (folder / "model.safetensors").write_text("version https://git-lfs"),
        lambda folder: (folder / "config.json").write_text('{"model_type": "unheard-of"}'),
        lambda folder: (folder / "tokenizer.json").unlink(),
    ],
)
def test_a_damaged_encoder_is_an_error_and_never_random_weights(damage, tiny, cache, tmp_path):
    damage(folder := shutil.copytree(tiny, tmp_path / "damaged"))
    with pytest.raises(UserError, match=r"cannot be loaded.*Give --encoder"):
        featurise("encoder", texts(cache, "fever"), cache, encoder=folder)


def test_staged_learns_from_training_examples_alone_and_then_freezes(tiny, cache):
    def learn(held_out_label):
        train = [Timeline([f"{'sepsis' if row % 2 else 'rash'}, fever"], label=row % 2) for row in range(16)]
        cohort = cohort_of(cache, [*train, *(Timeline(["pain"], split, held_out_label) for split in ("valid", "test"))])
        return featurise("encoder", cohort, cache, encoder=tiny, encoder_mode="staged")[0], cohort

    (first, cohort), (second, _) = learn(0), learn(1)
    assert first.trainable() is None
    assert np.array_equal(first.table, second.table)
    assert np.abs(first.table - featurise("encoder", cohort, cache, encoder=tiny)[0].table).max() > 0.05


def test_a_staged_encoder_that_was_learned_again_is_refused_by_older_fits_and_vectors(tiny, cache, monkeypatch):
    """Another learning rate stands for a GPU, on which no two runs agree."""
    cohort = cohort_of(cache, [Timeline([f"{'sepsis' if row % 2 else 'rash'}"], label=row % 2) for row in range(16)])

    def learn():
        encoded, remarks, _ = featurise("encoder", cohort, cache, encoder=tiny, encoder_mode="staged")
        return examples_of(cohort, {"encoder": encoded}), remarks

    (first, _), (same, _), folder = learn(), learn(), folder_in(cache)
    fitted(Vectors, first, first).save(folder)
    Vectors({}, FitContext()).load(folder, same)
    monkeypatch.setattr(staged, "BASE_RATE", 1e-7)
    monkeypatch.setattr(Device, "remarks", ["No bf16."])
    other, remarks = learn()
    assert remarks == ["Fine-tuning the encoder: No bf16."]
    with pytest.raises(UserError, match="fine-tuned again"):
        Vectors({}, FitContext()).load(folder, other)
    maker, applied = featuriser("encoder", FeatureOptions(), cache), folder_in(cache)
    maker.apply(first.steps.encoded.learned, cohort, applied)
    with pytest.raises(UserError, match="cache --clear"):
        maker.open(other.steps.encoded.learned, applied)


def test_the_planted_word_shows_through_the_tiny_encoder(tiny, cache):
    from sklearn.linear_model import LogisticRegression

    def means(examples):
        return [examples.steps.encoded.vectors(step).astype(float).mean(0) for step in examples.last[:, None]]

    data = planted(["encoder"], cache, Planted(steps=1), tiny)
    probe = LogisticRegression(alpha=0.01, max_iter=500).fit(means(data.train), data.train.y[:, 0])
    assert probe.score(means(data.test), data.test.y[:, 0]) > 0.95
