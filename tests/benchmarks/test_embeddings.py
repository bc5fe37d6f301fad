"""Embeddings beside those of sentence-transformers, which must be installed. The real models are downloaded."""

from time import process_time
from zipfile import ZipFile

import numpy as np
import pytest
import torch

from bench.learn.encoders import frozen, locate, step_vectors
from tests.learn.encoders.tiny import tiny_model
from tests.learn.features.cohorts import Timeline, cohort_of, featurise

peer = pytest.importorskip("sentence_transformers")


@pytest.fixture
def reports(shared):
    """The first 40 to 130 words of 128 case reports, which nearly all fit one chunk."""
    with ZipFile(shared / "data" / "codiesp" / "codiesp.zip") as corpus:
        names = sorted(name for name in corpus.namelist() if "train/text_files_en/" in name and name.endswith(".txt"))
        return [" ".join(corpus.read(name).decode().split()[: 40 + n % 90]) for n, name in enumerate(names[:128])]


def embed(folder, texts, cache):
    return featurise("embeddings", cohort_of(cache, [Timeline(texts)]), cache, encoder=folder)[0].values


@pytest.mark.parametrize("native", [False, True], ids=["float32", "default precision"])
@pytest.mark.parametrize(
    ("name", "prompt"), [("sentence-transformers/all-MiniLM-L6-v2", ""), ("intfloat/e5-small-v2", "query: ")]
)
def test_real_models(name, prompt, native, reports, cache, monkeypatch):
    """Times are of the pass over the text, without loading the model."""
    model = peer.SentenceTransformer(str(locate(name)), device="cpu")
    texts = [text for text in reports if len(model.tokenizer(prompt + text)["input_ids"]) <= model.max_seq_length]
    began = process_time()
    expected = model.encode(texts, prompt=prompt)
    theirs, ours, write = process_time() - began, [], step_vectors._write_part

    def timed(*given):
        began = process_time()
        write(*given)
        ours.append(process_time() - began)

    monkeypatch.setattr(step_vectors, "_write_part", timed)
    if not native:
        monkeypatch.setattr(frozen, "BF16_FROM_WIDTH", np.inf)
    distance = np.linalg.norm(embed(locate(name), texts, cache) - expected, axis=1).max()
    print(f"\n{name}: {len(texts)} texts within {distance:.1g}, {theirs / sum(ours):.1f} times as fast")
    assert distance < (0.03 if native else 1e-4)


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize(("kind", "side"), [("qwen3", "left"), ("qwen3", "right"), ("t5", "right"), ("bert", "right")])
def test_tiny_models_as_that_library_saves_them(kind, side, include_prompt, cache, tmp_path):
    from sentence_transformers.sentence_transformer import modules

    # To leave out a prompt that ends in a space, the peer would drop the first word too, which holds that space.
    prompt = "passage: " if include_prompt else "passage:"
    texts = ["fever cough", "rash", "pain fever rash cough fever"]
    network = modules.Transformer(str(tiny_model(kind, tmp_path / "plain", padding_side=side)))
    pooling = modules.Pooling(32, modules.Pooling.POOLING_MODES, include_prompt)
    later = modules.Dense(6 * 32, 8, activation_function=torch.nn.GELU()), modules.LayerNorm(8), modules.Normalize()
    model = peer.SentenceTransformer(modules=[network, pooling, *later], prompts={"document": prompt}, device="cpu")
    model.save(str(tmp_path / "saved"), create_model_card=False)
    np.testing.assert_allclose(embed(tmp_path / "saved", texts, cache), model.encode_document(texts), atol=1e-4)
    plain = peer.SentenceTransformer(str(tmp_path / "plain"), device="cpu")
    np.testing.assert_allclose(embed(tmp_path / "plain", texts, cache), plain.encode(texts), atol=1e-4)
