"""Test sets and models whose true scores are known.

A fit scores an example `separation x label + noise`, with standard normal noise, so its scores in the population
follow from the normal distribution. A patient's visits share most of their label and half of their noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from bench.scoring.bootstrap import RESAMPLES, Predictions, Scorer, Scores
from bench.scoring.metrics import mcc
from bench.scoring.uncertainty import ALPHA, Estimate, compare_all

SEPARATION, THRESHOLD, SEEDS = 1.2, 1.0, 5


@dataclass(frozen=True)
class World:
    patients: int = 400
    prevalence: float = 0.2
    seed_sd: float = 0.0
    """How much seeds differ in true separation and threshold."""
    model_noise: float = 0.1
    """The share of the noise that is a model's own."""
    seed_noise: float = 0.1
    """The share of the noise that is a seed's own."""

    def draw(self, random, models):
        """Labels, patients, and [models, seeds, examples] margins above each fit's threshold."""
        patient = np.repeat(np.arange(self.patients), 1 + random.poisson(2, self.patients))

        def noise(*shape, shared=0.5):
            of_patient = random.standard_normal((*shape, self.patients), np.float32)[..., patient]
            return shared**0.5 * of_patient + (1 - shared) ** 0.5 * random.standard_normal(of_patient.shape, np.float32)

        labels = (noise(shared=0.8) < ndtri(self.prevalence)).astype(np.int8)
        separation, threshold = random.normal([SEPARATION, THRESHOLD], self.seed_sd, (models, SEEDS, 1, 2)).T
        margins = (
            (1 - self.model_noise - self.seed_noise) ** 0.5 * noise()
            + self.model_noise**0.5 * noise(models, 1)
            + self.seed_noise**0.5 * noise(models, SEEDS)
        )
        return labels, patient, margins + separation.T * labels - threshold.T

    def truth(self):
        """Population scores, averaged over all possible seeds by Gauss-Hermite quadrature."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        weights = weights / weights.sum()
        separation, threshold, p = SEPARATION + self.seed_sd * nodes, THRESHOLD + self.seed_sd * nodes, self.prevalence
        tp, fp = p * ndtr(separation[:, None] - threshold), (1 - p) * ndtr(-threshold)
        recall = (np.arange(20_000)[:, None] + 0.5) / 20_000
        precision = p * recall / (p * recall + (1 - p) * ndtr(ndtri(recall) - separation))
        return {
            "mcc": weights @ ((tp - p * (tp + fp)) / np.sqrt(p * (1 - p) * (tp + fp) * (1 - tp - fp))) @ weights,
            "auroc": weights @ ndtr(separation / 2**0.5),
            "auprc": weights @ precision.mean(0),
            "f1": weights @ (2 * tp / (tp + fp + p)) @ weights,
        }


def coverage(world, runs, resamples=RESAMPLES):
    """For each score, the share of runs whose interval holds the truth."""
    random, truth = np.random.default_rng(1), world.truth()
    hits = dict.fromkeys(truth, 0)
    for run in range(runs):
        labels, patient, margins = world.draw(random, 1)
        scorer = Scorer(labels[:, None], patient, resamples, seed=run)
        fits = [scorer.score(Predictions(m[:, None], ndtr(m[:, None]), m[:, None] > 0)) for m in margins[0]]
        for name, value in truth.items():
            low, high = Estimate.of(fits, name, scorer.patients).interval()
            hits[name] += low <= value <= high
    return {name: count / runs for name, count in hits.items()}


def mcc_estimates(scorer, alerts):
    """What `Scorer.score` gives for MCC, for [models, seeds, examples] decisions at once. Patients come in order."""
    truth, starts = scorer.labels[:, 0] > 0, np.flatnonzero(np.diff(scorer.patient, prepend=-1))
    weights = np.hstack([np.ones((scorer.patients, 1), np.float32), *scorer.blocks])
    cells = (alerts & truth, alerts & ~truth, truth, ~truth)
    scores = mcc(*(np.add.reduceat(cell, starts, -1, np.float32) @ weights for cell in cells)).astype(float)
    return [
        Estimate.of([Scores({}, {"mcc": fit[0]}, {"mcc": fit[1:]}) for fit in model], "mcc", scorer.patients)
        for model in scores
    ]


def declared_different(world, runs, resamples=RESAMPLES, models=20, handicap=0.0):
    """The share of runs in which any model is declared different from the leader.

    All are equal, except that the last one's separation is lower by `handicap`.
    """
    random, declared = np.random.default_rng(2), 0
    for run in range(runs):
        labels, patient, margins = world.draw(random, models)
        margins[-1] -= handicap * labels
        estimates = mcc_estimates(Scorer(labels[:, None], patient, resamples, seed=run), margins > 0)
        declared += (compare_all(estimates)[np.argmax([estimate.mean for estimate in estimates])] <= ALPHA).any()
    return declared / runs
