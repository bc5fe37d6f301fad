import pytest

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.core.task import TaskOptions
from bench.records import read, recognise
from bench.tasks.haaki import KidneyInjury
from tests.handmade_mimic import at, visits_of

TEN = " ".join(f"C{number}" for number in range(10))
ADMISSIONS = {
    # id: (split, label, hours to the event, hours of the snapshots, its status or reason)
    "1": ("train", 1, 250, range(2, 300, 24), "positive"),
    "2": ("devel", 0, 80, (2, 26, 56), "negative"),
    "3": ("test", 1, 48, (-20, 2, 20), "event within 48 h of admission"),
    "4": ("test", 0, 80, (-25, 2, 26), "fewer than three snapshots"),
    "5": ("train", 1, 200, (96, 120, 144), "first snapshot 96 h or more after admission"),
    "6": ("train", 1, 147, (2, 26, 50), "no snapshot 24 to 96 h before the event"),
    "7": ("test", 1, 80, (2, 26), "positive"),
}


@pytest.fixture
def folder(tmp_path):
    for split in ("train", "devel", "test"):
        files = {"chronologies": ["SUBJ,ADM,WHEN,CUIS"], "admittimes": ["s,h,t"], "labels": ["s,h,doe,y"]}
        for visit, (own, label, event, snapshots, _) in ADMISSIONS.items():
            if own == split:
                files["chronologies"] += [f"9,{visit},{at(hours)},{TEN}" for hours in snapshots]
                files["admittimes"].append(f"9,{visit},{at(0)}")
                files["labels"].append(f"9,{visit},{at(event).isoformat()}.000Z,{label}")
        if split == "test":
            files["chronologies"] += [f"9,7,{at(50)},{half}" for half in (TEN[15:], TEN[:14])] + [f"9,7,{at(51)},C1"]
        for name, lines in files.items():
            (tmp_path / f"{split}.{name}.csv").write_text("\n".join(lines))
    return tmp_path


def build(folder, cache):
    return KidneyInjury().build(read(recognise([folder], ReadOptions(time_zone="UTC"))[0], cache), TaskOptions())


def test_the_authors_filters_splits_and_windows(folder, cache):
    cohort = build(folder, cache)
    found = {visit: row["reason"] or row["status"] for visit, row in visits_of(cohort).items()}
    assert found == {visit: case[-1] for visit, case in ADMISSIONS.items()}
    examples = [(row["split"], row["window"], row["stop"] - row["start"]) for row in cohort.examples.to_pylist()]
    assert examples == [("train", 32, 7), ("valid", 24, 3), ("test", 30, 3)]
    assert cohort.steps["observations"][-1].as_py() == TEN.split()
    assert cohort.row_counts == {"snapshots with under 10 observations": 1, "snapshots over 24 h before admission": 1}
    assert (cohort.traits.protocol, cohort.notes) == ("paper", None)


def test_an_index_column_is_passed_over_and_a_missing_header_is_named(folder, cache):
    expected = build(folder, cache).visits
    file = folder / "train.admittimes.csv"
    lines = file.read_text().splitlines()
    file.write_text("".join(f"{number or ''},{line}\n" for number, line in enumerate(lines)))
    assert build(folder, cache).visits == expected
    file.write_text("\n".join(lines[1:]))
    with pytest.raises(UserError, match="has no header"):
        build(folder, cache)


def test_an_absent_file_is_named(folder, cache):
    (folder / "devel.labels.csv").unlink()
    cohort = build(folder, cache)
    assert (cohort.missing, visits_of(cohort)["2"]["reason"]) == (("devel.labels.csv",), "no label")


@pytest.mark.parametrize(("split", "message"), [("train", "row 5: .*same id"), ("test", "two labels")])
def test_a_second_label_is_refused(folder, cache, split, message):
    with (folder / f"{split}.labels.csv").open("a") as file:
        file.write(f"\n9,1,{at(90)},0")
    with pytest.raises(UserError, match=message):
        build(folder, cache)
