"""The best predictor that we can make: a stack of linear models, trees and survival models on all that there is."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from bench.core.examples import Examples, Floats, Ints
from bench.core.model import ModelCard
from bench.learn.features.matrices import spread
from bench.learn.forest import Forest, load_forests, save_forests

from .classic.arrays import Arrays
from .classic.columns import Counts
from .classic.findings import findings_of, learn_levels
from .classic.logistic import Vector
from .classic.members import Association, Member, linear_member
from .classic.nonlinear import Strongest, Trees, strongest_member, trees_member
from .classic.running import Reals
from .classic.stacked import StackedModel
from .classic.strongest import strongest_terms
from .classic.targets import Target
from .classic.tfidf import Tfidf
from .classic.timing import timing

STRONGEST = ("columns", "strength", "by_rank")
"""The arrays that are stored of a label's `Strongest` member."""


class Combined(StackedModel):
    """No one model suits every label, so each label gets its own mixture of them.

    A plain regression suits a prognosis that is spread over many weak words. Regressions that favour telling terms,
    and the model of the strongest findings, suit a label that one phrase decides. Trees find thresholds and
    interactions. Where the times of events are known, further members learn from those.
    """

    card = ModelCard(
        name="combined",
        summary="A cross-fitted stack of linear models, boosted trees and survival models on n-grams and findings",
        inputs=("ngrams", "mentions"),
        history=True,
        seeded=False,
        weighted=True,
        cross_fits=True,
    )
    forests: list[Forest]
    """For each label, all of its trees."""

    def prepare(self, train: Examples) -> Arrays:
        self.forests = [Forest.empty()] * train.y.shape[1]
        return super().prepare(train) | learn_levels(train)

    def kinds(self, examples: Examples) -> list[Counts]:
        findings = findings_of(examples.steps, self.state, ("affirmed", "negated", "historical"))
        return [*super().kinds(examples), *findings]

    def members(self, x: Tfidf, train: Examples, label: int) -> list[Member]:
        target, dense = Target.of_label(train, label, train.sample_weights()), timing(train)
        association = Association(x, target)
        members: list[Member] = [linear_member(x, target), linear_member(x, target, association.log_odds_ratios())]
        members += [strongest_member(association)]
        if survival := Target.of_survival(train, label):
            target, association = survival, Association(x, survival)
            members.append(linear_member(x, target))
        members.append(linear_member(x, target, association.z_scores()))
        return [*members, trees_member(target, dense, association, self.context.threads)]

    def keep(self, label: int, members: Sequence[Member], shares: Vector) -> None:
        super().keep(label, members, shares)
        for member, share in zip(members, shares, strict=True):
            if isinstance(member, Trees) and share:
                self.forests[label] = Forest.sum([self.forests[label], member.forest.times(share)])
            elif isinstance(member, Strongest) and share:
                columns = np.flatnonzero(member.strength)
                arrays = columns, member.strength[columns], share * member.by_rank
                self.state |= {f"{label}.{name}": array for name, array in zip(STRONGEST, arrays, strict=True)}

    def _strongest(self, x: Tfidf, label: int) -> sparse.csr_array:
        """[examples, columns]: the parts of the logit that the strongest findings give."""
        columns, strength, by_rank = (self.state.get(f"{label}.{name}", np.zeros(0, int)) for name in STRONGEST)
        return spread(strongest_terms(x.counts_of(columns), strength, by_rank), columns, len(x.idf))

    def _trees(self, x: Tfidf, dense: Floats, label: int) -> tuple[Forest, Floats, Ints]:
        """A label's trees, the features that they use, and the columns of counts that the last of those are."""
        forest, used = self.forests[label].compact()
        columns = used[used >= dense.shape[1]] - dense.shape[1]
        return forest, np.hstack([dense[:, used[used < dense.shape[1]]], x.counts_of(columns).toarray()]), columns

    def logits(self, x: Tfidf, examples: Examples) -> Reals:
        logits, dense = super().logits(x, examples), timing(examples)
        for label in range(logits.shape[1]):
            forest, features, _ = self._trees(x, dense, label)
            logits[:, label] += forest.logits(features) + self._strongest(x, label).sum(1)
        return logits

    def contributions(self, x: Tfidf, examples: Examples, label: int) -> sparse.csr_array:
        forest, features, columns = self._trees(x, timing(examples), label)
        trees = forest.contributions(features)[:, features.shape[1] - len(columns) :]
        return (
            super().contributions(x, examples, label) + self._strongest(x, label) + spread(trees, columns, len(x.idf))
        )

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_forests(folder, self.forests)

    def load(self, folder: Path, examples: Examples) -> None:
        super().load(folder, examples)
        self.forests = load_forests(folder)
