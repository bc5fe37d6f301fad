"""Puts the parts of a summary together."""

from dataclasses import replace

import numpy as np

from bench.core.results import Board, Row
from bench.report.aggregate import fits, groups
from bench.report.aggregate.curves import alerts_of, curves
from bench.report.aggregate.gain import gains
from bench.report.aggregate.labels import labels
from bench.report.aggregate.ranking import rank
from bench.report.aggregate.scored import ScoredBoard, compare
from bench.report.aggregate.shares import learning_curve
from bench.report.details import Score
from bench.report.metric_names import MAIN
from bench.report.summary import BestPossible, RowSummary, Summary
from bench.scoring.calibration import best_threshold
from bench.scoring.outputs import Outputs


def unscored(board: Board) -> Summary:
    """All that can be said of a board without a look at its patients."""

    def described(row: Row) -> RowSummary:
        if not (predictions := board.predictions.get(row.model)):
            return RowSummary(row.public())
        remarks = sorted({remark for fit in fits.all_fits(predictions) for remark in fit.report.remarks})
        return RowSummary(row.public(), len(predictions.seeds), remarks, fits.cost(predictions))

    rows = sorted(board.rows, key=lambda row: (row.status != "ok", row.status, row.model))
    return Summary(board.metadata, [described(row) for row in rows])


def aggregate(scored: ScoredBoard) -> Summary:
    """The whole summary, with nothing withheld."""
    board, sample = scored.board, scored.sample
    gain, gain_of = gains(scored)
    rows = rank(scored, [_with_scores(scored, row, gain_of.get(row.model)) for row in unscored(board).rows])
    ranking = [row for row in rows if row.scores and not row.row.ablation_of]
    everyone = [row.model for row in ranking]
    models = [row.model for row in ranking if not row.row.control] or everyone
    summary = Summary(
        board.metadata,
        rows,
        examples=len(sample.labels),
        people=len(np.unique(sample.person)),
        labels=labels(scored, next(iter(models), None)),
        enough=sample.enough,
        gain=gain,
        table_one=groups.table_one(board),
    )
    if not models:
        return summary
    subgroups = groups.subgroup_masks(board.truth, board.metadata.split_by)
    return replace(
        summary,
        best=models[0],
        best_possible=_best_possible(scored, models[0]),
        subgroups=groups.divisions(scored, subgroups, everyone, models[0]),
        subsets=groups.divisions(scored, groups.subset_masks(board.truth), everyone, models[0]),
        curves=curves(scored, models),
    )


def _with_scores(scored: ScoredBoard, row: RowSummary, gain: Score | None) -> RowSummary:
    if row.model not in scored.rows:
        return row
    own, predictions = scored.rows[row.model], scored.board.predictions[row.model]
    scores, one_label = own.scores, len(scored.metadata.label_names) == 1
    if row.seeds > len(own.outputs):  # its seeds are all alike
        scores = {name: replace(score, sd=None if score.mean is None else 0.0) for name, score in scores.items()}
    return replace(
        row,
        scores=scores,
        each_label=own.each_label,
        alerts=alerts_of(scored.sample, scores, scored.metadata.threshold) if one_label else None,
        gain=gain,
        clusters=fits.clusters(predictions, scored.board.truth, profiled=not row.row.ablation_of),
        epochs=fits.epochs(fits.all_fits(predictions)),
        learning_curve=learning_curve(scored, row.model),
    )


def _best_possible(scored: ScoredBoard, best: str) -> BestPossible | None:
    """The true risk as a model, at the thresholds that are best in expectation. It sees no label."""
    if scored.board.truth.true_risk is None:
        return None
    risks = scored.board.truth.true_risk.astype(float)[None]
    oracle = scored.score(Outputs(risks, risks, risks >= [best_threshold(p, p, p) for p in risks[0].T]))
    pairs = {
        name: [scored.rows[best].estimates[name], oracle.estimates[name]] for name in (scored.metadata.rank_by, *MAIN)
    }
    return BestPossible(oracle.scores, {name: compare(pair, scored.sample)[0][1] for name, pair in pairs.items()})
