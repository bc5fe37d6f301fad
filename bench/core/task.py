"""The contract of a task: records in, a cohort out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bench.core.errors import UserError
from bench.core.traits import TrainingLayout
from bench.utils.choices import check_choices

if TYPE_CHECKING:
    from bench.core.cohort import Cohort
    from bench.core.records import Records


@dataclass(frozen=True, kw_only=True)
class TaskCard:
    """What is known of a task without importing it. A built-in task writes literals only."""

    name: str
    summary: str
    sources: tuple[str, ...]
    """The kinds of source that it reads. Without `--data`, the first is synthesised if it can be."""
    paper: str = ""
    """`CANTRIP` or `DSPCR` for a paper's own task."""
    main: bool = True
    """Whether `--task all` includes it."""
    split_file: bool = False
    """Whether it follows `--split-file`."""


@dataclass(frozen=True)
class TaskOptions:
    protocol: Literal["strict", "paper"] = "strict"
    terminology: Path | None = None
    split_file: Path | None = None
    train_on: Literal["admissions", "midnights"] = "admissions"
    max_steps: int | None = None
    """The most steps that an example reads. None leaves it to the task."""
    gap: float = 0.0
    exclude_categories: tuple[str, ...] = ()
    fold: int = 0
    """Which of the split's folds to build. The harness sets it."""
    trained_on: TrainingLayout | None = None
    """Set by `predict`: labels are then optional, and every example is a test example."""

    def __post_init__(self) -> None:
        check_choices(self)
        if self.max_steps is not None and self.max_steps < 1:
            raise UserError(f"--max-steps is {self.max_steps}.", "Give 1 or more.")
        given: Any = self.exclude_categories  # from Python, one category comes alone
        object.__setattr__(self, "exclude_categories", (given,) if isinstance(given, str) else tuple(given))
        for name in ("terminology", "split_file"):
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path).expanduser())


class Task(ABC):
    card: TaskCard

    @abstractmethod
    def build(self, records: Records, options: TaskOptions) -> Cohort:
        """The cohort, however small. It does not depend on the order of the source's rows."""
