"""Training RETAIN on one thread, beside PyHealth's on the same samples.

PyHealth needs an environment of its own: set NOTERISK_PYHEALTH_PYTHON to that environment's Python.
"""

import json
import os
import subprocess
from pathlib import Path
from time import process_time

import numpy as np
import pytest
from bench.models.retain import Retain

from bench.core.examples import Examples, Steps, Terms
from bench.core.model import FitContext

PATIENTS, VISITS, TOKENS, VOCABULARY = 1024, 4, 300, 5000
WIDTH, BATCH, EPOCHS = 128, 32, 5


def patients():
    """One example each, of 1 to 4 visits, so that no two share a step. Word frequencies follow Zipf's law."""
    random = np.random.default_rng(0)
    visits = random.integers(1, VISITS + 1, PATIENTS)
    stop, steps, odds = np.cumsum(visits), visits.sum(), 1 / np.arange(1, VOCABULARY + 1)
    ids = random.choice(VOCABULARY, steps * TOKENS, p=odds / odds.sum()).astype(np.int32)
    words = Terms(ids, np.arange(steps + 1) * TOKENS, tuple(f"w{i}" for i in range(VOCABULARY)))
    hours, labels = np.zeros(steps, np.float32), random.integers(2, size=(PATIENTS, 1), dtype=np.int8)
    features = Steps(hours, hours, np.full(steps, TOKENS), {"words": words})
    return Examples(features, stop - visits, stop, hours[:PATIENTS], np.arange(PATIENTS), labels)


def pyhealth_seconds(python, examples, folder):
    words = examples.steps.words
    notes = np.array(words.vocabulary)[words.ids].reshape(-1, TOKENS)
    samples = [
        {"patient_id": str(row), "words": notes[start:stop].tolist(), "label": int(examples.y[row, 0])}
        for row, (start, stop) in enumerate(zip(examples.start, examples.stop, strict=True))
    ]
    job = folder / "job.json"
    job.write_text(json.dumps({"samples": samples, "width": WIDTH, "batch_size": BATCH, "epochs": EPOCHS}))
    script = Path(__file__).with_name("pyhealth_retain.py")
    done = subprocess.run([python, script, job], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return float(done.stdout.split()[-1])


def test_retain_against_pyhealth(benchmark, tmp_path):
    """Each side's own training loop, from tokenised samples, without validation."""
    train = patients()
    settings = Retain.defaults("full") | {"embedding": WIDTH, "hidden": WIDTH, "batch_size": BATCH, "epochs": EPOCHS}

    def fit(examples):
        began = process_time()
        Retain(settings, FitContext(threads=1)).fit(examples, train.take(np.arange(0)))
        return process_time() - began

    fit(train.take(np.arange(BATCH)))
    ours = benchmark.pedantic(fit, (train,), rounds=1)
    print(f"\nretain: {PATIENTS * EPOCHS / ours:,.0f} samples/s")
    if not (python := os.environ.get("NOTERISK_PYHEALTH_PYTHON")):
        pytest.skip("NOTERISK_PYHEALTH_PYTHON is not set, so only retain was timed")
    theirs = pyhealth_seconds(python, train, tmp_path)
    benchmark.extra_info["times_faster"] = theirs / ours
    print(f"PyHealth: {PATIENTS * EPOCHS / theirs:,.0f} samples/s, so retain is {theirs / ours:.1f} times as fast")
    assert theirs / ours >= 3
