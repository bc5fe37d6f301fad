"""The pass over all the notes of a source: streamed, or kept in the cache."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.utils.cache import Cache
from bench.utils.serialise import digest

from .arrays import concept_ids
from .batches import NoteBatch, map_notes
from .mentions import mentions_table, read_mentions
from .rules import Rules, load_rules, rules_key
from .terminologies import load_terminology, terminology_key
from .terminology import Terminology

_BATCHES_IN_FILE = 64


@dataclass(frozen=True)
class Annotations:
    """A row for each note: `note_id`, and the lists `concept`, `flags` and `number`, in reading order."""

    folder: Path

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.glob("notes-*.parquet"))

    def batches(self) -> Iterator[pa.RecordBatch]:
        for table in self._groups("notes"):
            yield from table.to_batches()

    def names(self, ids: Iterable[int]) -> list[str]:
        """The name of each concept. It reads only as far as it must, and frequent concepts turn up early."""
        wanted = np.fromiter(ids, np.uint64)
        missing, found = np.unique(wanted), dict[int, str]()
        for table in self._groups("names"):
            if not len(missing):
                break
            known = table["id"].to_numpy()
            hit = missing.take(np.searchsorted(missing, known), mode="clip") == known
            found.update(zip(known[hit].tolist(), table["name"].filter(hit).to_pylist(), strict=True))
            missing = np.setdiff1d(missing, known[hit])
        return [found[concept] for concept in wanted.tolist()]

    def _groups(self, kind: str) -> Iterator[pa.Table]:
        for path in sorted(self.folder.glob(f"{kind}-*.parquet")):
            with pq.ParquetFile(path) as file:
                yield from map(file.read_row_group, range(file.num_row_groups))


def _annotate(terminology: Terminology | None, rules: Rules, batch: NoteBatch) -> tuple[pa.Table, pa.Table]:
    """The batch's notes, and the names of its concepts."""
    mentions = read_mentions(batch.texts, terminology, rules)
    concept, names = mentions.spans.entry, mentions.names
    if terminology:
        used, concept = np.unique(concept, return_inverse=True)
        names = names.take(used)
    ids = concept_ids(names)
    offsets = pa.array(np.searchsorted(mentions.spans.start, mentions.cues.tokens.first), pa.int32())
    columns = {"concept": ids[concept], "flags": mentions.flags, "number": mentions.numbers()}
    lists = {name: pa.ListArray.from_arrays(offsets, values) for name, values in columns.items()}
    return pa.table({"note_id": batch.note_ids, **lists}), pa.table({"id": ids, "name": names})


def _write(results: Iterator[tuple[pa.Table, pa.Table]], folder: Path) -> None:
    for part, first in zip(count(), results):
        with (
            pq.ParquetWriter(folder / f"notes-{part:05}.parquet", first[0].schema, write_statistics=False) as notes,
            pq.ParquetWriter(folder / f"names-{part:05}.parquet", first[1].schema, use_dictionary=False) as names,
        ):
            for some_notes, some_names in chain([first], islice(results, _BATCHES_IN_FILE - 1)):
                notes.write_table(some_notes)
                names.write_table(some_names)


def annotate(notes: Path, terminology: Path | None, cache: Cache) -> Annotations:
    """The concepts of a Parquet file of `note_id` and `text`. Without a terminology, its words and pairs of words."""

    def make(folder: Path) -> None:
        terms = load_terminology(terminology, cache) if terminology else None
        _write(map_notes(partial(_annotate, terms, load_rules()), notes), folder)

    key = digest(rules_key(), cache.content(notes), terminology and terminology_key(terminology, cache))
    return Annotations(cache.build("annotations", key, make))


def stream_mentions(notes: Path, terminology: Terminology | None) -> pa.RecordBatchReader:
    """The table of `find_mentions` for a Parquet file of any size, with `note_id` as `row`."""
    rules = load_rules()

    def work(batch: NoteBatch) -> pa.Table:
        table = mentions_table(batch.texts, terminology, rules)
        return table.set_column(0, "row", batch.note_ids.take(table["row"]))

    tables = map_notes(work, notes)
    first = next(tables)
    batches = (batch for table in chain([first], tables) for batch in table.to_batches())
    return pa.RecordBatchReader.from_batches(first.schema, batches)
