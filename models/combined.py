"""The best predictor that we can make: a stack of linear models, trees and survival models on all that there is."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from bench.core.examples import Examples
from bench.core.model import Explanation, Model, ModelCard
from bench.learn.features.matrices import spread
from bench.learn.forest import Forest
from bench.utils.arrays import Floats, Ints

from .classic.arrays import Arrays
from .classic.columns import Counts
from .classic.findings import findings_of, learn_levels
from .classic.members import Association, Member, linear_member
from .classic.nonlinear import Strongest, strongest_member, trees_member
from .classic.running import Reals
from .classic.stacked import StackedModel, fit_together
from .classic.strongest import strongest_terms
from .classic.table_model import TableModel
from .classic.targets import Target
from .classic.tfidf import Tfidf
from .classic.tfidf_model import TfidfModel
from .classic.timing import timing

STRONGEST = ("columns", "strength", "by_rank")
"""The arrays that are stored of a label's `Strongest` member."""


class CombinedNotes(TfidfModel):
    """No one model suits every label, so each label gets its own mixture of them.

    A plain regression suits a prognosis that is spread over many weak words. Regressions that favour telling terms,
    and the model of the strongest findings, suit a label that one phrase decides. Trees find thresholds and
    interactions. Where the times of events are known, the trees and one more regression learn from those.
    """

    card = ModelCard(
        name="combined-notes",
        summary="A cross-fitted stack of linear models, boosted trees and survival models on n-grams and findings",
        inputs=("ngrams", "mentions"),
        history=True,
        seeded=False,
        weighted=True,
        main=False,
        cross_fits=True,
    )

    def prepare(self, train: Examples) -> Arrays:
        return super().prepare(train) | learn_levels(train)

    def kinds(self, examples: Examples) -> list[Counts]:
        findings = findings_of(examples.steps, self.state, ("affirmed", "negated", "historical"))
        return [*super().kinds(examples), *findings]

    def members(self, x: Tfidf, train: Examples, label: int) -> list[Member]:
        target = Target.of_label(train, label, train.sample_weights())
        association = Association(x, target)
        importances = None, association.log_odds_ratios(), association.z_scores()
        members = [*(linear_member(x, target, each) for each in importances), strongest_member(association)]
        if survival := Target.of_survival(train, label):
            target, association = survival, Association(x, survival)
            members.append(linear_member(x, target, association.z_scores()))
        return [*members, trees_member(target, timing(train), association, self.context.threads)]

    def keep(self, label: int, member: Member, share: float) -> None:
        super().keep(label, member, share)
        if isinstance(member, Strongest):
            columns = np.flatnonzero(member.strength)
            arrays = columns, member.strength[columns], share * member.by_rank
            self.state |= {f"{label}.{name}": array for name, array in zip(STRONGEST, arrays, strict=True)}

    def _strongest(self, x: Tfidf, label: int) -> sparse.csr_array:
        """[examples, columns]: the parts of the logit that the strongest findings give."""
        columns, strength, by_rank = (self.state.get(f"{label}.{name}", np.zeros(0, int)) for name in STRONGEST)
        return spread(strongest_terms(x.counts_of(columns), strength, by_rank), columns, x.width)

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
        return super().contributions(x, examples, label) + self._strongest(x, label) + spread(trees, columns, x.width)


class Combined(Model):
    """One stack of the members of `combined-notes`, `structured-lr` and `structured-xgboost`.

    Data that has only notes, or only structured data, gets the members that read it. Where it has both, a label
    reads the notes only if they surely improve on the structured data in cross-validation.
    """

    card = ModelCard(
        name="combined",
        summary="A cross-fitted stack of linear models, boosted trees and survival models on notes and structured data",
        optional_inputs=("ngrams", "mentions", "structured"),
        history=True,
        seeded=False,
        weighted=True,
        cross_fits=True,
    )
    parts: dict[str, StackedModel]
    """By the input that each reads. The logit is the sum of theirs."""

    def _new_parts(self, examples: Examples) -> dict[str, StackedModel]:
        parts = {"ngrams": CombinedNotes({}, self.context), "structured": TableModel({}, self.context)}
        return {name: part for name, part in parts.items() if name in examples.inputs}

    def fit(self, train: Examples, valid: Examples) -> None:
        self.parts = self._new_parts(train)
        self.cross_fitted = fit_together(list(self.parts.values()), train)
        self.remarks = [remark for part in self.parts.values() for remark in part.remarks]

    def predict(self, examples: Examples) -> Floats:
        return np.asarray(np.sum([part.predict(examples) for part in self.parts.values()], 0))

    def explain(self, examples: Examples, label: int) -> list[Explanation]:
        """Terms come from the first part, and structured data from the last."""
        each = [part.explain(examples, label) or [] for part in self.parts.values()]
        return [replace(own[0], structured=own[-1].structured) for own in zip(*each, strict=True)]

    def save(self, folder: Path) -> None:
        for name, part in self.parts.items():
            (folder / name).mkdir()
            part.save(folder / name)

    def load(self, folder: Path, examples: Examples) -> None:
        self.parts = self._new_parts(examples)
        for name, part in self.parts.items():
            part.load(folder / name, examples)
