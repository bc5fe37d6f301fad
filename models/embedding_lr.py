"""Logistic regression on a pretrained model's embeddings, which is also called a linear probe."""

import warnings

import numpy as np

from bench.core.examples import Examples
from bench.core.model import Explanation, ModelCard
from bench.utils.arrays import Floats

from .classic.budget import thinned, thinning_remarks
from .classic.columns import has_history
from .classic.linear import LinearModel
from .classic.logistic import learnable
from .classic.step_summaries import step_means

PATH = np.logspace(-4, 1, 11)
"""The values of scikit-learn's C, from the strongest L2 penalty to the weakest."""
MAX_EXAMPLES = 200_000
"""Their dense matrix takes 1.2 GB at BERT-base's width."""
USUAL = 0.01
"""The C of a label whose validation examples lack a class."""


def _best_on_path(x: Floats, train: Examples, held_out: Floats, valid: Examples, label: int) -> tuple[Floats, float]:
    """The weights and bias at which the validation loss is lowest. Each fit starts from the one before."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    solver = LogisticRegression(max_iter=200, warm_start=True)
    weights, valid_weights, signs = train.weights()[:, label], valid.weights()[:, label], 1 - 2 * valid.y[:, label]
    tried = []
    for c in PATH if label in learnable(valid) else [USUAL]:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            solver.set_params(alpha=1 / c).fit(x, train.y[:, label], weights)
        weight, bias = solver.coef_[0].copy(), float(solver.intercept_[0])
        tried.append((valid_weights @ np.logaddexp(0, signs * (held_out @ weight + bias)), weight, bias))
        if len(tried) > 2 and tried[-3][0] < tried[-2][0] < tried[-1][0]:
            break
    return min(tried, key=lambda fit: fit[0])[1:]


class EmbeddingLogisticRegression(LinearModel):
    """logits = [e_T; mean of e_1 .. e_T] W + b, where e_t is the embedding of step t.

    Each label's penalty is chosen on validation data. The mean is left out where no training example
    has more than one step.
    """

    card = ModelCard(
        name="embedding-lr",
        summary="Logistic regression on the encoder's own embeddings of the last step and of the history",
        inputs=("embeddings",),
        history=True,
        seeded=False,
        weighted=True,
    )

    def features(self, examples: Examples) -> Floats:
        embeddings = examples.steps.embeddings.values
        last = embeddings[examples.last]
        return np.hstack([last, step_means(embeddings, examples)]) if self.state["timelines"] else last

    def fit(self, train: Examples, valid: Examples) -> None:
        """The columns are standardised for the penalty, and that scaling is then folded into the weights."""
        count, train, valid = len(train), thinned(train, MAX_EXAMPLES)[0], thinned(valid, MAX_EXAMPLES)[0]
        self.remarks = thinning_remarks(train, count)
        self.state = {"timelines": np.array(has_history(train))}
        x = self.features(train)
        mean, spread = x.mean(0), np.maximum(x.std(0), 1e-6)
        x -= mean
        x /= spread
        held_out = (self.features(valid) - mean) / spread
        weight, bias = np.zeros((x.shape[1], train.y.shape[1])), train.log_odds().astype(np.float64)
        for label in learnable(train):
            weight[:, label], bias[label] = _best_on_path(x, train, held_out, valid, label)
        weight /= spread[:, None]
        self.state |= {"weight": weight, "bias": bias - mean @ weight, "mean": mean}

    def explain(self, examples: Examples, label: int) -> list[Explanation]:
        """Each step's part of the logit, beside a step with the training examples' mean embedding."""
        embeddings = examples.steps.embeddings.values
        blocks = -1, embeddings.shape[1]
        weight, mean = self.state["weight"][:, label].reshape(blocks), self.state["mean"].reshape(blocks)
        explanations = []
        for start, stop in zip(examples.start, examples.stop, strict=True):
            parts = embeddings[start:stop] @ weight.T - (mean * weight).sum(1)
            steps = parts[:, 1:].sum(1) / len(parts)
            steps[-1] += parts[-1, 0]
            explanations.append(Explanation(steps.astype(np.float32), [{} for _ in steps]))
        return explanations
