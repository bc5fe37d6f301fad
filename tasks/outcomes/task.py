"""The task of an outcome's file that has an `index`: its labels, handed to `labelled_cohort`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.cohort import LABEL, SENSITIVITY, SUBGROUP, Cohort
from bench.core.errors import UserError
from bench.core.records import Records
from bench.core.task import Task, TaskCard, TaskOptions
from bench.core.trained import as_trained
from bench.core.traits import Traits
from bench.scoring.censoring import ShortFollowUpError
from bench.utils.columns import with_columns
from bench.utils.names import normalise_name

from ..common.groups import SUBGROUPS
from ..common.labelled import labelled_cohort
from ..common.labels import COMPETING, DAYS
from ..common.rows import eligible
from .labels import TABLES, OutcomeLabels, find_labels
from .question import Question
from .tables import with_summaries_at_discharge, with_table, with_visits_from_events

DIED_FIRST = "negative, died first"
SHORT_FOLLOW_UP = "enough patients who are followed until their label is known"
SUMMARIES_AT_DISCHARGE = "Each stay's discharge summaries are read, however long after the discharge they were written."


def _columns(rows: pa.Table, name: str, options: TaskOptions, weighted: bool) -> pa.Table:
    """The rows as `labelled_cohort` takes them. A subgroup that the source does not record is left out."""
    columns = {key: rows[key] for key in ("patient_id", "visit_id", "time", "reason", "since", "label_time")}
    columns[LABEL + name] = rows["label"]
    if weighted:
        columns[LABEL + name] = rows["label"].fill_null(False)
        columns |= {DAYS + name: rows["days"], COMPETING + name: rows["died_first"]}
    if pc.any(eligible(rows)["died_first"]).as_py():
        columns[SENSITIVITY + "no death before the outcome"] = pc.invert(rows["died_first"])
    for group in (*SUBGROUPS, *(["site"] if normalise_name(options.split_by or "") == "site" else [])):
        if pc.any(pc.not_equal(rows[group], "unknown")).as_py():
            columns[SUBGROUP + group] = rows[group].fill_null("unknown")
    return pa.table(columns)


def _visits(visits: pa.Table, rows: pa.Table) -> pa.Table:
    """The rows of `cohort --csv`. Each has the label that the rules give it, even if it has nothing to read."""
    status = pc.if_else(pc.and_(visits["reason"].is_null(), rows["label"].is_null()), "censored", visits["status"])
    status = pc.if_else(pc.and_(pc.equal(status, "negative"), rows["died_first"]), DIED_FIRST, status)
    label = {visits.column_names[-1]: rows["label"].cast(pa.int8())}
    return with_columns(visits, {"status": status, **label, "event_time": rows["event_time"]})


@dataclass
class IndexedOutcome(Task):
    card: TaskCard
    question: Question
    check_codes: bool

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        options.refuse("an example of this task reads only what was known at its time", "whole_record")
        options.refuse("the index of this outcome says when its examples are taken", "train_on")
        question = self._question(options)
        options = replace(options, horizon=question.horizon / timedelta(1) if question.horizon else None)
        records, remarks = with_visits_from_events(records), list[str]()
        if "notes" not in records.tables:
            remarks.append(f"The data has no notes, for want of {records.missing.get('notes', 'their table')}.")
            records = with_table(records, "notes", "FROM notes", "notes")
        if options.protocol == "paper" and question.index == "discharge":
            records, remarks = with_summaries_at_discharge(records), [*remarks, SUMMARIES_AT_DISCHARGE]
        labels = find_labels(question, records, options, self.check_codes)
        cohort = self._cohort(records, options, labels)
        cohort = replace(
            cohort,
            visits=_visits(cohort.visits, labels.rows),
            remarks=(*cohort.remarks, *remarks),
            row_counts={**cohort.row_counts, **labels.row_counts},
        )
        return as_trained(cohort, options.trained_on) if options.trained_on else cohort

    def _question(self, options: TaskOptions) -> Question:
        """The file's question, with `--horizon` in place of its own if that is given."""
        if self.question.stay_over:
            options.refuse("the outcome is the length of the stay", "horizon")
        if options.horizon and timedelta(options.horizon) <= self.question.gap:
            raise UserError(f"--horizon {options.horizon:g} ends within the outcome's gap.", "Give a longer one.")
        return replace(self.question, horizon=timedelta(options.horizon)) if options.horizon else self.question

    def _cohort(self, records: Records, options: TaskOptions, labels: OutcomeLabels) -> Cohort:
        """Where follow-up is too short to learn from, `cohort` still shows who is in it, and `predict` scores them."""
        [name], known = self.card.descriptions, eligible(labels.rows)["label"]
        build = partial(
            labelled_cohort,
            records,
            options,
            traits=Traits(options.protocol, forecast=True),
            reasons=labels.reasons,
            remarks=labels.remarks,
            tables=TABLES,
            by_time=True,
        )
        if len(known) == 0 or known.null_count < len(known):
            with suppress(ShortFollowUpError):
                return build(_columns(labels.rows, name, options, weighted=bool(options.horizon and known.null_count)))
        placeholders = with_columns(labels.rows, {"label": labels.rows["label"].fill_null(False)})
        return replace(build(_columns(placeholders, name, options, weighted=False)), missing=(SHORT_FOLLOW_UP,))
