"""A cohort as the inputs of models."""

from pkgutil import resolve_name

from bench.core.features import FEATURISERS, FeatureOptions, Featuriser
from bench.learn.features.examples import examples_of
from bench.utils.cache import Cache

__all__ = ["examples_of", "featuriser"]


def featuriser(name: str, options: FeatureOptions, cache: Cache) -> Featuriser:
    """The featuriser that is registered under an input's name."""
    made: Featuriser = resolve_name(FEATURISERS[name].target)(options, cache)
    return made
