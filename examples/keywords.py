"""A model that is not neural, and a task of your own. Both are given to `run` as FILE.py:Name."""

from dataclasses import replace

import numpy as np

from bench.core.model import Model, ModelCard, Setting
from bench.core.task import Task, TaskCard
from bench.tasks.common.labelled import labelled_cohort


class Keywords(Model):
    """Adds up the smoothed log odds ratio of each word of the last step."""

    card = ModelCard(
        name="keywords", summary="Log odds ratios of words.", inputs=("words",), seeded=False, weighted=True
    )
    space = {"smoothing": Setting(5.0, between=(0.5, 50.0), log=True)}

    def _words(self, examples):
        """Each word of the last steps, and the example that it belongs to."""
        words = examples.steps.words
        owner = np.repeat(np.arange(len(examples)), words.lengths(examples.last))
        return words.ids[words.positions(examples.last)], owner

    def fit(self, train, valid):
        words, owner = self._words(train)
        counts = np.full((2, len(train.steps.words.vocabulary), train.y.shape[1]), self.settings["smoothing"])
        np.add.at(counts[1], words, (train.weights() * train.y)[owner])
        np.add.at(counts[0], words, (train.weights() * (1 - train.y))[owner])
        shares = counts / counts.sum(1, keepdims=True)
        self.weights = np.log(shares[1] / shares[0])

    def predict(self, examples):
        words, owner = self._words(examples)
        logits = np.zeros((len(examples), self.weights.shape[1]))
        np.add.at(logits, owner, self.weights[words])
        return logits

    def save(self, folder):
        np.save(folder / "weights.npy", self.weights)

    def load(self, folder, examples):
        self.weights = np.load(folder / "weights.npy")


class DayBefore(Task):
    card = TaskCard(name="day-before", summary="The labels, from notes at least a day old", sources=("tables",))

    def build(self, records, options):
        return labelled_cohort(records, replace(options, gap=24))
