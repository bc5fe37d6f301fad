"""The made-up cohort as examples, through the same featurisers as real data."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.core import versions
from bench.core.cohort import SPLITS, Cohort
from bench.core.examples import Examples
from bench.core.features import FEATURISERS, EncoderMode, FeatureOptions
from bench.core.inputs import Input
from bench.learn.contracts.cohort import Planted
from bench.learn.contracts.tiny_models import tiny_encoder, tiny_llm
from bench.learn.features import examples_of, featuriser
from bench.utils.cache import Cache
from bench.utils.serialise import digest


@dataclass(frozen=True)
class PlantedSplits:
    """The made-up examples of each split. All have their labels, so give `predict` the `unlabelled()` form."""

    train: Examples
    valid: Examples
    test: Examples


def _features(name: str, cohort: Cohort, cache: Cache, given: FeatureOptions) -> Input:
    options = FeatureOptions()
    if FEATURISERS[name].pretrained == "encoder":
        options = FeatureOptions(encoder=given.encoder or tiny_encoder(cache), encoder_mode=given.encoder_mode)
    elif FEATURISERS[name].pretrained == "llm":
        options = FeatureOptions(llm=given.llm or tiny_llm(cache))
    maker = featuriser(name, options, cache)
    events = cohort.events and cohort.events.key
    key = digest(versions.TEXT, versions.FEATURES, versions.ENCODER, name, options, cohort.notes, events)
    learned = cache.build("planted-learned", key, lambda folder: maker.learn(cohort, folder))
    return maker.open(learned, cache.build("planted-applied", key, lambda to: maker.apply(learned, cohort, to)))


def planted(
    inputs: Iterable[str],
    cache: Cache,
    design: Planted | None = None,
    encoder: Path | None = None,
    encoder_mode: EncoderMode = "frozen",
    llm: Path | None = None,
) -> PlantedSplits:
    """Examples with these inputs, as in `planted(["words"], cache, Planted(signals=("first",)))`."""
    cohort = (design or Planted()).cohort(cache)
    options = FeatureOptions(encoder=encoder, encoder_mode=encoder_mode, llm=llm)
    examples = examples_of(cohort, {name: _features(name, cohort, cache, options) for name in inputs})
    return PlantedSplits(*(examples.take(cohort.rows(split)) for split in SPLITS))
