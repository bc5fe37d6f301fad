"""Training RETAIN on one thread, beside PyHealth's on the same samples.

PyHealth needs an environment of its own: set NOTERISK_PYHEALTH_PYTHON to that environment's Python.
"""

import json
import os
from pathlib import Path
from subprocess import PIPE, Popen
from time import process_time

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from bench.core.examples import Examples, Steps
from bench.core.inputs import Terms
from bench.core.model import FitContext
from bench.models.retain import Retain

PATIENTS, VISITS, TOKENS, VOCABULARY = 1024, 4, 300, 5000
WIDTH, BATCH, EPOCHS, ROUNDS = 128, 32, 2, 9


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


def start_pyhealth(python, examples, folder):
    words = examples.steps.words
    notes = np.array(words.vocabulary)[words.ids].reshape(-1, TOKENS)
    samples = [
        {"patient_id": str(row), "words": notes[start:stop].tolist(), "label": int(examples.y[row, 0])}
        for row, (start, stop) in enumerate(zip(examples.start, examples.stop, strict=True))
    ]
    job = folder / "job.json"
    job.write_text(json.dumps({"samples": samples, "width": WIDTH, "batch_size": BATCH, "epochs": EPOCHS}))
    script = Path(__file__).with_name("pyhealth_retain.py")
    return Popen([python, script, job], cwd=folder, stdin=PIPE, stdout=PIPE, text=True)


def take_turns(*fits):
    for fit in fits * (ROUNDS + 1):
        fit()


def test_retain_against_pyhealth(benchmark, tmp_path):
    """Each side's own loop, from tokenised samples, without validation. They take turns, after a round to warm up."""
    train, ours, theirs = patients(), [], []
    settings = Retain.defaults("full") | {"embedding": WIDTH, "hidden": WIDTH, "batch_size": BATCH, "epochs": EPOCHS}

    @threadpool_limits.wrap(1)  # as the harness does
    def fit():
        began = process_time()
        Retain(settings, FitContext(threads=1)).fit(train, train.take(np.arange(0)))
        ours.append(process_time() - began)

    def rate(seconds):
        return PATIENTS * EPOCHS / np.median(seconds[1:])

    if not (python := os.environ.get("NOTERISK_PYHEALTH_PYTHON")):
        benchmark.pedantic(take_turns, (fit,), rounds=1)
        pytest.skip(f"NOTERISK_PYHEALTH_PYTHON is not set; retain alone trained {rate(ours):,.0f} samples/s")
    with start_pyhealth(python, train, tmp_path) as peer:

        def fit_theirs():
            print(file=peer.stdin, flush=True)
            theirs.append(float(peer.stdout.readline()))

        benchmark.pedantic(take_turns, (fit_theirs, fit), rounds=1)
    ratio = benchmark.extra_info["times_faster"] = rate(ours) / rate(theirs)
    print(f"\n{rate(ours):,.0f} samples/s, {ratio:.1f} times PyHealth's {rate(theirs):,.0f}")
