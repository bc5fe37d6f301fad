"""The cohort of a hospital-acquired outcome in MIMIC, rule by rule."""

import pyarrow as pa

from bench.core.cohort import SENSITIVITY, SUBGROUP, Cohort
from bench.core.records import Records
from bench.core.task import TaskOptions

from ..common.categories import category_remarks
from ..common.groups import SUBGROUPS, group
from ..common.splits import EIGHT_ONE_ONE, assign_splits
from . import examples, oasis
from .admissions import IN_WINDOW, admit
from .definition import Codes, Outcome
from .examples import ACQUIRED
from .items import SCANNED
from .mentions import count_observations, find_outcome
from .negatives import BUCKET, draw_event_times
from .notes import file_notes, take_snapshots
from .ward import Ward

ALWAYS_NEEDED = ("visits", "stays", "diagnoses", "notes")
RESCORINGS = {
    "input does not name the outcome": """NOT EXISTS (
        FROM (SELECT visit_id, stop, unnest(notes) AS note_id FROM steps) s JOIN mentions USING (note_id)
        WHERE unnegated AND s.visit_id = moments.visit_id AND s.stop > moments.start AND s.stop <= moments.stop)""",
    "no death in the window": "(death_time <= time + to_seconds(3600 * ahead)) IS NOT TRUE",
    "in the ICU": """EXISTS (
        FROM stays s WHERE s.visit_id = moments.visit_id
            AND moments.time BETWEEN s.in_time AND coalesce(s.out_time, moments.discharge_time))""",
}


def _dated_evidence(ward: Ward, outcome: Outcome) -> list[str]:
    """Give `admissions` the first time of each kind of evidence, and return the names of those columns."""
    counted = "affirmed AND NOT is_summary" if ward.strict else "matched"
    found = {"note_time": f"SELECT visit_id, time FROM mentioned WHERE {counted}"}
    for criterion in outcome.criteria:
        found[criterion.column] = criterion.sql
        for cause, rows in criterion.unusable.items():
            ward.count(cause, rows)
    for column, rows in found.items():
        first = f"SELECT visit_id, min(time) AS value FROM ({rows}) JOIN admissions USING (visit_id)"
        ward.add(column, "TIMESTAMP", f"{first} WHERE {IN_WINDOW} GROUP BY visit_id")
    counting = [column if ward.strict else f"if({column} >= {ACQUIRED}, {column}, NULL)" for column in found]
    ward.add("event_time", "TIMESTAMP", f"SELECT visit_id, least({', '.join(counting)}) AS value FROM admissions")
    ward.add("positive", "BOOLEAN", "SELECT visit_id, event_time IS NOT NULL AS value FROM admissions")
    return list(found)


def _coded(ward: Ward, name: str, codes: Codes) -> str:
    """The SQL condition that an admission has one of the codes."""
    distinct = ward.table("SELECT DISTINCT code, version FROM diagnoses")
    chosen = pa.array(map(codes, distinct["code"].to_pylist(), distinct["version"].to_pylist()), pa.bool_())
    ward.database.register(name, distinct.filter(chosen))
    return f"visit_id IN (SELECT visit_id FROM diagnoses JOIN {name} USING (code, version))"


def _mentioned(condition: str) -> str:
    return f"visit_id IN (SELECT visit_id FROM mentioned WHERE {condition})"


