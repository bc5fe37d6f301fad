"""The options of a task, which `run` and `cohort` share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

_TASK = "The task"

SplitFile = Annotated[
    Path | None,
    Option(help="Test patients of phenotype or n2c2: rows of a patient id and 1 for test.", rich_help_panel=_TASK),
]
TrainOn = Annotated[
    Literal["admissions", "midnights"],
    Option(help="Train hospital-acquired tasks on one example an admission, or a midnight.", rich_help_panel=_TASK),
]
MaxSteps = Annotated[
    int | None,
    Option(min=1, help="The most days or visits that an example reads. Default: the task's.", rich_help_panel=_TASK),
]
Gap = Annotated[
    float,
    Option(
        min=0, metavar="HOURS", help="Withhold the notes of this many hours before each example.", rich_help_panel=_TASK
    ),
]
ExcludeCategory = Annotated[
    list[str] | None, Option(help="Withhold the notes of a category; may be repeated.", rich_help_panel=_TASK)
]
