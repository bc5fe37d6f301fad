import html
import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.harness.training.cohorts import build_cohort
from bench.text import Terminology, find_mentions, find_sections
from bench.text.markup import plain_texts
from bench.text.markup.notes import with_plain_notes
from bench.text.rules import load_rules
from tests.records.own_data import records_of, save, texts_read

TERMS = Terminology.from_terms({term: [term] for term in ("edema", "fever", "cough", "gout", "chest pain", "café")})
LINES = [
    *("Family History:", "Gout in a café owner.", "Skin:", "Denies fever & cough", "Edema of both legs", "Edema: No"),
    *(
        "BP <90 with chest pain, HR >120.",
        "He doesn\u2019t have a cough.",
        "- no {fever}",
        "\u2610 Cough \u2612 Fever",
        "",
    ),
]


def as_rtf(note):
    escaped = "".join(c if c.isascii() else f"\\u{ord(c)}?" for c in re.sub(r"([\\{}])", r"\\\1", note))
    head = r"{\rtf1\ansi{\fonttbl{\f0 Edema Sans;}}{\info{\title Fever}}\f0\fs20 "
    return head + escaped.replace("\n", "\\par\r\n") + "}"


def lines_in(tag, empty=""):
    return lambda note: "".join(f"<{tag}>{html.escape(line) or empty}</{tag}>\n" for line in note.split("\n"))


EXPORTS = {
    "br": lambda note: "<html><head><title>Gout</title></head><body>" + html.escape(note).replace("\n", "<br>\n"),
    "p": lines_in("p", "&nbsp;"),
    "div": lines_in("div", "<br>"),
    "pre": lambda note: f"<pre>{html.escape(note)}</pre>",
    "rtf": as_rtf,
    "json": lambda note: note.replace("\n", r"\r\n"),
    "hl7": lambda note: note.replace("\n", "\\.br\\"),
    "excel": lambda note: note.replace("\n", "_x000D_\n"),
}


def plain(text):
    return plain_texts([text], load_rules()).texts[0].as_py()


def said(text):
    return [mention | {"start": 0, "end": 0} for mention in find_mentions([text], TERMS).to_pylist()]


@pytest.mark.parametrize("export", EXPORTS)
@given(lines=st.lists(st.sampled_from(LINES), min_size=1, max_size=8))
def test_an_exported_note_has_the_mentions_of_the_plain_one_at_its_own_offsets(export, lines):
    note = "\n".join(["Seen today.", "", *lines, "Walks."])
    exported = EXPORTS[export](note)
    assert said(exported) == said(note)
    for mention in find_mentions([exported], TERMS).to_pylist():
        assert exported[mention["start"] : mention["end"]].lower().replace("\\u233?", "é") == mention["concept"]


@pytest.mark.parametrize("width", [2, 3, 4])
def test_line_breaks_that_became_spaces_come_back(width):
    note = "Family History:\nGout\n\nSkin:\nNo fever\nEdema of both legs"
    assert plain(note.replace("\n", " " * width)) == note


@pytest.mark.parametrize(
    "text",
    [
        "BP <90 and HR >120; Na <normal, K >5; <a week, >a day; p <0.05",
        "Seen by <NAME> on <DATE>. I&O even, A&Ox3; D&C; R&amp later",
        "Seen today.  No fever,  no cough.  Plan:  home.",
        "Na      140\nK       4.1\n\n   Indented  text",
        r"Saved in C:\notes\new",
        "Nausea\\no vomiting\nEating",
        "{rtf} and \\par are words here",
        "",
    ],
)
def test_a_plain_note_is_untouched(text):
    assert plain(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("In &amp; out. Pain <a week. Sacral ulcer. HR >120", "In & out. Pain <a week. Sacral ulcer. HR >120"),
        ("<table><tr><td><p>Edema</p></td>\n<td>No</td></tr><tr><th>Fever<td></table>", "Edema|No|\nFever||"),
        (
            "<p>There is no\n    sign<!-- of --> of <b>gout</b>.</p><script>fever()</script>",
            "There is no sign of gout.",
        ),
        ("Na <normal, K >5<br>BP &lt;90\nstable", "Na <normal, K >5\nBP <90\nstable"),
        ('<input type="checkbox">Gout <input type="radio" checked>Cough', "\u2610 Gout \u2612 Cough"),
        ("Header\n{\\rtf1 One\\par}{\\rtf1 caf\\'e9}\nAddendum", "Header\nOne\ncafé\nAddendum"),
        ("{\\rtf1 A{\\pict\\pngblip 89504e47}\\u-10179?\\u-8704?", "A\ufffd\ufffd"),
        (r"<p>No fever</p>\n<p>Cough</p>", "No fever\n\nCough"),
    ],
)
def test_layout(text, expected):
    assert plain(text) == expected


PIECES = ["<p>", "</p>", "<td>", "<tr>", "<br>", "<![", "<!--", "<style>", "&#", "&amp;", "<", ">", "{\\rtf1", "{", "}"]
PIECES += ["\\u", "\\uc", "\\'", "\\par ", "\\n", "\\", "99999999", "    ", "\n", "Edema", "Plan:", "é", "|", "[", "]"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=15).map("".join), min_size=40, max_size=60))
def test_broken_markup_gives_offsets_within_its_note(texts):
    for find in (find_mentions, find_sections):
        assert all(0 <= each["start"] <= each["end"] <= len(texts[each["row"]]) for each in find(texts).to_pylist())


def test_sections_point_into_the_original():
    note = "<h3>Family History:</h3><p>Gout.</p><h3>Plan:</h3><p>Home.</p>"
    first, second = find_sections([note]).to_pylist()
    assert note[first["start"] : first["body_start"]] == "Family History:"
    assert note[second["start"] : second["end"]].startswith("Plan:</h3><p>Home.") and first["end"] == second["start"]


def test_every_task_and_model_gets_plain_notes_and_the_reader_s_counts(tmp_path, cache):
    notes = [["patient_id", "text"], ["a", "<p>No&nbsp;fever</p>"], ["b", r"{\rtf1 Cough}"], ["c", "Unlabelled"]]
    records = records_of(save(tmp_path / "data", notes=notes, labels="patient_id,aki\na,1\nb,0\n"), cache)
    cohort = build_cohort(TASKS.find("custom"), records, TaskOptions(folds=1))
    assert texts_read(cohort) == [[["No fever"]], [["Cough"]]]
    assert cohort.row_counts == records.dropped("notes") != {}
    assert pq.read_schema(cohort.notes) == pq.read_schema(records.parquet("notes"))


def test_plain_notes_are_not_copied(tmp_path, cache):
    records = records_of(save(tmp_path / "data", notes="patient_id,text\na,BP <90\n"), cache)
    assert with_plain_notes(records).parquet("notes") == records.parquet("notes")


def test_a_column_that_may_not_be_null_keeps_its_schema(tmp_path, cache):
    file = tmp_path / "notes.parquet"
    schema = pa.schema([pa.field("note_id", pa.int64(), nullable=False), pa.field("text", pa.string(), nullable=False)])
    pq.write_table(pa.table([[0], ["No&nbsp;fever"]], schema=schema), file)
    records = records_of(save(tmp_path / "data", notes="patient_id,text\na,Cough\n"), cache)
    written = pq.read_table(with_plain_notes(replace(records, tables={"notes": lambda _: file})).parquet("notes"))
    assert (written.schema, written["text"].to_pylist()) == (schema, ["No fever"])
