"""An external validation never scores the run's own patients."""

import csv
import gzip
import json
import shutil

import pytest

from bench import api
from bench.cli.export import export
from bench.cli.predict import predict
from bench.harness.inference.external import KNOWN, UNCHECKED
from bench.harness.store.folder import Store
from bench.harness.store.manifest import manifests
from tests.harness.support import bench, read_rows, write_chronologies, write_rows, write_ward

TEMPLATE = "The patient was seen and examined, and the plan of care was discussed with the team and the family. " * 3
TABLES = ("notes", "labels")


def site(folder, patients=120, **options):
    """Each patient's notes come to more than 100 characters."""
    return write_ward(folder, patients, extra=lambda patient: "Rested well overnight.", **options)


def rewritten(folder, *sources, change=lambda row: row):
    folder.mkdir()
    for table in TABLES:
        write_rows(folder / f"{table}.csv", [change(r) for s in sources for r in read_rows(s / f"{table}.csv")][::-1])
    return folder


def disguised(row):
    row = row | {"patient_id": f"x{row['patient_id']}", "time": row["time"].replace("2024", "2131")}
    return row | ({"text": row["text"].replace(", ", ",\r\n")} if "text" in row else {})


@pytest.fixture
def home(run, tmp_path):
    home = site(tmp_path / "home")
    run("lr", data=(home,), seeds=1, trials=0)
    return home


def external(data, out, task="custom", model="lr", **options):
    """The published JSON of the board that `predict` makes, if any, and the rows of its CSV."""
    predict([data], out.with_name("risks.csv"), task, model, out=out, **options)
    boards = [json.loads(file.read_text()) for file in out.glob("boards/*/*trained-on*/*.json")]
    return next(iter(boards), None), len(read_rows(out.with_name("risks.csv")))


@pytest.mark.parametrize("change", [lambda row: row, disguised])
@pytest.mark.parametrize("patients", [120, 70])
def test_a_copy_or_a_part_of_the_training_data_gives_no_board(home, out, tmp_path, change, patients):
    copy = rewritten(tmp_path / "copy", site(tmp_path / "part", patients), change=change)
    assert external(copy, out) == (None, patients)


@pytest.mark.parametrize("change", [lambda row: row, disguised])
def test_a_mixture_is_scored_on_its_new_patients_alone(home, out, tmp_path, change):
    clinic = site(tmp_path / "clinic", 90, seed=5, prefix="q")
    alone, _ = external(clinic, shutil.copytree(out, tmp_path / "other"))
    board, rows = external(rewritten(tmp_path / "mixed", home, clinic, change=change), out)
    assert (rows, board["people"]) == (210, 90)
    assert board["rows"][0]["scores"]["auroc"]["mean"] == alone["rows"][0]["scores"]["auroc"]["mean"]
    assert board["metadata"]["flow"][KNOWN] == {"visits": 120, "patients": 120}


def test_the_same_ids_times_and_templates_at_another_site_remove_nobody(run, out, tmp_path, caplog):
    for name, seed in (("home", 0), ("clinic", 5)):
        notes = read_rows(site(tmp_path / name, seed=seed) / "notes.csv")
        stamps = [note | {"time": f"2024-03-02 0{seed}:00:00", "text": TEMPLATE} for note in notes[::3]]
        write_rows(tmp_path / name / "notes.csv", notes + stamps)
    run("lr", data=(tmp_path / "home",), seeds=1, trials=0)
    board, _ = external(tmp_path / "clinic", out)
    assert board["people"] == 120 and UNCHECKED not in board["metadata"]["remarks"]
    assert "120 patients on the board have an id" in caplog.text


def test_an_export_knows_a_copy_and_says_what_it_cannot_check(home, out, tmp_path):
    export(tmp_path / "export", "custom", "lr", out=out)
    assert not list((tmp_path / "export").rglob("*.parquet"))
    options = {"exported": tmp_path / "export"}
    assert external(rewritten(tmp_path / "copy", home, change=disguised), tmp_path / "away", **options)[0] is None
    part = site(tmp_path / "part", 70)
    assert UNCHECKED in external(part, tmp_path / "away", **options)[0]["metadata"]["remarks"]
    assert external(part, out, **options)[0] is None


def test_a_store_without_hashes_gains_them_by_a_run(run, home, out, tmp_path):
    shutil.rmtree(out / "results/patients")
    fits = manifests(Store.existing(out))[0].rows["lr"].fit_keys
    run("lr", data=(home,), seeds=1, trials=0)
    assert manifests(Store.existing(out))[0].rows["lr"].fit_keys == fits
    assert external(site(tmp_path / "part", 70), out)[0] is None


def test_a_resorted_hospital_and_resorted_observations_give_no_board(out, tmp_path):
    bench("synth", tmp_path / "hospital", "--patients", 300)
    nine = write_chronologies(tmp_path / "nine")
    for task, data in (("hapi", tmp_path / "hospital"), ("haa", nine)):
        api.run(task, "lr", api.RunOptions(data=(data,), out=out, profile="quick", seeds=1, trials=0))
        export(tmp_path / task, task, "lr", out=out)
        file = next(data.glob("NOTEEVENTS*" if task == "hapi" else "train.labels.csv"))
        opener = gzip.open if file.suffix == ".gz" else open
        with opener(file, "rt", newline="") as text:
            header, *rows = csv.reader(text)
        with opener(file, "wt", newline="") as text:
            csv.writer(text).writerows([header, *rows[::-1]])
        assert external(data, out, task)[0] is None
        assert external(data, tmp_path / "away", task, exported=tmp_path / task)[0] is None


def test_the_board_s_command_predicts_with_one_model_at_a_time(run, home, out, tmp_path):
    run("prevalence", data=(home,), seeds=1, trials=0)
    clinic = site(tmp_path / "clinic", seed=5, prefix="q")
    external(clinic, out)
    commands = external(clinic, out, model="prevalence")[0]["metadata"]["command"].split(" && ")
    assert [command.split()[7] for command in commands] == ["lr", "prevalence"]
