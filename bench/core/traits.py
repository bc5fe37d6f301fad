"""How a cohort is laid out and learned from. A stored run keeps this, so that new data is treated alike."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    """How the task and its protocol want the cohort to be learned from and described."""

    protocol: str = "strict"
    forecast: bool = False
    """Whether the labels lie after the inputs. Otherwise the task is recognition."""
    daily: bool = False
    """Whether a step is a calendar day's snapshot, so that new notes must be grouped by day to be scored."""
    positive_vocabulary: bool = False
    """Choose observations from the positive training examples alone."""
    class_weights: bool = False
    """Weigh the minority class by the ratio of the classes."""
    max_observations: int | None = None
    """Keep a step's first so many distinct observations."""
    letters_only: bool = False
    """Remove stop words and non-letters before words and encoder tokens are taken."""
    max_tokens: int | None = None
    horizon: float | None = None
    """The days within which the labels' events happen, where that is stated."""
    classes: tuple[str, ...] = ()
    """The labels that are the classes of one column: an example has exactly one of them."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", tuple(self.classes))  # JSON gives a list


@dataclass(frozen=True)
class TrainingLayout:
    """What a cohort for `predict` must copy from the one that a model was trained on.

    It is stored with a run and shared in its exports, so it quotes no cell, and a new field needs a default.
    """

    label_names: tuple[str, ...]
    traits: Traits
    has_text: bool
    window: float
    """The training examples' median window."""
    longest: int
    """The most steps that an example reads."""
    categories: tuple[str, ...] | None = None
    """Digests of the training notes' categories, if the run withheld any. None for a run of release 0.2.0."""
    withheld: tuple[str, ...] = ()
    """The categories that were withheld, as the user or the task named them."""
    max_steps: int | None = None
    """The limit on an example's steps that the user or the task set."""
    rates: tuple[float, ...] = ()
    """Each label's rate where the models were trained and calibrated, to two digits."""
    has_notes: bool = True
    """False if every example has only structured data."""
    has_structured: bool = False

    @property
    def is_format_1(self) -> bool:
        """Whether release 0.2.0 or an earlier one made the run. New data is then read as that release read it."""
        return self.categories is None
