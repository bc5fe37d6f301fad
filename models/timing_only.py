"""The control that reads no word."""

from bench.core.examples import Examples
from bench.core.model import ModelCard
from bench.utils.arrays import Floats

from .classic.timing import timing
from .classic.trees import TreeModel, tree_space


class TimingOnly(TreeModel):
    """Boosted trees on when notes were written and how long they are. It shows what a score is worth without words."""

    card = ModelCard(
        name="timing-only",
        summary="Control: the number of steps, their gaps, the window and the notes' lengths",
        control=True,
        history=True,
        weighted=True,
    )
    space = tree_space()

    def features(self, examples: Examples) -> Floats:
        return timing(examples)
