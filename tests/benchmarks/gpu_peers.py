"""An encoder with random weights, notes for it, and two plain ways to fine-tune it."""

import numpy as np
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from bench.learn.encoders.network import load_network, save_network
from tests.harness.support import write_rows

MARKS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = [f"w{number}" for number in range(28996 - len(MARKS))]
LONGEST = 512


def write_encoder(folder, **sizes):
    """BERT-base but for `sizes`. Any word is one token, known or not."""
    torch.manual_seed(0)
    BertTokenizer(vocab={token: id for id, token in enumerate(MARKS + WORDS)}).save_pretrained(folder)
    save_network(BertModel(BertConfig(vocab_size=len(MARKS + WORDS), **sizes)), folder)
    return folder


def write_notes(folder, count):
    """One note a patient, of about 273 tokens. It returns the lengths, marks included, of the `count` for training."""
    random, splits = np.random.default_rng(0), ["train"] * count + ["valid", "test"] * 24
    lengths = np.clip(random.lognormal(5.5, 0.6, len(splits)).astype(int), 16, LONGEST)
    texts = (" ".join(WORDS[id] for id in random.integers(len(WORDS), size=length - 2)) for length in lengths)
    write_rows(folder / "notes.csv", [{"patient_id": row, "text": text} for row, text in enumerate(texts)])
    labels = [{"patient_id": row, "split": split, "ill": row // 2 % 2} for row, split in enumerate(splits)]
    write_rows(folder / "labels.csv", labels)
    return lengths[:count]


def plain_epoch(encoder, lengths, batch_size, device, grouped):
    """A call that trains for one epoch, on batches that already lie on the device.

    `grouped`: all notes sorted by length, with bf16, SDPA and fused Adam. Otherwise fp32, padded to 512.
    """
    network = load_network(encoder).to(device).train()
    network.set_attn_implementation("sdpa" if grouped else "eager")
    optimiser = torch.optim.Adam(network.parameters(), 1e-5, fused=grouped)
    parts = torch.tensor(np.sort(lengths)).split(batch_size)
    masks = [(torch.arange(part.max() if grouped else LONGEST) < part[:, None]).to(device) for part in parts]
    batches = [(torch.randint(len(WORDS), mask.shape, device=device), mask) for mask in masks]

    def epoch():
        for ids, mask in batches:
            with torch.autocast(device, torch.bfloat16, enabled=grouped):
                loss = network(ids, mask).last_hidden_state[:, 0].float().square().mean()
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
        return loss.item()  # This waits for the device.

    return epoch
