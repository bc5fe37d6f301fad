"""Processor time of every command and API call, at a usual size and at ten times it. `pytest -s` prints the tables.

NOTERISK_SPEED_MODELS and NOTERISK_SPEED_PATIENTS choose the models and the usual size. Each run makes one fit.
"""

import os
import time
from collections import defaultdict
from functools import cache, partial
from statistics import median

import pytest
from tabulate import tabulate

from bench import api
from tests.benchmarks.sized_data import SIZES, one_record, read, write, write_sizes
from tests.harness import support

MODELS = os.environ.get("NOTERISK_SPEED_MODELS", "tfidf-lr,history-xgboost,combined").split(",")
PATIENTS = int(os.environ.get("NOTERISK_SPEED_PATIENTS", 700))
ONE_FIT = "--profile", "quick", "--trials", 0, "--seeds", 1, "--folds", 1, "--workers", 1
bench = partial(support.bench, timeout=None)


def seconds(work, *arguments, **options):
    """Of this process and its children, in all threads."""

    def clock():
        return time.process_time() + os.times().children_user + os.times().children_system

    start = clock()
    work(*arguments, **options)
    return clock() - start


@pytest.fixture(scope="module")
def targets():
    rows = []
    yield rows
    print("\n\n" + tabulate(rows, ["Work", "Model", "Measured", "Target"], "github"))


@pytest.fixture(scope="module")
def table():
    """Seconds by work and size."""
    found = defaultdict(dict)
    yield found

    def cell(times, size):
        if size not in times:
            return ""
        ratio = f" ({times[size] / times['usual']:.1f}x)" if size != "usual" and "usual" in times else ""
        return f"{times[size]:.2f} s{ratio}"

    rows = [[work, *(cell(times, size) for size in SIZES)] for work, times in found.items()]
    print("\n\n" + tabulate(rows, ["Work", f"{PATIENTS} patients", *(f"10x {size}" for size in SIZES[1:])], "github"))


@pytest.fixture(scope="module")
def data(tmp_path_factory, table):
    folder = tmp_path_factory.mktemp("speed")
    for seed, (size, count) in enumerate({"usual": PATIENTS, "patients": 10 * PATIENTS}.items(), 1):
        arguments = folder / f"{size}-hospital", "--format", "tables", "--patients", count, "--seed", seed
        table["`synth`"][size] = seconds(bench, "synth", *arguments)
    return write_sizes(folder, folder / "usual-hospital", folder / "patients-hospital")


@pytest.fixture(scope="module")
def trained(data, table):
    """Trains a model in a store of its own. Gives that, and the options that name the model to a command."""

    @cache
    def trained(model, size="usual"):
        out = data[size].with_name(f"{size}-{model}")
        named = "--task", "custom", "--model", model, "--out", out
        table[f"`run`, `{model}`"][size] = seconds(bench, "run", *named, "--data", data[size], *ONE_FIT)
        return out, named

    return trained


@pytest.mark.parametrize("model", MODELS)
def test_targets(model, data, trained, targets, tmp_path):
    (out, named), notes = trained(model), read(data["usual"])["notes"]

    def predict(folder, *more):
        return seconds(bench, "predict", *named, "--data", folder / "notes.csv", "--csv", tmp_path / "risks.csv", *more)

    def add(work, measured, target):
        targets.append([work, f"`{model}`", measured, target])

    plain, explained = predict(data["usual"]), predict(data["usual"], "--explain", tmp_path / "page.html")
    add(f"`predict --explain`, {PATIENTS} patients", f"{explained:.1f} s, {explained / plain:.1f}x `predict`", "3x")

    times = [predict(write(tmp_path / str(count), notes=one_record(notes, count))) for count in (300, 3000, 5000)]
    measured = ", ".join(f"{each:.1f} s" for each in times)
    add("`predict`, one record of 300, 3,000 and 5,000 notes", measured, "3,000 in 4x the time of 300")

    patients = [own for _, own in notes.groupby("patient_id")][:21]
    add("`predict`, one patient", f"{predict(write(tmp_path / 'one', notes=patients[0])):.2f} s", "1 s")
    predictor = api.Predictor.load("custom", model, out)
    each = median(seconds(predictor.predict, own) for own in patients)
    add("`Predictor.predict`, one patient", f"{1000 * each:.0f} ms", "50 ms")


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("model", MODELS)
def test_training(model, size, trained):
    assert api.leaderboard(trained(model, size)[0]).status.tolist() == ["ok"]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("model", MODELS)
def test_using_a_model(model, size, data, trained, table, tmp_path):
    out, named = trained(model, size)
    predict = "predict", *named, "--data", data[size] / "notes.csv", "--csv", tmp_path / "risks.csv"
    commands = {
        "predict": predict,
        "predict --latest --explain": (*predict, "--latest", "--explain", tmp_path / "page.html"),
        "export": ("export", tmp_path / "export", *named),
    }
    for name, arguments in commands.items():
        table[f"`{name}`, `{model}`"][size] = seconds(bench, *arguments)
    notes = read(data[size])["notes"]
    table[f"`api.predict(latest=True)`, `{model}`"][size] = seconds(
        api.predict, notes, "custom", model, out, latest=True
    )


@pytest.mark.parametrize("size", SIZES)
def test_the_rest(size, data, trained, table, tmp_path):
    """The work that hardly depends on the model."""
    folder, (out, _), frames = data[size], trained(MODELS[0], size), read(data[size])
    labels = frames["labels"]
    risks = labels.assign(**{name: 0.2 + 0.3 * labels[name] + labels.index % 97 / 200 for name in labels.columns[2:]})
    given = f"given={write(tmp_path / 'risks', risks=risks) / 'risks.csv'}"
    commands = {
        "cohort": ("--task", "custom", "--data", folder, "--out", tmp_path / "cohort"),
        "concepts": (folder, "--csv", tmp_path / "concepts.csv", "--out", tmp_path / "concepts"),
        "score": ("--labels", folder / "labels.csv", "--predictions", given, "--out", tmp_path / "score"),
        "publish": ("--out", out, "--to", tmp_path / "public"),
        "status": ("--out", out),
    }
    for name, arguments in commands.items():
        table[f"`{name}`"][size] = seconds(bench, name, *arguments)
    options = api.RunOptions(data=frames, out=tmp_path / "frames", profile="quick", seeds=1, trials=0)
    calls = {
        "`api.run`, `prevalence`": (api.run, "custom", "prevalence", options),
        "`api.score`": (api.score, labels, {"given": risks}, tmp_path / "scored"),
        "`api.leaderboard`": (api.leaderboard, out),
        "`api.predictions`": (api.predictions, "custom", MODELS[0], out),
    }
    for name, call in calls.items():
        table[name][size] = seconds(*call)
