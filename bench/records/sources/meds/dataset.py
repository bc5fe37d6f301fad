"""A MEDS dataset's rows as notes, events and subgroups. A row with words in its `text_value` is a note."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.core.errors import UserError
from bench.core.records import ROW_GROUP, ReadOptions, Source, arrow_schema
from bench.records.converted import table_file, write_findings, writing
from bench.records.io import limits
from bench.records.io.dates import TimeColumn
from bench.records.io.header import ColumnSpec
from bench.records.io.reader import open_table
from bench.records.io.table import RowBatch
from bench.records.io.times import TimeReader
from bench.records.io.values import ids, numbers
from bench.records.io.words import matches
from bench.records.sources.labels import BASELINE_EVENTS, UNLABELLED_NOTES
from bench.records.sources.meds.files import CODE, NUMBER, SUBJECT, TEXT, TIME, shards
from bench.records.sources.meds.labels import open_labels, write_labels
from bench.utils.cache import Cache
from bench.utils.database import connect

NOT_NOTES = "text values that are numbers, not notes"
_COLUMNS = ColumnSpec(("patient_id", TIME, CODE), (NUMBER, TEXT), ReadOptions({"patient_id": SUBJECT}))
_PLAIN_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_NO_WORDS = rf"\PL*|\s*({_PLAIN_NUMBER}|(?i:nan|-?inf))\s*"
_WITH_UNIT = r"\PL*\d\s*\S{1,12}\s*"
_SUBGROUP = r"(?i)^(?P<name>sex|gender|race|ethnicity|insurance)//(?P<value>.+?)(?://|$)"
_STATIC_NOTES_FIRST = """
SELECT notes.* REPLACE (coalesce(chart_time, first) AS chart_time)
FROM notes JOIN (SELECT patient_id, min(chart_time) AS first FROM notes GROUP BY ALL) USING (patient_id)
"""


def _is_note(batch: RowBatch) -> pa.Array:
    """A result such as 7.4, <0.5 or 120/80 is no note. Nor is 7.4 mg/dL, in a row that also has a number."""
    texts = batch[TEXT]
    measured = pc.and_(numbers(batch, NUMBER).is_valid(), matches(texts, _WITH_UNIT))
    return pc.invert(pc.or_(matches(texts, _NO_WORDS), measured)).fill_null(False)


def _subgroups(batch: RowBatch) -> pa.Table:
    static = batch.filter(batch.stored(TIME).is_null())
    parts = pc.extract_regex(static[CODE], _SUBGROUP)
    name, value = parts.flatten()
    columns = [ids(static, "patient_id"), pa.nulls(len(static), pa.string()), pc.utf8_lower(name), value]
    return pa.table(columns, schema=arrow_schema("subgroups")).filter(parts.is_valid())


class MedsDataset:
    def __init__(self, source: Source, label_places: Mapping[str, Path], cache: Cache) -> None:
        self.source, self.cache, data = source, cache, source.files["data"]
        self.shards = [
            replace(open_table(file, _COLUMNS), name=file.relative_to(data.parent).as_posix()) for file in shards(data)
        ]
        self.labels = {name: open_labels(place) for name, place in label_places.items()}
        predicted = [TimeColumn(table, predicts=True) for tables in self.labels.values() for table in tables]
        self.times = TimeReader(source.options, [*predicted, *(TimeColumn(shard, TIME) for shard in self.shards)])

    def convert(self, folder: Path) -> None:
        """Write `notes`, `subgroups` and any `labels`. With labels, only the labelled subjects' notes are kept."""
        subjects, notes = None, table_file(folder, "notes")
        with connect(self.cache) as database:
            if self.labels:
                splits = self.source.files.get("splits")
                subjects = write_labels(database, self.labels, splits, self.times, table_file(folder, "labels"))
            dropped, baseline = self._write_notes(subjects, notes, table_file(folder, "subgroups"))
            write_findings(notes, dropped, [*self.times.remarks(), *[BASELINE_EVENTS] * baseline])
            if pq.read_table(notes, columns=["chart_time"])[0].null_count:  # a static note is always known
                database.read_parquet(str(draft := notes.rename(folder / "draft.parquet"))).create_view("notes")
                database.sql(_STATIC_NOTES_FIRST).write_parquet(str(notes), row_group_size=ROW_GROUP)
                draft.unlink()

    def write_events(self, codes: str, path: Path) -> None:
        """Write the rows that are not notes and whose code matches a regular expression, of every subject."""
        with writing(path, "events") as write:
            for _, batch in self._batches():
                batch = batch.filter(
                    batch.map_distinct(CODE, lambda rows, name: pc.match_substring_regex(rows[name], codes))
                )
                batch = batch.filter(pc.invert(_is_note(batch)))
                texts = pc.utf8_trim_whitespace(batch[TEXT])
                written = pc.if_else(matches(texts, _PLAIN_NUMBER), texts, None).cast(pa.float64())
                time, date_only = self.times.times(batch, TIME)
                number = pc.coalesce(numbers(batch, NUMBER), written)
                write(
                    patient_id=ids(batch, "patient_id"), time=time, date_only=date_only, code=batch[CODE], number=number
                )
        write_findings(path, remarks=self.times.remarks())

    def _batches(self) -> Iterator[tuple[int, RowBatch]]:
        for index, shard in enumerate(self.shards):
            for batch in shard.batches([*_COLUMNS.required, *_COLUMNS.optional], math.inf):
                yield index, batch

    def _write_notes(self, subjects: pa.Array | None, path: Path, subgroups: Path) -> tuple[Counter[str], bool]:
        """Write the notes and the subgroups in one pass.

        It returns how many texts were left out, by cause, and whether any row has no time.
        """
        dropped: Counter[str] = Counter()
        count, groups = 0, [arrow_schema("subgroups").empty_table()]
        with writing(path, "notes") as write:
            for index, batch in self._batches():
                if batch.stored(TIME).null_count:
                    groups.append(_subgroups(batch))
                batch = batch.filter(pc.match_substring_regex(batch[TEXT], r"\S"))
                notes = batch.filter(_is_note(batch))
                kept = notes if subjects is None else notes.filter(pc.is_in(ids(notes, "patient_id"), subjects))
                dropped.update({NOT_NOTES: len(batch) - len(notes), UNLABELLED_NOTES: len(notes) - len(kept)})
                if (count := count + len(kept)) > limits.ROWS:
                    raise limits.too_large("The MEDS dataset", limits.ROWS, "notes", "Label a sample of the subjects.")
                time, date_only = self.times.times(kept, TIME)
                write(
                    note_id=pc.add(kept.rows, (index << 40) - 1),
                    patient_id=ids(kept, "patient_id"),
                    chart_time=time,
                    date_only=date_only,
                    category=pc.utf8_lower(pc.utf8_trim_whitespace(kept[CODE])),
                    text=kept[TEXT],
                )
        if not count and any(TEXT in shard for shard in self.shards):
            whose = "subject" if subjects is None else "labelled subject"
            raise UserError(
                f"No {whose} of the MEDS dataset has a '{TEXT}' with words.",
                f"Check that the notes were exported, or leave '{TEXT}' out.",
            )
        pq.write_table(pa.concat_tables(groups), subgroups)
        return dropped, len(groups) > 1
