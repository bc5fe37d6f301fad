import csv
import gzip
import json
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from bench.core.errors import UserError
from bench.harness.store import migrate
from bench.report import markdown
from bench.report.document import Command, Section, Table, one_line
from bench.report.metric_names import FIGURES
from bench.report.pages import location, publish, write_board
from bench.report.summarise import summarise
from tests.report.boards import METADATA, board, ground_truth, row

HOSTILE = "<script>|=1+1"
FORMAT_1_BOARD = Path(__file__).with_name("format-1-board.json.gz")
"""`boards.board()`, as release 0.2.0 published it."""
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture(scope="module")
def summaries():
    truth = ground_truth(80, labels=2)
    truth = replace(truth, subgroups={HOSTILE: truth.subgroups["sex"]})
    rows = [row("=1+1", truth, 1, clusters=2), row("_$x^$", truth, 2)]
    return [summarise(board()), summarise(board(truth, rows, dataset=HOSTILE, label_names=(HOSTILE, "褥瘡")))]


@pytest.fixture(scope="module")
def site(summaries, tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaderboards")
    publish(summaries, folder)
    return folder


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def described(summary, **fields):
    return replace(summary.public, metadata=replace(summary.metadata, **fields))


def inline(text):
    return [child for token in PARSER.parse(text) for child in token.children or ()]


def test_boards_published_apart_or_again_give_the_same_bytes(summaries, site, tmp_path):
    publish(summaries[1:], tmp_path)
    others = {file: file.stat().st_mtime_ns for file in tmp_path.glob("*/*/*")}
    publish(summaries[:1], tmp_path)
    assert {file: file.stat().st_mtime_ns for file in others} == others
    assert contents(tmp_path) == contents(site)
    publish([], tmp_path)
    assert contents(tmp_path) == contents(site)


@pytest.mark.parametrize("name", ["README.md", "index.html"])
def test_a_page_of_the_user_s_is_never_replaced(name, tmp_path):
    (tmp_path / name).write_text("# My study")
    with pytest.raises(UserError, match="not NoteRisk's"):
        publish([], tmp_path)
    assert list(contents(tmp_path).values()) == [b"# My study"]


def test_a_board_has_every_section_and_figure(site):
    text = (site / f"{METADATA.location}.md").read_text()
    titles = ["Ranking", "Alerts", "Other scores", "Calibration", "Curves", "Ablations", "Subsets", "Subgroups"]
    titles += ["Cohort", "Table 1", "Clustering", "Training", "Cost", "Setting", "Models", "Terms"]
    assert re.findall("^## (.*)", text, re.M) == titles
    assert all(
        words in text
        for words in (METADATA.command, METADATA.encoder, METADATA.remarks[0], "Fit alone", "caml skipped")
    )
    assert set(re.findall(r"\(hapi\.(\w+)\.svg\)", text)) == set(FIGURES) - {"roc", "learning"}
    assert json.loads((site / f"{METADATA.location}.json").read_text())["format"] == 2


def test_every_link_leads_to_a_file(site):
    for page in set(site.rglob("*.md")) - set(site.rglob("*.tripod.md")):
        links = [t.attrs.get("href") or t.attrs["src"] for t in inline(page.read_text()) if t.attrs]
        assert links
        assert all((page.parent / unquote(link)).is_file() for link in links)


def test_the_index_has_the_mcc_of_models_and_not_of_ablations(summaries, site):
    text = (site / "README.md").read_text()
    assert re.search(rf"\| close +\| += {summaries[0].rows[0].mean('mcc'):.3f} \|", text)
    assert "dspcr-b" not in text


def test_a_hostile_name_is_text_in_markdown_csv_and_figures(site):
    (page,) = site.glob("script*/*/hapi.md")
    for file in page, page.with_suffix(".tripod.md"), site / "README.md":
        tokens = inline(file.read_text())
        assert not [token for token in tokens if token.type.startswith(("html", "em", "strong"))]
        assert any(HOSTILE in token.content for token in tokens)
    rows = list(csv.DictReader(page.with_suffix(".csv").read_text().splitlines()))
    assert (rows[0]["dataset"], rows[0]["model"]) == (HOSTILE, "'=1+1")
    texts = [text.text for file in page.parent.glob("*.svg") for text in ElementTree.parse(file).iter() if text.text]
    assert {f"=1+1: {HOSTILE}", "=1+1: 褥瘡", "_$x^$"} <= set(texts)


@given(st.text("a1 _*`|\\<>&#[]()!~-+=.\n$", min_size=1).filter(str.strip))
def test_any_text_survives_markdown(text):
    page = markdown.render(text, [Section(text, [text, Table([text, "b"], [[text, "c"]]), Command(text)])])
    assert [token.content for token in inline(page)] == [one_line(text)] * 4 + ["b", one_line(text), "c"]
    assert PARSER.parse(page)[-1].content == one_line(text) + "\n"


@pytest.mark.parametrize("name", ["..", "../up", "/etc", "a\\b", ".git", "README.md", "", "é" * 300, "a\0b"])
def test_no_name_leads_out_of_the_folder(summaries, name, tmp_path):
    page = write_board(
        described(summaries[0], dataset=name, task=name, variant=name), tmp_path / "boards", figures=False
    )
    assert page.resolve().parents[2] == (tmp_path / "boards").resolve()
    assert not any(part.startswith(".") or part == "README.md" for part in page.parts[-3:])


def test_plain_names_keep_their_location_and_others_stay_apart():
    head = replace(METADATA, dataset="St Anne v1.2", variant="trials-15", task="phenotype-25")
    assert location(head) == head.location
    assert location(replace(METADATA, dataset="a/b")) != location(replace(METADATA, dataset="a|b"))


def test_a_figure_that_a_board_no_longer_has_is_removed(summaries, tmp_path):
    stale = tmp_path / f"{METADATA.location}.curves.svg"
    stale.parent.mkdir(parents=True)
    stale.write_text("<svg/>")
    write_board(summaries[0], tmp_path, figures=False)
    assert sorted(file.name for file in stale.parent.iterdir()) == ["hapi.json", "hapi.md"]


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 999, "head": {}}'])
def test_a_file_that_is_no_board_is_named_and_left_alone(text, tmp_path, caplog):
    stray = tmp_path / "a/b/c.json"
    stray.parent.mkdir(parents=True)
    stray.write_text(text)
    publish([], tmp_path)
    assert "c.json is not a board" in caplog.text
    assert stray.read_text() == text


