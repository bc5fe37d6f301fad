"""Text encoders: finding one, what it would cost, and its token vectors."""

from bench.learn.encoders.cost import check_cost
from bench.learn.encoders.hub import locate

__all__ = ["check_cost", "locate"]
