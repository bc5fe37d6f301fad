"""The columns of the `patients` table as subgroups. Their values reach leaderboards, so only coarse ones are kept."""

import logging
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.core.cohort import MIN_PATIENTS
from bench.records.saved.cells import ids, plain, trimmed
from bench.records.saved.table import Table
from bench.utils.names import normalise_name

MOST_GROUPS = 50
AGE_BANDS = {45: "<45", 65: "45-64", 80: "65-79", 1000: "80+"}
SUBGROUPS = pa.schema({"patient_id": pa.string(), "name": pa.string(), "value": pa.string()})

log = logging.getLogger(__name__)


def _age_band(age: str) -> str:
    """A band for a number of years. An age that is already a band stays as it is."""
    try:
        years = float(age.replace(",", "."))
    except ValueError:
        return age
    return next((band for limit, band in AGE_BANDS.items() if years < limit), "80+")


def _groups(name: str, texts: pa.Array) -> pa.Array:
    """Each row's group. Spellings that differ only in case are one group."""
    texts = pc.if_else(plain(texts).is_null(), None, trimmed(texts))
    distinct = sorted(pc.unique(texts).drop_null().to_pylist())
    spelled = {text.casefold(): text for text in reversed(distinct)}
    groups = [_age_band(text) if normalise_name(name) == "age" else spelled[text.casefold()] for text in distinct]
    return pa.array(groups, pa.string()).take(pc.index_in(texts, pa.array(distinct, pa.string())))


def write_subgroups(table: Table, path: Path) -> None:
    cells = table.whole(["patient_id", *table.others])
    patients = ids(cells, "patient_id")
    firsts = pc.index_in(patients, patients)
    with pq.ParquetWriter(path, SUBGROUPS) as writer:
        for name in table.others:
            groups = _groups(name, cells[name])
            counts = pc.value_counts(groups.drop_null()).field("counts")
            if len(counts) > MOST_GROUPS or (len(counts) > MIN_PATIENTS and pc.max(counts).as_py() == 1):
                log.warning("%s, column '%s', is not used: it has too many values for subgroups.", table.name, name)
                continue
            cells.refuse(
                name,
                pc.not_equal(groups.fill_null(""), groups.fill_null("").take(firsts)),
                "an earlier row gives the same patient another value",
                "Keep one row for each patient.",
            )
            writer.write_table(pa.table([patients, pa.repeat(name, len(cells)), groups], schema=SUBGROUPS))
