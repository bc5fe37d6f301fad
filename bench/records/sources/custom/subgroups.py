"""The columns of the `patients` table as subgroups. Their values reach leaderboards, so only coarse ones are kept."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.privacy import MIN_PATIENTS
from bench.core.records import AGE_BANDS, MOST_GROUPS
from bench.records.converted import writing
from bench.records.io.table import RawTable
from bench.records.io.values import ids
from bench.records.io.words import plain, trimmed
from bench.utils.names import normalise_name

MOST_GROUPS_TO_SPLIT_BY = 2_000


def _age_band(age: str) -> str:
    """A band for a number of years. An age that is already a band stays as it is."""
    try:
        years = float(age.replace(",", "."))
    except ValueError:
        return age
    *_, oldest = AGE_BANDS
    return next((band for band, limit in AGE_BANDS.items() if years < limit), oldest)


def _groups(name: str, texts: pa.Array) -> pa.Array:
    """Each row's group. Spellings that differ only in case are one group."""
    texts = pc.if_else(plain(texts).is_null(), None, trimmed(texts))
    distinct = sorted(pc.unique(texts).drop_null().to_pylist())
    spelled = {text.casefold(): text for text in reversed(distinct)}
    groups = [_age_band(text) if normalise_name(name) == "age" else spelled[text.casefold()] for text in distinct]
    return pa.array(groups, pa.string()).take(pc.index_in(texts, pa.array(distinct, pa.string())))


def write_subgroups(table: RawTable, path: Path) -> list[str]:
    """Write the `subgroups` table, and return a remark on each column that is left out."""
    batch = table.whole(["patient_id", "visit_id", *table.others])
    patients, visits = ids(batch, "patient_id"), ids(batch, "visit_id", required=False)
    keys = pc.binary_join_element_wise(patients, visits.fill_null(""), "\n")
    firsts = pc.index_in(keys, keys)
    remarks = []
    with writing(path, "subgroups") as write:
        for name in table.others:
            groups = _groups(name, batch[name])
            members = pa.table({"group": groups, "patient": patients}).drop_null()
            counts = members.group_by("group").aggregate([("patient", "count_distinct")])["patient_count_distinct"]
            if len(counts) > MOST_GROUPS_TO_SPLIT_BY or (len(counts) > MIN_PATIENTS and pc.max(counts).as_py() == 1):
                remarks.append(f"The patients' column '{name}' is not used: it has too many values for subgroups.")
                continue
            if len(counts) > MOST_GROUPS:
                remarks.append(
                    f"The patients' column '{name}' has over {MOST_GROUPS} values, so only --split-by uses it."
                )
            batch.refuse(
                name,
                pc.not_equal(groups.fill_null(""), groups.fill_null("").take(firsts)),
                "an earlier row gives the same patient another value",
                "Keep one row for each patient, or give each of their rows its own visit_id.",
            )
            write(patient_id=patients, visit_id=visits, name=pa.repeat(name, len(batch)), value=groups)
    return remarks
