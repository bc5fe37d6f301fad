"""A board's stored predictions, reduced to the aggregates that every table and figure is made from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from bench.core import predictions as stored
from bench.core.predictions import Cost, FitResult
from bench.core.results import Board, BoardMetadata, Row
from bench.report.disclosure import Guard
from bench.report.estimates import Scored
from bench.report.groups import describe_clusters, describe_groups, risk_bins
from bench.report.names import FORMAT, MAIN, Json
from bench.scoring.bootstrap import Predictions, Scorer
from bench.scoring.calibration import best_threshold
from bench.scoring.metrics import Mask, Reals, two_classes
from bench.scoring.uncertainty import ALPHA, compare_all, holm
from bench.utils.progress import progress

MAX_CURVES = 6


def summarise(board: Board) -> Json:
    """A private summary, in JSON's types with null for an undefined score. `withhold` makes it fit to publish.

    A macro average would give away the score of a label that is withheld. So where a label has too few patients,
    `publishable` holds a second summary, of the other labels alone.
    """
    answers, everyone = board.truth, np.arange(len(board.truth.labels))
    guard = Guard(answers.person, answers.labels, real=not board.metadata.synthetic)
    small = np.array([replace(guard, labels=column[:, None]).small(everyone) for column in answers.labels.T])
    summary = _summarise(board, guard)
    if small.any():
        public = _unscored(board)
        if not small.all():
            public = _summarise(_with_labels(board, ~small), replace(guard, labels=answers.labels[:, ~small]))
        summary["publishable"] = public | {"withheld_labels": np.array(board.metadata.label_names)[small]}
    return dict(_plain(summary))


def _unscored(board: Board) -> Json:
    """All that can be said of a board without a look at its patients."""
    return {
        "format": FORMAT,
        "head": _head(board.metadata),
        "examples": None,
        "patients": None,
        "labels": [],
        "withheld_labels": [],
        "rows": [
            _row(row, board.predictions.get(row.model))
            for row in sorted(board.rows, key=lambda row: (row.status != "ok", row.status, row.model))
        ],
        "leader": None,
        "controls": [],
        "best_possible": None,
        "subgroups": [],
        "sensitivity": [],
        "curves": [],
    }


def _head(head: BoardMetadata) -> Json:
    return asdict(replace(head, flow={}, unused_rows={})) | {
        "flow": [{"rule": rule, **asdict(n)} for rule, n in head.flow.items()]
    }


def _row(row: Row, own: stored.Predictions | None) -> Json:
    fits = [fit for seed in own.fits for fit in seed] if own else []
    return {
        "model": row.model,
        "status": row.status,
        "reason": row.reason,
        "control": row.control,
        "ablation_of": row.ablation_of,
        "seeds": len(own.fits) if own else 0,
        "settings": row.folds[0].settings if row.folds else {},
        "remarks": sorted({remark for fit in fits for remark in fit.report.remarks}),
        "cost": _cost(own) if own else None,
    } | dict.fromkeys(("scores", "each_label", "rank", "tied", "p_value", "difference", "clusters", "epochs"))


def _cost(row: stored.Predictions) -> Json:
    costs = [fit.report.cost for seed in row.fits for fit in seed]
    return {
        "encode_seconds": row.fits[0][0].report.encode_seconds,
        "tune_seconds": row.tune_seconds,
        "fit_seconds": np.mean([cost.fit_seconds for cost in costs]),
        "predict_seconds": np.mean([cost.predict_seconds for cost in costs]),
        "peak_megabytes": max(cost.peak_bytes for cost in costs) / 1e6 or None,
        "alone_seconds": row.timing.fit_seconds if row.timing else None,
        "device": ", ".join(sorted({cost.device for cost in costs})),
    }


def _speeds(costs: Sequence[Cost]) -> Json:
    """Examples a second."""
    work = {
        "trained_per_second": [(cost.trained_examples, cost.fit_seconds) for cost in costs],
        "predicted_per_second": [(cost.predicted_examples, cost.predict_seconds) for cost in costs],
    }
    totals = {name: np.sum(pairs, 0) for name, pairs in work.items()}
    return {name: examples / seconds if examples and seconds else None for name, (examples, seconds) in totals.items()}


def _summarise(board: Board, guard: Guard) -> Json:
    answers, summary = board.truth, _unscored(board)
    rows = {row["model"]: row for row in summary["rows"]}
    scorer = Scorer(answers.labels, answers.person)
    finished = [row for row in board.rows if row.status == "ok"]
    predictions = {name: [Predictions.of(own, seed) for seed in own.seeds] for name, own in board.predictions.items()}
    scored: dict[str, Scored] = {}
    with progress(f"Scoring {board.metadata.task}", len(finished)) as advance:
        for row in finished:
            fits = [seed[0] for seed in board.predictions[row.model].fits]
            scored[row.model] = Scored.of(scorer, predictions[row.model])
            rows[row.model] |= {
                "scores": scored[row.model].overall(),
                "each_label": scored[row.model].each_label() if answers.labels.shape[1] > 1 else None,
                "clusters": describe_clusters(row, fits, answers, guard) if not answers.fold.any() else None,
                "epochs": [epoch["valid_f1"] for epoch in fits[0].report.curve if "valid_f1" in epoch],
            }
            rows[row.model]["cost"] |= _speeds([fit.report.cost for fit in fits])
            advance(1)
    ranking = _rank([rows[row.model] for row in finished if row.ablation_of is None], scored)
    _compare_ablations(summary["rows"], scored)
    contenders = [name for name in ranking if not rows[name]["control"]] or ranking
    leader = contenders[0] if contenders else None
    return summary | {
        "examples": len(answers.labels),
        "patients": scorer.patients,
        "labels": [
            {"name": name, "positives": column.sum(), "defined": defined}
            for name, column, defined in zip(
                board.metadata.label_names, answers.labels.T, two_classes(answers.labels), strict=True
            )
        ],
        "rows": [rows[name] for name in ranking] + [row for name, row in rows.items() if name not in ranking],
        "leader": leader,
        "controls": [
            {"model": name, **scored[leader].minus(scored[name])}
            for name in sorted(ranking)
            if leader is not None and rows[name]["control"] and not rows[leader]["control"]
        ],
        "best_possible": _best_possible(answers.true_risk, scorer, scored[leader] if leader else None),
        **describe_groups(answers, guard, {name: predictions[name] for name in ranking}, leader),
        "curves": _curves(board, guard, {name: (predictions[name][0], scored[name]) for name in contenders}),
    }


def _rank(rows: list[Json], scored: Mapping[str, Scored]) -> list[str]:
    """The names from best to worst. Each row gets its rank, and whether it ties with the first."""

    def mean(row: Json, name: str) -> float:
        return round(float(np.nan_to_num(row["scores"][name]["mean"], nan=-np.inf)), 12)

    rows = sorted(rows, key=lambda row: (*(-mean(row, name) for name in MAIN), row["model"]))
    if rows and np.isfinite(rows[0]["scores"]["mcc"]["mean"]):
        p_values = compare_all([scored[row["model"]].estimate("mcc") for row in rows])[0]
        for row, p in zip(rows, p_values, strict=True):
            row |= {"rank": 1 + sum(mean(r, "mcc") > mean(row, "mcc") for r in rows), "tied": p > ALPHA, "p_value": p}
    return [row["model"] for row in rows]


def _compare_ablations(rows: Sequence[Json], scored: Mapping[str, Scored]) -> None:
    """Each ablation against its full model, corrected over that model's ablations."""
    for name, full in scored.items():
        family = [row for row in rows if row["ablation_of"] == name and row["model"] in scored]
        p_values = holm([(scored[row["model"]].estimate("mcc") - full.estimate("mcc")).p_value() for row in family])
        for row, p in zip(family, p_values, strict=True):
            row |= {"difference": scored[row["model"]].minus(full), "tied": p > ALPHA, "p_value": p}


