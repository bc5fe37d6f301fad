"""Keeps a fit within bounds of time and memory on a large dataset, by leaving out columns and then people."""

from dataclasses import dataclass, replace

import numpy as np

from bench.core.examples import Examples
from bench.utils.arrays import Ints

from .columns import Columns
from .running import Reals

MAX_VALUES = 60_000_000
"""In a training matrix of TF-IDF, which then takes about 1.5 GB."""
MAX_WORK = 300_000_000
"""A matrix's values times the labels, since each label passes over it some hundred times."""
MAX_EXAMPLES = 500_000
SAMPLED_CHARACTERS = 10_000_000
"""This much text never has too many values. Of more, a sample of this size shows how many."""
LEAST_SHARE = 0.6
"""Of the values of the most needed columns, so many must fit. The rest belong to the commonest, which weigh least."""


@dataclass(frozen=True)
class MatrixBudget:
    """What a TF-IDF matrix can afford. Labels play no part in choosing columns, or cross-validation would flatter."""

    columns: Columns
    values: Reals
    """[columns]: about how many values each would hold."""
    most: int

    @staticmethod
    def of(columns: Columns, train: Examples) -> "MatrixBudget":
        characters, most = train.steps.characters[train.step_rows()].sum(), MAX_WORK // train.y.shape[1]
        values = np.zeros(len(columns.chosen))
        if characters > SAMPLED_CHARACTERS:
            people = np.random.default_rng(0).permutation(np.unique(train.patient))
            sampled = people[: max(int(len(people) * SAMPLED_CHARACTERS / characters), 1)]
            blocks = columns.blocks(train.take(np.flatnonzero(np.isin(train.patient, sampled))))
            values += np.concatenate([block.changes.count_nonzero(axis=0) for block in blocks])
            values *= len(people) / len(sampled)
        return MatrixBudget(columns, values, min(most, MAX_VALUES))

    def share_of_examples(self) -> float:
        """The share that leaves room for the most needed columns. It may be above 1."""
        return self.most / max(LEAST_SHARE * float(self.values[self.columns.tiers == 0].sum()), 1)

    def affordable(self) -> Columns:
        """Columns go tier by tier from the last, and in a tier the commonest go first."""
        order = np.lexsort([self.values, self.columns.tiers])
        kept = np.sort(order[np.cumsum(self.values[order]) <= self.most])
        return replace(self.columns, chosen=self.columns.chosen[kept])


def thinned(examples: Examples, most: float) -> tuple[Examples, Ints]:
    """About `most` of the examples, as a sample of people in which those with a rare class are the last to go.

    Label weights make up for the people left out, so that each label keeps its rate.

    Returns:
        The sample, and the positions of its examples among those that were given.
    """
    if len(examples) <= most:
        return examples, np.arange(len(examples))
    weights, (_, person, sizes) = examples.sample_weights(), np.unique(examples.patient, False, True, True)
    cases, others = weights * examples.y, weights * (1 - examples.y)
    rarity = (cases / (cases.sum(0) + 1e-9) + others / (others.sum(0) + 1e-9)).sum(1)
    worth = np.bincount(person, rarity + 0.1 / len(examples)) / sizes
    # With the worthiest k people sure to be drawn, the others' chances are their worth times `factors[k]`.
    order = np.argsort(-worth)
    factors = (most - np.cumsum(sizes[order]) + sizes[order]) / np.cumsum((worth * sizes)[order][::-1])[::-1]
    chance = np.minimum(worth * factors.max(), 1)
    drawn = np.random.default_rng(0).random(len(chance)) < chance
    drawn[order[0]] = True
    rows = np.flatnonzero(drawn[person])
    stands_for = 1 / chance[person[rows], None]
    weighted = (weights[rows] * stands_for / stands_for.mean()).astype(np.float32)
    return replace(examples.take(rows), label_weights=weighted), rows


def thinning_remarks(sample: Examples, count: int) -> list[str]:
    """A remark for the board, if `sample` has fewer than all `count` examples."""
    share = len(sample) / max(count, 1)
    return [f"To save time and memory it learned from a sample of {share:.0%} of its examples."] * (len(sample) < count)
