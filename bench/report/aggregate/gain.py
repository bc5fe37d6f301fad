"""What the notes add to structured data: the paired gain in AUROC over the best row that reads no notes."""

from collections.abc import Sequence

import numpy as np

from bench.core.results import Board
from bench.report.aggregate.scored import ScoredBoard, compare, describe
from bench.report.details import Score
from bench.report.summary import Gain
from bench.scoring.metrics import macro_auroc
from bench.scoring.outputs import Outputs
from bench.scoring.uncertainty import Estimate


def gains(scored: ScoredBoard) -> tuple[Gain | None, dict[str, Score]]:
    """The board's answer, and every row's gain. Rows are chosen on validation data, so no test label picks a side."""
    board = scored.board
    if board.validation is None or not (baselines := _best_by_fold(board.validation, "structured")):
        return None, {}
    baseline = _auroc(scored, baselines)

    def over_baseline(estimate: Estimate) -> Score:
        return compare([estimate, baseline], scored.sample)[0][1]

    each = {model: over_baseline(row.estimates["auroc"]) for model, row in scored.rows.items()}
    if len(set(baselines)) == 1:
        each[baselines[0]] = compare([baseline], scored.sample)[0][0]
    combined = _best_by_fold(board.validation, "both")
    if not (models := combined or _best_by_fold(board.validation, "notes")):
        return None, each
    estimate = _auroc(scored, models)
    own, theirs = (describe({"auroc": side}, scored.sample)["auroc"] for side in (estimate, baseline))
    return Gain(models, baselines, bool(combined), own, theirs, over_baseline(estimate)), each


def _best_by_fold(validation: Board, reads: str) -> list[str]:
    """For each fold, the row of best validation AUROC among those that read this. Empty if there is none.

    Where all of them cross-fit, that AUROC is over the training examples too. A small validation split often picks the
    weaker row, and the notes would then be credited with its weakness.
    """
    truth = validation.truth
    names = [row.model for row in validation.rows if row.reads == reads and not (row.control or row.ablation_of)]
    candidates = sorted(set(names) & set(validation.predictions))

    def auroc(model: str, fold: int) -> float:
        rows = truth.fold == fold
        labels, weights = truth.labels[rows], None if truth.weights is None else truth.weights[rows]
        fits = validation.predictions[model].fits
        return float(np.mean([macro_auroc(seed[fold].logits, labels, weights) for seed in fits]))

    def best(fold: int) -> str:
        pooled = [validation.predictions[model].fits[0][fold].report.cross_validated_auroc for model in candidates]
        aurocs = [auroc(model, fold) for model in candidates] if None in pooled else pooled
        return candidates[int(np.argmax(aurocs))]

    return [best(fold) for fold in range(validation.metadata.folds if candidates else 0)]


def _auroc(scored: ScoredBoard, by_fold: Sequence[str]) -> Estimate:
    """The AUROC of a row that takes each fold's outputs from the model that is named for that fold."""
    if len(set(by_fold)) == 1:
        return scored.rows[by_fold[0]].estimates["auroc"]
    sources = [scored.rows[model].outputs.ranks for model in by_fold]
    ranks = np.empty((max(map(len, sources)), *scored.sample.labels.shape))
    for fold, own in enumerate(sources):
        rows = scored.sample.fold == fold
        ranks[:, rows] = own[np.arange(len(ranks)) % len(own)][:, rows]
    return scored.estimate(Outputs(ranks, ranks, ranks > 0), ["auroc"])["auroc"]
