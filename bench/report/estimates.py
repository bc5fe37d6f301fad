"""A model's scores over its seeds, in the form that a summary keeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.report.names import MAIN, Json
from bench.scoring.bootstrap import Predictions, Scorer, Scores
from bench.scoring.uncertainty import Estimate


def spread(values: Sequence[float]) -> Json:
    return {"mean": np.mean(values), "sd": np.std(values, ddof=1) if len(values) > 1 else None}


@dataclass(frozen=True)
class Scored:
    seeds: list[Scores]
    patients: int

    @classmethod
    def of(cls, scorer: Scorer, fits: Sequence[Predictions]) -> "Scored":
        return cls([scorer.score(fit) for fit in fits], scorer.patients)

    def estimate(self, name: str) -> Estimate:
        return Estimate.of(self.seeds, name, self.patients)

    def describe(self, name: str) -> Json:
        """Mean, SD and, where the score was resampled, its interval within the score's range."""
        low = high = None
        if name in self.seeds[0].resampled:
            low, high = np.clip(self.estimate(name).interval(), -1 if name == "mcc" else 0, 1)
        return {**spread([seed.overall[name] for seed in self.seeds]), "low": low, "high": high}

    def overall(self) -> Json:
        return {name: self.describe(name) for name in self.seeds[0].overall}

    def each_label(self) -> Json:
        return {name: np.mean([seed.each[name] for seed in self.seeds], 0) for name in self.seeds[0].each}

    def minus(self, other: "Scored") -> Json:
        """Paired differences of the main scores."""
        differences = {name: self.estimate(name) - other.estimate(name) for name in MAIN}
        return {
            name: dict(zip(("mean", "low", "high"), (difference.mean, *difference.interval()), strict=True))
            for name, difference in differences.items()
        }
