import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file

from bench.core.errors import UserError
from bench.learn.encoders import embedder, step_vectors
from bench.learn.encoders.architecture import is_causal, is_encoder
from bench.learn.encoders.pooling import PoolingConfig
from tests.learn.encoders.tiny import tiny_model, with_modules, write_json
from tests.learn.features.cohorts import Timeline, cohort_of, featurise

TEXTS = ["fever cough", "rash", "pain fever rash cough fever"]


def embed(folder, cache, texts=TEXTS, **options):
    found, remarks, _ = featurise("embeddings", cohort_of(cache, [Timeline(texts)]), cache, encoder=folder, **options)
    return found.values, remarks


@torch.no_grad()
def tokens_of(folder, text):
    """[tokens, width] from transformers, for this text alone."""
    network = transformers.AutoModel.from_pretrained(folder)
    ids = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")["input_ids"]
    return (network.encoder if network.config.is_encoder_decoder else network)(ids).last_hidden_state[0].numpy()


@pytest.mark.parametrize("kind", ["bert", "t5", "qwen3", "gpt2"])
def test_without_its_own_files_a_decoder_is_read_at_its_last_token_and_an_encoder_by_its_mean(kind, cache, tmp_path):
    folder = tiny_model(kind, tmp_path / kind, padding_side="left")
    causal = kind in ("qwen3", "gpt2")
    assert (is_encoder(folder), is_causal(folder)) == (kind == "bert", causal)
    expected = [tokens[-1] if causal else tokens.mean(0) for tokens in (tokens_of(folder, text) for text in TEXTS)]
    values, _ = embed(folder, cache, [*TEXTS, ""])
    np.testing.assert_allclose(values[:3], expected, atol=1e-5)
    assert np.isfinite(values[3]).all()


def test_the_models_own_prompt_pooling_and_layers_are_followed(cache, tmp_path):
    pooling = {"pooling_mode": ["weightedmean", "max", "cls", "mean_sqrt_len_tokens"], "include_prompt": False}
    folder = with_modules(tiny_model("bert", tmp_path / "model"), pooling, "Dense", "Normalize")
    write_json(folder / "config_sentence_transformers.json", {"prompts": {"query": "query: ", "passage": "passage: "}})
    write_json(folder / "sentence_bert_config.json", {"do_lower_case": True})
    write_json(folder / "2_Dense" / "config.json", {"activation_function": "torch.nn.modules.activation.Tanh"})
    dense = torch.nn.Linear(4 * 32, 5)
    save_file({f"linear.{name}": w for name, w in dense.state_dict().items()}, folder / "2_Dense" / "model.safetensors")

    values, remarks = embed(folder, cache, [text.upper() for text in TEXTS])
    for text, found in zip(TEXTS, values, strict=True):
        own = tokens_of(folder, f"passage: {text}")[3:]
        weighted = np.average(own, 0, np.arange(len(own)) + 4)
        pooled = np.concatenate([weighted, own.max(0), own[0], own.sum(0) / len(own) ** 0.5])
        expected = dense(torch.tensor(pooled).float()).tanh().detach()
        np.testing.assert_allclose(found, expected / expected.norm(), atol=1e-5)
    assert "then Dense, then Normalize, with the prompt 'passage: '" in remarks[0]


def test_a_long_step_is_the_mean_of_its_chunks_at_the_models_own_length(cache, tmp_path):
    folder = with_modules(tiny_model("bert", tmp_path / "model"), {"pooling_mode_cls_token": True})
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 5})
    values, _ = embed(folder, cache, ["fever cough rash pain"])
    chunks = [tokens_of(folder, text)[0] for text in ("fever cough rash", " pain")]
    np.testing.assert_allclose(values[0], np.average(chunks, 0, [3, 1]), atol=1e-5)


def test_a_text_is_read_once_whichever_cohort_has_it(cache, tmp_path, monkeypatch):
    folder, read, plain = tiny_model("bert", tmp_path / "model"), [], embedder.Embedder.__call__
    monkeypatch.setattr(
        embedder.Embedder, "__call__", lambda self, steps: read.append(len(steps)) or plain(self, steps)
    )
    monkeypatch.setattr(step_vectors, "TOKENS_IN_PART", 4)
    first, _ = embed(folder, cache, [*TEXTS, TEXTS[0]])
    assert sum(read) == 3 and len(read) > 1
    second, _ = embed(folder, cache, ["cough", *TEXTS[::-1]], encoder_mode="staged")
    assert sum(read) == 4 and np.array_equal(second[1:], first[[2, 1, 3]])


@pytest.mark.parametrize(
    ("name", "prompt"),
    [("e5-small-v2", "query: "), ("multilingual-e5-large", "query: "), ("e5-large-instruct", ""), ("base5-base", "")],
)
def test_e5_gets_the_prompt_of_its_model_card(tmp_path, name, prompt):
    write_json(tmp_path / name / "config.json", {"model_type": "bert"})
    assert PoolingConfig.of(tmp_path / name).prompt == prompt


@pytest.mark.parametrize(
    ("pooling", "later", "cause"),
    [
        ({}, "Router", "2_Router is not"),
        ({"pooling_mode": "median"}, "Normalize", "'median'"),
        ([], "Dense", "understood"),
    ],
)
def test_what_cannot_be_followed_is_refused_and_not_guessed(tmp_path, pooling, later, cause):
    with pytest.raises(UserError, match=cause):
        PoolingConfig.of(with_modules(tmp_path, pooling, later))