@pytest.mark.parametrize(
    ("change", "table", "flag"),
    [
        ({}, True, True),
        ({"protocol": "strict"}, False, True),
        ({"source_kind": "mimic4"}, False, True),
        ({"source_kind": "tables"}, False, False),
        ({"synthetic": True}, False, False),
        ({"encoder": "bert-base-uncased"}, True, False),
    ],
)
def test_the_papers_table_and_the_encoders_flag_need_real_mimic(summaries, change, table, flag, tmp_path):
    head = {"synthetic": False, "protocol": "paper", "encoder": "emilyalsentzer/Bio_ClinicalBERT"} | change
    text = write_board(described(summaries[0], **head), tmp_path, figures=False).read_text()
    assert ("0.4632" in text and "reported by its authors" in text) == table
    assert ("pre-trained on MIMIC-III" in text) == flag


def test_a_hostile_name_is_text_on_the_page(site, visit):
    page = visit(site / "index.html")
    page.locator(".card", has_text=HOSTILE).get_by_role("link").click()
    expect(page.locator("article:visible [name=label] option")).to_have_count(2)
    assert set(page.locator("article:visible [name=label] option").all_text_contents()) == {HOSTILE, "褥瘡"}
    assert page.evaluate("document.scripts.length") == 1


def small_board(seed, **fields):
    truth = ground_truth(60, seed=seed)
    return summarise(board(truth, [row("lr", truth, 1, seeds=1)], **fields))


def published(folder):
    boards = {file.parent.name: json.loads(file.read_text()) for file in folder.glob("*/*/*.json")}
    return {setting: stored["metadata"]["content_id"] for setting, stored in boards.items()}


@pytest.fixture
def without_figures(monkeypatch):
    monkeypatch.setattr("bench.report.figures.draw", lambda summary: {})


def test_another_datasets_board_of_the_same_name_is_kept_and_an_edited_one_is_replaced(without_figures, tmp_path):
    summary = small_board(0)
    publish([described(summary, content_id="ours", origin_id="here")], tmp_path)
    publish([described(summary, content_id="theirs", origin_id="away")], tmp_path)
    assert published(tmp_path) == {"strict-quick": "ours", "strict-quick-data-away": "theirs"}
    publish([described(summary, content_id="edited", origin_id="away")], tmp_path)
    publish([described(summary, content_id="ours", origin_id="moved")], tmp_path)
    publish([described(summary, content_id="third", origin_id="awaytoo")], tmp_path)
    assert published(tmp_path) == {
        "strict-quick": "ours",
        "strict-quick-data-away": "edited",
        "strict-quick-data-away1": "third",
    }
    assert len(set(re.findall(r"\S+hapi\.md", (tmp_path / "README.md").read_text().replace("](", " ")))) == 3


def test_a_board_that_an_earlier_release_published_stays_in_the_index(without_figures, tmp_path):
    old = tmp_path / "ward/strict-quick/hapi.json"
    old.parent.mkdir(parents=True)
    old.write_bytes(gzip.decompress(FORMAT_1_BOARD.read_bytes()))
    mcc = json.loads(old.read_text())["rows"][0]["scores"]["mcc"]["mean"]
    publish([small_board(1, content_id="other", origin_id="away")], tmp_path, migrate.published_board)
    assert f"= {mcc:.3f}" in (tmp_path / "README.md").read_text()
    assert "dspcr-b" in (tmp_path / "index.html").read_text()
    assert json.loads(old.read_text())["format"] == 1
    publish([summarise(board(content_id="same", origin_id="here"))], tmp_path, migrate.published_board)
    assert published(tmp_path) == {"strict-quick": "same", "strict-quick-data-away": "other"}


def test_a_board_names_its_labels_and_the_rows_that_were_not_used(tmp_path):
    unused = {"notes whose id matches no label": 412, "notes with no text": 3}
    text = write_board(small_board(0, synthetic=False, unused_rows=unused), tmp_path, figures=False).read_text()
    assert re.search(r"Labels +\| label0", text)
    assert re.search(r"matches no label +\| +412", text)
    assert re.search(r"no text +\| +withheld", text)


def test_a_score_over_fewer_labels_says_so_in_every_file(tmp_path):
    truth = ground_truth(150, labels=3, visits=1)
    truth.labels[:, 1] = truth.person < 4
    publish([summarise(board(truth, [row("lr", truth, 1)], synthetic=False))], tmp_path)
    assert re.search(r"0\.\d+ over 2 of 3 labels", (tmp_path / "README.md").read_text())
    stem = tmp_path / METADATA.location
    for file in stem.with_suffix(".md"), stem.with_suffix(".ranking.svg"), tmp_path / "index.html":
        assert "over 2 of 3 labels" in file.read_text()
    (cells,) = csv.DictReader(stem.with_suffix(".csv").read_text().splitlines())
    assert (cells["labels"], cells["labels_scored"]) == ("3", "2")
