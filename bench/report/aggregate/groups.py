"""Scores within subgroups and subsets, and Table 1."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bench.core.results import Board, GroundTruth
from bench.report.aggregate.scored import ScoredBoard, number, sample_of, scores_of
from bench.report.details import Division, Group, Score, SplitSummary, Tally
from bench.report.metric_names import GROUP_SCORES, MAIN
from bench.scoring.bootstrap import Scorer
from bench.scoring.metrics import Mask, Reals, ratio
from bench.scoring.outputs import Sample

MAX_GROUPS = 20
"""Of a column with more values, such as age in years, the most common. Every held-out group is shown."""
SLOPE = "calibration_slope"
"""It needs a fit of its own, which only a group with cases enough gets."""

Masks = dict[str, dict[str, Mask]]
"""By column, and then by group."""


def subgroup_masks(truth: GroundTruth, split_by: str | None = None) -> Masks:
    def groups(column: NDArray[np.str_], most: int | None) -> dict[str, Mask]:
        values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        return {str(values[code]): codes == code for code in np.sort(np.argsort(-counts, kind="stable")[:most])}

    return {name: groups(column, None if name == split_by else MAX_GROUPS) for name, column in truth.subgroups.items()}


def subset_masks(truth: GroundTruth) -> Masks:
    return {name: {name: kept} for name, kept in truth.subsets.items()}


def tally(sample: Sample, rows: Mask | slice = slice(None)) -> Tally:
    positives = (sample.labels[rows] > 0) & (sample.weights[rows] > 0)
    return Tally(len(positives), positives.sum(0).tolist())


def divisions(scored: ScoredBoard, masks: Masks, models: Sequence[str], best: str) -> list[Division]:
    """Every model's main scores in each group, and more of the best model's, with intervals."""
    if not masks:
        return []
    every = [(column, name, mask) for column, groups in masks.items() for name, mask in groups.items()]
    scorer = Scorer.of_groups(scored.sample, np.column_stack([mask for _, _, mask in every]))
    columns = scorer.score(scored.rows[best].outputs, GROUP_SCORES)
    defined = np.isfinite(columns["mcc"][0])
    points = _macro(columns, defined)
    means = {model: _macro(scorer.score(scored.rows[model].outputs, MAIN), defined) for model in models}
    found: dict[str, list[Group]] = {column: [] for column in masks}
    for at, (column, name, mask) in enumerate(every):
        sample, size = scored.sample.take(mask), tally(scored.sample, mask)
        own = {score: Score(number(values[at])) for score, values in points.items()} | {SLOPE: Score(None)}
        if sample.enough:
            outputs = scored.rows[best].outputs.take(mask)
            own = scores_of(Scorer.bootstrap(sample), outputs, (*GROUP_SCORES, SLOPE))
        of_models = {model: {score: number(means[model][score][at]) for score in MAIN} for model in models}
        found[column].append(Group(name, size.examples, size.positives, of_models, own, int(defined[:, at].sum())))
    return [Division(column, groups) for column, groups in found.items()]


def _macro(columns: Mapping[str, Reals], defined: Mask) -> dict[str, Reals]:
    """From [seeds, labels, groups] to [groups], over the labels that have two classes there or else over all."""
    kept = defined | ~defined.any(0)
    return {name: ratio(np.where(kept, values.mean(0), 0).sum(0), kept.sum(0)) for name, values in columns.items()}


def splits(board: Board) -> dict[str, GroundTruth]:
    """The splits that Table 1 describes. With several folds everyone is tested, so there is one."""
    others = {"train": board.training, "valid": board.validation and board.validation.truth}
    shown = {name: truth for name, truth in others.items() if truth and board.metadata.folds == 1}
    return shown | {board.metadata.split: board.truth}


def table_one(board: Board) -> list[SplitSummary]:
    found = []
    for split, truth in splits(board).items():
        sample = sample_of(truth)
        groups = {
            column: {name: tally(sample, mask) for name, mask in masks.items()}
            for column, masks in subgroup_masks(truth).items()
        }
        found.append(SplitSummary(split, len(np.unique(truth.person)), tally(sample), groups))
    return found
