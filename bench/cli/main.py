"""The entry point: the commands, and how errors end."""

import atexit
import gc
import os
import signal
import sys
import traceback

import typer

from bench.cli.bundle import bundle
from bench.cli.catalogue import catalogue
from bench.cli.check_model import check_model
from bench.cli.cohort import cohort
from bench.cli.concepts import concepts
from bench.cli.display import listen, say
from bench.cli.export import export
from bench.cli.predict import predict
from bench.cli.run import run
from bench.cli.score import score
from bench.cli.store import cache, publish, status
from bench.cli.synth import synth
from bench.core.errors import UserError, safe_description, system_error

app = typer.Typer(
    help="NoteRisk: which model predicts this risk best from these clinical notes, by how much, and at what cost?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("list")(catalogue)
for command in (run, score, status, publish, cohort, concepts, predict, export, synth, check_model, cache, bundle):
    app.command()(command)


def _skip_last_collection() -> None:
    """Not once transformers has loaded Triton, which prints a list of all its objects that were never freed."""
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # Searching the libraries' objects for cycles, on import and at exit, would take a sixth of a short command.
    gc.set_threshold(30_000)
    atexit.register(_skip_last_collection)
    listen()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop workers and Slurm jobs as Ctrl-C does
    try:
        app()
    except Exception as error:
        if mistake := error if isinstance(error, UserError) else system_error(error):
            say(f"Error: {mistake}")
            sys.exit(2)
        if os.environ.get("NOTERISK_DEBUG"):
            raise
        say("".join(traceback.format_tb(error.__traceback__)))
        say(f"Error: {safe_description(error)} Set NOTERISK_DEBUG=1 to see its message, which may quote your data.")
        sys.exit(1)
