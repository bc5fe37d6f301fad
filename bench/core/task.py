"""The contract of a task: records in, a cohort out."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bench.core.errors import UserError
from bench.core.traits import TrainingLayout
from bench.utils.choices import check_choices

if TYPE_CHECKING:
    from bench.core.cohort import Cohort
    from bench.core.records import Records
    from bench.core.splits import Splitter

MOST_FOLDS = 100
LONGEST_HORIZON = 36_500


@dataclass(frozen=True, kw_only=True)
class TaskCard:
    """What is known of a task without importing it. A built-in task writes literals only."""

    name: str
    summary: str
    needs: tuple[str, ...] = ()
    """The tables of `bench.core.records.SCHEMA` that it needs. It runs on any source that has them."""
    sources: tuple[str, ...] = ()
    """The formats that it is limited to, if any. Without `--data`, the first is synthesised if it can be."""
    paper: str = ""
    """`CANTRIP` or `DSPCR` for a paper's own task."""
    main: bool = True
    """Whether `--task all` includes it."""
    split_file: bool = False
    """Whether it follows `--split-file`."""
    public: bool = False
    """Whether its data is open to everyone."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """What `llm-prompt` asks about, as in `{"cad": "coronary artery disease"}`. By default it is the label's name."""

    @property
    def data(self) -> str:
        """What it reads, in words."""
        tables = f" with the tables {', '.join(self.needs)}" if self.needs else ""
        return f"{' or '.join(self.sources) or 'any'} data{tables}"

    def reads(self, kind: str, tables: Collection[str]) -> bool:
        """Whether the task runs on a source of this format that has these tables."""
        return kind in (self.sources or (kind,)) and all(table in tables for table in self.needs)


@dataclass(frozen=True)
class TaskOptions:
    """What the user asks of a task. All but the last three are options of `run` and `cohort`.

    Args:
        protocol: `paper` follows a paper's own rules, to compare with its tables.
        terminology: A UMLS META folder, an OBO file or a table of terms.
        split_file: A file that lists the test patients, for a task whose card follows one.
        train_on: Whether a hospital-acquired task trains on one example for each admission or for each midnight.
        max_steps: The most steps that an example reads. None leaves it to the task.
        gap: The notes of this many hours before each example are withheld.
        exclude_categories: Categories of notes that are withheld.
        whole_record: Every example reads all of its patient's notes, whatever their times.
        horizon: The days within which a label's event must happen. It makes the task a forecast.
        folds: Test each person once, in this many folds. 1 is a single split, and None leaves it to the data.
        split_by: A subgroup, such as the site, whose groups are held out whole.
        split_date: Train on what was known before this date, as `2024-01-01`, and test from it on.
        fold: Which fold to build, from 0. The harness sets it.
        trained_on: Set by `predict`. Labels are then optional, and every example is a test example.
        as_of: Set by `predict --as-of`, in ISO 8601. Without labels, each patient then has an example at this time.
    """

    protocol: Literal["strict", "paper"] = "strict"
    terminology: Path | None = None
    split_file: Path | None = None
    train_on: Literal["admissions", "midnights"] = "admissions"
    max_steps: int | None = None
    gap: float = 0.0
    exclude_categories: tuple[str, ...] = ()
    whole_record: bool = False
    horizon: float | None = None
    folds: int | None = None
    split_by: str | None = None
    split_date: str | None = None
    fold: int = 0
    trained_on: TrainingLayout | None = None
    as_of: str | None = None

    def __post_init__(self) -> None:
        check_choices(self)
        given: Any = self.exclude_categories  # from Python, one category comes alone
        object.__setattr__(self, "exclude_categories", (given,) if isinstance(given, str) else tuple(given))
        for name in ("terminology", "split_file"):
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path).expanduser())
        if self.split_date is not None:
            object.__setattr__(self, "split_date", _iso_date(str(self.split_date)))
        if self.horizon is not None:
            object.__setattr__(self, "horizon", float(self.horizon))
        self._check_ranges()
        self._check_combinations()

    def _check_ranges(self) -> None:
        if self.max_steps is not None and self.max_steps < 1:
            raise UserError(f"--max-steps is {self.max_steps}.", "Give 1 or more.")
        if self.folds is not None and self.folds not in range(1, MOST_FOLDS + 1):
            raise UserError(f"--folds is {self.folds}.", f"Give a whole number from 1 to {MOST_FOLDS}.")
        if self.horizon is not None and not 0 < self.horizon <= LONGEST_HORIZON:
            raise UserError(f"--horizon is {self.horizon:g}.", f"Give days: more than 0, up to {LONGEST_HORIZON:,}.")

    def _check_combinations(self) -> None:
        ways = {"--split-file": self.split_file, "--split-date": self.split_date, "--split-by": self.split_by}
        ways["--folds"] = "several" if (self.folds or 1) > 1 and not self.split_by else None
        if len(asked := [option for option, value in ways.items() if value]) > 1:
            raise UserError(f"{' and '.join(asked)} are different ways to split.", "Give one of them in each run.")
        if self.split_by and self.folds == 1:
            raise UserError("--split-by tests each group in turn, so it needs two folds or more.", "Leave --folds out.")
        if self.whole_record and self.gap:
            raise UserError("--whole-record reads every note, and --gap withholds some.", "Give one of them.")

    @property
    def splitter(self) -> Splitter:
        """The splitter that these options ask for, set to the fold that is being built."""
        from bench.core import splits

        if self.trained_on:
            return splits.AllTest()
        if self.split_date:
            return splits.ByDate(datetime.fromisoformat(self.split_date))
        if self.split_by:
            return splits.ByGroup(self.split_by, self.folds, self.fold)
        if self.folds and self.folds > 1:
            return splits.Folds(self.folds, self.fold)
        return splits.Default(self.fold, allow_folds=self.folds is None)

    def refuse(self, why: str, *names: str) -> None:
        """Refuse any of the named options that is set, for a task that cannot follow them. `why` is a clause."""
        for name in names:
            if getattr(self, name) != getattr(TaskOptions, name):
                raise UserError(f"--{option_name(name)} does not apply: {why}.", "Leave it out.")


def option_name(field: str) -> str:
    """The command line's name for a field of `TaskOptions`, without the leading hyphens."""
    return "exclude-category" if field == "exclude_categories" else field.replace("_", "-")


def _iso_date(given: str) -> str:
    """A year, a month or a day, written from the year down, as the day on which it begins."""
    parts = re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?:[ T]00:00(?::00)?)?", given.strip())
    with suppress(ValueError):
        if parts:
            return date(*(int(part or 1) for part in parts.groups())).isoformat()
    raise UserError(f"--split-date {given} is not a date.", "Write it as YYYY-MM-DD, as in 2024-01-31.")


class Task(ABC):
    """Turns a source's records into the examples to predict. A subclass gives a `card` and `build`."""

    card: TaskCard

    @abstractmethod
    def build(self, records: Records, options: TaskOptions) -> Cohort:
        """Build the cohort of one fold, however small.

        `bench.tasks.common.labelled.labelled_cohort` does it from a table of labels, and follows every option.

        Args:
            records: The source's tables.
            options: What the user asked for. `options.splitter` divides the examples.

        Returns:
            A cohort that does not depend on the order of the source's rows.
        """
