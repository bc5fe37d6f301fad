"""Invented boards for the tests of the reports."""

from dataclasses import replace

import numpy as np

from bench.core.model import Clusters
from bench.core.predictions import Calibration, Cost, FitReport, FitResult, Predictions, sigmoid
from bench.core.results import Board, BoardMetadata, Count, GroundTruth, Row

METADATA = BoardMetadata(
    dataset="ward",
    task="hapi",
    protocol="strict",
    profile="quick",
    variant="",
    source_kind="mimic3",
    synthetic=True,
    split="test",
    label_names=("hapi",),
    forecast=True,
    encoder="google/bert_uncased_L-2_H-128_A-2",
    encoder_mode="frozen",
    terminology="the notes' own words",
    trials=3,
    seeds=5,
    flow={"under 15": Count(120, 100), "no ICU stay": Count(64, 50), "present on admission": Count(300, 280)},
    included=Count(1500, 1200),
    remarks=("Notes are read up to each midnight.",),
    hardware="2 cores",
    version="1.0",
    command="python -m bench run --task hapi --model all",
)


def ground_truth(patients=200, labels=1, visits=3, seed=0, folds=1):
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), visits)
    logits = 1.5 * random.normal(size=(patients, labels))[patient] + random.normal(size=(len(patient), labels)) - 1
    return GroundTruth(
        labels=(random.random(logits.shape) < sigmoid(logits)).astype(np.int8),
        person=patient,
        fold=patient * folds // patients,
        timeline=patient,
        step=np.arange(len(patient)),
        subgroups={"sex": random.choice(["F", "M"], patients)[patient]},
        subsets={"without deaths": (random.random(patients) < 0.7)[patient]},
        true_risk=sigmoid(logits).astype(np.float32),
    )


def by_fold(values, truth):
    return [values[truth.fold == fold] for fold in np.unique(truth.fold)]


def given(name, truth, risks, threshold=0.5, **fields):
    """A row with exactly these [examples] or [examples, labels] risks."""
    logits = np.reshape(risks, truth.labels.shape).astype(np.float32)
    calibration = Calibration.of_risks([threshold] * logits.shape[1])
    return Row(name, **fields), Predictions((tuple(FitResult(part, calibration) for part in by_fold(logits, truth)),))


def truth_of(labels, weights=None, fold=None, **fields):
    """One example for each person."""
    labels, people = np.asarray(labels, np.int8).reshape(len(labels), -1), np.arange(len(labels))
    weights = None if weights is None else np.asarray(weights, np.float32).reshape(labels.shape)
    return GroundTruth(labels, people, people, people, people * 0 if fold is None else fold, weights, **fields)


def row(name, truth, noise, seeds=2, clusters=0, timing=None, **fields):
    """A model that sees the true risk through noise. With `noise=None` it gives everyone the same risk."""
    random = np.random.default_rng(list(name.encode()))
    signal = np.log(truth.true_risk / (1 - truth.true_risk))
    labels, size = signal.shape[1], signal.shape
    calibration = Calibration([1 + (noise or 0) ** 2 / 3] * labels, [0.0] * labels, [0.45] * labels)
    own = signal + (noise or 0) * random.normal(size=size)
    seconds = 10 ** random.uniform(-2, 2)
    fits = []
    for _ in range(seeds):
        logits = (np.full(size, -0.7) if noise is None else own + 0.3 * random.normal(size=size)).astype(np.float32)
        edges = np.quantile(logits[:, 0], np.arange(1, clusters) / max(clusters, 1))
        curve = [{"epoch": e, "valid_f1": 0.6 - 0.4 / (e + 1) + 0.02 * random.normal()} for e in range(12)]
        cost = Cost(seconds, seconds / 50, 12_000, len(logits), 400_000_000, "cpu")
        report, folds = FitReport(cost, curve=curve if clusters else []), []
        for part in by_fold(logits, truth):
            found = Clusters(np.searchsorted(edges, part[:, 0]), part, clusters) if clusters else None
            folds.append(FitResult(part, calibration, report, found))
        fits.append(tuple(folds))
    return Row(name, **fields), Predictions(tuple(fits), timing=timing)


def board(truth=None, rows=None, **fields):
    truth = truth or ground_truth()
    names = tuple(f"label{j}" for j in range(truth.labels.shape[1]))
    rows = rows or (
        row("weak", truth, 5),
        row("prevalence", truth, None, seeds=1, control=True),
        row("timing-only", truth, 9, control=True),
        row("dspcr", truth, 0.3, clusters=4),
        row("dspcr-k8", truth, 0.4, clusters=8, ablation_of="dspcr"),
        row("dspcr-b", truth, 6, ablation_of="dspcr"),
        row("close", truth, 0.4, timing=Cost(fit_seconds=1.5)),
        Row("broken", "failed", reason="The loss became NaN."),
        Row("caml", "skipped", reason="This source has no text."),
    )
    metadata = replace(METADATA, **({"label_names": names, "folds": int(truth.fold.max()) + 1} | fields))
    pairs = [(each, None) if isinstance(each, Row) else each for each in rows]
    predictions = {own.model: scores for own, scores in pairs if scores}
    truth = truth if metadata.synthetic else replace(truth, true_risk=None)
    return Board(metadata, truth, tuple(own for own, _ in pairs), predictions)


def full_board(labels=1, patients=150, seeds=5, seed=0, **fields):
    """A board of the size that a default run gives: 22 models, five ablations and four subgroup columns."""
    truth, random = ground_truth(patients, labels, seed=seed), np.random.default_rng(seed)
    columns = {"sex": 2, "age": 4, "race": 5, "insurance": 4}
    truth = replace(
        truth,
        subgroups={
            c: random.choice([f"{c} {i}" for i in range(n)], patients)[truth.person] for c, n in columns.items()
        },
        subsets={name: random.random(len(truth.person)) < 0.8 for name in ("not named", "no deaths", "in the ICU")},
    )
    rows = [row(f"bert-model-{i}", truth, 0.5 + i / 5, seeds) for i in range(17)]
    rows += [row(name, truth, 1, seeds, clusters=8) for name in ("dspcr", "camelot", "deep-kmeans")]
    rows += [row(f"dspcr-k{k}", truth, 1.2, seeds, clusters=k, ablation_of="dspcr") for k in (4, 16)]
    rows += [row(f"dspcr-{letter}", truth, 2, seeds, ablation_of="dspcr") for letter in "bcd"]
    rows += [row("prevalence", truth, None, 1, control=True), row("timing-only", truth, 8, seeds, control=True)]
    return board(truth, rows, **fields)


def notes_and_table(signal, random, people=600, folds=1):
    """A board of rows that read a table, notes that repeat it, or both. The notes also hold `signal` of their own."""

    def draw():
        table, own = random.normal(size=(2, people))
        logits = 1.2 * table + signal * own - 1.2
        truth = truth_of(random.random(people) < sigmoid(logits), fold=np.arange(people) * folds // people)
        scores = {
            "structured-lr": ("structured", table + 0.3 * random.normal(size=people)),
            "structured-xgboost": ("structured", table + 0.3 * random.normal(size=people)),
            "tfidf-lr": ("notes", logits + 1.5 * random.normal(size=people)),
            "combined": ("both", logits / 1.2 + 0.3 * random.normal(size=people)),
        }
        return board(truth, [given(name, truth, sigmoid(x), reads=reads) for name, (reads, x) in scores.items()])

    return replace(draw(), validation=draw())
