"""Models that fit several members in folds, and weigh them by their held-out scores."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.examples import Examples
from bench.core.model import Model
from bench.learn.forest import Forest, load_forests, save_forests
from bench.scoring.selection import surely_positive
from bench.utils.arrays import Floats, Ints

from .arrays import Arrays, load_arrays, save_arrays
from .bags import in_order_of_steps
from .budget import MAX_EXAMPLES, thinned, thinning_remarks
from .logistic import learnable
from .members import Linear, Member
from .nonlinear import Trees
from .running import Reals
from .stack import cross_fitted_stack, even_weights
from .targets import Target, log_losses

LEFT_OUT = "For some labels it left out the notes, which added nothing sure to the structured data in training."
FitMembers = Callable[[int], Sequence[Member]]
"""Fits the members of one label's stack."""


class StackedModel(Model):
    """A stack of members. It makes every choice inside `fit`, so it needs no tuning and no validation examples."""

    state: Arrays
    """`weight` [columns, labels], which is all the linear members; `bias` [labels]; and what the columns need."""
    forests: list[Forest]
    """For each label, all of its trees."""

    def most_examples(self, train: Examples) -> float:
        """How many examples like these it can afford to learn from."""
        return MAX_EXAMPLES

    @abstractmethod
    def begin(self, train: Examples) -> FitMembers:
        """Learn the columns, and start `state` with a `weight` of zeros."""

    def keep(self, label: int, member: Member, share: float) -> None:
        """Store a member with its share of the logit."""
        self.state["bias"][label] += share * member.bias
        if isinstance(member, Linear):
            self.state["weight"][:, label] += share * member.weight
        elif isinstance(member, Trees):
            self.forests[label] = Forest.sum([self.forests[label], member.forest.times(share)])

    def fit(self, train: Examples, valid: Examples) -> None:
        self.cross_fitted = fit_together([self], train)

    def save(self, folder: Path) -> None:
        save_arrays(folder, "linear", self.state)
        save_forests(folder, self.forests)

    def load(self, folder: Path, examples: Examples) -> None:
        self.state, self.forests = load_arrays(folder, "linear"), load_forests(folder)


def fit_together(models: Sequence[StackedModel], train: Examples) -> Floats:
    """Weigh all the models' members in one stack, whose logit is then the sum of the models' logits.

    The last model is the default. For each label, the others are left out unless they surely improve on it.

    Returns:
        Logits [examples, labels], each from a fit that did not see its person.
    """
    train, places = in_order_of_steps(train)
    sample, rows = thinned(train, min(model.most_examples(train) for model in models))
    models[0].remarks += thinning_remarks(sample, len(train))
    logits = np.empty(train.y.shape, np.float32)
    logits[rows] = _fit(models, sample)
    if len(others := np.setdiff1d(np.arange(len(train)), rows)):
        logits[others] = sum(model.predict(train.take(others)) for model in models)
    return logits[places]


def _adds_nothing_sure(scores: Reals, by_default: NDArray[np.bool_], target: Target, person: Ints) -> bool:
    """Whether the default members predict something, and all members together are not surely better on held-out people.

    Members that only repeat the default's would add noise, which a board could then report as a gain.
    """
    if by_default.all() or not by_default.any():
        return False
    default, together = (log_losses(cross_fitted_stack(own, target), target) for own in (scores[by_default], scores))
    predicts = surely_positive(log_losses(target.offset, target) - default, person)
    return predicts and not surely_positive(default - together, person)


def _fit(models: Sequence[StackedModel], train: Examples) -> Floats:
    labels = train.y.shape[1]
    fitters = [(model, model.begin(train)) for model in models]
    for model in models:
        model.state["bias"], model.forests = np.zeros(labels), [Forest.empty()] * labels
    intercepts = train.log_odds()
    logits = np.tile(intercepts, (len(train), 1))
    for label in learnable(train):
        if not (members := [(model, member) for model, fit in fitters for member in fit(label)]):
            continue
        scores = np.stack([member.held_out for _, member in members])
        target = Target.of_label(train, label, train.weights())
        by_default = np.array([model is models[-1] for model, _ in members])
        if _adds_nothing_sure(scores, by_default, target, train.patient):
            members, scores = list(compress(members, by_default)), scores[by_default]
            models[-1].remarks = [*dict.fromkeys([*models[-1].remarks, LEFT_OUT])]
        shares, intercepts[label] = even_weights(scores, target)
        for (model, member), share in zip(members, shares, strict=True):
            if share:
                model.keep(label, member, share)
        logits[:, label] = cross_fitted_stack(scores, target)
    models[-1].state["bias"] += intercepts
    return logits
