"""The `synth` command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.records.synthetic import PATIENTS, Format, write

log = logging.getLogger(__name__)


def synth(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.", show_default=False)],
    format: Annotated[Format, Option(help="The real dataset whose files to imitate.")] = "mimic3",
    patients: Annotated[int, Option(help="How many patients. Each has about two admissions.")] = PATIENTS,
    seed: Annotated[int, Option(help="The same seed gives the same files.")] = 0,
    real_size: Annotated[
        bool, Option("--real-size", help="Give each patient as many notes and chart rows as MIMIC-III has.")
    ] = False,
) -> None:
    """Write a synthetic hospital: invented patients in a real file format."""
    write(folder.expanduser(), format, patients, seed, real_size)
    log.info("Wrote %s synthetic patients to %s. Use them with --data.", f"{patients:,}", folder)
