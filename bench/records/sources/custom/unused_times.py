"""Finds columns that hold times in a table that is read without any, since leaving them unused can leak the future."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bench.records.io.dates import DateParser
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.words import plain

SAMPLE = 200
"""The distinct values that are looked at in each column."""
_TIME_NAME = re.compile(r"date|time(stamp)?\b|\b(day|hour|dt|dttm|ts|when|at|offset)\b")
_BEGINS_AS_A_TIME = r"^(\d{4}-\d\d|\d\d?[./-]\d\d?[./-]\d{4}|\d\d?:\d\d)\b"
_ID_NAME = re.compile(r"(id|key|mrn|csn|npi|\bno|num|number|code|zip|phone)$")
_BIRTH_NAME = re.compile(r"birth|\b(dob|born)\b")


def _samples(table: RawTable, names: Sequence[str]) -> dict[str, list[str]]:
    samples: dict[str, list[str]] = {name: [] for name in names}
    for batch in table.batches(names) if names else ():
        for name, sample in samples.items():
            if len(sample) < SAMPLE:
                values = pc.utf8_slice_codeunits(batch[name], 0, 100).unique()[: 2 * SAMPLE]
                sample += plain(values).drop_null().to_pylist()
        if all(len(sample) >= SAMPLE for sample in samples.values()):
            break
    return samples


def words_of(title: str) -> str:
    """A column's title as lower-case words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", title).lower().strip()


def is_birth(title: str) -> bool:
    return bool(_BIRTH_NAME.search(words_of(title)))


def are_times(table: RawTable, texts: pa.Array, dates: DateParser) -> pa.Array:
    """Which of these texts are dates or times."""
    readable = dates.skim(RowBatch(table, pa.arange(0, len(texts)), {"texts": texts}), "texts")["time"].is_valid()
    return pc.or_(readable, pc.match_substring_regex(texts, _BEGINS_AS_A_TIME))


def _holds_times(table: RawTable, name: str, sample: list[str], dates: DateParser) -> bool:
    """Written dates count whatever the column's name. Bare numbers may be ids, or days since admission."""
    words = words_of(table.title(name))
    if not sample or is_birth(table.title(name)):
        return False
    numbers = [text for text in sample if re.fullmatch(r"[+-]?[\d.,]+", text)]
    if _TIME_NAME.search(words) and set(numbers) - {"0", "1", "0.0", "1.0"}:
        return True
    texts = pa.array(set(sample) - set(numbers) if _ID_NAME.search(words) else set(sample), pa.string())
    return bool(2 * are_times(table, texts, dates).true_count >= len(set(sample)))


def unused_times(table: RawTable, names: Sequence[str], dates: DateParser) -> list[str]:
    """The titles of those of these columns that seem to hold times."""
    samples = _samples(table, names)
    return [table.title(name) for name in names if _holds_times(table, name, samples[name], dates)]
