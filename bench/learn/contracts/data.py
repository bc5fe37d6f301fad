"""The made-up cohort as examples, through the same featurisers as real data."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.core import versions
from bench.core.cohort import SPLITS, Cohort
from bench.core.examples import Examples, Input
from bench.core.features import FEATURISERS, EncoderMode, FeatureOptions
from bench.learn.contracts.cohort import FILLERS, TELLING, Planted
from bench.learn.features import examples_of, featuriser
from bench.utils.cache import Cache, digest


@dataclass(frozen=True)
class PlantedSplits:
    """All three have their labels. Give `predict` the `unlabelled()` form."""

    train: Examples
    valid: Examples
    test: Examples


def _write_tiny_encoder(folder: Path) -> None:
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    from bench.learn.encoders.network import save_network

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ",", ".", *TELLING, *FILLERS.split()]
    BertTokenizer(vocab={token: id for id, token in enumerate(tokens)}, do_lower_case=True).save_pretrained(folder)
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network = BertModel(BertConfig.from_dict({"vocab_size": len(tokens), "max_position_embeddings": 64, **shape}))
        # As in a trained encoder, a token's vector says more of its word than of its place.
        network.embeddings.word_embeddings.weight.mul_(4)
    save_network(network, folder)


def tiny_encoder(cache: Cache) -> Path:
    """A BERT of one layer and random weights that knows the cohort's words, and reads 64 tokens at once."""
    return cache.build("tiny-encoder", digest(versions.ENCODER, TELLING, FILLERS), _write_tiny_encoder)


def _features(name: str, cohort: Cohort, cache: Cache, encoder: Path | None, mode: EncoderMode) -> Input:
    options = (
        FeatureOptions(encoder=encoder or tiny_encoder(cache), encoder_mode=mode)
        if FEATURISERS[name].uses_encoder
        else None
    )
    maker = featuriser(name, options or FeatureOptions(), cache)
    key = digest(versions.TEXT, versions.FEATURES, versions.ENCODER, name, options, cohort.notes)
    learned = cache.build("planted-learned", key, lambda folder: maker.learn(cohort, folder))
    return maker.open(learned, cache.build("planted-applied", key, lambda to: maker.apply(learned, cohort, to)))


def planted(
    inputs: Iterable[str],
    cache: Cache,
    design: Planted | None = None,
    encoder: Path | None = None,
    encoder_mode: EncoderMode = "frozen",
) -> PlantedSplits:
    """Examples with these inputs, as in `planted(["words"], cache, Planted(signals=("first",)))`."""
    cohort = (design or Planted()).cohort(cache)
    examples = examples_of(cohort, {name: _features(name, cohort, cache, encoder, encoder_mode) for name in inputs})
    return PlantedSplits(*(examples.take(cohort.rows(split)) for split in SPLITS))
