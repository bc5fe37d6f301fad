"""The checks that every model passes, and data with a planted signal for any model's tests."""

from bench.learn.contracts.checks import CHECKS
from bench.learn.contracts.cohort import Planted
from bench.learn.contracts.data import PlantedSplits, planted, tiny_encoder
from bench.learn.contracts.subject import Breach, Subject

__all__ = ["CHECKS", "Breach", "Planted", "PlantedSplits", "Subject", "planted", "tiny_encoder"]
