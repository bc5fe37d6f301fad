"""How long a fit may train, in what batches, and how far back it reads, given its training examples."""

from bench.core.examples import Examples
from bench.core.model import Settings

FEWEST_EPOCHS = 4
FEWEST_BATCHES = 20
MOST_EXAMPLES = 160
MOST_TOKENS = 1 << 14
"""A batch grows to no more examples and tokens than these. Beyond them a larger batch is no faster."""
FEWEST_STEPS = 24


def affordable_epochs(settings: Settings, examples: int) -> int:
    """`epochs`, or fewer if that would show the network more examples than its `budget`. A budget of 0 is no limit."""
    epochs, budget = settings["epochs"], settings["budget"]
    return int(min(epochs, max(budget // examples, FEWEST_EPOCHS)) if budget else epochs)


def affordable_batch_size(settings: Settings, examples: int, tokens: int) -> int:
    """`batch_size` or, under a `budget`, a larger size if the training examples are many and have few tokens.

    A small network spends most of a small batch's time on overhead.
    """
    grown = min(examples // FEWEST_BATCHES, MOST_EXAMPLES, MOST_TOKENS * examples // max(tokens, 1))
    return int(max(settings["batch_size"], grown if settings["budget"] else 0))


def longest(*splits: Examples) -> int:
    return max(int((split.stop - split.start).max(initial=0)) for split in splits)


def history_limit(settings: Settings, *splits: Examples) -> int:
    """The most steps that a fit reads of an example, then and later: about as many as it was trained on.

    Most networks read an example backwards from its last step, so examples share no work. Without a limit, a risk at
    every step of a long record would cost the square of its length.
    """
    return int(min(max(longest(*splits), FEWEST_STEPS), settings["history_limit"]))