def _select(ward: Ward, outcome: Outcome) -> None:
    """Exclude the admissions that can be neither positive nor negative."""
    ward.exclude("under 15, or of unknown age", "(age >= 15) IS NOT TRUE")
    ward.exclude("no ICU stay", "stay_id IS NULL")
    ward.exclude("no positive length of stay", "(discharge_time > admit_time) IS NOT TRUE")
    noted = "SELECT visit_id FROM snapshots GROUP BY visit_id HAVING count(*) >= 2"
    ward.exclude("notes on fewer than two days", f"visit_id NOT IN ({noted})")
    if ward.strict:
        if outcome.chronic_codes:
            ward.exclude("a code for chronic disease", _coded(ward, "chronic_codes", outcome.chronic_codes))
        if outcome.chronic_if_in_history:
            ward.exclude("in the past history", _mentioned("past"))
        ward.exclude("evidence within 48 h of admission", f"event_time < {ACQUIRED}")
        summarised = _mentioned("affirmed AND is_summary")
        ward.exclude("evidence only in a discharge summary", f"NOT positive AND {summarised}")
    ward.exclude("a discharge code but no dated evidence", f"NOT positive AND {_coded(ward, 'codes', outcome.codes)}")
    ward.exclude("discharged within 48 h", f"NOT positive AND discharge_time < {ACQUIRED}")
    if not ward.strict:
        buckets = f"SELECT {BUCKET} FROM admissions WHERE reason IS NULL AND positive"
        ward.exclude("a negative in a bucket with no positive", f"{BUCKET} NOT IN ({buckets})")


def _split(ward: Ward) -> None:
    rows = ward.table("SELECT patient_id, visit_id, positive::INTEGER AS stratum FROM admissions WHERE reason IS NULL")
    splits = assign_splits(rows["patient_id" if ward.strict else "visit_id"], EIGHT_ONE_ONE, rows["stratum"])
    ward.database.register("splits", pa.table({"visit_id": rows["visit_id"], "value": splits}))
    ward.add("split", "VARCHAR", "FROM splits")


def _remarks(ward: Ward) -> tuple[str, ...]:
    records, options = ward.records, ward.options
    absent = [records.missing[table] for table in oasis.TABLES if table in records.missing]
    remarks = {
        "MIMIC-IV has no nursing or physician notes, so the models read radiology reports alone.": (
            records.source.kind == "mimic4"
        ),
        f"OASIS is not computed, for want of {', '.join(absent)}.": bool(absent),
        "Validation and test admissions are scored at every midnight.": ward.strict,
        "Training examples are taken at every midnight too.": options.train_on == "midnights",
        f"Each note is withheld for {options.gap:g} h after it became available.": options.gap > 0,
    }
    return (*(remark for remark, applies in remarks.items() if applies), *category_remarks(options))


def mimic_cohort(label: str, outcome: Outcome, records: Records, options: TaskOptions) -> Cohort:
    needed = dict.fromkeys((*ALWAYS_NEEDED, *(table for each in outcome.criteria for table in each.tables)))
    scored = all(table in records.tables for table in oasis.TABLES)
    tables = dict.fromkeys((*needed, *(oasis.TABLES if scored else ())))
    items = {table: SCANNED[table] for table in tables if table in SCANNED}
    if "labs" in items:
        items["labs"] += tuple(item for each in outcome.criteria for item in each.lab_items)

    with records.connect(*(table for table in tables if table not in items), **items) as database:
        ward = Ward(records, options, database, items)
        for table in tables:
            ward.row_counts.update(records.dropped(table, items.get(table)))
        admit(ward)
        file_notes(ward)
        take_snapshots(ward)
        find_outcome(ward, outcome.wording)
        ward.run("CREATE TABLE mentioned AS FROM filed JOIN mentions USING (note_id)")
        evidence = _dated_evidence(ward, outcome)
        _select(ward, outcome)
        _split(ward)
        if not ward.strict:
            count_observations(ward)
            examples.drop_snapshots(ward)
        examples.truncate(ward)  # the positives, so that only those that stay shape the negatives' times
        draw_event_times(ward)
        examples.truncate(ward)
        examples.choose_moments(ward)
        columns = {SUBGROUP + name: group(name) for name in SUBGROUPS}
        columns |= {SENSITIVITY + name: sql for name, sql in RESCORINGS.items()}
        return Cohort(
            label_names=(label,),
            steps=examples.steps_table(ward, "notes"),
            examples=examples.examples_table(ward, columns),
            visits=examples.visits_table(ward, ", ".join(["oasis", *evidence])),
            notes=records.parquet("notes") if "notes" in records.tables else None,
            flow=ward.flow,
            traits=examples.STRICT if ward.strict else examples.PAPER,
            remarks=_remarks(ward),
            row_counts=ward.row_counts,
            missing=tuple(records.missing[table] for table in needed if table in records.missing),
        )
