"""Imports XGBoost, which on macOS needs an OpenMP library of its own and must not share threads with torch's."""

import os
import sys

from bench.core.errors import UserError

__all__ = ["xgboost"]

if sys.platform == "darwin":
    # See `bench.learn.hardware.safe_threads`. This covers what torch does outside a fit, such as loading weights.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)

try:
    import xgboost
except ValueError as error:  # XGBoostError is one
    if "OpenMP" not in str(error):
        raise
    raise UserError(
        "XGBoost cannot be loaded without the OpenMP library.",
        "Install it with `brew install libomp` on macOS, or as your system's libgomp package on Linux.",
    ) from None
