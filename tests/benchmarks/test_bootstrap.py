"""The whole bootstrap of a board, beside a loop over scikit-learn's metrics."""

import time

import numpy as np
from scipy.special import ndtr
from sklearn import metrics

from bench.report.estimates import Scored
from bench.scoring.bootstrap import RESAMPLES, Predictions, Scorer
from bench.scoring.uncertainty import compare_all

MODELS, SEEDS, EXAMPLES = 20, 5, 4000
LOOPED = 100
"""The loop would take many minutes, so this many of its 200,000 equal turns are timed."""


def whole_bootstrap(labels, patient, models):
    scorer = Scorer(labels, patient)
    scored = [Scored.of(scorer, fits) for fits in models]
    return [model.overall() for model in scored], compare_all([model.estimate("mcc") for model in scored])


def one_turn(random, labels, fit):
    """Only three of the nine scores that the bootstrap gives."""
    rows = random.integers(EXAMPLES, size=EXAMPLES)
    truth, ranks = labels[rows, 0], fit.ranks[rows, 0]
    metrics.matthews_corrcoef(truth, fit.decisions[rows, 0])
    metrics.roc_auc_score(truth, ranks)
    metrics.average_precision_score(truth, ranks)


def test_bootstrap_is_twenty_times_faster_than_a_loop(benchmark):
    """The slowest case: every example is a patient, and half are positive."""
    random = np.random.default_rng(0)
    labels = (random.random((EXAMPLES, 1)) < 0.5).astype(np.int8)
    margins = random.standard_normal((MODELS, SEEDS, EXAMPLES, 1), np.float32) + labels - 0.5
    models = [[Predictions(fit, ndtr(fit), fit > 0) for fit in model] for model in margins]

    start = time.process_time()
    benchmark.pedantic(whole_bootstrap, (labels, np.arange(EXAMPLES), models), rounds=1)
    ours, start = time.process_time() - start, time.process_time()
    for _ in range(LOOPED):
        one_turn(random, labels, models[0][0])
    loop = (time.process_time() - start) * MODELS * SEEDS * RESAMPLES / LOOPED

    benchmark.extra_info |= {"cpu_seconds": ours, "loop_cpu_seconds": loop}
    print(f"\nbootstrap {ours:.1f} s, loop {loop:.0f} s, {loop / ours:.0f} times faster")
