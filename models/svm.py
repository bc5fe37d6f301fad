"""A support vector machine on the last step's observations."""

from scipy import sparse

from bench.core.examples import Examples
from bench.core.model import Explanation, ModelCard

from .classic.bags import last_step
from .classic.svm import SVM_SPACE, SvmModel


class SupportVectorMachine(SvmModel):
    """The input is s [observations], which is 1 for each observation of the last step."""

    card = ModelCard(
        name="svm",
        summary="A support vector machine, RBF or linear, on the last step's observations",
        inputs=("observations",),
        paper="CANTRIP",
        reference="Goodwin and Demner-Fushman, JAMIA 27(4), 2020",
        departures=(
            "The input is a binary vector, as the paper says. The authors' code feeds padded term ids as numbers.",
            "The RBF kernel's linear term is exact and its higher terms are sketched. The exact kernel would keep"
            " patients' rows as support vectors, and its time grows with their square.",
            "The hinge loss is squared, which is quicker to solve. The harness calibrates the margins.",
        ),
        weighted=True,
    )
    space = SVM_SPACE

    def inputs(self, examples: Examples) -> sparse.csr_array:
        return last_step(examples.steps.observations, examples)

    def explain(self, examples: Examples, label: int) -> list[Explanation]:
        """Each observation's own term. What the RBF kernel adds for their combinations is left out."""
        return self.explain_last_step(examples, label, examples.steps.observations.vocabulary)
