"""The cohort of a hospital-acquired outcome in MIMIC, rule by rule."""

from dataclasses import replace

from bench.core.cohort import SENSITIVITY, SUBGROUP, Cohort
from bench.core.errors import UserError
from bench.core.records import Records
from bench.core.splits import HoldOut
from bench.core.task import TaskCard, TaskOptions

from ..common.groups import SUBGROUPS, group
from . import oasis
from .admissions import make_admissions
from .builder import CohortBuilder
from .definition import Outcome
from .examples import hospital_cohort, split_admissions
from .items import SCANNED
from .mentions import count_observations, find_outcome
from .negatives import draw_event_times
from .notes import attach_notes, take_snapshots
from .prediction_times import drop_snapshots, find_last_snapshots, most_steps
from .review import decisions, evidence_counts
from .selection import date_evidence, select_admissions

ALWAYS_NEEDED = ("visits", "stays", "diagnoses", "notes")


def _sensitivities(builder: CohortBuilder) -> dict[str, str]:
    """For each subset that a board scores again, the SQL condition on `prediction_times` that an example is in it."""
    return {
        "input does not name the outcome": f"""NOT EXISTS (
            FROM (SELECT visit_id, place, unnest(notes) AS note_id FROM steps) s JOIN mentions USING (note_id)
            WHERE unnegated AND s.visit_id = prediction_times.visit_id
                AND s.place > prediction_times.place - {most_steps(builder)} AND s.place <= prediction_times.place)""",
        "no death in the window": "(death_time <= time + to_seconds(3600 * ahead)) IS NOT TRUE",
        "in the ICU": """EXISTS (
            FROM stays s WHERE s.visit_id = prediction_times.visit_id
                AND prediction_times.time
                    BETWEEN s.in_time AND coalesce(s.out_time, prediction_times.discharge_time))""",
    }


def _check_lab_items(builder: CohortBuilder, outcome: Outcome) -> None:
    """Refuse a user's lab item that has no result, as it is probably mistyped. New data may lack some, but not all."""
    items = {item for criterion in outcome.criteria for item in criterion.lab_items}
    if items and outcome.check_lab_items and "labs" in builder.records.tables:
        absent = items - set(builder.table("SELECT DISTINCT item FROM labs")["item"].to_pylist())
        if absent == items or (absent and not builder.options.trained_on):
            raise UserError(
                f"The data has no result of the outcome's lab item {', '.join(map(str, sorted(absent)))}.",
                "Correct it by the ITEMID column of D_LABITEMS, or remove it from `labs`.",
            )


def _remarks(builder: CohortBuilder) -> list[str]:
    records, options = builder.records, builder.options
    absent = [records.missing[table] for table in oasis.TABLES if table in records.missing]
    remarks = {
        "MIMIC-IV has no nursing or physician notes, so the models read radiology reports alone.": (
            records.source.kind == "mimic4"
        ),
        f"OASIS is not computed, for want of {', '.join(absent)}.": bool(absent),
        "Validation and test admissions are scored at every midnight.": builder.strict,
        "Training examples are taken at every midnight too.": options.train_on == "midnights",
        f"Each note is withheld for {options.gap:g} h after it became available.": options.gap > 0,
    }
    return [remark for remark, applies in remarks.items() if applies]


def mimic_cohort(card: TaskCard, outcome: Outcome, records: Records, options: TaskOptions) -> Cohort:
    needed = dict.fromkeys((*ALWAYS_NEEDED, *(table for each in outcome.criteria for table in each.tables)))
    scored = all(table in records.tables for table in oasis.TABLES)
    tables = dict.fromkeys((*needed, *(oasis.TABLES if scored else ())))
    items = {table: SCANNED[table] for table in tables if table in SCANNED}
    if "labs" in items:
        items["labs"] += tuple(item for each in outcome.criteria for item in each.lab_items)
    subgroups = {SUBGROUP + name: group(name) for name in SUBGROUPS}

    with records.connect(*(table for table in tables if table not in items), **items) as database:
        builder = CohortBuilder(records, options, database, tables | items)
        builder.remarks.extend(_remarks(builder))
        _check_lab_items(builder, outcome)
        make_admissions(builder)
        attach_notes(builder)
        take_snapshots(builder)
        find_outcome(builder, outcome.terms)
        builder.run("CREATE TABLE mentioned AS FROM attached JOIN mentions USING (note_id)")
        evidence = date_evidence(builder, outcome)
        select_admissions(builder, outcome)
        hold_out = (HoldOut() if card.paper else None) if builder.strict else HoldOut(unit="visit_id")
        split = split_admissions(builder, hold_out, subgroups)
        if not builder.strict:
            count_observations(builder)
            drop_snapshots(builder)
        find_last_snapshots(builder)  # of the positives, so that only those that stay shape the negatives' times
        draw_event_times(builder)
        find_last_snapshots(builder)
        cohort = hospital_cohort(
            builder,
            card.name,
            split,
            columns=subgroups | {SENSITIVITY + name: sql for name, sql in _sensitivities(builder).items()},
            evidence=", ".join(["oasis", *evidence]),
            notes=records.parquet("notes") if "notes" in records.tables else None,
            missing=[records.missing[table] for table in needed if table in records.missing],
        )
        if options.trained_on:
            return cohort
        return replace(
            cohort, decisions=decisions(builder, card.name, outcome), evidence=evidence_counts(builder, outcome)
        )
