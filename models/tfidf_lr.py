"""The strong simple baseline: logistic regression on TF-IDF of words, word pairs and runs of characters."""

from bench.core.examples import Examples
from bench.core.model import ModelCard

from .classic.members import Association, Member, linear_member
from .classic.targets import Target
from .classic.tfidf import Tfidf
from .classic.tfidf_model import TfidfModel


class TfidfLogisticRegression(TfidfModel):
    """logits = x W + b. x has TF-IDF of the last step and, where the task has timelines, of all steps together.

    W weighs together two regressions: one with a plain L2 penalty, and one whose penalty spares the terms with a large
    odds ratio. Cross-validation inside the fit chooses their penalties and their shares.
    """

    card = ModelCard(
        name="tfidf-lr",
        summary="Logistic regression on TF-IDF of words, word pairs and runs of characters",
        inputs=("ngrams",),
        history=True,
        seeded=False,
        weighted=True,
        cross_fits=True,
    )

    def members(self, x: Tfidf, train: Examples, label: int) -> list[Member]:
        target = Target.of_label(train, label, train.sample_weights())
        return [linear_member(x, target), linear_member(x, target, Association(x, target).log_odds_ratios())]
