import math
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.cli.concepts import concepts
from bench.core.errors import UserError
from bench.text import Flag, annotate, annotations, batches, concept_ids, find_mentions, find_sections, rules_key

TEXTS = ["Café: no anemia.", None, "", "Creatinine was up to 1.5, Hgb-7.2* and platelets 1,200.\nAnemia. 3 more"] * 20


def write_notes(path, texts):
    ids = pa.array(range(100, 100 + len(texts)), pa.int64())
    pq.write_table(pa.table({"text": pa.array(texts, pa.string()), "note_id": ids}), path, row_group_size=7)
    return path


def rows(result):
    return [row for batch in result.batches() for row in batch.to_pylist()]


@pytest.fixture
def terms(tmp_path):
    path = tmp_path / "terms.csv"
    path.write_text("concept,term\nA,anemia\nC,creatinine\nH,hgb\nP,platelets\nU,unused\n")
    return path


@pytest.fixture
def own_rules(tmp_path, monkeypatch):
    def use(text):
        (tmp_path / "rules.toml").write_text(text)
        monkeypatch.setenv("NOTERISK_RULES", str(tmp_path / "rules.toml"))

    return use


def test_annotations_hold_concepts_flags_and_numbers(tmp_path, cache, terms):
    result = annotate(write_notes(tmp_path / "notes.parquet", TEXTS), terms, cache)
    first, missing, _, labs = rows(result)[:4]
    assert (first["note_id"], first["concept"], first["flags"]) == (100, concept_ids(["A"]).tolist(), [Flag.NEGATED])
    assert missing == {"note_id": 101, "concept": [], "flags": [], "number": []}
    assert result.names(labs["concept"]) == ["C", "H", "P", "A"]
    assert labs["number"] == pytest.approx([1.5, 7.2, 1200, math.nan], nan_ok=True)


def test_batches_and_files_change_nothing(tmp_path, cache, monkeypatch):
    texts = [*TEXTS, "a late word"]
    expected = find_mentions(texts)
    monkeypatch.setattr(batches, "BATCH_BYTES", 200)
    monkeypatch.setattr(batches, "_ROWS_READ", 5)
    monkeypatch.setattr(annotations, "_BATCHES_IN_FILE", 3)
    result = annotate(write_notes(tmp_path / "notes.parquet", texts), None, cache)
    notes = rows(result)
    assert len(result.files) > 2
    assert [note["note_id"] for note in notes] == list(range(100, 100 + len(texts)))
    assert result.names(concept for note in notes for concept in note["concept"]) == expected["concept"].to_pylist()
    assert find_mentions(texts) == expected


def test_no_notes(tmp_path, cache):
    result = annotate(write_notes(tmp_path / "notes.parquet", []), None, cache)
    assert rows(result) == result.names([]) == []
    assert pq.read_schema(result.files[0]).names == ["note_id", "concept", "flags", "number"]


def test_own_rules_reach_the_pass_and_its_key(tmp_path, cache, terms, own_rules):
    notes = write_notes(tmp_path / "notes.parquet", ["Kein anemia. No hgb."])
    key, before = rules_key(), annotate(notes, terms, cache)
    assert annotate(notes, terms, cache) == before
    own_rules('negated.forward = ["kein{|e}"]\nremove.negated.forward = ["no"]\nheadings.wounds = ["wound care"]')
    assert rules_key() != key
    assert rows(before)[0]["flags"] == [Flag.KEPT, Flag.NEGATED]
    assert rows(annotate(notes, terms, cache))[0]["flags"] == [Flag.NEGATED, Flag.KEPT]
    assert find_sections(["Wound care: daily"])["section"].to_pylist() == ["wounds"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('negated.forwards = ["x"]', "Did you mean 'negated.forward'"),
        ('negated.forward = "x"', "not a list"),
        ('negated.forward = ["{a|b"]', "alternatives"),
        ("negated.window = 0", "whole number"),
        ("negated.forward = [", "cannot be read"),
    ],
)
def test_bad_rules_are_explained(own_rules, text, message):
    own_rules(text)
    with pytest.raises(UserError, match=message):
        rules_key()


def test_the_key_needs_no_array_library():
    code = (
        "import sys, bench.text; bench.text.rules_key(); sys.exit('numpy' in sys.modules or 'pyarrow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_concepts_command(tmp_path, terms):
    notes, result = tmp_path / "notes.csv", tmp_path / "mentions.csv"
    notes.write_text('patient_id,text\n1,Well.\n2,"Café.\nPlan: no anemia"\n', encoding="utf-8")
    concepts(notes, result, terms, tmp_path / "runs")
    assert result.read_text().splitlines() == [
        "row,start,end,concept,section,negated,uncertain,historical,hypothetical,other_person,kept",
        "1,15,21,A,plan,1,0,0,0,0,0",
    ]
    with pytest.raises(UserError, match="overwrite"):
        concepts(notes, notes, terms, tmp_path / "runs")
