"""Reads and writes a learned vocabulary, and turns terms into its ids."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bench.core.features import Featuriser
from bench.core.inputs import Terms
from bench.learn.features.ragged import RaggedArray
from bench.utils.serialise import read_json, to_json

if TYPE_CHECKING:
    import pyarrow as pa


def term_ids(terms: pa.Array, vocabulary: pa.Array) -> NDArray[np.int32]:
    """The id of each term; -1 outside the vocabulary."""
    import pyarrow.compute as pc

    return np.asarray(pc.index_in(terms, vocabulary).fill_null(-1).to_numpy(), np.int32)


def known(ids: RaggedArray) -> RaggedArray:
    """The lists without the terms that are outside the vocabulary."""
    return ids.keep(ids.values >= 0)


def known_terms(terms: pa.Array, vocabulary: pa.Array) -> RaggedArray:
    """An array of lists of terms, as the ids of those in the vocabulary."""
    return known(RaggedArray.like(terms, term_ids(terms.flatten(), vocabulary)))


def write_vocabulary(folder: Path, terms: Iterable[str]) -> None:
    (folder / "vocabulary.json").write_text(to_json(list(terms)))


def read_vocabulary(folder: Path) -> tuple[str, ...]:
    return tuple(read_json(folder / "vocabulary.json"))


def vocabulary_array(folder: Path) -> pa.Array:
    import pyarrow as pa

    return pa.array(read_vocabulary(folder), pa.string())


def open_terms(learned: Path, applied: Path) -> Terms:
    lists = RaggedArray.open(applied, np.int32)
    return Terms(lists.values, lists.offsets, read_vocabulary(learned))


class TermFeaturiser(Featuriser):
    """A featuriser that learns a vocabulary from the data, and gives each step a list of its ids."""

    def open(self, learned: Path, applied: Path) -> Terms:
        return open_terms(learned, applied)

    def terms(self, learned: Path) -> tuple[str, ...]:
        return read_vocabulary(learned)


def empty_vocabulary_remarks(learned: Path, units: str) -> list[str]:
    if read_vocabulary(learned):
        return []
    return [f"No {units} occur for enough training patients, so the models that read {units} see none."]
