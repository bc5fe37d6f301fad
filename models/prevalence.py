"""The control that reads nothing."""

import numpy as np

from bench.core.examples import Examples
from bench.core.model import ModelCard
from bench.utils.arrays import Floats

from .classic.linear import LinearModel


class Prevalence(LinearModel):
    """Predicts each label's training rate. It shows what F1 and accuracy are worth on common labels.

    Like every model it follows a protocol's class weights, which make that rate a half.
    """

    card = ModelCard(
        name="prevalence", summary="Control: the training rate of each label", control=True, seeded=False, weighted=True
    )

    def features(self, examples: Examples) -> Floats:
        return np.zeros((len(examples), 0), np.float32)

    def fit(self, train: Examples, valid: Examples) -> None:
        self.state = {"weight": np.zeros((0, train.y.shape[1])), "bias": train.log_odds()}
