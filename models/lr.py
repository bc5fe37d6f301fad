"""Logistic regression on the last step's observations."""

from scipy import sparse

from bench.core.examples import Examples
from bench.core.model import Explanation, ModelCard, Setting

from .classic.bags import last_step
from .classic.linear import LinearModel
from .classic.logistic import fit_logistic


class LogisticRegression(LinearModel):
    """logits = s W + b, where s [observations] is 1 for each observation of the last step."""

    card = ModelCard(
        name="lr",
        summary="Logistic regression on the last step's observations",
        inputs=("observations",),
        paper="CANTRIP",
        reference="Goodwin and Demner-Fushman, JAMIA 27(4), 2020",
        departures=(
            "The input is a binary vector, as the paper says. The authors' code feeds padded term ids as numbers.",
            "The strength and the kind of the penalty are tuned, starting from the authors' L2 with C = 1.",
        ),
        seeded=False,
        weighted=True,
    )
    space = {
        "c": Setting(1.0, between=(0.003, 30.0), log=True),
        "l1_ratio": Setting(0.0, among=(0.0, 0.5, 1.0)),
    }

    def features(self, examples: Examples) -> sparse.csr_array:
        return last_step(examples.steps.observations, examples)

    def fit(self, train: Examples, valid: Examples) -> None:
        self.state = fit_logistic(self.features(train), train, self.settings["c"], self.settings["l1_ratio"])

    def explain(self, examples: Examples, label: int) -> list[Explanation]:
        return self.explain_last_step(examples, label, examples.steps.observations.vocabulary)
