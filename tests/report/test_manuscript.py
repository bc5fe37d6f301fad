"""A board's TRIPOD+AI report, and its tables as LaTeX."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.report import latex
from bench.report.formatting import with_interval
from bench.report.manuscript import write_manuscript_files
from bench.report.summarise import summarise
from bench.report.tripod.checklist import OPEN
from tests.report import boards
from tests.report.boards import board, ground_truth, row, truth_of


@pytest.fixture(scope="module")
def summary():
    truth = ground_truth(100)
    made = board(truth, [row("lr", truth, 1, reads="notes"), row("my_50%&co", truth, 3)], threshold=0.2)
    return summarise(replace(made, training=ground_truth(300, seed=1)))


def items(summary, folder):
    write_manuscript_files(summary.public or summary, folder / "board")
    return dict(re.findall(r"^## (\w+)\. (.*?)(?=^## |\Z)", (folder / "board.tripod.md").read_text(), re.M | re.S))


def test_the_report_has_every_item_and_fills_what_can_be_computed(summary, tmp_path):
    report = items(summary, tmp_path)
    assert (len(report), {int(re.match(r"\d+", number)[0]) for number in report}) == (52, set(range(1, 28)))
    for number in ["1", "2", "3a", "4", "5b", "6c", "8b", "8c", "9c", "17", "18a", "18e", "19", "25", "26", "27c"]:
        assert OPEN in report[number]
    for number in ["12a", "12c", "12e", "12f", "13", "20c", "21", "23a"]:
        assert OPEN not in report[number]
    for name in "auroc", "calibration_slope", "oe_ratio", "net_benefit":
        assert with_interval(summary.rows[0].scores[name]) in report["23a"]
    assert "pressure injury" in report["8a"]
    assert "A risk of 0.2 or more" in report["15"]
    assert re.search(r"Patients +\| +300 \| +100", report["21"])


def test_the_report_claims_no_training_that_did_not_happen_here(summary, tmp_path):
    truth = ground_truth(60)
    outside = summarise(board(truth, [row("vendor", truth, 1, seeds=1, trained_here=False)]))
    report = items(outside, tmp_path)
    assert all(OPEN in report[number] for number in ("12a", "12b", "12c", "12f", "13"))
    report = items(replace(summary, public=None, metadata=replace(summary.metadata, trained_on="home")), tmp_path)
    assert "thresholds on home" in report["12a"]
    assert "not updated" in report["12f"]


@pytest.mark.parametrize("cases", [7, 107])
def test_manuscript_files_withhold_what_the_board_does(cases, tmp_path):
    truth = truth_of(np.arange(400) < cases)
    risks = np.where((np.arange(400) >= 7) & (np.arange(400) < 200), 0.8, 0.1)  # it misses seven cases
    items(summarise(board(truth, [boards.given("lr", truth, risks)], synthetic=False)), tmp_path)
    for file in tmp_path.iterdir():
        assert not re.search(r"[|&] +7 +[|&]|\b193\b", file.read_text())
        assert "withheld" in file.read_text()


def test_an_edited_draft_is_kept_and_an_untouched_one_is_renewed(summary, tmp_path):
    items(summary, tmp_path)
    report = tmp_path / "board.tripod.md"
    report.write_text(edited := report.read_text().replace("Declare them.", "None."))
    items(replace(summary, public=None, metadata=replace(summary.metadata, dataset="later")), tmp_path)
    assert report.read_text() == edited
    assert sorted(file.name for file in tmp_path.iterdir() if "later" in file.read_text()) == [
        "board.tex",
        "board.tripod.new.md",
    ]


def test_latex_has_the_board_s_tables(summary, tmp_path):
    items(summary, tmp_path)
    text = (tmp_path / "board.tex").read_text()
    assert r"my\_50\%\&co" in text
    assert rf"{summary.rows[0].mean('mcc'):.3f}\\" in text
    assert {"Ranking", "Calibration", "Alerts", "Table 1"} <= set(re.findall(r"subsection\*\{(.*)\}", text))


@given(st.text("a1 \\{}$&#^_%~[]*<>|`-\n"))
def test_no_text_becomes_a_command_of_latex(text):
    inert = r"\\text[a-z]+\{\}|\\[{}$&#%_]|\{[\[\]*]?\}"
    assert re.fullmatch(r"[a1 -]*", re.sub(inert, "", latex.escape(text)))
    assert "--" not in latex.escape(text)
