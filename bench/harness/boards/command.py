"""Writes the command line that makes a board again."""

import shlex
from dataclasses import fields
from pathlib import Path

from bench.core.records import ReadOptions
from bench.core.results import Row
from bench.harness.options import RunOptions
from bench.harness.store.manifest import Manifest


def _as_asked(row: Row, verb: str) -> str:
    """What `--model` is given for this row. `run` makes a model's rows for all of its encoders."""
    if row.variant and verb != "run":
        return row.model
    return Path(row.target).name if ".py:" in row.target else row.family


def board_command(manifest: Manifest) -> str:
    """The command that makes the board again."""
    rows = [row for row in manifest.rows.values() if not row.ablation_of]
    models = list(dict.fromkeys(_as_asked(row, manifest.verb) for row in rows if row.trained_here))
    words = [word for row in rows if not row.trained_here for word in ("--predictions", f"{row.model}=FILE")]
    words += ["--ablations"] * (len(rows) < len(manifest.rows)) + ["--timing"] * any(row.timing for row in rows)
    words += ["--learning-curve"] * (manifest.verb == "run" and any(row.shares for row in rows))
    flags = dict.fromkeys(flag for row in rows for flag in row.flags if manifest.verb == "run")
    words += [word for flag in flags for word in flag]
    each = models if manifest.verb == "predict" else [",".join(models)]
    choices = [["--task", manifest.task] * (manifest.verb != "score") + ["--model", m] * bool(m) for m in each]
    commands = (shlex.join(["python", "-m", "bench", manifest.verb, *choice, *words]) for choice in choices)
    return " && ".join(f"{command} {manifest.flags}".strip() for command in commands)


def read_flags(read: ReadOptions) -> list[str]:
    """The reading options as they are typed."""
    words = [word for ours, theirs in read.columns.items() for word in ("--column", f"{ours}={theirs}")]
    for field in fields(read):
        if field.name not in ("columns", "remembered") and (value := getattr(read, field.name)) != field.default:
            words += [f"--{field.name.replace('_', '-')}", value]
    return words


def typed_flags(words: list[str], options: RunOptions) -> str:
    """These words and the options that do not change a board's name, as they are typed."""
    for option in ("name", "threads", "threshold", "rank_by"):
        if (value := getattr(options, option)) != getattr(RunOptions, option):
            words = [*words, f"--{option.replace('_', '-')}", str(value)]
    return shlex.join(words)
