"""Learns the columns of the input `structured`, and fills its matrix for any cohort."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.events import VALUE_MARK
from bench.core.features import Featuriser
from bench.core.histories import Histories, histories_of
from bench.core.inputs import ENTRY, Matrix
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.learn.features.structured.scale import Scales
from bench.learn.features.structured.selection import Column, column_names, learn_columns
from bench.learn.features.structured.summaries import Summariser
from bench.utils.names import match_names
from bench.utils.progress import progress
from bench.utils.serialise import read_json, to_json, typed

FILE, PLACES = "columns.json", "places.npy"


@dataclass(frozen=True)
class _Learned:
    columns: tuple[Column, ...]
    tables: tuple[str, ...]
    """The tables that new data must have."""
    features: tuple[str, ...]
    """The columns that its table `features` must have."""
    crowded: bool

    @staticmethod
    def load(folder: Path) -> "_Learned":
        return typed(read_json(folder / FILE), _Learned)


def _our_spellings(learned: _Learned, cohort: Cohort) -> dict[str, str]:
    """The training data's name for each column of the cohort's `features`. Data that lacks an input is refused."""
    tables, given = (cohort.events.tables, cohort.events.columns) if cohort.events else ((), ())
    if absent := [table for table in learned.tables if table not in tables]:
        raise UserError(
            f"The model reads the table '{absent[0]}', which this data lacks.",
            "Add it, or choose a model that reads only notes.",
        )
    found = match_names(learned.features, given)
    if absent := [name for name in found if found[name] is None]:
        more = f" It lacks {len(absent) - 1:,} more." if absent[1:] else ""
        raise UserError(
            f"The model reads '{absent[0]}', which is not among this data's features.{more}",
            "Add it under that name. Its cells may be empty where it is not known.",
        )
    return {given[place]: name for name, place in found.items() if place is not None}


class StructuredFeaturiser(Featuriser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        assert cohort.events
        columns, crowded = learn_columns(cohort, self.options.min_people)
        read = {column.summary.code.partition(VALUE_MARK)[0] for column in columns}
        features = tuple(name for name in cohort.events.columns if name in read)
        own = {"features": features} if cohort.events.columns else {}
        tables = [table for table in cohort.events.tables if own.get(table, read - {*features})]
        (folder / FILE).write_text(to_json(_Learned(tuple(columns), tuple(tables), features, crowded)))

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        stored = _Learned.load(learned)
        columns, spellings = stored.columns, _our_spellings(stored, cohort)
        summariser, scales = Summariser([one.summary for one in columns]), Scales([one.scale for one in columns])
        places = np.zeros(len(cohort.examples), np.int64)

        def rows_of(histories: Histories) -> RaggedArray:
            parts = (code.partition(VALUE_MARK) for code in histories.codes)
            codes = [spellings.get(first, first) + mark + rest for first, mark, rest in parts]
            example, column, value = map(np.concatenate, zip(*summariser.entries(histories, codes), strict=True))
            matrix = sparse.csr_array((scales.scores(column, value), (example, column)), (len(histories.rows), width))
            entries = np.empty(matrix.nnz, ENTRY)
            entries["column"], entries["value"] = matrix.indices, matrix.data
            return RaggedArray(entries, matrix.indptr.astype(np.int64))

        def rows() -> Iterator[RaggedArray]:
            """The first is empty, and stands for every example that has no events."""
            yield RaggedArray(np.empty(0, ENTRY), np.zeros(2, np.int64))
            count = 1
            with progress("Summarising structured data", len(places)) as advance:
                for histories in histories_of(cohort) if columns else ():
                    places[histories.rows] = np.arange(count, count := count + len(histories.rows))
                    yield rows_of(histories)
                    advance(len(histories.rows))

        width = len(columns)
        write_ragged(folder, rows())
        np.save(folder / PLACES, places)
        remarks = {
            "No structured value is shared by enough training patients, so the models see none.": not columns,
            "To fit in memory, the structured data's windows and rarest codes were cut.": stored.crowded,
        }
        return [remark for remark, applies in remarks.items() if applies]

    def open(self, learned: Path, applied: Path) -> Matrix:
        rows, places = RaggedArray.open(applied, ENTRY), np.load(applied / PLACES)
        names = tuple(column_names(_Learned.load(learned).columns))
        return Matrix(names, rows.values, rows.offsets[places], rows.offsets[places + 1])

    def terms(self, learned: Path) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column.summary.code for column in _Learned.load(learned).columns))
