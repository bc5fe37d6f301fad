"""The registry of data formats. A format is one module of this package, and one line in `FORMATS`."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from bench.core.records import Records, Source
from bench.utils.cache import Cache

FORMATS = {
    "mimic3": ("mimic3", "a MIMIC-III folder"),
    "mimic4": ("mimic4", "a MIMIC-IV folder"),
    "chronologies": ("chronologies", "CANTRIP's nine CSV files"),
    "meds": ("meds", "a MEDS dataset"),
    "omop": ("omop", "OMOP CDM tables"),
    "fhir": ("fhir", "a FHIR bulk export"),
    "tables": ("custom", "a folder with the tables notes.csv and labels.csv"),
    "codiesp": ("codiesp", "CodiEsp"),
    "tcga": ("tcga", "TCGA's reports and outcomes in one folder"),
    "n2c2": ("n2c2", "n2c2 2014 folders or archives"),
}
"""Each `Source.kind` with its module and its description for users. The first that recognises a path gets it."""


class SourceReader(Protocol):
    """What a format's module defines. It imports no heavy library until a table is converted."""

    def recognise(self, path: Path) -> Source | None:
        """The dataset at this file or folder, or None if it is not of this format."""

    def read(self, source: Source, cache: Cache) -> Records:
        """The dataset's tables, none of which is converted before it is asked for."""


def reader_of(kind: str) -> SourceReader:
    return cast(SourceReader, import_module(f"{__name__}.{FORMATS[kind][0]}"))
