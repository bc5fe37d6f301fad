"""Support vector machines that keep weights, never training rows, so that they scale and can be exported."""

import warnings
from abc import abstractmethod
from math import factorial
from typing import Any

import numpy as np
from scipy import fft, sparse

from bench.core.examples import Examples
from bench.core.model import Setting

from .arrays import Arrays
from .bags import parts
from .budget import thinned, thinning_remarks
from .linear import LinearModel
from .logistic import learnable

DEGREE = 4
MAX_ITERATIONS = 1000
STOPPED = f"The solver stopped at its limit of {MAX_ITERATIONS:,} iterations."
MAX_EXAMPLES = 100_000
"""Each has a dense sketch, so these take about 4 GB while they are fitted."""
SVM_SPACE = {
    "kernel": Setting("rbf", among=("rbf", "linear")),
    "c": Setting(1.0, between=(0.01, 100.0), log=True),
    "gamma": Setting(1.0, between=(0.1, 2.0), log=True),
    "sketch": Setting(1024, quick=256),
}


def draw_sketch(width: int, size: int, random: np.random.Generator) -> Arrays:
    """For each factor of a power of x: the bucket and the sign of each of x's columns."""
    signs = random.choice(np.array([-1, 1], np.float32), (DEGREE, width))
    return {"buckets": random.integers(size, size=(DEGREE, width)), "signs": signs, "size": np.array(size)}


def rbf_features(x: sparse.csr_array, gamma: float, sketch: Arrays) -> sparse.csr_array:
    """Rows whose products approximate exp(-gamma |x - y|^2) = a(x) a(y) sum_k (2 gamma x.y)^k / k!.

    Here a(x) = exp(-gamma |x|^2). The terms k = 1 and k = 0 are exact, and come first. Those up to `DEGREE` share one
    tensor sketch (Pham and Pagh, 2013): a power of x is the convolution of its factors' count sketches.
    """
    size, columns = int(sketch["size"]), np.arange(x.shape[1])
    scaled = x.astype(np.float64) * np.sqrt(2 * gamma)
    factors = [
        fft.rfft((scaled @ sparse.csr_array((signs, (columns, buckets)), (x.shape[1], size))).toarray())
        for signs, buckets in zip(sketch["signs"], sketch["buckets"], strict=True)
    ]
    powers = np.cumprod(factors, axis=0)
    higher = fft.irfft(sum(powers[k - 1] / np.sqrt(factorial(k)) for k in range(2, DEGREE + 1)), size)
    features = sparse.hstack([scaled, sparse.csr_array(np.column_stack([np.ones(x.shape[0]), higher]))], "csr")
    features.data *= np.repeat(np.exp(-scaled.power(2).sum(1) / 2), np.diff(features.indptr))
    return features


class SvmModel(LinearModel):
    """The setting `gamma` multiplies scikit-learn's "scale", 1 / (features * variance). Logits are margins."""

    def prepare(self, train: Examples) -> Arrays:
        """Learn what `inputs` needs."""
        return {}

    @abstractmethod
    def inputs(self, examples: Examples) -> Any:
        """[examples, inputs], dense or sparse."""

    def features(self, examples: Examples) -> sparse.csr_array:
        x, gamma = sparse.csr_array(self.inputs(examples), dtype=np.float64), float(self.state["gamma"])
        # The linear kernel is scaled like the RBF kernel's linear term, so that one range of `c` suits both.
        return rbf_features(x, gamma, self.state) if self.settings["kernel"] == "rbf" else x * np.sqrt(2 * gamma)

    def fit(self, train: Examples, valid: Examples) -> None:
        count, train = len(train), thinned(train, MAX_EXAMPLES)[0]
        self.state, self.remarks = self.prepare(train), thinning_remarks(train, count)
        x = sparse.csr_array(self.inputs(train), dtype=np.float64)
        spread = (x.power(2).sum() - x.sum() ** 2 / max(x.shape[0] * x.shape[1], 1)) / x.shape[0]
        self.state["gamma"] = np.array(self.settings["gamma"] / (spread if spread > 1e-9 else 1.0))
        self.state |= draw_sketch(x.shape[1], self.settings["sketch"], np.random.default_rng(self.context.seed))
        self.state |= self._fit_svm(sparse.vstack([self.features(part) for part in parts(train)], "csr"), train)

    def _fit_svm(self, x: sparse.csr_array, train: Examples) -> Arrays:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

        x.indices, x.indptr = sparse.safely_cast_index_arrays(x)
        weight, bias, weights = np.zeros((x.shape[1], train.y.shape[1])), train.log_odds(), train.weights()
        for label in learnable(train) if x.shape[1] else ():
            machine = LinearSVC(C=self.settings["c"], max_iter=MAX_ITERATIONS, random_state=self.context.seed)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                machine.fit(x, train.y[:, label], weights[:, label])
            if machine.n_iter_ >= MAX_ITERATIONS and STOPPED not in self.remarks:
                self.remarks.append(STOPPED)
            weight[:, label], bias[label] = machine.coef_[0], machine.intercept_[0]
        return {"weight": weight, "bias": bias}
