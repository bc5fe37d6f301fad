"""The options of a task. They are written here once, and `with_task_options` gives them to a command."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from bench.cli.options import Terminology
from bench.core.task import TaskOptions

DEFAULT_TASK_OPTIONS = TaskOptions()


def _task(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="The task", **more)


def _split(text: str, **more: Any) -> Any:
    return Option(help=text, rich_help_panel="The split", **more)


def _task_options(
    protocol: Annotated[
        Literal["strict", "paper"], _task("'paper' is for comparing with published tables.")
    ] = "strict",
    terminology: Terminology = None,
    horizon: Annotated[float | None, _task("Predict the event within this many days.", metavar="DAYS")] = None,
    gap: Annotated[
        float, _task("Withhold this many hours of notes before each example.", min=0, metavar="HOURS")
    ] = 0.0,
    exclude_category: Annotated[list[str] | None, _task("Withhold the notes of a category; may be repeated.")] = None,
    whole_record: Annotated[
        bool, _task("Let every example read all of its patient's notes, however late.", "--whole-record")
    ] = False,
    max_steps: Annotated[
        int | None, _task("The most days or visits that an example reads. Default: the task's.", min=1)
    ] = None,
    train_on: Annotated[
        Literal["admissions", "midnights"],
        _task("Train hospital-acquired tasks on one example an admission, or a midnight."),
    ] = "admissions",
    folds: Annotated[
        int | None,
        _split("Test every person once, in K folds; 1 is one split. Default: 5 if cases are few.", metavar="K"),
    ] = None,
    split_by: Annotated[
        str | None, _split("Hold out whole groups of a subgroup, such as the site.", metavar="COLUMN")
    ] = None,
    split_date: Annotated[
        str | None, _split("Train on what was known before this day, and test from it on.", metavar="YYYY-MM-DD")
    ] = None,
    split_file: Annotated[
        Path | None, _split("Test patients of phenotype or n2c2: rows of a patient id and 1 for test.")
    ] = None,
) -> TaskOptions:
    given = dict(locals())
    given["exclude_categories"] = given.pop("exclude_category") or ()
    return TaskOptions(**given)


def with_task_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's parameter `task_options` with the options above, and pass it what they make."""
    group = signature(_task_options).parameters

    @wraps(command)
    def with_group(*arguments: Any, **given: Any) -> None:
        options = _task_options(**{name: given.pop(name) for name in group if name in given})
        command(*arguments, **given, task_options=options)

    parameters: list[Parameter] = []
    for parameter in signature(command, eval_str=True).parameters.values():
        parameters += group.values() if parameter.name == "task_options" else [parameter]
    vars(with_group)["__signature__"] = signature(command).replace(parameters=parameters)
    with_group.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_group
