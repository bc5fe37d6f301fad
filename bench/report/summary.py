"""A board's stored predictions, reduced to the aggregates that every table and figure is made from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from bench.core.results import Board, BoardMetadata, Calibration, Cost, Row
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
    answers, everyone = board.answers, np.arange(len(board.answers.labels))
    guard = Guard(answers.patient, answers.labels, real=not board.head.synthetic)
    small = np.array([replace(guard, labels=column[:, None]).small(everyone) for column in answers.labels.T])
    summary = _summarise(board, guard)
    if small.any():
        public = _unscored(board)
        if not small.all():
            public = _summarise(_with_labels(board, ~small), replace(guard, labels=answers.labels[:, ~small]))
        summary["publishable"] = public | {"withheld_labels": np.array(board.head.label_names)[small]}
    return dict(_plain(summary))


def _unscored(board: Board) -> Json:
    """All that can be said of a board without a look at its patients."""
    return {
        "format": FORMAT,
        "head": _head(board.head),
        "examples": None,
        "patients": None,
        "labels": [],
        "withheld_labels": [],
        "rows": [_row(row) for row in sorted(board.rows, key=lambda row: (row.status != "ok", row.status, row.model))],
        "leader": None,
        "controls": [],
        "best_possible": None,
        "subgroups": [],
        "sensitivity": [],
        "curves": [],
    }


def _head(head: BoardMetadata) -> Json:
    return asdict(replace(head, flow={})) | {"flow": [{"rule": rule, **asdict(n)} for rule, n in head.flow.items()]}


def _row(row: Row) -> Json:
    return {
        "model": row.model,
        "status": row.status,
        "reason": row.reason,
        "control": row.control,
        "ablation_of": row.ablation_of,
        "seeds": len(row.fits),
        "settings": dict(row.settings),
        "remarks": sorted({remark for fit in row.fits for remark in fit.remarks}),
        "cost": _cost(row) if row.fits else None,
    } | dict.fromkeys(("scores", "each_label", "rank", "tied", "p_value", "difference", "clusters", "epochs"))


def _cost(row: Row) -> Json:
    costs = [fit.cost for fit in row.fits]
    return {
        "encode_seconds": row.encode_seconds,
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
    answers, summary = board.answers, _unscored(board)
    rows = {row["model"]: row for row in summary["rows"]}
    scorer = Scorer(answers.labels, answers.patient)
    finished = [row for row in board.rows if row.status == "ok"]
    predictions = {row.model: [Predictions.of(fit) for fit in row.fits] for row in finished}
    scored: dict[str, Scored] = {}
    with progress(f"Scoring {board.head.task}", len(finished)) as advance:
        for row in finished:
            scored[row.model] = Scored.of(scorer, predictions[row.model])
            rows[row.model] |= {
                "scores": scored[row.model].overall(),
                "each_label": scored[row.model].each_label() if answers.labels.shape[1] > 1 else None,
                "clusters": describe_clusters(row, answers, guard),
                "epochs": [epoch["valid_f1"] for epoch in row.fits[0].curve if "valid_f1" in epoch],
            }
            rows[row.model]["cost"] |= _speeds([fit.cost for fit in row.fits])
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
                board.head.label_names, answers.labels.T, two_classes(answers.labels), strict=True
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
            "label": board.head.label_names[label],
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

    def narrow(row: Row) -> Row:
        fits = [
            replace(
                fit,
                logits=fit.logits[:, kept],
                calibration=Calibration(*map(some, vars(fit.calibration).values())),
                curve=[],
            )
            for fit in row.fits
        ]
        return replace(row, fits=tuple(fits))

    head = replace(board.head, label_names=tuple(some(board.head.label_names)))
    return Board(
        head,
        replace(board.answers, labels=board.answers.labels[:, kept], true_risk=None),
        tuple(map(narrow, board.rows)),
    )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
