"""NoteRisk: a benchmark suite for predicting disease risk from clinical notes."""

import os

__version__ = "0.3.0"

# An installation holds `bench.models` and `bench.tasks`; a checkout keeps them beside this package.
if not os.path.isdir(os.path.join(__path__[0], "models")):
    __path__.append(os.path.dirname(__path__[0]))
