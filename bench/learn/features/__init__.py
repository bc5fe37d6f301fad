"""A cohort as the inputs of models."""

from importlib import import_module

from bench.core.features import FEATURISERS, FeatureOptions, Featuriser
from bench.learn.features.examples import examples_of
from bench.utils.cache import Cache

__all__ = ["examples_of", "featuriser"]


def featuriser(name: str, options: FeatureOptions, cache: Cache) -> Featuriser:
    """The featuriser that is registered under an input's name."""
    module, _, attribute = FEATURISERS[name].target.partition(":")
    made: Featuriser = getattr(import_module(module), attribute)(options, cache)
    return made
