"""`bundle`: gather what a machine with no network needs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli.display import say


def bundle(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    encoder: Annotated[
        list[str] | None, Option(help="A Hugging Face name to include; may be repeated. Default: both profiles'.")
    ] = None,
    llm: Annotated[list[str] | None, Option(help="An instruction model to include, for llm-prompt.")] = None,
) -> None:
    """Gather NoteRisk, its wheels and its encoders, for a machine like this one that has no network."""
    from bench.harness.offline import write_bundle

    write_bundle(folder, encoder or (), llm or ())
    say(f"Copy {folder} to the other machine, and run ./run_all.sh in it.")
