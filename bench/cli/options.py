"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.harness.options import Measure

OUT = Path("runs")
_OWN = "Your own tables"

Out = Annotated[Path, Option(help="The private folder that keeps caches and results.")]
Data = Annotated[
    list[Path] | None,
    Option(help="A dataset, recognised by its content; may be repeated. Default: the synthetic hospital."),
]
Name = Annotated[str | None, Option(help="The dataset's name on leaderboards. Default: the source's.")]
Board = Annotated[str | None, Option(help="Which stored run, if there are several: a board as `status` names it.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else on standard output.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where to compute.", rich_help_panel="Hardware")]
Predictions = Annotated[
    list[str] | None,
    Option(metavar="NAME=FILE", help="Scores made elsewhere, as `predict --csv` or MEDS has them; may be repeated."),
]
Threshold = Annotated[
    float | None,
    Option(metavar="P", help="The risk from which to alert. Default: each model's best on validation data."),
]
RankBy = Annotated[Measure, Option(help="The measure that ranks the rows.")]
Terminology = Annotated[
    Path | None, Option(help="A UMLS META folder, an OBO file or a table. Default: the notes' own words and phrases.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="OURS=YOURS",
        help="As in text=body or labels.time=seen.",
        rich_help_panel=_OWN,
    ),
]
DateOrder = Annotated[
    Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2024.", rich_help_panel=_OWN)
]
Encoding = Annotated[str, Option(help="The text encoding of the files, as in cp1252.", rich_help_panel=_OWN)]
TimeZone = Annotated[
    str | None,
    Option(metavar="ZONE", help="The zone of times that have none, as in America/New_York.", rich_help_panel=_OWN),
]


def pairs(option: str, items: list[str] | None) -> dict[str, str]:
    """`KEY=VALUE` arguments as a mapping."""
    for item in items or ():
        if "=" not in item:
            raise UserError(f"{option} {item} has no '='.", f"Write {option} KEY=VALUE.")
    return {key.strip(): value.strip() for key, _, value in (item.partition("=") for item in items or ())}


def named_files(items: list[str] | None) -> dict[str, Path]:
    """The arguments of `--predictions`."""
    files = {name: Path(file).expanduser() for name, file in pairs("--predictions", items).items()}
    if len(files) < len(items or ()):
        raise UserError("Two files of predictions have the same name.", "Give each NAME=FILE a name of its own.")
    return files


def read_options(
    columns: list[str] | None,
    date_order: Literal["day-first", "month-first"] | None,
    encoding: str,
    time_zone: str | None = None,
) -> ReadOptions:
    return ReadOptions(pairs("--column", columns), date_order, encoding, time_zone)


def refuse_overwriting(inputs: Iterable[Path | None], *outputs: Path | None) -> None:
    """Refuse an output that is one of the inputs or another output, even under another name or through a link."""
    present = [path.expanduser() for path in inputs if path and path.expanduser().exists()]
    named = [output.resolve() for output in outputs if output]
    for output in filter(None, outputs):
        if named.count(output.resolve()) > 1:
            raise UserError(f"Two outputs would be written to {output}.", "Give each a file of its own.")
        if output.exists() and any(map(output.samefile, present)):
            raise UserError(f"Writing {output} would overwrite an input.", "Name another file.")
