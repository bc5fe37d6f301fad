"""`export`: write a trained model to a folder that can be shared."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli import options as shared
from bench.cli.display import print_table, say
from bench.core.privacy import MIN_PATIENTS


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    task: Annotated[str, Option(help="The stored run's task.")],
    model: Annotated[str, Option(help="The stored run's model.")],
    board: shared.Board = None,
    out: shared.Out = shared.OUT,
    terminology: Annotated[Path | None, Option(help="The run's terminology, if it has moved.")] = None,
    device: shared.Device = "auto",
) -> None:
    """Write one model with its vocabulary, encoder and calibration, and no notes, ids or predictions."""
    from bench.harness.inference import export as exporting
    from bench.harness.inference.terms import TERMS

    written = exporting.export(folder, task, model, out, board=board, terminology=terminology, device=device)
    if written.scores:
        say(f"The model was fitted again without the terms of fewer than {MIN_PATIENTS} people.")
        rows = [(name, *(f"{score:.3f}" for score in scores.values())) for name, scores in written.scores.items()]
        print_table(("Model", "AUROC", "MCC"), rows)
    say(f"It holds {len(written.terms):,} terms from your data. Read them in {folder / TERMS} before you share it.")
    if modules := ", ".join(written.modules):
        say(f"The export holds your Python modules {modules}. Check them before you share it.")
    say(f"Exported to {folder}. Use it with `predict --from {folder}`.")
