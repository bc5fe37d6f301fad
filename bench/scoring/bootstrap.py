"""Every score of a row under thousands of weightings of people at once.

A weighting gives each person a weight, and is one column of the results. The bootstrap's columns are:

    0         the test set as it is
    1 to 4    the test set with two unseen people, who are positive or negative and scored highest or lowest
    5 on      resamples of people

Resamples can only repeat what the test set holds. If a model found none of six cases, it finds none in any resample,
and its score looks certain. The unseen people show how far the kinds of case that did not turn up could move it.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from bench.scoring.folds import Fold, split_into_folds
from bench.scoring.metrics import Mask, Reals, decision_scores, mcc_within_folds, net_benefit, ratio
from bench.scoring.outputs import Outputs, Sample
from bench.scoring.reliability import calibration_fits

RESAMPLES = 2000
UNSEEN, RESAMPLED = slice(1, 5), slice(5, None)

DECISIONS = ("mcc", "accuracy", "sensitivity", "specificity", "precision", "f1", "alert_rate", "net_benefit")
RANKING = ("auroc", "auprc")
RISKS = ("brier", "scaled_brier", "oe_ratio")
CALIBRATION = ("calibration_slope", "calibration_intercept")
SCORES = (*DECISIONS, *RANKING, *RISKS, *CALIBRATION)

Columns = dict[str, Reals]
"""Scores by name, each [seeds, labels, weightings]."""


class Scorer:
    """Scores any number of rows on one sample, all under the same weightings."""

    def __init__(self, sample: Sample, folds: Iterable[Fold]) -> None:
        self.sample, self._folds = sample, list(folds)
        classes = [fold.sums(np.stack([fold.positive.T, fold.negative.T])) for fold in self._folds]
        self._positives, self._negatives = np.stack(classes, 1)[:, :, None]

    @classmethod
    def bootstrap(cls, sample: Sample, resamples: int = RESAMPLES, seed: int = 0) -> "Scorer":
        """The weightings are those at the top of this file. A person is drawn with all their examples."""
        known, person = np.unique(sample.person, return_inverse=True)
        people, random = len(known), np.random.default_rng(seed)
        exact = np.vstack([np.ones((people, 5)), np.eye(4, 5, 1)])
        drawn = np.zeros((resamples, people + 4), np.uint8)
        for counts in drawn:
            counts[:people] = np.bincount(random.integers(people, size=people), minlength=people)
        return cls(sample, split_into_folds(sample, person, exact, drawn.T))

    @classmethod
    def of_groups(cls, sample: Sample, groups: Mask) -> "Scorer":
        """Each of [examples, groups] is a weighting, which scores that group as if it were alone."""
        exact = np.vstack([groups, np.zeros((4, groups.shape[1]))])
        return cls(sample, split_into_folds(sample, np.arange(len(groups)), exact, exact[:, :0]))

    def of_label(self, label: int) -> "Scorer":
        """The same weightings, for outputs of this label alone."""
        folds = (replace(f, positive=f.positive[:, [label]], negative=f.negative[:, [label]]) for f in self._folds)
        return Scorer(self.sample.of_labels([label]), folds)

    def score(self, outputs: Outputs, names: Collection[str] = SCORES) -> Columns:
        """The named scores. One that is undefined under a weighting is NaN there."""
        each = [self._label(outputs, label, set(names)) for label in range(self.sample.labels.shape[1])]
        return {name: np.stack([scores[name] for scores in each], 1) for name in names}

    def _label(self, outputs: Outputs, label: int, names: set[str]) -> dict[str, Reals]:
        folds = self._folds
        scores: dict[str, Reals] = {}
        positives, negatives = self._positives[:, :, label], self._negatives[:, :, label]
        size = (positives + negatives).sum(0)
        ranks, risks, alerts = zip(*(fold.outputs(outputs, label) for fold in folds), strict=True)
        positive, negative = [fold.positive[:, label] for fold in folds], [fold.negative[:, label] for fold in folds]

        def sums(values: Iterator[Reals]) -> Reals:
            """From [quantities, seeds, examples] for each fold to [quantities, folds, seeds, weightings]."""
            return np.stack([fold.sums(own) for fold, own in zip(folds, values, strict=True)], 1)

        if names & set(DECISIONS):
            tp, fp = sums(np.stack([a * y, a * n]) for a, y, n in zip(alerts, positive, negative, strict=True))
            scores |= decision_scores(tp.sum(0), fp.sum(0), positives.sum(0), negatives.sum(0))
            scores["net_benefit"] = net_benefit(tp.sum(0), fp.sum(0), size, outputs.threshold or np.nan)
            scores["mcc"] = mcc_within_folds(tp, fp, positives, negatives)
        if names & set(RANKING):
            by_fold = [[fold.rank_sums(seed, label) for seed in own] for fold, own in zip(folds, ranks, strict=True)]
            misordered, precision = np.moveaxis(np.array(by_fold), 2, 0)
            scores["auroc"] = 1 - ratio(misordered.sum(0), (positives * negatives).sum(0))
            scores["auprc"] = ratio((precision * (negatives > 0)).sum(0), (positives * (negatives > 0)).sum(0))
        if names & set(RISKS):
            errors, expected = sums(
                np.stack([y * (1 - p) ** 2 + n * p**2, (y + n) * p])
                for p, y, n in zip(risks, positive, negative, strict=True)
            ).sum(1)
            scores["brier"] = ratio(errors, size)
            scores["scaled_brier"] = 1 - ratio(errors * size, positives.sum(0) * negatives.sum(0))
            scores["oe_ratio"] = ratio(positives.sum(0), expected)
        if names & set(CALIBRATION):
            seen = np.concatenate([np.arange(len(own)) < len(own) - 4 for own in positive])
            fitted, influence = calibration_fits(np.hstack(risks), np.hstack(positive), np.hstack(negative), seen)
            ends = np.cumsum([len(own) for own in positive])[:-1]
            slope, intercept = fitted[..., None] + sums(iter(np.split(influence, ends, -1))).sum(1)
            slope[~np.any([np.ptp(own, 1) > 0 for own in ranks], 0)] = np.nan
            scores |= {"calibration_slope": slope, "calibration_intercept": intercept}
        return scores
