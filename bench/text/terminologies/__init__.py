"""Reads a terminology from a UMLS folder, an OBO file or a table, and keeps it compiled in the cache."""

from pathlib import Path

from bench.core.errors import UserError
from bench.utils.cache import Cache
from bench.utils.serialise import digest

from ..rules import rules_key
from ..terminology import Terminology
from . import obo, table, umls


def terminology_key(path: Path, cache: Cache) -> str:
    """A hash of the files that are read: a UMLS folder holds many gigabytes of others."""
    if not path.exists():
        raise UserError(f"The terminology {path} does not exist.", "Give a UMLS META folder, an OBO file or a table.")
    files = umls.files(path) if umls.recognises(path) else [path]
    return digest(rules_key(), [(file.suffixes, cache.content(file)) for file in files])


def load_terminology(path: Path, cache: Cache) -> Terminology:
    def make(folder: Path) -> None:
        reader = umls.read if umls.recognises(path) else obo.read if obo.recognises(path) else table.read
        terminology = reader(path)
        if not len(terminology.keys):
            raise UserError(f"The terminology {path} has no terms.", "Give one that has English terms in use.")
        terminology.save(folder)

    return Terminology.open(cache.build("terminologies", terminology_key(path, cache), make))
