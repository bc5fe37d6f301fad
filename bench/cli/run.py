"""`run`: tune, train and rank."""

import json
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from bench.cli import options as shared
from bench.cli.display import duration, print_table, say, size
from bench.cli.task_options import DEFAULT_TASK_OPTIONS, with_task_options
from bench.core.errors import UserError
from bench.core.task import TaskOptions
from bench.harness.options import RunOptions
from bench.harness.store.folder import Store

if TYPE_CHECKING:
    from bench.harness.plan import RunPlan
    from bench.harness.run import RunResult

_ENCODER, _MACHINE = "Language models", "Hardware"


def _descriptions(given: list[str]) -> dict[str, str]:
    """The arguments of `--describe`.

    A label may hold an =, as `stage=II` does, so the text follows the last one that is no part of a comparison.
    """
    shared.pairs("--describe", given)
    found = (re.findall(r"(?s)(.*[^<>!\s]|.*?)=(.*)", item)[0] for item in given)
    return {label.strip(): text for label, text in found}


def _print_work(plan: "RunPlan", as_json: bool) -> None:
    from bench.harness.estimate import work_left

    work = work_left(plan)
    if as_json:
        print(json.dumps({"rows": [], "work": [vars(item) for item in work]}))
    elif not work:
        print("Nothing is left to do.")
    else:
        basis = {True: "earlier fits", False: "rough"}
        rows = [(w.task, w.what, w.jobs, duration(w.seconds), size(w.bytes), basis[w.measured]) for w in work]
        print_table(("Task", "Work", "Jobs", "Time", "Disk", "Estimate"), rows)
        jobs, seconds, disk = (sum(getattr(item, part) for item in work) for part in ("jobs", "seconds", "bytes"))
        print(f"{jobs} jobs: about {duration(seconds)} of one worker's time, and {size(disk)} of disk.")


def print_result(result: "RunResult", out: Path, as_json: bool) -> None:
    from bench.report.console import ranking_text

    if as_json:
        print(json.dumps({"rows": result.rows()}))
    else:
        print(*map(ranking_text, result.summaries), sep="\n\n")
    say(f"The leaderboards are in {Store(out).boards}.")
    if result.failed:
        raise Exit(1)


@with_task_options
def run(
    task: Annotated[str, Option(help="Names with commas between, 'all', FILE.py:Name or OUTCOME.toml.")],
    model: Annotated[str | None, Option(help="Names with commas between, 'all' or FILE.py:Name.")] = None,
    predictions: shared.Predictions = None,
    data: shared.Data = None,
    name: shared.Name = None,
    out: shared.Out = shared.OUT,
    seeds: Annotated[int, Option(help="How many seeds train the best setting.")] = RunOptions.seeds,
    trials: Annotated[int | None, Option(help="Tuning trials for each model; 0 uses its defaults.")] = None,
    ablations: Annotated[bool, Option("--ablations", help="Also run the models' ablations.")] = False,
    profile: Annotated[Literal["quick", "full"] | None, Option(help="Default: full with --data, else quick.")] = None,
    validation_only: Annotated[
        bool, Option("--validation-only", help="Score validation data and hide test scores.")
    ] = False,
    timing: Annotated[
        bool, Option("--timing", help="Also time each model alone, at equal batches and epochs.")
    ] = False,
    learning_curve: Annotated[
        bool, Option("--learning-curve", help="Also train on an eighth, a quarter and half of the people.")
    ] = False,
    threshold: shared.Threshold = None,
    rank_by: shared.RankBy = "mcc",
    dry_run: Annotated[bool, Option("--dry-run", help="List the work still to do, with time and disk.")] = False,
    as_json: shared.Json = False,
    encoder: Annotated[
        list[str] | None,
        Option(help="A Hugging Face name or a folder; repeat it to compare several.", rich_help_panel=_ENCODER),
    ] = None,
    encoder_mode: Annotated[
        Literal["frozen", "staged", "end-to-end"] | None,
        Option(help="Default: the profile's.", rich_help_panel=_ENCODER),
    ] = None,
    max_tokens: Annotated[
        int, Option(help="The most read of one step.", rich_help_panel=_ENCODER)
    ] = RunOptions.max_tokens,
    cache_gigabytes: Annotated[
        float, Option(help="Disk for one task's token vectors.", rich_help_panel=_ENCODER)
    ] = RunOptions.cache_gigabytes,
    llm: Annotated[
        list[str] | None,
        Option(help="The same for llm-prompt's instruction model. Default: the profile's.", rich_help_panel=_ENCODER),
    ] = None,
    describe: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL=TEXT", help="What a label means, for llm-prompt; may be repeated.", rich_help_panel=_ENCODER
        ),
    ] = None,
    device: shared.Device = "auto",
    threads: Annotated[int, Option(help="Threads for one fit. It can change results.", rich_help_panel=_MACHINE)] = 1,
    workers: Annotated[
        int | None, Option(help="Local processes. Default: one for each GPU, or each core.", rich_help_panel=_MACHINE)
    ] = None,
    slurm: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE ...", help="Run on Slurm, with these sbatch options.", rich_help_panel=_MACHINE),
    ] = None,
    more_slurm: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    task_options: TaskOptions = DEFAULT_TASK_OPTIONS,
    columns: shared.Columns = None,
    date_order: shared.DateOrder = None,
    encoding: shared.Encoding = "utf-8",
    time_zone: shared.TimeZone = None,
) -> None:
    """Tune each model, train it over several seeds, and print a leaderboard for each task."""
    from bench.harness import run as harness
    from bench.harness.plan import RunPlan

    if more_slurm and not slurm:
        raise UserError(f"'{more_slurm[0]}' belongs to no option.", "Put commas between names, and repeat --data.")
    options = RunOptions(
        data=tuple(data or ()),
        name=name,
        out=out,
        seeds=seeds,
        trials=trials,
        ablations=ablations,
        profile=profile,
        encoder=encoder,
        encoder_mode=encoder_mode,
        llm=llm,
        descriptions=_descriptions(describe or []),
        max_tokens=max_tokens,
        cache_gigabytes=cache_gigabytes,
        device=device,
        threads=threads,
        workers=workers,
        slurm=shared.pairs("--slurm", [*(slurm or ()), *(more_slurm or ())]),
        validation_only=validation_only,
        timing=timing,
        learning_curve=learning_curve,
        predictions=shared.named_files(predictions),
        threshold=threshold,
        rank_by=rank_by,
        task=task_options,
        read=shared.read_options(columns, date_order, encoding, time_zone),
    )
    with redirect_stdout(sys.stderr):
        plan = RunPlan.of(task, model, options)
        finished = None if dry_run else harness.run(plan)
    if finished is None:
        _print_work(plan, as_json)
    else:
        print_result(finished, out, as_json)
