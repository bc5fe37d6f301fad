"""All that is to be measured and checked on a GPU, with random weights and no network.

pytest -s tests/benchmarks/test_gpu.py

Without a GPU it runs at a tiny size, which shows only that it works: no fast path is taken.
"""

import re
import shutil
from dataclasses import replace
from time import perf_counter
from timeit import repeat

import numpy as np
import pytest
import torch

from bench import api
from bench.core.model import FitContext
from bench.core.registry import MODELS
from bench.learn.contracts import CHECKS, Subject
from bench.learn.encoders.staged import BATCH_SIZE
from bench.learn.neural import NeuralModel
from bench.learn.neural.device import EAGER
from bench.learn.neural.graphs import Recorder
from bench.learn.neural.loop import Loop
from bench.records import synthetic
from bench.utils.cache import Cache
from tests.benchmarks.gpu_peers import plain_epoch, write_encoder, write_notes
from tests.learn.encoders.families import SMALL
from tests.learn.neural.made import made, path_remarks
from tests.learn.neural.test_packed import encoder_of, examples_for

GPU = torch.cuda.is_available()
DEVICE, PROFILE, BATCH = "cuda" if GPU else "cpu", "full" if GPU else "quick", 32
PATIENTS, NOTES, EPOCHS, SEEDS, WORKERS = (2000, 2048, 8, 8, 4) if GPU else (300, 32, 1, 2, 2)
NAMES = (
    sorted(name for name, entry in MODELS.built_in().items() if entry.card.main) if GPU else ["cantrip", "dspcr", "lr"]
)
NEURAL = [name for name in NAMES if issubclass(MODELS.find(name).load(), NeuralModel)]


def say(text):
    print(f"\n{torch.cuda.get_device_name() if GPU else 'No GPU, so not a result'}: {text}")


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"), **({} if GPU else SMALL))


@pytest.fixture(scope="module")
def options(tmp_path_factory, encoder):
    """Of `bench run` on a synthetic hospital. The runs share their cohort and features."""
    folder = tmp_path_factory.mktemp("hospital")
    synthetic.write(folder / "data", "mimic3", PATIENTS, 0, False)
    common = {"seeds": 1, "trials": 0, "profile": PROFILE, "device": DEVICE, "workers": 1, "encoder_mode": "frozen"}
    return api.RunOptions(data=(folder / "data",), out=folder / "runs", encoder=str(encoder), **common)


def run(task, models, options):
    """`bench run`, with every fit made anew."""
    for part in ("results/fits", "manifests", "boards"):
        shutil.rmtree(options.out / part, ignore_errors=True)
    rows = api.run(task, models, options)
    assert set(rows.status) == {"ok"}, rows[["model", "status"]]


