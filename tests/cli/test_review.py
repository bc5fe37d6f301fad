"""`cohort --review` and `--reviewed`."""

import csv
import shutil

import pytest

from bench import api
from bench.cli.cohort import cohort
from bench.core.errors import UserError
from bench.harness.options import RunOptions
from bench.harness.review import ITEMS_PER_RULE
from tests.handmade_mimic import Hospital
from tests.records.own_data import LABELS, NOTES, as_csv, save

FORMULA = "=1+1 stg II coccyx"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The hospital's folder, its store, and its review as written."""
    folder = tmp_path_factory.mktemp("review")
    hospital = Hospital(folder)
    for number in range(40):
        hospital.admit().note(150, f"Slept well. Turned. New pressure ulcer, {number} cm. Dressed. Ate lunch.")
        hospital.admit().note(150, "Pressure injury: N")
    hospital.admit().note(150, FORMULA).code("70703")
    hospital.admit().note(150, "Bedsore, present on admission.")
    cohort("hapi", [hospital.write()], out=folder / "runs", review=folder / "review.csv")
    return hospital.folder, folder / "runs", folder / "review.csv"


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def filled(review, path, verdict, **dialect):
    rows = [row | {"verdict": verdict(number, row)} for number, row in enumerate(rows_of(review))]
    path.write_text(as_csv([list(rows[0]), *(list(row.values()) for row in reversed(rows))], **dialect))
    return path


def test_the_sample_is_private_seeded_and_has_each_rule_s_evidence(written, tmp_path, capsys):
    data, out, review = written
    rows = rows_of(review)
    rules = [(row["kind"], row["rule"]) for row in rows]
    assert {rule: rules.count(rule) for rule in rules} == {
        ("positive", "phrase"): ITEMS_PER_RULE,
        ("positive", "stage and site"): 1,
        ("near miss", "negated"): ITEMS_PER_RULE,
        ("exclusion", "present on admission"): 1,
    }
    assert rows[0]["sentence"].startswith("Turned. New pressure ulcer") and rows[0]["sentence"].endswith("Dressed.")
    assert "'" + FORMULA in {row["sentence"] for row in rows} and not any(row["verdict"] for row in rows)
    assert review.stat().st_mode & 0o777 == 0o600
    cohort("hapi", [data], out=out, review=tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == review.read_bytes()
    lines = {" ".join(line.split()) for line in capsys.readouterr().err.splitlines()}
    assert {"41 100% notes", "1 2% discharge code", "40 98% notes", "1 2% discharge code + notes"} <= lines


def test_verdicts_give_each_rule_s_precision_and_the_board_quotes_it(written, tmp_path, capsys):
    data, out, review = written
    out = shutil.copytree(out, tmp_path / "runs")
    api.run("hapi", "prevalence", RunOptions(data=[data], out=out, profile="quick", seeds=1, workers=1))
    answers = filled(
        review,
        tmp_path / "done.csv",
        lambda number, row: "" if row["kind"] == "near miss" else "No" if number < 3 else " Y ",
        delimiter=";",
    )
    cohort("hapi", [data], out=out, reviewed=answers)
    printed = " ".join(capsys.readouterr().err.split())
    assert "27 of 30 0.90 (0.74 to 0.97) positive: phrase" in printed and "near miss:" not in printed
    [board] = (out / "boards").rglob("hapi.md")
    assert "positive by 'phrase' 0.90 (0.74 to 0.97)" in board.read_text()
    assert "'stage and site' withheld" in board.read_text() and "coccyx" not in board.read_text()
    others = filled(review, tmp_path / "rest.csv", lambda number, row: "yes" if row["kind"] == "near miss" else "")
    cohort("hapi", [data], out=out, reviewed=others)
    assert "27 of 30 0.90" in " ".join(capsys.readouterr().err.split())
    with pytest.raises(UserError, match="would be lost"):
        cohort("hapi", [data], out=out, review=answers)


@pytest.mark.parametrize(
    ("task", "verdict", "message"),
    [
        ("hapi", "", "has no verdict"),
        ("hapi", "secret", "row 2: the verdict is not yes or no"),
        ("haa", "1", "No item"),
    ],
)
def test_verdicts_that_cannot_be_used_are_refused(written, tmp_path, task, verdict, message):
    data, out, review = written
    with pytest.raises(UserError, match=message):
        cohort(task, [data], out=out, reviewed=filled(review, tmp_path / "done.csv", lambda *_: verdict))


def test_given_labels_have_no_rules_to_review(tmp_path):
    with pytest.raises(UserError, match="no rules to review"):
        cohort(
            "custom",
            [save(tmp_path / "data", notes=NOTES, labels=LABELS)],
            out=tmp_path / "runs",
            review=tmp_path / "r.csv",
        )
