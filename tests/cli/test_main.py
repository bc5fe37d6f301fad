import json
import subprocess
import sys

import pytest

from tests.harness.support import ROOT, bench, run_arguments, started, write_counter, write_ward

HEAVY = "torch", "transformers", "sklearn", "scipy", "pandas", "duckdb", "pyarrow", "optuna", "matplotlib"


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "bench", *map(str, arguments)]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_load_no_heavy_library(command):
    assert not imported_by(command) & {*HEAVY, "numpy"}


def test_a_finished_run_loads_no_heavy_library(tmp_path):
    arguments = run_arguments(
        write_ward(tmp_path / "ward"), tmp_path / "runs", "lr,cantrip", "--trials", 0, "--seeds", 1
    )
    bench(*arguments)
    assert not imported_by(*arguments) & set(HEAVY)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run --task happi --model lr", ["no task named 'happi'", "Did you mean 'hapi'?"]),
        ("run --task hapi --model cantirp", ["no model named 'cantirp'", "Did you mean 'cantrip'?"]),
        ("run --task hapi --model mine.py:Net", ["mine.py does not exist"]),
        ("run --task hapi --model lr --data nowhere", ["nowhere does not exist", "--data"]),
        ("run --task hapi --model lr --data ward", ["reads mimic3", "custom"]),
        ("run --task codiesp --model lr", ["no synthetic data", "--data"]),
        ("run --task custom --model lr --data ward --seeds 0", ["--seeds is 0"]),
        ("run --task custom --model lr --data ward --terminology no.tsv", ["no.tsv does not exist", "--terminology"]),
        ("run --task custom --model dspcr --data ward --encoder ./none", ["cannot be loaded", "--encoder"]),
        ("run --task custom --model lr --data textless", ["notes.csv", "text"]),
        ("run --task custom --model lr --data ward/notes.csv", ["labels"]),
        ("run --task custom --model lr svm --data ward", ["'svm' belongs to no option"]),
        ("run --task custom --model lr --data ward --split-file ward/labels.csv", ["does not follow --split-file"]),
        ("publish --out ward", ["holds no NoteRisk runs"]),
    ],
)
def test_a_mistake_gives_one_plain_message(arguments, words, tmp_path):
    write_ward(tmp_path / "ward")
    notes = write_ward(tmp_path / "textless") / "notes.csv"
    notes.write_text(notes.read_text().replace(",text", ",body", 1))
    result = bench(*arguments.split(), cwd=tmp_path, status=2)
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1
    assert all(word in result.stderr for word in words), result.stderr


def test_json_is_alone_on_standard_output_and_a_dry_run_trains_nothing(tmp_path):
    options = write_counter(tmp_path), "--seeds", 2, "--workers", 1
    arguments = run_arguments(write_ward(tmp_path / "ward"), tmp_path / "runs", *options)
    work = json.loads(bench(*arguments, "--dry-run").stdout)["work"]
    assert [(item["what"], item["jobs"]) for item in work] == [
        ("prepare the cohort", 1),
        ("extract words", 1),
        ("train counter", 3),
    ]
    assert all(item["seconds"] > 0 and item["bytes"] > 0 for item in work) and not started(tmp_path)
    [row] = json.loads(bench(*arguments).stdout)["rows"]
    assert {
        "dataset",
        "task",
        "model",
        "status",
        "seeds",
        "mcc",
        "auroc",
        "auroc_low",
        "auroc_high",
        "fit_seconds",
    } < set(row)
    assert json.loads(bench(*arguments, "--dry-run").stdout)["work"] == []