def _best_possible(risk: Reals | None, scorer: Scorer, leader: Scored | None) -> Json | None:
    """The true risk as a model, at the thresholds that are best in expectation. It sees no label."""
    if risk is None:
        return None
    risk = risk.astype(float)
    oracle = Scored.of(scorer, [Predictions(risk, risk, risk >= [best_threshold(p, p, p) for p in risk.T])])
    return {"scores": oracle.overall(), "leader": leader.minus(oracle) if leader else None}


def _curves(board: Board, guard: Guard, contenders: Mapping[str, tuple[Predictions, Scored]]) -> list[Json]:
    """With one label the best models; with several, the leader on the most common labels."""
    labels = [j for j in np.argsort(-guard.labels.sum(0), kind="stable") if two_classes(guard.labels)[j]]
    return [
        {
            "model": model,
            "label": board.metadata.label_names[label],
            "bins": risk_bins(first, label, guard),
            "threshold": {
                name: scored.seeds[0].each[name][label] for name in ("sensitivity", "specificity", "precision")
            },
        }
        for model, (first, scored) in list(contenders.items())[: 1 if len(labels) > 1 else MAX_CURVES]
        for label in labels[:MAX_CURVES]
    ]


def _with_labels(board: Board, kept: Mask) -> Board:
    """The board as if the task had only these labels. Learning curves average over all labels, so they go."""

    def some(values: Sequence[Any]) -> list[Any]:
        return [value for value, keep in zip(values, kept, strict=True) if keep]

    def narrow(fit: FitResult) -> FitResult:
        lists = {name: some(getattr(fit.calibration, name)) for name in ("temperature", "intercept", "threshold")}
        calibration = replace(fit.calibration, **lists)  # type: ignore[arg-type]
        return FitResult(fit.logits[:, kept], calibration, replace(fit.report, curve=[]), fit.clusters)

    return Board(
        replace(board.metadata, label_names=tuple(some(board.metadata.label_names))),
        replace(board.truth, labels=board.truth.labels[:, kept], true_risk=None),
        board.rows,
        {
            name: replace(own, fits=tuple(tuple(map(narrow, seed)) for seed in own.fits))
            for name, own in board.predictions.items()
        },
    )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
