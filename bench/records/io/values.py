"""RowBatch of text as ids, answers and choices, however they were typed."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from bench.records.io.table import RowBatch
from bench.utils.names import normalise_name

LONGEST_ID = 200
MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n")
"""What R, pandas, Excel and databases write in an empty cell."""
ANSWERS = {
    **dict.fromkeys(("1", "yes", "y", "true", "t"), True),
    **dict.fromkeys(("0", "no", "n", "false", "f"), False),
}


def trimmed(texts: pa.Array) -> pa.Array:
    """Without spaces around it, with accents composed one way, and null if empty."""
    texts = pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFC"))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def plain(texts: pa.Array) -> pa.Array:
    """Trimmed and in lower case, with wide characters narrowed, and null where a program wrote a word for nothing."""
    texts = pc.utf8_lower(trimmed(pc.utf8_normalize(texts, "NFKC")))
    return pc.if_else(pc.is_in(texts, pa.array(MISSING)), None, texts)


def ids(cells: RowBatch, name: str, required: bool = True) -> pa.Array:
    """Ids are text, so 007 is not 7, and NA is an id like any other."""
    values = trimmed(cells[name])
    if required:
        cells.refuse(name, values.is_null(), "the id is missing", "Fill it in, or remove the row.")
    else:
        values = pc.if_else(plain(values).is_null(), None, values)
    long = pc.greater(pc.utf8_length(values), LONGEST_ID)
    cells.refuse(name, long, f"the id is over {LONGEST_ID} characters long", "Check that the columns are in line.")
    cells.refuse(
        name,
        pc.match_substring_regex(values, r"^\d([.,]\d+)?[Ee]\+\d+$"),
        "the id is a rounded number such as 1.2E+15, which several patients may share",
        "Export the table again with the ids formatted as text.",
    )
    return values


def yes_or_no(cells: RowBatch, name: str, remedy: str) -> pa.Array:
    distinct = cells[name].dictionary_encode()
    words = pc.replace_substring_regex(plain(distinct.dictionary), r"^([01])([.,]0+)?(e\+0+)?$", r"\1")
    answers = pa.array(list(ANSWERS.values())).take(pc.index_in(words, pa.array(list(ANSWERS)))).take(distinct.indices)
    cells.refuse(name, answers.is_null(), "the label is not yes or no (1/0, yes/no or TRUE/FALSE)", remedy)
    return answers


def choices(cells: RowBatch, name: str, words: Mapping[str, str]) -> pa.Array:
    """What each cell's word stands for, or null where the cell is empty. `words` are folded."""
    given = plain(cells[name]).dictionary_encode()
    chosen = pa.array([words.get(normalise_name(word)) for word in given.dictionary.to_pylist()], pa.string()).take(
        given.indices
    )
    allowed = ", ".join(dict.fromkeys(words.values()))
    cells.refuse(name, pc.and_(given.is_valid(), chosen.is_null()), "the value is unknown", f"Write one of: {allowed}.")
    return chosen
