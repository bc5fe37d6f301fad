"""Reads a batch's columns as ids, numbers, yes or no, and choices, however they were typed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from bench.records.io.icd import icd_codes
from bench.records.io.kinds import Kind
from bench.records.io.table import RowBatch
from bench.records.io.words import matches, plain, trimmed
from bench.utils.names import normalise_name

ColumnReader = Callable[[RowBatch, str], pa.Array]

LONGEST_ID = 200
YES, NO = r"1([.,]0+)?(e\+0+)?|y|yes|t|true", r"0([.,]0+)?(e\+0+)?|n|no|f|false"
_SEXES = {"f": "F", "female": "F", "m": "M", "male": "M"}


def categories(batch: RowBatch, name: str) -> pa.Array:
    def read(batch: RowBatch, name: str) -> pa.Array:
        spaced = pc.binary_join(pc.utf8_split_whitespace(trimmed(batch[name])), " ")
        return pc.if_else(plain(batch[name]).is_null(), None, spaced)

    return batch.map_distinct(name, read)


def ids(batch: RowBatch, name: str, required: bool = True) -> pa.Array:
    """Ids are text, so 007 is not 7. NA is an id like any other, unless the id may be missing."""

    def read(batch: RowBatch, name: str) -> pa.Array:
        values = pc.replace_substring_regex(trimmed(batch[name]), r"^'([=+\-@])", r"\1")  # as `write_csv` guards it
        long = pc.greater(pc.utf8_length(values), LONGEST_ID)
        batch.refuse(name, long, f"the id is over {LONGEST_ID} characters long", "Check that the columns are in line.")
        batch.refuse(
            name,
            matches(values, r"-?\d([.,]\d+[Ee]\+?|[Ee]\+)\d+"),
            "the id is a rounded number such as 1.2E+15, which several patients may share",
            "Export the table again with the ids formatted as text.",
        )
        return values if required else pc.if_else(plain(values).is_null(), None, values)

    values = batch.map_distinct(name, read)
    if required:
        batch.refuse(name, values.is_null(), "the id is missing", "Fill it in, or remove the row.")
    return values


def _numbered_ids(batch: RowBatch, name: str) -> pa.Array:
    return pc.replace_substring_regex(categories(batch, name), r"^(\d+)[.,]0{1,2}$", r"\1")


def _keys(batch: RowBatch, name: str) -> pa.Array:
    if matches(texts := batch[name], r"-?\d{1,20}").false_count == 0:
        return texts
    return pc.replace_substring_regex(ids(batch, name, required=False), r"^(-?\d+)[.,]0+$", r"\1")


def _cast(batch: RowBatch, name: str, kind: pa.DataType, slowly: ColumnReader) -> pa.Array:
    """Numbers as programs write them take one cast. Other spellings are read `slowly`."""
    if not pa.types.is_temporal(batch.stored(name).type):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return batch.stored(name).cast(kind)
    return batch.map_distinct(name, slowly)


def whole_numbers(batch: RowBatch, name: str) -> pa.Array:
    def read(batch: RowBatch, name: str) -> pa.Array:
        values = _numbered_ids(batch, name)
        short = matches(values, r"\de\+0[5-9]")  # R writes 100000 as 1e+05
        whole = pc.or_(short, matches(values, r"-?\d{1,15}"))
        batch.refuse(name, pc.invert(whole), "it is not a whole number", "Write it in plain digits.")
        return values.cast(pa.float64()).cast(pa.int64())

    return _cast(batch, name, pa.int64(), read)


def numbers(batch: RowBatch, name: str) -> pa.Array:
    """A decimal comma is read. NaN and infinity are null."""

    def read(batch: RowBatch, name: str) -> pa.Array:
        values = pc.replace_substring(plain(batch[name]), "\N{MINUS SIGN}", "-")
        if not batch.table.decimal_comma:
            unclear = matches(values, r"-?[1-9]\d{0,2},\d{3}")
            batch.refuse(name, unclear, "its comma could mark thousands or decimals", "Write numbers as in 1234.5.")
        others = pc.invert(matches(values, r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf)"))
        batch.refuse(name, others, "it is not a number", "Write numbers as in 1234.5, or leave it empty.")
        return pc.replace_substring(values, ",", ".").cast(pa.float64())

    values = _cast(batch, name, pa.float64(), read)
    return pc.if_else(pc.is_finite(values), values, None)


def yes_or_no(batch: RowBatch, name: str, noun: str = "value", remedy: str = "Write 1 or 0.") -> pa.Array:
    """`noun` and `remedy` word the error. An empty cell is null."""

    def read(batch: RowBatch, name: str) -> pa.Array:
        words = plain(batch[name])
        others = pc.invert(matches(words, f"{YES}|{NO}")).fill_null(False)
        batch.refuse(name, others, f"the {noun} is not yes or no (1/0, yes/no or TRUE/FALSE)", remedy)
        return matches(words, YES)

    return batch.map_distinct(name, read)


def choices(batch: RowBatch, name: str, words: Mapping[str, str]) -> pa.Array:
    """What each cell's word stands for, or null where it is empty. The keys of `words` are normalised names."""

    def read(batch: RowBatch, name: str) -> pa.Array:
        given = plain(batch[name])
        chosen = pa.array([word and words.get(normalise_name(word)) for word in given.to_pylist()], pa.string())
        allowed = ", ".join(dict.fromkeys(words.values()))
        unknown = pc.and_(given.is_valid(), chosen.is_null())
        batch.refuse(name, unknown, "the value is unknown", f"Write one of: {allowed}.")
        return chosen

    return batch.map_distinct(name, read)


READERS: dict[Kind, ColumnReader] = {
    "text": RowBatch.__getitem__,
    "category": categories,
    "id": ids,
    "optional id": partial(ids, required=False),
    "numbered id": _numbered_ids,
    "key": _keys,
    "whole id": lambda batch, name: whole_numbers(batch, name).cast(pa.string()),
    "whole": whole_numbers,
    "number": numbers,
    "yes/no": yes_or_no,
    "sex": partial(choices, words=_SEXES),
    "icd code": icd_codes,
}
"""The reader of each kind but the times, which `times.TimeReader` reads."""
