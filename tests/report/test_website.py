"""What a reader does on the leaderboard page."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from bench.core.registry import MODELS
from bench.core.results import Row, RowFold
from bench.report import glossary
from bench.report.document import Table
from bench.report.formatting import score, with_interval
from bench.report.pages import _rounded, publish
from bench.report.summarise import summarise
from tests.report.boards import METADATA, board, ground_truth, notes_and_table, row

WARD, REAL, WIDE = "ward/strict-quick/hapi", "zurich/strict-quick/tcga", "ward/strict-quick/haa"
A4_WITHIN_MARGINS = 718


@pytest.fixture(scope="module")
def summaries():
    real, truth = notes_and_table(1.0, np.random.default_rng(0)), ground_truth(80)
    real = replace(real, metadata=replace(real.metadata, dataset="zurich", task="tcga", synthetic=False))
    rows = [row(f"a-model-with-a-long-name-{n}", truth, 4, seeds=1) for n in range(14)]
    wide = board(truth, [*rows, row("timing-only", truth, 0.1, seeds=1, control=True)], task="haa")
    return {WARD: summarise(board()), REAL: summarise(real).public, WIDE: summarise(wide)}


@pytest.fixture(scope="module")
def site(summaries, tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaderboards")
    publish([summaries[WARD]], folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bench.report.figures.draw", lambda summary: {})
        publish([summaries[REAL], summaries[WIDE]], folder)
    return folder / "index.html"


def section(page, title):
    return page.locator("article:visible section", has=page.locator(f"h2:text-is('{title}')"))


def cells(table):
    return table.evaluate("table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent.trim()))")


def test_a_reader_goes_from_the_overview_to_one_board_and_back(site, summaries, visit):
    page = visit(site)
    assert page.locator("h2:visible").all_text_contents() == ["Real data", "Synthetic data"]
    assert page.locator(".card").count() == 3
    assert page.locator("table:visible").count() == 0
    page.get_by_role("link", name="pressure injury").click()
    expect(page.locator("h1:visible")).to_have_text(["Forecast hospital-acquired pressure injury 24 to 96 hours ahead"])
    alerts = summaries[WARD].rows[0].alerts
    expect(page.locator("article:visible")).to_contain_text(f"{alerts.true_alerts / alerts.alerts:.0%}) are right")
    page.get_by_role("link", name="Ablations").click()
    expect(page.get_by_role("cell", name="Removes the clusters")).to_be_in_viewport()
    page.wait_for_function(
        "id => [...document.getElementById(id).querySelectorAll('img')].every(i => i.width)", arg=WARD
    )
    assert page.locator("img:visible").count() == 6
    page.get_by_role("link", name="All boards").click()
    expect(page.locator("h1:visible")).to_have_text(["Leaderboards"])
    page.go_back()
    expect(section(page, "Ablations")).to_be_visible()
    found = "link => document.getElementById(decodeURIComponent(link.hash.slice(1)))"
    assert page.evaluate(f"[...document.links].filter(link => link.hash).every({found})")


def test_a_reader_sorts_the_ranking(site, visit):
    table = section(visit(site, fragment=f"#{WARD}"), "Ranking").locator("table:visible")

    def by(heading):
        table.get_by_text(heading, exact=True).click()
        return [line[1].split()[0] for line in cells(table)[1:]]

    ranked, unscored = ["close", "dspcr", "weak", "timing-only", "prevalence"], ["broken", "caml"]
    assert (by("MCC")[:5], by("MCC")[:5], by("Model")) == (ranked, ranked[::-1], sorted(ranked + unscored))
    assert {"From the leader", "Fit (s)"} <= set(cells(table)[0])


def test_a_reader_compares_any_two_models(site, summaries, visit):
    tool, summary = section(visit(site, fragment=f"#{WARD}"), "Compare two models"), summaries[WARD]
    for first, second, verdict in ("weak", "dspcr", "dspcr is better"), ("close", "dspcr", "no difference is shown"):
        tool.get_by_label("First").select_option(first)
        tool.get_by_label("Second").select_option(second)
        difference = with_interval(summary.difference(summary.row(first), summary.row(second)), "+")
        expect(tool).to_contain_text(f"MCC: {verdict}{difference}")


def test_the_slider_agrees_with_the_table_and_reveals_no_small_group(site, visit):
    alerts, stops = section(visit(site, fragment=f"#{REAL}"), "Alerts"), {}
    expect(alerts.locator("output")).to_contain_text("%")
    slider = alerts.get_by_role("slider")
    slider.press("Home")
    for _ in range(int(slider.get_attribute("max")) + 1):
        stops[alerts.locator("output").text_content()] = alerts.locator(".tiles b").all_text_contents()
        slider.press("ArrowRight")
    table = [line for line in cells(alerts.locator("table:visible"))[1:] if line[0] != "own"]
    assert table
    for risk, *counts, _, _, _, needed, benefit in table:
        assert stops[f"{float(risk):.0%}"] == [*counts, needed.split()[0], benefit.split()[0]]
    raised, right = np.array([[int(stop[0]), int(stop[1])] for stop in stops.values()]).T
    for counts in right, raised - right:
        assert not set(-np.diff(counts, append=0)) & set(range(1, 11))
    alerts.get_by_label("Model").select_option("tfidf-lr")
    assert alerts.locator(".tiles b").all_text_contents() not in stops.values()


def test_the_page_says_what_the_notes_add_and_what_a_leading_control_means(site, visit):
    page = visit(site, fragment=f"#{REAL}")
    expect(section(page, "What the notes add")).to_contain_text("a gain beyond chance")
    reads = [line[0] for line in cells(section(page, "What the notes add").locator("table:visible"))[1:]]
    assert reads == ["structured data", "structured data", "notes", "notes and structured data"]
    page.goto(f"{site.as_uri()}#{WIDE}")
    expect(page.locator(".notice:visible").last).to_contain_text("no evidence that it learned from the text")


def test_a_phone_in_dark_mode_gets_a_dark_page_of_its_own_width(site, visit):
    page = visit(site, width=360, dark=True)
    for view in "", "every-model", WARD, REAL, WIDE:
        page.goto(f"{site.as_uri()}#{view}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    colours = "['backgroundColor', 'color'].map(name => +getComputedStyle(document.body)[name].match(/\\d+/)[0])"
    ground, ink = page.evaluate(colours)
    assert ground < 50 < 200 < ink


@pytest.mark.parametrize("view", [WARD, WIDE])
def test_print_loses_no_column(site, visit, view):
    page = visit(site, width=A4_WITHIN_MARGINS, dark=True, fragment=f"#{view}")
    on_screen = set(page.locator("th:visible").all_text_contents())
    page.emulate_media(media="print")
    assert set(page.locator("th:visible").all_text_contents()) == on_screen
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_WITHIN_MARGINS
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


@given(st.lists(st.text("ab (", max_size=40), min_size=2, max_size=40), st.integers(1, 2))
def test_the_parts_of_a_table_hold_each_column_once(texts, words):
    parts = Table([str(at) for at in range(len(texts))], [texts], words).for_paper()
    assert all(part.rows[0][:words] == texts[:words] for part in parts)
    assert [cell for part in parts for cell in part.rows[0][words:]] == texts[words:]


@given(st.integers(-(10**5), 10**5))
def test_the_stored_numbers_show_the_digits_that_the_console_does(number):
    for value in number / 10**3 + 0.00049, number / 10**3 + 0.00051:
        assert score(_rounded(value)) == score(value)


def test_every_ablation_says_what_differs():
    for entry in MODELS.built_in().values():
        assert entry.card.ablation_summaries.keys() == entry.card.ablations.keys()
    full, ablation = (Row(f"mine-{size}", folds=(RowFold(settings={"size": size, "rate": 1}),)) for size in (8, 4))
    assert glossary.ablation_change(ablation, full) == "size is 4, not 8"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"task": "custom", "label_names": ("fall",), "horizon": 30}, "Forecast fall (within 30 days)"),
        ({"task": "score", "label_names": tuple("abcde"), "forecast": False}, "Recognise 5 labels"),
        ({"task": "delirium", "task_summary": "Forecast delirium"}, "Forecast delirium"),
    ],
)
def test_a_user_s_task_is_put_in_words(fields, words):
    assert glossary.question(replace(METADATA, **fields)) == words
