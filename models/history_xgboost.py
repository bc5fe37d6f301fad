"""Boosted trees and two linear models on all that the text pipeline finds in a timeline."""

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import sparse

from bench.core.examples import Examples
from bench.core.model import Explanation, ModelCard, Setting
from bench.learn.features.matrices import spread
from bench.utils.arrays import Floats, Ints

from .classic.bags import in_order_of_steps, in_parts, parts, z_scores
from .classic.budget import MAX_WORK, thinned, thinning_remarks
from .classic.columns import Columns, Counts
from .classic.findings import CONTEXTS, findings_of, learn_levels
from .classic.logistic import ROUGH, Vector, elastic_net_path, learnable
from .classic.strongest import MEANS, fit_ranks, label_rates, strengths, strongest_terms
from .classic.timing import timing
from .classic.trees import Boosted, boost, tree_space

C_VALUES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
"""The linear model's `c`, tried in this order until the validation loss clearly rises."""
SHARES = (0.0, 0.2, 0.4, 0.6, 0.8)
"""The candidates for the third model's share of the logit."""
SOFTMAX_TEMPERATURE = 3.0
"""Candidates are averaged by a softmax of their validation losses, since a small set cannot choose among them."""
SLACK = 1 + 2**-21
"""A tree's cut is exactly some training value, and processors round a logarithm differently. Raised by this factor,
that value reaches the cut on any of them."""
MAX_EXAMPLES, MAX_VALUES = 200_000, 40_000_000
"""In the matrix of the chosen columns. Fitting copies it several times, and then takes about 3 GB."""
SAMPLED_EXAMPLES = 500


def _loss(logits: Vector, valid: Examples, label: int) -> float:
    return float(valid.weights()[:, label] @ (np.logaddexp(0, logits) - valid.y[:, label] * logits))


def _averaged(candidates: ArrayLike, losses: list[float]) -> Vector:
    return np.asarray(
        np.average(
            np.asarray(candidates), axis=0, weights=scipy.special.softmax(-np.array(losses) / SOFTMAX_TEMPERATURE)
        )
    )


def _features(columns: Columns, examples: Examples) -> sparse.csc_array:
    """log2(1 + count)"""
    blocks = (block.map(lambda counts: np.log2(1 + counts), np.float32) for block in columns.blocks(examples))
    return sparse.hstack([block.whole() for block in blocks], "csc")


