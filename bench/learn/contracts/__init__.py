"""The checks that every model passes, and data with a planted signal for any model's tests."""

from bench.learn.contracts.checks import CHECKS
from bench.learn.contracts.cohort import Planted
from bench.learn.contracts.data import PlantedSplits, planted
from bench.learn.contracts.subject import Breach, Subject
from bench.learn.contracts.tiny_models import tiny_encoder, tiny_llm

__all__ = ["CHECKS", "Breach", "Planted", "PlantedSplits", "Subject", "planted", "tiny_encoder", "tiny_llm"]
