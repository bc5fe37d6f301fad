"""A small ward's tables, a quick outside model, and ways to call the command line."""

import csv
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
WORDS = "alert cough fever insulin heparin nausea edema wheeze rash pain fluids oxygen resting eating walking".split()  # noqa: SIM905
SIGNS = {"falls": "unsteady", "sepsis": "rigors"}

COUNTER = '''
import os, signal, time
from pathlib import Path

import numpy as np

from bench.core.model import Model, ModelCard, Setting

HERE = Path("{folder}")


class Counter(Model):
    """Smoothed word counts with noise from the seed. Files in HERE log its fits and make it misbehave."""

    card = ModelCard(name="{name}", inputs=("words",), ablations={{"{name}-noisy": {{"noise": 3.0}}}})
    space = {{"noise": Setting(0.3, between=(0.1, 1.0)), "prior": Setting(2, between=(1, 9))}}

    def bags(self, examples):
        words = examples.steps.words
        bags = np.zeros((len(examples), len(words.vocabulary)))
        owner = np.repeat(np.arange(len(examples)), words.lengths(examples.last))
        bags[owner, words.ids[words.positions(examples.last)]] = 1
        return bags

    def fit(self, train, valid):
        with (HERE / "started").open("a") as log:
            log.write(f"{name} {{self.context.seed}} {{self.settings}}\\n")
        order = HERE / "{name}.order"
        order = order.read_text() if order.exists() else ""
        if order == "raise":
            raise KeyError(train.steps.words.vocabulary)
        if order == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if order == "full":
            Path("/dev/full").write_text("x")
        if order.startswith("sleep"):
            time.sleep(float(order.split()[1]))
        print("chatter on standard output")
        bags, prior = self.bags(train), self.settings["prior"]
        self.weights = np.log((bags.T @ train.y + prior) / (bags.T @ (1 - train.y) + prior))
        self.weights += np.random.default_rng(self.context.seed).normal(0, self.settings["noise"], self.weights.shape)
        self.weights *= np.nan if order == "nan" else 1

    def predict(self, examples):
        assert examples.labels is None
        return self.bags(examples) @ self.weights

    def save(self, folder):
        np.save(folder / "weights.npy", self.weights)

    def load(self, folder, examples):
        self.weights = np.load(folder / "weights.npy")
'''


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_page(path):
    """The contents of a page of explanations, and its records by patient id."""
    page, *records = map(json.loads, re.findall('<script type="application/json".*?>(.*)</script>', path.read_text()))
    return page, {id: records[record] for id, *_, record in page["patients"] if record is not None}


def write_ward(folder, patients=240, seed=0, prefix="p", extra=lambda patient: ""):
    """Three notes for each patient. A label's sign is in the last note of most who have it, and of few others."""
    draw, notes, labels = random.Random(seed), [], []
    for number in range(patients):
        patient, has = f"{prefix}{number:03}", {label: draw.random() < 0.4 for label in SIGNS}
        for day in (1, 2, 3):
            words = draw.sample(WORDS, 5)
            words += [SIGNS[label] for label in SIGNS if day == 3 and draw.random() < (0.9 if has[label] else 0.1)]
            text = ", ".join(words) + f". {extra(number)}"
            notes.append({"patient_id": patient, "time": f"2024-03-0{day} 10:00:00", "text": text})
        split = ("test", "valid", "train", "train")[number % 4]
        yes = {label: int(value) for label, value in has.items()}
        labels.append({"patient_id": patient, "time": "2024-03-03 10:00:00", "split": split, **yes})
    folder.mkdir(parents=True, exist_ok=True)
    write_rows(folder / "notes.csv", notes)
    write_rows(folder / "labels.csv", labels)
    return folder


def write_chronologies(folder, sign="C99"):
    """CANTRIP's nine files, in which every positive admission has the sign."""
    folder.mkdir(exist_ok=True)
    for first, split in enumerate(("train", "devel", "test")):
        files = {"chronologies": ["s,h,t,o"], "admittimes": ["s,h,t"], "labels": ["s,h,t,y"]}
        for visit in range(100 * first + 1, 100 * first + 61):
            seen = " ".join([f"C{number}" for number in range(12)] + [sign] * (visit % 2))
            files["chronologies"] += [f"{visit},{visit},2024-03-0{day} 02:00:00,{seen}" for day in (1, 2, 3)]
            files["admittimes"].append(f"{visit},{visit},2024-03-01 00:00:00")
            files["labels"].append(f"{visit},{visit},2024-03-04 08:00:00,{visit % 2}")
        for name, lines in files.items():
            (folder / f"{split}.{name}.csv").write_text("\n".join(lines))
    return folder


def write_counter(folder, name="counter"):
    (folder / f"{name}.py").write_text(COUNTER.format(folder=folder, name=name))
    return f"{folder / name}.py:Counter"


def started(folder):
    """Each fit that a Counter has begun."""
    return (folder / "started").read_text().splitlines() if (folder / "started").exists() else []


def launch(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "bench", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A shell's background job ignores it.
        **options,
    )


def bench(*arguments, status=0, timeout=600, **options):
    process = launch(*arguments, **options)
    out, err = process.communicate(timeout=timeout)
    assert process.returncode == status, err
    return subprocess.CompletedProcess(arguments, status, out, err)


def run_arguments(data, out, models, *more):
    return (
        "run",
        "--task",
        "custom",
        "--data",
        data,
        "--out",
        out,
        "--model",
        models,
        "--profile",
        "quick",
        "--json",
        *more,
    )


def scores(output):
    """All that `--json` gives but the costs."""
    names = "status", "seeds", "mcc", "mcc_sd", "auroc", "auroc_low", "auroc_high", "brier"
    return {row["model"]: {name: row[name] for name in names} for row in json.loads(output)["rows"]}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