class HistoryXgboost(Boosted):
    """Each label keeps the columns of `Findings` most associated with it. Its logit is a mean of three models'.

    The trees find thresholds and interactions, and also see the timing. The linear model adds up many rare findings,
    each scaled by its log odds ratio so that the penalty spares strong ones (Wang and Manning, 2012). The third
    reads only an example's strongest findings, and its share is chosen on validation data.
    """

    card = ModelCard(
        name="history-xgboost",
        summary="Boosted trees and linear models on findings in context, their recency, numbers and trends",
        inputs=("mentions", "affixes"),
        departures=("It is no paper's model. It sees what CANTRIP cannot: negated findings, history and numbers.",),
        history=True,
        seeded=False,
        weighted=True,
    )
    space = tree_space(
        learning_rate=Setting(0.04, quick=0.08),
        max_depth=Setting(3, between=(2, 6)),
        min_child_weight=Setting(0.5, between=(0.2, 10.0), log=True),
        colsample_bytree=Setting(0.1, between=(0.03, 0.5), log=True),
        tree_columns=Setting(600, between=(50, 1000), log=True),
        linear_columns=Setting(4000),
        l1_ratio=Setting(0.2, between=(0.05, 0.6), log=True),
        odds_power=Setting(0.75, between=(0.3, 1.2)),
        linear_share=Setting(0.5, between=(0.2, 0.8)),
    )

    def _kinds(self, examples: Examples) -> list[Counts]:
        return findings_of(examples.steps, self.state, CONTEXTS, examples.steps.affixes)

    def _columns(self, examples: Examples) -> Columns:
        return Columns(self._kinds(examples), self.state["columns"])

    def _for_trees(self, x: sparse.csc_array, examples: Examples, label: int) -> Floats:
        return np.hstack([x[:, self.state["tree_columns"][label]].toarray(), timing(examples)])

    def _affordable(self, examples: Examples, best: Ints) -> Examples:
        """As many of the examples as fit in time and memory, given `best` [labels, columns of each]."""
        sample = examples.take(np.arange(0, len(examples), max(len(examples) // SAMPLED_EXAMPLES, 1)))
        values = _features(self._columns(sample), sample).count_nonzero(axis=0) / max(len(sample), 1) + 1e-9
        return thinned(examples, min(MAX_EXAMPLES, MAX_VALUES / values.sum(), MAX_WORK / values[best].sum()))[0]

    def fit(self, train: Examples, valid: Examples) -> None:
        count, valid = len(train), in_order_of_steps(valid)[0]
        self.state, train = learn_levels(train), thinned(in_order_of_steps(train)[0], MAX_EXAMPLES)[0]
        every = Columns.all(self._kinds(train))
        z = z_scores(((_features(every, part), part) for part in parts(train)), train)
        best = np.argsort(-z.T, kind="stable")[:, : max(self.settings["linear_columns"], self.settings["tree_columns"])]
        columns = np.unique(best)
        best = np.searchsorted(columns, best)
        self.state |= {"columns": columns, "tree_columns": best[:, : self.settings["tree_columns"]]}
        if max(len(train), len(valid)) * best.size > MAX_VALUES or len(valid) > MAX_EXAMPLES:
            train, valid = self._affordable(train, best), self._affordable(valid, best)
        self.remarks = thinning_remarks(train, count)

        x, valid_x = (_features(self._columns(examples), examples) for examples in (train, valid))
        self.forests = [
            boost(self, label, self._for_trees(x, train, label), train, self._for_trees(valid_x, valid, label), valid)
            for label in range(len(best))
        ]
        state, labels = self.state, len(best)
        state.update(weight=np.zeros((len(columns), labels)), bias=train.log_odds(), share=np.zeros(labels))
        state.update(strength=np.zeros((labels, len(columns))), by_rank=np.zeros((labels, len(MEANS))))
        state.update(rank_bias=np.zeros(labels))
        for label in learnable(train):
            own = best[label, : self.settings["linear_columns"]]
            own_x = x[:, own]
            state["weight"][own, label], state["bias"][label] = self._linear(
                label, own_x, train, valid_x[:, own], valid
            )
            state["strength"][label, own] = strengths(own_x, train, label)
            state["by_rank"][label], state["rank_bias"][label] = fit_ranks(own_x, train, label)

        others, strongest = self._logits(valid_x, valid)
        for label in learnable(train):
            losses = [_loss((share * strongest + (1 - share) * others)[:, label], valid, label) for share in SHARES]
            state["share"][label] = _averaged(SHARES, losses)

    def _strongest(self, x: sparse.csc_array, label: int) -> sparse.csr_array:
        return strongest_terms(x, self.state["strength"][label], self.state["by_rank"][label])

    def _linear(
        self, label: int, x: sparse.csc_array, train: Examples, valid_x: sparse.csc_array, valid: Examples
    ) -> tuple[Vector, float]:
        y, weights = train.y[:, label].astype(float), train.weights()[:, label].astype(float)
        overall, rates, _ = label_rates(x, train, label)
        scale = np.abs(scipy.special.logit(rates) - scipy.special.logit(overall)) ** self.settings["odds_power"]
        scaled = (x * scale).tocsc()
        fits, losses = [], []
        for w, bias in elastic_net_path(scaled, y, weights, C_VALUES, self.settings["l1_ratio"], ROUGH):
            fits.append(np.append(w * scale, bias))
            losses.append(_loss(valid_x @ (w * scale) + bias, valid, label))
            if losses[-1] > min(losses) + SOFTMAX_TEMPERATURE:
                break
        mean = _averaged(fits, losses)
        return mean[:-1], mean[-1]

    def _logits(self, x: sparse.csc_array, examples: Examples) -> tuple[Vector, Vector]:
        """[examples, labels] of the first two models together, and of the third."""
        state, linear_share, raised = self.state, self.settings["linear_share"], x * SLACK
        trees = [forest.logits(self._for_trees(raised, examples, label)) for label, forest in enumerate(self.forests)]
        others = linear_share * (x @ state["weight"] + state["bias"]) + (1 - linear_share) * np.stack(trees, 1)
        strongest = np.stack([self._strongest(x, label).sum(1) for label in range(len(trees))], 1) + state["rank_bias"]
        return others, strongest

    def predict(self, examples: Examples) -> Floats:
        def logits(part: Examples) -> Vector:
            others, strongest = self._logits(_features(self._columns(part), part), part)
            return np.asarray(self.state["share"] * strongest + (1 - self.state["share"]) * others)

        return in_parts(examples, logits)

    def explain(self, examples: Examples, label: int) -> list[Explanation]:
        """The three models' parts of the logit, of the findings that are present."""
        columns, state, linear_share = self._columns(examples), self.state, self.settings["linear_share"]
        x, own = _features(columns, examples), state["tree_columns"][label]
        trees = self.forests[label].contributions(self._for_trees(x * SLACK, examples, label))[:, : len(own)]
        others = linear_share * x * state["weight"][:, label] + (1 - linear_share) * spread(trees, own, x.shape[1])
        weights = state["share"][label] * self._strongest(x, label) + (1 - state["share"][label]) * others
        return columns.explain(examples, weights)
