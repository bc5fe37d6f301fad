"""The strong simple baseline: TF-IDF of words and word pairs under an elastic net."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench.core.examples import Examples, Ints, Steps, Terms
from bench.core.model import Explanation, ModelCard, Setting
from bench.learn.features.ragged import RaggedArray

from .classic.bags import counts, lists_of, parts, shared_keys, timelines, z_scores
from .classic.linear import LinearModel, explanation, named
from .classic.logistic import fit_logistic

MAX_PAIRS = 50_000
MAX_VALUES = 80_000_000
"""In the training matrix, which then takes about 1 GB."""


def _pairs(words: Terms, steps: Ints) -> RaggedArray:
    """Each step's pairs of neighbouring words, as first * vocabulary + second."""
    lists = lists_of(words, steps)
    keys = lists.values.astype(np.int64) * len(words.vocabulary) + np.roll(lists.values, -1)
    return RaggedArray(keys, lists.offsets).keep(np.diff(lists.owners, append=-1) == 0)


class TfidfLogisticRegression(LinearModel):
    """A document's vector is (1 + ln count) * idf, at unit length.

    An example has one for its last step and, where the task has timelines, one for all its steps together.
    """

    card = ModelCard(
        name="tfidf-lr",
        summary="TF-IDF of words and word pairs, logistic regression with an elastic net",
        inputs=("words", "affixes"),
        departures=(
            "A word or a pair must occur for 11 training patients, and pairs skip the words that do not.",
            "Affixes are terms too. They win back what that rule would cost it against plain scikit-learn.",
        ),
        history=True,
        seeded=False,
        weighted=True,
    )
    space = {
        "c": Setting(10.0, between=(2.0, 100.0), log=True),
        "l1_ratio": Setting(0.95, between=(0.6, 0.98)),
    }

    def _step_counts(self, given: Steps, steps: Ints) -> sparse.csr_array:
        """[steps, terms]: words, affixes, then pairs."""
        known, pairs = self.state["pairs"], _pairs(given.words, steps)
        ids = np.searchsorted(known, pairs.values)
        found = RaggedArray(ids, pairs.offsets).keep(np.append(known, -1)[ids] == pairs.values)
        single = [counts(lists_of(terms, steps), len(terms.vocabulary)) for terms in (given.words, given.affixes)]
        return sparse.hstack([*single, counts(found, len(known))], "csr")

    def _documents(self, examples: Examples) -> list[sparse.csr_array]:
        """Counts [examples, terms] of the last step, then of all steps."""
        steps, places = timelines(examples)
        each = self._step_counts(examples.steps, steps)
        last = each[np.searchsorted(steps, examples.last)]
        return [last, counts(places, len(steps)) @ each] if self.state["timelines"] else [last]

    def features(self, examples: Examples) -> sparse.csr_array:
        blocks = []
        for document, idf in zip(self._documents(examples), self.state["idf"], strict=True):
            block = document.astype(np.float64)
            block.data = (1 + np.log(block.data)) * idf[block.indices]
            block.data /= np.repeat(np.sqrt(block.power(2).sum(1)), np.diff(block.indptr))
            blocks.append(block)
        return sparse.hstack(blocks, "csr")

    def fit(self, train: Examples, valid: Examples) -> None:
        pairs = shared_keys(train, lambda steps: _pairs(train.steps.words, steps), MAX_PAIRS)
        self.state = {"pairs": pairs, "timelines": np.array((train.last > train.start).any())}
        frequency = np.sum(
            [[block.count_nonzero(axis=0) for block in self._documents(part)] for part in parts(train)], axis=0
        )
        self.state["idf"] = 1 + np.log((1 + len(train)) / (1 + frequency))
        kept = sparse.diags_array(self._affordable(train, frequency.ravel()), dtype=np.float64)
        features = sparse.vstack([self.features(part) @ kept for part in parts(train)], "csr").tocsc()
        self.state |= fit_logistic(features, train, self.settings["c"], self.settings["l1_ratio"])

    def _affordable(self, train: Examples, frequency: Ints) -> NDArray[np.bool_]:
        """Which columns to train on: all or, if they exceed `MAX_VALUES`, those most associated with a label."""
        kept = np.ones(len(frequency), bool)
        if frequency.sum() > MAX_VALUES:
            z = z_scores(((self.features(part), part) for part in parts(train)), train)
            order = np.argsort(-z.max(1), kind="stable")
            kept[order] = np.cumsum(frequency[order]) <= MAX_VALUES
            self.remarks = [f"To fit in memory it used the most telling {kept.mean():.0%} of its columns."]
        return kept

    def explain(self, examples: Examples, label: int) -> list[Explanation]:
        """A term's part of the logit. That of the whole timeline is divided among the steps by their counts."""
        words = examples.steps.words.vocabulary
        pairs = (divmod(int(pair), len(words)) for pair in self.state["pairs"])
        names = (
            *words,
            *examples.steps.affixes.vocabulary,
            *(f"{words[first]} {words[second]}" for first, second in pairs),
        )
        explanations = []
        for row in range(len(examples)):
            one = examples.take(np.array([row]))
            shares = (self.features(one).toarray() * self.state["weight"][:, label]).reshape(self.state["idf"].shape)
            each = self._step_counts(examples.steps, one.step_rows()).toarray()
            terms = each / np.maximum(each.sum(0), 1) * shares[1:].sum(0)
            terms[-1] += shares[0]
            explanations.append(explanation([named(sparse.csr_array(step[None]), names) for step in terms]))
        return explanations
