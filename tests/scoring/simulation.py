"""Test sets and models whose true scores are known.

A fit scores an example `separation x label + noise`, with standard normal noise, so its scores in the population
follow from the normal distribution. A person's examples share most of their label and half of their noise.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri

from bench.scoring.bootstrap import RESAMPLES, Scorer
from bench.scoring.comparisons import differences
from bench.scoring.outputs import Outputs, Sample
from bench.scoring.uncertainty import macro_estimates


@dataclass(frozen=True)
class Model:
    separation: float = 1.2
    threshold: float = 1.0
    seed_sd: float = 0.0
    """How much seeds differ in true separation and threshold."""
    seeds: int = 5
    own_noise: float = 0.1
    """The share of the noise that is the model's own."""
    seed_noise: float = 0.1
    """The share of the noise that is a seed's own."""

    def outputs(self, world, sample, shared, random):
        separation, threshold = random.normal([self.separation, self.threshold], self.seed_sd, (self.seeds, 1, 1, 2)).T
        ranks = (
            max(1 - self.own_noise - self.seed_noise, 0) ** 0.5 * shared
            + self.own_noise**0.5 * world.noise(sample.person, random)
            + self.seed_noise**0.5 * np.array([world.noise(sample.person, random) for _ in range(self.seeds)])
            + separation.T * sample.labels
        )
        risks = expit(self.separation * (ranks - self.separation / 2) + logit(world.prevalence))
        return Outputs(ranks, risks, ranks > threshold.T)

    @cache  # noqa: B019, as models are small and few
    def truth(self, prevalence):
        """Population scores, macro over labels, and averaged over all possible seeds by Gauss-Hermite quadrature."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(21 if self.seed_sd else 1)
        weights, p = weights / weights.sum(), np.array(prevalence)[:, None, None]
        separation, threshold = self.separation + self.seed_sd * nodes, self.threshold + self.seed_sd * nodes
        tp, fp = p * ndtr(separation[:, None] - threshold), (1 - p) * ndtr(-threshold) * np.ones((len(nodes), 1))
        recall = (np.arange(5000)[:, None] + 0.5) / 5000
        precision = p * recall / (p * recall + (1 - p) * ndtr(ndtri(recall) - separation))
        of_decisions = {
            "mcc": (tp - p * (tp + fp)) / np.sqrt(p * (1 - p) * (tp + fp) * (1 - tp - fp)),
            "f1": 2 * tp / (tp + fp + p),
            "sensitivity": tp / p,
            "specificity": 1 - fp / (1 - p),
            "precision": tp / (tp + fp),
        }
        truth = {name: weights @ values.mean(0) @ weights for name, values in of_decisions.items()}
        truth |= {"auroc": weights @ ndtr(separation / 2**0.5), "auprc": weights @ precision.mean((0, 1))}
        calibrated = {"calibration_slope": 1, "calibration_intercept": 0, "oe_ratio": 1}
        return truth | (calibrated if not self.seed_sd and self.separation else {})


@dataclass(frozen=True)
class Constant:
    """The `prevalence` control."""

    def outputs(self, world, sample, shared, random):
        risks = np.broadcast_to(world.prevalence, (1, *sample.labels.shape))
        return Outputs(risks, risks, risks > 0.5)

    def truth(self, prevalence):
        return {"mcc": 0, "auroc": 0.5}


@dataclass(frozen=True)
class World:
    people: int = 400
    prevalence: tuple[float, ...] = (0.2,)
    """Of each label."""
    examples: int = 1
    """For each person, on average."""
    folds: int = 1
    positives: int | None = None
    """Exactly this many, where each person has one example. By default their number is left to chance."""

    def noise(self, person, random, shared=0.5):
        own = random.standard_normal((len(person), len(self.prevalence)))
        if self.examples == 1:
            return own
        return shared**0.5 * random.standard_normal((self.people, own.shape[1]))[person] + (1 - shared) ** 0.5 * own

    def draw(self, models, random):
        """A test set, and each model's outputs on it."""
        person = np.repeat(np.arange(self.people), 1 + random.poisson(self.examples - 1, self.people))
        labels = self.noise(person, random, 0.8) < ndtri(self.prevalence)
        if self.positives:
            labels[:] = person[:, None] < self.positives
        sample = Sample.of(labels.astype(np.int8), person=person, fold=person % self.folds)
        shared = self.noise(person, random)
        return sample, [model.outputs(self, sample, shared, random) for model in models]

    def equal_to(self, other, **fields):
        """A model with these fields, and the separation that gives it the true MCC of `other`."""

        def gap(separation):
            return Model(separation, **fields).truth(self.prevalence)["mcc"] - other.truth(self.prevalence)["mcc"]

        return Model(brentq(gap, 0, 5), **fields)


