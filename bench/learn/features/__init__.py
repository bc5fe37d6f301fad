"""A cohort's steps as the inputs of models."""

from importlib import import_module

from bench.core.features import FeatureOptions, Featuriser
from bench.learn.features.examples import examples_of
from bench.utils.cache import Cache

__all__ = ["examples_of", "featuriser"]

_FEATURISERS = {
    "observations": ("bench.learn.features.concepts", "ObservationFeaturiser"),
    "mentions": ("bench.learn.features.concepts", "MentionFeaturiser"),
    "words": ("bench.learn.features.words", "WordFeaturiser"),
    "affixes": ("bench.learn.features.affixes", "AffixFeaturiser"),
    "encoder": ("bench.learn.encoders.featuriser", "EncoderFeaturiser"),
}


def featuriser(name: str, options: FeatureOptions, cache: Cache) -> Featuriser:
    module, attribute = _FEATURISERS[name]
    made: Featuriser = getattr(import_module(module), attribute)(options, cache)
    return made
