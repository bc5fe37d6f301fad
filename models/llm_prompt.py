"""Asks an instruction model, with no training, whether each step's notes show each label."""

from pathlib import Path

import numpy as np

from bench.core.examples import Examples
from bench.core.model import Explanation, Model, ModelCard
from bench.scoring.metrics import macro_auroc
from bench.utils.arrays import Floats

from .classic.arrays import Arrays, load_arrays, save_arrays
from .classic.logistic import learnable
from .classic.step_summaries import step_maxima, step_means


def _summaries(examples: Examples) -> Floats:
    """[3, examples, labels]: the last step's answer, the mean over the steps, and the highest."""
    logits = examples.steps.llm_logits.values
    return np.stack([logits[examples.last], step_means(logits, examples), step_maxima(logits, examples)])


class LlmPrompt(Model):
    """logit = a summary over the steps of log P(yes) - log P(no), plus an offset.

    The labels only choose the summary, and the offset that centres it on their rate. So a yes always raises a risk.
    """

    card = ModelCard(
        name="llm-prompt",
        summary="A local instruction model's yes or no to a question for each label; not part of `all`",
        inputs=("llm_logits",),
        history=True,
        seeded=False,
        weighted=True,
        main=False,
    )
    state: Arrays

    def fit(self, train: Examples, valid: Examples) -> None:
        summaries, weights = _summaries(train), train.sample_weights()
        chosen = np.zeros(train.y.shape[1], np.int64)
        for label in learnable(train):
            own = [label]
            chosen[label] = np.argmax([macro_auroc(one[:, own], train.y[:, own], weights[:, own]) for one in summaries])
        mean = summaries.mean(1)[chosen, np.arange(len(chosen))]
        self.state = {"summary": chosen, "mean": mean, "log_odds": train.log_odds()}

    def predict(self, examples: Examples) -> Floats:
        chosen = np.take_along_axis(_summaries(examples), self.state["summary"][None, None], 0)[0]
        return np.asarray(chosen - self.state["mean"] + self.state["log_odds"], np.float32)

    def save(self, folder: Path) -> None:
        save_arrays(folder, "summaries", self.state)

    def load(self, folder: Path, examples: Examples) -> None:
        self.state = load_arrays(folder, "summaries")

    def explain(self, examples: Examples, label: int) -> list[Explanation]:
        """A step's weight is its answer, beside the training examples' mean. Words have none."""
        logits = examples.steps.llm_logits.values[:, label] - self.state["mean"][label]
        spans = zip(examples.start, examples.stop, strict=True)
        return [Explanation(logits[start:stop], [{} for _ in range(start, stop)]) for start, stop in spans]
