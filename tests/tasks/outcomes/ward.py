"""A source that is written straight into the common tables, so that a test holds for every format."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import partial
from tempfile import mkdtemp

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.core.records import Records, Source, arrow_schema
from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.records.events import code_pattern
from bench.utils.cache import Cache
from tests.records.own_data import texts_read

START = datetime(2024, 1, 1, 8)
DAY = 24


def at(hours):
    """So many hours after 08:00 on 1 January. A time passes as it is."""
    return START + timedelta(hours=hours) if isinstance(hours, int | float) else hours


def on(day):
    """A date with no time, so many days after 1 January."""
    return START.replace(hour=0) + timedelta(day)


class Patient:
    """Each method adds a row. Notes and events belong to the visit that was added last."""

    def __init__(self, rows, name):
        self.rows, self.name, self.visits = rows, name, 0

    def add(self, table, **values):
        self.rows[table].append({"patient_id": self.name, "visit_id": f"{self.name}/{self.visits}"} | values)
        return self

    def visit(self, start, end, kind="inpatient", died=None, age=60, **more):
        self.visits += 1
        times = {"admit_time": at(start), "discharge_time": at(end), "death_time": at(died)}
        return self.add("visits", **times, kind=kind, age=age, **more)

    def note(self, time, text, category="nursing", stored=None, **more):
        values = {"chart_time": at(time), "store_time": at(stored), "date_only": False, "category": category}
        return self.add("notes", **values | more, text=text)

    def event(self, time, code, number=None, stored=None, **more):
        return self.add(
            "events", time=at(time), store_time=at(stored), date_only=False, code=code, number=number, **more
        )

    def dies(self, time):
        return self.add("patients", death_time=at(time))

    def observed(self, start, end):
        return self.add("follow_up", start_time=at(start), end_time=at(end))


class Ward:
    def __init__(self, root):
        self.root, self.rows = root, defaultdict(list, notes=[], visits=[], events=[])

    def __getitem__(self, name):
        return Patient(self.rows, name)

    def exported(self, time=None, zone=None):
        self.rows["export_info"] = [{"time": at(time), "zone": zone}]

    def records(self):
        folder = self.root / mkdtemp(dir=self.root)
        rows = self.rows | {"notes": [row | {"note_id": place} for place, row in enumerate(self.rows["notes"])]}
        (folder / "source.txt").write_text(repr(rows))

        def load(name, selection):
            table = pa.Table.from_pylist(rows[name], arrow_schema(name))
            if selection is not None:
                table = table.filter(pc.match_substring_regex(table["code"], code_pattern(selection)))
            pq.write_table(table, file := self.root / mkdtemp(dir=folder) / "table.parquet")
            return file

        source = Source("omop", "ward", {"all": folder / "source.txt"})
        return Records(source, Cache(self.root / "cache"), {name: partial(load, name) for name in rows})

    def task(self, given):
        """A built-in task's name, or the text of a file."""
        if "=" in given:
            (file := self.root / "own.toml").write_text(given)
            given = str(file)
        return TASKS.find(given).load()()

    def cohort(self, task, **options):
        return self.task(task).build(self.records(), TaskOptions(**{"folds": 1} | options))


def outcomes(cohort):
    """Each patient's first row: the reason for which it is excluded, or else its status."""
    rows = sorted(cohort.visits.to_pylist(), key=lambda row: row["visit_id"] or "")
    return {row["patient_id"]: row["reason"] or row["status"] for row in reversed(rows)}


def notes_read(cohort):
    """The texts that each example reads."""
    return [[text for step in steps for text in step] for steps in texts_read(cohort)]
