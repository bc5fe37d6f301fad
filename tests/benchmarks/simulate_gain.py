"""How often the board's gain excludes 0, in whole runs on simulated patients.

python -m tests.benchmarks.simulate_gain --runs 200
"""

import argparse
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bench import api

PATIENTS = 800
SPLITS = ["train", "train", "test", "valid", "train", "test", "train", "test"]
MODELS = ["structured-lr", "structured-xgboost", "combined"]


def patients(seed, planted):
    """The notes put the table into words. With `planted`, they also say who is frail, which the table does not."""
    random = np.random.default_rng(seed)
    age, lactate = random.normal(size=(2, PATIENTS))
    smoker, frail = random.random((2, PATIENTS)) < 0.4
    logit = 0.7 * age + 1.2 * (lactate > 0.5) + 0.6 * smoker + 0.5 * smoker * age - 1.5 + 2 * planted * (frail - 0.4)
    words = np.array(["low", "normal", "raised", "high"])[np.digitize(lactate, [-1, 0.5, 1.2])]
    texts = [
        f"Aged {65 + 10 * years:.0f}. Lactate {word}. {'Smokes' if smokes else 'Never smoked'}."
        + " Looks frail." * bool(planted and weak)
        for years, word, smokes, weak in zip(age, words, smoker, frail, strict=True)
    ]
    tables = {
        "notes": {"text": texts},
        "features": {"age": (65 + 10 * age).round(), "lactate": np.exp(lactate / 2).round(2), "smoker": smoker},
        "labels": {"ill": logit + random.logistic(size=PATIENTS) > 0, "split": np.resize(SPLITS, PATIENTS)},
    }
    return {name: pd.DataFrame({"patient_id": range(PATIENTS), **columns}) for name, columns in tables.items()}


def gain(seed, planted):
    with TemporaryDirectory() as out:
        options = api.RunOptions(data=patients(seed, planted), out=out, profile="quick", seeds=1, trials=0, workers=1)
        row = api.run("custom", MODELS, options).set_index("model").loc["combined"]
    return row.gain, row.gain_low, row.gain_high


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    runs, first = vars(parser.parse_args()).values()
    for name, planted, count in (("repeat the table", False, runs), ("add a signal", True, max(runs // 6, 1))):
        mean, low, high = np.array([gain(seed, planted) for seed in range(first, first + count)]).T
        holding = np.sum((low <= 0) & (high >= 0))
        print(f"Notes that {name}: mean gain {mean.mean():+.3f}; {holding} of {count} intervals hold 0.", flush=True)
