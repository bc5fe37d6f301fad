"""Pretrained language models: finding one, estimating its cost, and computing token vectors, embeddings or logits."""

from bench.learn.encoders.cost import check_cost
from bench.learn.encoders.hub import locate

__all__ = ["check_cost", "locate"]
