"""How often intervals and marks are right: `python -m tests.benchmarks.simulate_intervals`."""

from argparse import ArgumentParser

import numpy as np
from tabulate import tabulate

from bench.report.aggregate.gain import gains
from bench.report.aggregate.scored import ScoredBoard
from tests.report.boards import notes_and_table
from tests.scoring.simulation import Constant, Model, World, coverage, cross_validated, verdicts

ONE_FIT = {"seeds": 1}
RARE_LABELS = World(100, (0.2, 0.1, 0.05, 0.03, 0.02, 0.01))
VISITS = World(400, examples=3)


def cases(count, prevalence=0.02):
    return World(round(count / prevalence), (prevalence,), positives=count)


COVERAGE = {
    "5 cases, 1%": (cases(5, 0.01), Model(**ONE_FIT)),
    "5 cases, 2%, a strong model": (cases(5), Model(2.5, 2, **ONE_FIT)),
    "10 cases, 2%, few alerts": (cases(10), Model(1.2, 2.5, **ONE_FIT)),
    "30 cases, 3%": (cases(30, 0.03), Model(2, 2, **ONE_FIT)),
    "300 people, 2%, 3 examples each, 5 seeds": (World(300, (0.02,), 3), Model(seed_sd=0.1)),
    "400 people, 20%, 3 examples each, noisy seeds": (VISITS, Model(seed_sd=0.3, own_noise=0)),
    "64 people, 20%, 7 examples each, 5 seeds": (World(64, examples=7), Model()),
    "100 people, six labels of 1 to 20%": (RARE_LABELS, Model(**ONE_FIT)),
    "500 people, 4%, 5 folds": (World(500, (0.04,), folds=5), Model(**ONE_FIT)),
}
COLUMNS = {
    "MCC": ["mcc"],
    "AUROC": ["auroc"],
    "AUPRC": ["auprc"],
    "Other rates": ["f1", "sensitivity", "specificity", "precision"],
    "Calibration": ["calibration_slope", "calibration_intercept", "oe_ratio"],
}


def noise(count, seeds=1):
    """`prevalence`, and models that know nothing, from those that alert on most people to those that hardly do."""
    return [Constant(), *(Model(0, at, seeds=seeds, own_noise=0.9) for at in np.linspace(-0.5, 2.5, count - 1))]


def comparisons():
    """In each the first model is truly best, and no other is better."""
    noisy, shy = Model(seed_sd=0.3, own_noise=0), Model(1.5, 3, **ONE_FIT)
    steady, weaker = VISITS.equal_to(noisy, **ONE_FIT), Model(0.7, seed_sd=0.3, own_noise=0)
    return {
        "Noise, 4 cases, 22 rows": (cases(4), noise(22)),
        "Noise, 5 cases, 1%, 22 rows": (cases(5, 0.01), noise(22)),
        "Noise, 10 cases, 2%, 22 rows, 5 seeds": (cases(10), noise(22, 5)),
        "Noise, 30 cases, 3%, 22 rows": (cases(30, 0.03), noise(22)),
        "Noise, 30 cases, 3%, 2 rows": (cases(30, 0.03), [Constant(), Model(0, 1.5, **ONE_FIT)]),
        "Noise, six labels, 6 rows": (RARE_LABELS, noise(6)),
        "Noise, 300 people, 2%, 3 examples each, 8 rows": (World(300, (0.02,), 3), noise(8)),
        "22 equal models, 15 cases": (cases(15, 0.03), [Model(1.5, 1.5, own_noise=0.3, **ONE_FIT)] * 22),
        "2 equal models, the first seldom alerts": (cases(30), [shy, cases(30).equal_to(shy, **ONE_FIT)]),
        "Noisy seeds beside 9 equal unseeded": (VISITS, [noisy, *[steady] * 9]),
        "Unseeded beside 9 equal with noisy seeds": (VISITS, [steady, *[noisy] * 9]),
        "5 equal models, 5 folds": (World(500, (0.1,), folds=5), [Model(**ONE_FIT)] * 5),
        "19 equal and a weaker one, noisy seeds": (VISITS, [*[noisy] * 19, weaker]),
    }


def share(values):
    return f"{np.mean(values):.1%}" if np.size(values) else ""


def intervals(runs, seed):
    yield ["Test sets", *COLUMNS]
    for name, (world, model) in COVERAGE.items():
        found = coverage(world, model, runs, seed=seed)
        lowest = [sorted(found[score] for score in scores if score in found)[:1] for scores in COLUMNS.values()]
        yield [name, *map(share, lowest)]


def marks(runs, seed):
    yield ["Board", "Verdicts", "First unmarked", "Last unmarked", "Each held", "All held"]
    for name, (world, models) in comparisons().items():
        found = verdicts(world, models, runs, seed=seed)
        shares = found.unmarked[:, 0], found.unmarked[:, -1], found.covered.ravel(), found.covered.all(1)
        yield [name, len(found.unmarked), *map(share, shares)]


def folds(runs, seed):
    yield ["Signal", "Features", "MCC held", "AUROC held", "Constant unmarked in MCC", "in AUROC"]
    for separation, features in (0, 200), (1.5, 200), (1.5, 10):
        found = cross_validated(separation, runs, features=features, seed=seed)
        yield [separation, features, *map(share, np.ravel(found))]


def gain(runs, seed):
    yield ["People", "Folds", "Holds 0 with no signal", "Above 0 with one"]
    random = np.random.default_rng(seed)
    for people, count in (100, 1), (600, 1), (600, 5):
        repeated, planted = (
            [gains(ScoredBoard(notes_and_table(signal, random, people, count)))[0].difference for _ in range(times)]
            for signal, times in ((0, runs), (1, runs // 5))
        )
        yield [people, count, share([own.holds_zero for own in repeated]), share([own.low > 0 for own in planted])]


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("tables", nargs="*", default=["intervals", "marks", "folds", "gain"])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=21)
    options = parser.parse_args()
    for table in options.tables:
        rows = list(globals()[table](options.runs, options.seed))
        print(tabulate(rows, "firstrow", "pipe"), end="\n\n", flush=True)
