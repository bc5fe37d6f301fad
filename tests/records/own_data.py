"""Small tables for the tests of the user's own data, and what a task makes of them."""

import csv
import io

import pyarrow.parquet as pq
import pytest

from bench import records
from bench.core.errors import UserError
from bench.core.task import TaskOptions
from bench.tasks.custom import Custom

TEXTS = ['Fever, "high".\r\nPlan: fluids; rest', " Café au lait\tspots ", "NA", "=1+1 | stable"]
NOTES = [
    ["patient_id", "time", "category", "text"],
    *(
        [f"{row // 2:03}", f"2024-03-{row + 3:02} {9 + row % 9:02}:15:00", "nursing", f"{TEXTS[row % 4]}{row}"]
        for row in range(24)
    ),
]
LABELS = [
    ["patient_id", "time", "kidney_disease"],
    *([f"{row:03}", f"2024-03-{2 * row + 3 + row % 2:02}", str(row % 2)] for row in range(12)),
]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def save(folder, **tables):
    """Each table, given as rows, text or bytes, as NAME.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        content = as_csv(table) if isinstance(table, list) else table
        (folder / f"{name}.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def records_of(paths, cache, read=None):
    [source] = records.recognise(paths if isinstance(paths, list) else [paths], read)
    return records.read(source, cache)


def column(found, table, name):
    return pq.read_table(found.parquet(table))[name].to_pylist()


def build(paths, cache, read=None, **options):
    return Custom().build(records_of(paths, cache, read), TaskOptions(**options))


def texts_read(cohort):
    """For each example, the texts of each of its steps."""
    notes = pq.read_table(cohort.notes).to_pydict()
    text = dict(zip(notes["note_id"], notes["text"], strict=True))
    steps = [[text[note] for note in step] for step in cohort.steps["notes"].to_pylist()]
    return [steps[example["start"] : example["stop"]] for example in cohort.examples.to_pylist()]


def result(cohort):
    """All that a model or a board gets from a cohort."""
    steps = cohort.steps.drop_columns("notes").to_pylist()
    return cohort.label_names, cohort.examples.to_pylist(), steps, texts_read(cohort), cohort.traits


def refusal(*arguments, **options):
    with pytest.raises(UserError) as caught:
        build(*arguments, **options)
    return str(caught.value)