def _test_sets(world, models, runs, resamples, seed):
    """For each run with cases enough for intervals: its scorer, the outputs, and the rates of the labels that count."""
    random = np.random.default_rng(seed)
    for run in range(runs):
        sample, outputs = world.draw(models, random)
        if sample.enough:
            yield Scorer.bootstrap(sample, resamples, run), outputs, tuple(compress(world.prevalence, sample.defined))


def coverage(world, model, runs, resamples=RESAMPLES, seed=0):
    """For each score, the share of its intervals that hold the truth."""
    held = defaultdict(list)
    for scorer, (outputs,), rates in _test_sets(world, [model], runs, resamples, seed):
        truth = model.truth(rates)
        for name, estimate in macro_estimates(scorer.score(outputs, truth), scorer.sample).items():
            if np.isfinite(estimate.mean):
                low, high = estimate.interval()
                held[name].append(low <= truth[name] <= high)
    return {name: np.mean(each) for name, each in held.items()}


@dataclass(frozen=True)
class Verdicts:
    """[runs that gave a verdict, models] each."""

    unmarked: np.ndarray
    covered: np.ndarray
    """Whether the interval of the difference from the leader held the true one."""


def verdicts(world, models, runs, resamples=RESAMPLES, seed=0, score="mcc"):
    unmarked, covered = [], []
    for scorer, outputs, rates in _test_sets(world, models, runs, resamples, seed):
        estimates = [macro_estimates(scorer.score(own, [score]), scorer.sample)[score] for own in outputs]
        leader, truth = np.argmax([own.mean for own in estimates]), np.array([m.truth(rates)[score] for m in models])
        _, low, high = differences(estimates)[:, :, leader]
        unmarked.append(high < 0)
        covered.append((low - 1e-9 <= truth - truth[leader]) & (truth - truth[leader] <= high + 1e-9))
    return Verdicts(*(np.reshape(each, (-1, len(models))) for each in (unmarked, covered)))


def cross_validated(separation, runs, people=500, features=200, resamples=RESAMPLES, seed=0):
    """Five folds of a model that is really trained: a difference of class means, over one feature of signal and many
    of noise. Gives how often the intervals of MCC and AUROC held the fitted models' true mean, and how often a constant
    lost its mark in each."""
    random, fold, held, unmarked = np.random.default_rng(seed), np.arange(people) % 5, [], []
    for run in range(runs):
        y = (random.random(people) < 0.2).astype(np.int8)
        x = random.standard_normal((people, features))
        x[:, 0] += separation * y
        ranks, truths = np.zeros(people), []
        for tested in range(5):
            train = (fold != tested) & (random.random(people) < 7 / 8)
            direction = (y[train] - y[train].mean()) @ x[train]
            direction /= np.linalg.norm(direction)
            ranks[fold == tested] = x[fold == tested] @ direction
            truths.append(Model(separation * direction[0], 0.5).truth((0.2,)))
        scorer, ranks = Scorer.bootstrap(Sample.of(y[:, None], fold=fold), resamples, run), ranks[None, :, None]
        model, constant = (
            macro_estimates(scorer.score(Outputs(own, own, own > 0.5), ["mcc", "auroc"]), scorer.sample)
            for own in (ranks, 0 * ranks)
        )
        for name, estimate in model.items():
            low, high = estimate.interval()
            held.append(low <= np.mean([truth[name] for truth in truths]) <= high)
            unmarked.append(differences([constant[name], estimate])[2, 0, 1] < 0)
    return np.reshape(held, (-1, 2)).mean(0), np.reshape(unmarked, (-1, 2)).mean(0)
