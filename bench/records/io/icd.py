"""Reads ICD codes, and refuses those that a spreadsheet or pandas has saved as numbers.

As a number, the ICD-9 code 0389 (sepsis) becomes 389 or 389.0, and both are codes of hearing loss. One cell cannot show
this, so the rest of its column decides.
"""

import math
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from bench.records.io.table import RawTable, RowBatch
from bench.records.io.words import matches, plain

_REMEDY = "Use the original file, or save the codes as text."


@lru_cache(maxsize=3)
def _column_has(table: RawTable, name: str, pattern: str) -> bool:
    """Whether any code of the whole column matches. It reads the file, so each batch must not ask anew."""
    batches = table.batches([name], math.inf)
    return any(matches(plain(other[name].unique()), pattern).true_count for other in batches)


def _refuse_numbers(batch: RowBatch, name: str, codes: pa.Array) -> None:
    lost = "the code was saved as a number, which drops leading zeros"
    batch.refuse(name, matches(codes, r"\d{1,2}([.,]\d*)?|\d+([.,]\d+)?e\+\d+"), lost, _REMEDY)
    # 389 and 389.0 are codes, but far rarer than 0389. No code is written as 5849.0.
    doubtful = matches(codes, r"389([.,]0)?|\d{4,5}[.,]0+")
    if doubtful.true_count and not _column_has(batch.table, name, r"0\d.*"):
        batch.refuse(name, doubtful, lost, _REMEDY)
    # 428.0 is the code 4280 where codes have their dot, and 486.0 is the code 486 where they have none.
    unclear = matches(codes, r"\d{3}[.,]0")
    if unclear.true_count and (
        _column_has(batch.table, name, r"\d{4,5}([.,]0+)?")
        or not _column_has(batch.table, name, r"\w{3,4}\.(\w*[^0]\w*|00)")
    ):
        batch.refuse(name, unclear, "its .0 could be part of the code, or be left from saving it as a number", _REMEDY)


def icd_codes(batch: RowBatch, name: str) -> pa.Array:
    """Upper-case and without the dot: `v45.11` is `V4511`."""

    def read(batch: RowBatch, name: str) -> pa.Array:
        codes = plain(batch[name])
        _refuse_numbers(batch, name, codes)
        codes = pc.replace_substring(pc.replace_substring_regex(codes, r"^(\d{4,5})[.,]0+$", r"\1"), ".", "")
        batch.refuse(name, pc.invert(matches(codes, "[0-9a-z]+")), "it is not an ICD code", "Write it as 5849.")
        return pc.utf8_upper(codes)

    return batch.map_distinct(name, read)
