"""Token vectors from an encoder of BERT-base's shape, beside plain transformers on the same notes."""

from time import process_time

import numpy as np
import torch
from transformers import BertConfig, BertModel

from bench.learn.encoders.frozen import FrozenEncoder
from bench.learn.features.ragged import RaggedArray

NOTES = 32


def test_frozen_encoder_against_plain_transformers(benchmark, tmp_path):
    """The peer reads batches of 32 in single precision, padded to the longest. Weights are random."""
    random = np.random.default_rng(0)
    lengths = np.clip(random.lognormal(5.5, 0.6, NOTES).astype(int), 16, 512)
    notes = RaggedArray.of(random.integers(1000, 28000, lengths.sum()), lengths)
    mask = torch.arange(lengths.max()) < torch.tensor(lengths)[:, None]
    ids = torch.zeros(mask.shape, dtype=torch.long).masked_scatter(mask, torch.tensor(notes.values))
    peer = BertModel(BertConfig(vocab_size=28996), add_pooling_layer=False).eval()
    peer.save_pretrained(tmp_path)
    encode = FrozenEncoder(tmp_path, 512, 768, "cpu")

    began = process_time()
    with torch.inference_mode():
        expected = peer(ids, mask).last_hidden_state[mask].numpy()
    between = process_time()
    vectors = benchmark.pedantic(encode, (notes,), rounds=1)
    ratio = (between - began) / (process_time() - between)

    benchmark.extra_info["times_faster"] = ratio
    print(f"\n{ratio:.1f} times as fast as plain transformers, which took {between - began:.1f} s of CPU")
    assert np.linalg.norm(vectors - expected) < 0.03 * np.linalg.norm(expected)
