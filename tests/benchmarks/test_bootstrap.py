"""The scoring of a board, beside a loop over scikit-learn's metrics."""

import time

import numpy as np
import pytest
from scipy.special import ndtr
from sklearn import metrics

from bench.report.summarise import summarise
from bench.scoring.bootstrap import RESAMPLES, Scorer
from bench.scoring.comparisons import differences
from bench.scoring.outputs import Outputs, Sample
from bench.scoring.uncertainty import macro_estimates
from tests.report.boards import full_board

MODELS, SEEDS, EXAMPLES = 20, 5, 4000
LOOPED = 100
"""The loop would take many minutes, so this many of its 200,000 equal turns are timed."""


def whole_bootstrap(sample, models):
    scorer = Scorer.bootstrap(sample)
    estimates = [macro_estimates(scorer.score(outputs), sample) for outputs in models]
    intervals = [[estimate.interval() for estimate in model.values()] for model in estimates]
    return intervals, differences([model["mcc"] for model in estimates])


def one_turn(random, labels, outputs):
    """Only three of the scores that the bootstrap gives."""
    rows = random.integers(EXAMPLES, size=EXAMPLES)
    truth, ranks = labels[rows, 0], outputs.ranks[0, rows, 0]
    metrics.matthews_corrcoef(truth, outputs.alerts[0, rows, 0])
    metrics.roc_auc_score(truth, ranks)
    metrics.average_precision_score(truth, ranks)


def processor_seconds(benchmark, function, *arguments):
    start = time.process_time()
    benchmark.pedantic(function, arguments, rounds=1)
    benchmark.extra_info["cpu_seconds"] = seconds = time.process_time() - start
    return seconds


def test_bootstrap_beside_a_loop(benchmark):
    """The slowest case: every example is a patient, and half are positive."""
    random = np.random.default_rng(0)
    labels = (random.random((EXAMPLES, 1)) < 0.5).astype(np.int8)
    margins = random.standard_normal((MODELS, SEEDS, EXAMPLES, 1)) + labels - 0.5
    models = [Outputs(own, ndtr(own), own > 0) for own in margins]

    ours, start = processor_seconds(benchmark, whole_bootstrap, Sample.of(labels), models), time.process_time()
    for _ in range(LOOPED):
        one_turn(random, labels, models[0])
    loop = (time.process_time() - start) * MODELS * SEEDS * RESAMPLES / LOOPED

    benchmark.extra_info["loop_cpu_seconds"] = loop
    print(f"\nbootstrap {ours:.1f} s, loop {loop:.0f} s, {loop / ours:.0f} times faster")


@pytest.mark.parametrize(("labels", "patients"), [(1, 150), (1, 1500), (25, 150)])
def test_summary_of_a_real_board(benchmark, labels, patients):
    """27 rows of five seeds and three examples a patient, with subgroups, clusters and withholding."""
    seconds = processor_seconds(benchmark, summarise, full_board(labels, patients, synthetic=False))
    print(f"\n{labels} labels, {patients} patients: {seconds:.1f} s")
