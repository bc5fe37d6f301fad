"""Ids that share a note are one person; templates and stock phrases join nobody."""

import random
import textwrap
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import records
from bench.records.synthetic import write
from bench.text.fingerprints import fingerprints
from tests.records.own_data import build, save

DRAW = random.Random(0)
WORDS = ["".join(DRAW.choices("abcdefghilmnoprstu", k=DRAW.randint(2, 9))) for _ in range(3000)]


def prose(words):
    return " ".join(DRAW.choices(WORDS, k=words)) + "."


def edited(text, every):
    return " ".join(DRAW.choice(WORDS) if place % every == 0 else word for place, word in enumerate(text.split()))


def export(folder, records, split=lambda number: None):
    """Each id has a list of notes. Later ids are seen on later days."""
    days = [f"{2000 + number}-01-01" for number in range(len(records))]
    notes = [[f"{n:04}", f"{days[n]} 08:00", text] for n, texts in enumerate(records) for text in texts]
    labels = [[f"{n:04}", days[n], split(n), n % 2] for n in range(len(records))]
    return save(
        folder, notes=[["patient_id", "time", "text"], *notes], labels=[["patient_id", "time", "split", "aki"], *labels]
    )


def people(tmp_path, cache, records):
    """The person of each of the records, which are given among a hundred strangers'."""
    cohort = build(export(tmp_path / "data", [*records, *([prose(60)] for _ in range(100))]), cache)
    found = [int(person) for person in cohort.people().to_pylist()]
    assert found[len(records) :] == list(range(len(records), len(found)))
    return found[: len(records)]


@given(st.text("abc DEF.,\né", max_size=120), st.integers(5, 40))
def test_case_punctuation_wrapping_and_neighbours_change_no_fingerprint(text, width):
    changed = "\r\n".join(textwrap.wrap(text.replace("a", "A").replace(",", ";"), width))
    alone, among = fingerprints([text], 2), fingerprints(["before", changed, None, "after"], 2)
    assert (alone.hashes.tolist(), alone.parts.tolist()) == (among.hashes.tolist(), among.parts.tolist())


def test_every_kind_of_copy_joins_its_ids(tmp_path, cache):
    template = prose(200)
    copies = [
        lambda note: note,
        lambda note: textwrap.fill(note.upper(), 30),
        lambda note: f"{prose(300)} {note} {prose(300)}",
        lambda note: edited(note, 12),
        lambda note: note[: 2 * len(note) // 3] + prose(40),
    ]
    records = []
    for copy in copies:
        for heading in ("", template):
            note = prose(60)
            records += [[heading + note, prose(80)], [prose(80), heading + copy(note)]]
    records += [[template + prose(60)] for _ in range(30)]
    assert people(tmp_path, cache, records) == [*(n // 2 * 2 for n in range(20)), *range(20, 50)]


def test_one_person_may_have_twenty_ids(tmp_path, cache):
    same, drifting, chain, growing = (
        prose(30),
        prose(80),
        [prose(40) for _ in range(21)],
        [prose(30) for _ in range(20)],
    )
    records = [[same, prose(50)] for _ in range(20)] + [[drifting := edited(drifting, 30 + n)] for n in range(20)]
    records += [chain[n : n + 2] for n in range(20)] + [[" ".join(growing[: n + 1])] for n in range(20)]
    assert people(tmp_path, cache, records) == [n // 20 * 20 for n in range(80)]


def test_templates_boilerplate_and_stock_phrases_join_nobody(tmp_path, cache):
    template, paragraph, small = prose(150), prose(90), [prose(50) for _ in range(12)]
    records = [[template] for _ in range(25)] + [[f"{prose(45)} {paragraph}"] for _ in range(12)]
    records += [["Seen and examined. No acute events overnight. Continue the current plan."] for _ in range(3)]
    records += [[prose(50), *DRAW.sample(small, 2)] for _ in range(70)]
    assert people(tmp_path, cache, records) == list(range(len(records)))


def test_a_person_is_in_one_fold_and_the_search_is_done_once(tmp_path, cache):
    folder = export(tmp_path / "data", [[note] for note in [prose(40) for _ in range(30)] * 3])
    for options in ({"fold": 0}, {"fold": 3}, {"folds": 1}):
        cohort = build(folder, cache, **options)
        splits = cohort.examples["split"].to_pylist()
        assert splits == splits[:30] * 3 and "Ids that share a note count as one person." in cohort.remarks
    assert len(list((cache.root / "people").iterdir())) == 1


def test_with_a_given_split_the_later_copy_leaves(tmp_path, cache):
    notes = [[prose(40)] for _ in range(30)]
    folder = export(tmp_path / "data", [*notes, notes[0], notes[2]], lambda n: ("test", "valid", "train")[n % 3])
    cohort = build(folder, cache)
    assert cohort.flow == {"shares a note with an earlier id in another split": 1}
    assert [row["patient_id"] for row in cohort.visits.to_pylist() if row["reason"]] == ["0031"]


def test_real_reports_of_strangers_are_seldom_joined(shared, tmp_path, cache):
    with zipfile.ZipFile(shared / "data/codiesp/codiesp.zip") as corpus:
        texts = [corpus.read(name).decode() for name in corpus.namelist() if "_en/" in name and name.endswith(".txt")]
    texts += pd.read_csv(shared / "data/aci-bench/notes.csv.gz").text.tolist()
    reports = pd.read_csv(shared / "data/tcga/TCGA_Reports.csv.gz").text.tolist()
    found = build(export(tmp_path / "data", [[text] for text in texts + reports]), cache).people()
    assert len(found[: len(texts)].unique()) == len(texts) == 1087
    assert len(found[len(texts) :].unique()) > 0.985 * len(reports)


def test_the_synthetic_hospital_has_no_copies(tmp_path, cache):
    write(tmp_path / "hospital", "tables", 300)
    assert records.recognise([tmp_path / "hospital"])[0].kind == "tables"
    assert "person" not in build(tmp_path / "hospital", cache).examples.column_names


@pytest.mark.parametrize("piled", [True, False])
def test_the_search_gives_the_same_in_many_piles(piled, tmp_path, cache, monkeypatch):
    monkeypatch.setattr("bench.utils.piles.PILE_SIZE", 500 if piled else 1 << 22)
    assert people(tmp_path, cache, [[note] for note in [prose(40) for _ in range(5)] * 2]) == [0, 1, 2, 3, 4] * 2
