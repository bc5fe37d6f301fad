"""From a board's stored predictions to its summary, and to the part of it that may be published."""

from dataclasses import replace
from itertools import compress

import numpy as np

from bench.core.predictions import Calibration, FitResult, Predictions
from bench.core.results import Board, GroundTruth
from bench.report.aggregate.board import aggregate, unscored
from bench.report.aggregate.scored import ScoredBoard
from bench.report.privacy.guard import Guard
from bench.report.privacy.sizes import withhold_sizes
from bench.report.privacy.withholding import withhold
from bench.report.summary import Summary
from bench.scoring.metrics import Mask


def summarise(board: Board) -> Summary:
    """The private summary, with the public one in its field `public`.

    A macro average would give away the score of a label that is withheld. So where a label has too few patients, the
    public summary is computed again from the other labels alone.
    """
    scored, metadata = ScoredBoard(board), board.metadata
    summary = aggregate(scored)
    if not metadata.protected:
        return replace(summary, public=_without_lone_examples(summary))
    small = np.array([Guard.of(scored.sample.of_labels([at])).small() for at in range(len(metadata.label_names))])
    if small.all():
        public = unscored(board)
    elif small.any():
        narrowed = ScoredBoard(_with_labels(board, ~small))
        public = withhold(aggregate(narrowed), narrowed)
    else:
        public = withhold(summary, scored)
    public = replace(public, metadata=metadata, withheld_labels=list(compress(metadata.label_names, small)))
    return replace(summary, public=withhold_sizes(public, summary.people or 0))


def _without_lone_examples(summary: Summary) -> Summary:
    """A subgroup of one example is no aggregate: its counts and scores are that patient's outcome and risk."""
    subgroups = [
        replace(column, groups=[group for group in column.groups if group.examples > 1]) for column in summary.subgroups
    ]
    return replace(summary, subgroups=subgroups)


def _with_labels(board: Board, kept: Mask) -> Board:
    """The board as if the task had only these labels. Scores by epoch average over all labels, so they go."""

    def of_fit(fit: FitResult) -> FitResult:
        own = fit.calibration
        temperature, intercept, threshold = (
            list(compress(values, kept)) for values in (own.temperature, own.intercept, own.threshold)
        )
        calibration = Calibration(temperature, intercept, threshold, own.already_risks)
        return FitResult(fit.logits[:, kept], calibration, replace(fit.report, curve=[]), fit.clusters)

    def of_predictions(own: Predictions) -> Predictions:
        fits = tuple(tuple(map(of_fit, seed)) for seed in own.fits)
        return replace(own, fits=fits, shares={share: of_predictions(part) for share, part in own.shares.items()})

    def of_truth(truth: GroundTruth) -> GroundTruth:
        weights = None if truth.weights is None else truth.weights[:, kept]
        return replace(truth, labels=truth.labels[:, kept], weights=weights, true_risk=None)

    names, classes = tuple(compress(board.metadata.label_names, kept)), board.metadata.classes
    return Board(
        replace(board.metadata, label_names=names, classes=classes if set(classes) <= set(names) else ()),
        of_truth(board.truth),
        board.rows,
        {model: of_predictions(own) for model, own in board.predictions.items()},
        board.validation and _with_labels(board.validation, kept),
        board.training and of_truth(board.training),
    )
