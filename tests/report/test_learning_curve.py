from dataclasses import replace

import pytest

from bench.report.console import ranking_text
from bench.report.formatting import with_interval
from bench.report.pages import publish
from bench.report.summarise import summarise
from tests.report.boards import METADATA, board, ground_truth, row


def with_curve(name, truth, noises, **fields):
    """The model sees the true risk through less noise at each larger share."""
    *smaller, (own, whole) = (row(name, truth, noise, **fields) for noise in noises)
    return own, replace(whole, shares=dict(zip((0.25, 0.5), (fits for _, fits in smaller), strict=True)))


@pytest.mark.parametrize(("noises", "verdict"), [((8, 4, 0.5), "still improving"), ((8, 1, 1), "no gain is shown")])
def test_the_board_says_whether_more_patients_still_helped(noises, verdict):
    truth = ground_truth(150)
    summary = summarise(board(truth, [with_curve("lr", truth, noises)]))
    _, half, whole = summary.rows[0].learning_curve
    assert whole.scores["auroc"] == summary.rows[0].scores["auroc"]
    assert half.differences["mcc"].mean == pytest.approx(half.scores["mcc"].mean - whole.scores["mcc"].mean)
    assert verdict in ranking_text(summary)
    assert with_interval(half.scores["auroc"]) in ranking_text(summary)


def test_a_published_curve_leaves_out_a_withheld_label(tmp_path):
    truth = ground_truth(150, labels=2, visits=1)
    truth.labels[:, 1] = truth.person < 4
    summary = summarise(board(truth, [with_curve("lr", truth, (8, 4, 1))], synthetic=False))
    publish([summary], tmp_path)
    private, public = (
        with_interval(own.rows[0].learning_curve[0].scores["auroc"]) for own in (summary, summary.public)
    )
    for suffix in ".md", ".tripod.md":
        text = (tmp_path / f"{METADATA.location}{suffix}").read_text()
        assert public in text
        assert private not in text
    assert 'data-figure="learning"' in (tmp_path / "index.html").read_text()
