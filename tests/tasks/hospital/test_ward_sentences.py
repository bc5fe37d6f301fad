"""An admission's status if one ward-style sentence, on day 6, is all that speaks of the outcome.

`ward_sentences.csv` is model-written and model-labelled.
"""

from pathlib import Path

import pytest

from tests.handmade_mimic import Hospital, visits_of
from tests.text.test_ward_sentences import rows_of


def misread(rows, folder, expected, **options):
    hospital = Hospital(folder)
    for row in rows:
        row["visit"] = hospital.admit(hours=150, noted=False).note(2).note(26).note(74).note(124, row["text"]).id
    visits = {task: visits_of(hospital.cohort(task, **options)) for task in ("haaki", "hapi", "haa")}
    for row in rows:
        visit = visits[row["task"]][row["visit"]]
        # The time that a negative draws may find no snapshot, which says nothing of its sentence.
        row["found"] = (
            "negative" if "snapshot" in (visit["reason"] or "") and not visit["note_time"] else visit["status"]
        )
    return [row["text"] for row in rows if row["found"] != row[expected]]


def test_only_the_sentences_marked_so_are_misread(tmp_path):
    rows = rows_of(Path(__file__).with_name("ward_sentences.csv"))
    assert misread(rows, tmp_path, "expected") == [row["text"] for row in rows if row["misread"]]


@pytest.mark.parametrize("terminology", [None, "data/mesh/terms.tsv.gz"])
def test_the_shared_cases(shared, tmp_path, terminology):
    rows = rows_of(shared / "cases/evidence.csv")
    assert misread(rows, tmp_path, "status", terminology=terminology and shared / terminology) == []
