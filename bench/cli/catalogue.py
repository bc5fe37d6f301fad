"""`list`: what can be run."""

from typing import Annotated

from typer import Option

from bench.cli.display import print_table
from bench.core.registry import ALL, ENSEMBLE, MODELS, TASKS


def catalogue(
    model: Annotated[
        str | None, Option(help="Describe these models in full: names with commas between, or 'all'.")
    ] = None,
) -> None:
    """List the tasks and models."""
    if model is not None:
        from bench.report.catalogue import model_page

        names = MODELS.names(model)
        print(model_page(MODELS.all().values() if ALL in map(str.lower, names) else MODELS.select(names)))
        return
    tasks = sorted((entry.card for entry in TASKS.all().values()), key=lambda card: not card.main)
    print_table(
        ("Task", "Data", "Paper", "What it is"),
        [(c.name, ", ".join(c.sources or c.needs), c.paper, c.summary) for c in tasks],
    )
    cards = [entry.card for entry in MODELS.all().values()]
    rows = [(card.name, ", ".join(card.all_inputs) or "none", card.paper, card.summary) for card in cards]
    rows.append((ENSEMBLE, "other models", "", "A blend of the best other models on the board."))
    print_table(("Model", "Inputs", "Paper", "What it is"), rows)
    print("`list --model NAME` gives a model's source, settings, ablations and departures from its paper.")
