"""`check-model`: the contract suite on one model."""

import traceback
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from bench.core.errors import UserError
from bench.core.model import FitContext, Model
from bench.core.registry import MODELS
from bench.learn.hardware import local_device
from bench.utils.cache import Cache


def _cause(error: Exception, file: Path) -> str:
    """The error, and the last line of the model's own file that led to it."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == file]
    return f"{type(error).__name__}: {error}" + (f" ({file.name}, line {lines[-1]})" if lines else "")


def check_model(
    model: Annotated[str, Argument(help="A model's name, or path/to/file.py:Class.")],
    device: Annotated[Literal["cpu", "cuda"], Option(help="Where to train it.")] = "cpu",
    encoder: Annotated[str | None, Option(help="A real encoder, in place of a tiny one with random weights.")] = None,
    llm: Annotated[str | None, Option(help="The same for an instruction model.")] = None,
) -> None:
    """Check on made-up notes that a model learns, reads no later note, and repeats exactly."""
    from bench.learn.contracts import CHECKS, Breach, Subject
    from bench.learn.encoders.hub import LLM, locate

    entry = MODELS.find(model)
    model_class = entry.load()
    if not (isinstance(model_class, type) and issubclass(model_class, Model)):
        raise UserError(f"{model} is not a model.", "Derive its class from bench.core.model.Model.")
    failed, context = 0, FitContext(device=local_device(device))
    pretrained = locate(encoder) if encoder else None, locate(llm, LLM) if llm else None
    with TemporaryDirectory() as folder:
        subject = Subject(model_class, Cache(Path(folder)), context, {}, *pretrained)
        for check in CHECKS:
            try:
                found = check(subject)
                status, found = ("ok", found) if found else ("skipped", "does not apply")
            except UserError:
                raise
            except Exception as error:  # whatever the model raises is this check's result
                status, found = "FAILED", str(error) if isinstance(error, Breach) else _cause(error, entry.file)
                failed += 1
            print(f"{status:8}{check.__name__.replace('_', ' ')}: {found}", flush=True)
    print(f"{entry.card.name} " + (f"fails {failed} of {len(CHECKS)} checks." if failed else "meets the contract."))
    if failed:
        raise Exit(1)