def steady_rate(task, model, options, eager=False, batch_size=BATCH):
    """Examples a second in the run's first fit, without validation. A phase counts by its later epochs' median."""
    phases, run_phase, run_epoch = [], Loop.run, Loop._epoch

    def phase_of(loop, phase, number):
        loop.settings = loop.settings | {"batch_size": batch_size, "patience": 0}
        phases.append((loop, []))
        run_phase(loop, replace(phase, epochs=EPOCHS), number)

    def epoch_of(loop, *given):
        began, loss = perf_counter(), run_epoch(loop, *given)  # Reading the loss waits for the device.
        phases[-1][1].append(perf_counter() - began)
        return loss

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Loop, "run", phase_of)
        patch.setattr(Loop, "_epoch", epoch_of)
        patch.setenv(EAGER, str(int(eager)))
        run(task, model, options)
    first = phases[0][0]
    for remark in first.remarks:
        say(f"{model}: {remark}")
    seconds = [np.median(epochs[EPOCHS // 2 :]) for loop, epochs in phases if loop is first and epochs]
    return len(first.train.examples) / np.mean(seconds)


@pytest.mark.parametrize("name", NEURAL)
def test_graphs_against_the_eager_loop(options, name):
    slow, fast = (steady_rate("hapi", name, options, eager) for eager in (True, False))
    say(f"{name} trains {fast:,.0f} examples a second against {slow:,.0f} eagerly: {fast / slow:.1f} times")


@pytest.mark.parametrize(("mode", "batch_size"), [("end-to-end", BATCH), ("staged", BATCH_SIZE)])
def test_fine_tuning_against_plain_transformers(options, encoder, tmp_path, mode, batch_size):
    (tmp_path / "notes").mkdir()
    lengths = write_notes(tmp_path / "notes", NOTES)
    options = replace(options, data=(tmp_path / "notes",), out=tmp_path / "runs", encoder_mode=mode)
    fast = steady_rate("custom", "bert-caml", options, batch_size=batch_size)
    say(f"{mode}, batch {batch_size}, {lengths.mean():.0f} tokens a note: {fast:,.0f} notes a second")
    for peer, grouped, some in (("bf16 grouped by length", True, lengths), ("fp32 padded", False, lengths[:256])):
        slow = len(some) / min(repeat(plain_epoch(encoder, some, batch_size, DEVICE, grouped), number=1, repeat=3))
        say(f"{peer}: {slow:,.0f} notes a second, so {mode} is {fast / slow:.2f} times as fast")


def test_workers_that_share_the_gpu(options):
    def seconds(workers):
        began = perf_counter()
        run("hapi", "cantrip", replace(options, seeds=SEEDS, workers=workers))
        return perf_counter() - began

    run("hapi", "cantrip", options)  # Its features are made before the clock starts.
    one, several, gpus = seconds(1), seconds(WORKERS), torch.cuda.device_count()
    say(f"{SEEDS} seeds of cantrip take {one:.1f} s with one worker, {several:.1f} s with {WORKERS} on {gpus} GPUs")


def test_the_timing_table(options):
    run("hapi", NAMES, replace(options, timing=True))
    (board,) = (options.out / "boards").rglob("hapi.md")
    table = re.search(r"^\|.*Fit alone.*\n(\|.*\n?)+", board.read_text(), re.MULTILINE)[0]
    assert not GPU or torch.cuda.get_device_name() in table
    say(f"\n{table}\nTo publish it: python -m bench publish --out {options.out}")


@pytest.fixture(scope="module", params=NAMES)
def subject(request, tmp_path_factory):
    cache = Cache(tmp_path_factory.getbasetemp() / "contracts")
    return Subject(MODELS.find(request.param).load(), cache, FitContext(device=DEVICE))


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_contract(subject, check):
    check(subject)


def assert_trains_as_the_eager_loop(name, train, mixed, tolerance):
    kind, curves = MODELS.find(name).load(), []
    settings = {name: 0.0 if "dropout" in name else value for name, value in kind.defaults("quick").items()}
    settings |= {"epochs": 9, "patience": 0, "batch_size": 8, "learning_rate": 1e-4, "encoder_learning_rate": 1e-4}
    for fast in (False, GPU):
        model = kind(settings, FitContext(device=DEVICE))
        model.device = replace(model.device, mixed=mixed, bucketed=fast)
        model.fit(train, train.take(np.arange(0)))
        curves.append([entry["train_loss"] for entry in model.curve])
    assert [remark for remark in path_remarks(model) if "bf16" not in remark] == []
    np.testing.assert_allclose(*curves, rtol=tolerance, atol=1e-4)


@pytest.mark.parametrize("name", NEURAL)
def test_graphs_give_the_eager_loop_s_losses(name, monkeypatch):
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.zeros_like(like))  # Noise would differ with the shape.
    assert_trains_as_the_eager_loop(name, made(20), mixed=False, tolerance=5e-3)


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert"])
def test_packed_fine_tuning_gives_the_eager_loop_s_losses(family):
    assert_trains_as_the_eager_loop("bert-caml", examples_for(encoder_of(family), 12), mixed=GPU, tolerance=0.05)


@pytest.mark.skipif(not GPU, reason="there is no GPU")
def test_random_numbers_can_be_drawn_after_a_failed_capture():
    """It comes last, because it may leave torch's allocator impaired."""
    with pytest.raises(RuntimeError):
        Recorder().record(lambda: torch.rand(2, device="cuda").sum().item())
    assert 0 < torch.rand(99, device="cuda").mean() < 1
