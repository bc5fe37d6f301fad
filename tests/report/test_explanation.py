"""What a reader does on the page of explanations. tests/harness/test_explain.py tests what is put on it."""

from dataclasses import replace
from math import nan

import pytest

from bench.core.errors import UserError
from bench.report.explanation import Drivers, ExplainedPatient, LabelRisks, Listed, Note, Page, write_page

MARKUP = "<img src=x onerror=alert(1)></script><script>alert(2)</script><!-- {{ 7 * 7 }} &amp;"
NOTES = {
    4: Note("Tuesday", f"😀 Sacral redness. No ARDS.\n{MARKUP} {'x' * 200}"),
    5: Note("Wednesday", "Walking well."),
}
PEAK = Drivers(
    words=[("redness", "", 2.8, 4), ("ARDS", "negated", -0.59, 4)],
    inputs=[(f"creatinine, latest {MARKUP}", 0.4)],
    steps=[(4, 2.2, [(9, 16, 0.1, 0), (21, 25, -0.05, 1)])],
    other_steps=1,
    other_weight=0.01,
)
LATEST = Drivers([("Walking", "", -1.0, 5)], [], [(4, 0.3, []), (5, -1.0, [(0, 7, -1.0, 0)])], 0, 0.0)
LABELS = [LabelRisks([0.02, 0.81, 0.05], 1, PEAK, LATEST), LabelRisks([0.1, nan, 0.9], 2, LATEST, LATEST)]
RECORD = ExplainedPatient(["Monday", "Tuesday", "Wednesday"], LABELS, NOTES, [0, 2, 2])
PATIENTS = [
    *(Listed(f"p{n}", "Monday", [n / 1000, 0.1], [n / 1000, 0.1], "", None) for n in range(120)),
    Listed("Faded", "Wednesday", [0.05, 0.9], [0.81, 0.9], "", 0),
    Listed(MARKUP, "Monday", [nan, nan], [nan, nan], "the text is empty", None),
    Listed("new", "", [], [], "nothing to read by then", None),
]
PAGE = Page("dspcr", ["hapi", MARKUP], None, False, 5, 1, {0: [("walking", "")], 2: [("ARDS", "negated")]}, PATIENTS)


@pytest.fixture
def file(tmp_path):
    write_page(PAGE, [RECORD], tmp_path / "why.html")
    return tmp_path / "why.html"


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_a_reader_finds_patients_and_learns_who_is_left_out(visit, file):
    page = visit(file)
    assert texts(page, "nav a")[:2] == ["p119", "p118"] and page.inner_text("#count") == "hapi: 50 of 123 patients"
    for words in ("leaves out 120 patients", "1 patient: the text is empty", "1 patient: nothing to read by then"):
        assert words in page.inner_text("#left-out")
    assert "11.9% at Monday" in page.inner_text("article") and "predict --patient" in page.inner_text("article")
    page.click("#more")
    assert len(texts(page, "nav a")) == 123 and page.is_hidden("#more")
    page.select_option("#order", "peak")
    assert texts(page, "nav td")[:3] == ["Faded", "5.0%", "81.0%"]
    page.select_option("#order", "none")
    assert texts(page, "nav a") == [MARKUP, "new"] and "the text is empty" in page.inner_text("article")
    page.select_option("#order", "latest")
    page.fill("#search", " P11")
    assert texts(page, "nav a")[:2] == ["p11", "p119"]
    page.fill("#search", "nobody")
    assert texts(page, "nav a") == [] and page.inner_text("article") == ""


def test_the_peak_and_the_latest_risk_are_each_explained(visit, file):
    page = visit(file)
    page.fill("#search", "faded")
    assert texts(page, "h3") == ["Peak risk: 81.0% at Tuesday", "Latest risk: 5.0% at Wednesday"]
    assert texts(page, ".peak .words td:first-child") == ["redness Tuesday", "ARDS (negated) Tuesday"]
    assert texts(page, ".peak .up3") == ["redness"] and texts(page, ".peak .down2.qualified") == ["ARDS"]
    assert texts(page, ".peak .inputs td") == [f"creatinine, latest {MARKUP}", "", "+0.40"]
    assert texts(page, ".peak .note") == [NOTES[4].text] and page.locator("img").count() == 0
    assert texts(page, ".latest [open] mark") == ["Walking"] and page.is_hidden(".latest .note >> nth=0")
    page.click(".latest summary >> nth=0")
    assert page.is_visible(".latest .note >> nth=0")
    assert texts(page, ".path li") == ["Cluster 0 from Mondaywalking", "Cluster 2 from TuesdayARDS (negated)"]
    page.select_option("#label", index=1)
    assert texts(page, "h3") == ["Latest and peak risk: 90.0% at Wednesday"]
    assert page.locator(".chart circle").count() == 2


def test_a_phone_in_the_dark_shows_the_list_or_one_patient_and_paper_shows_every_note(visit, file):
    page = visit(file, width=360, dark=True)

    def shade():
        return page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] * 1")

    assert shade() < 50 and page.is_hidden("article")
    page.select_option("#order", "peak")
    page.click("nav a")
    page.wait_for_selector("nav", state="hidden")
    assert page.evaluate("document.documentElement.scrollWidth") == 360 and "Faded" not in page.url
    page.pdf()
    page.emulate_media(media="print")
    assert shade() == 255 and page.locator(".note:visible").count() == 3
    page.emulate_media(media="screen")
    page.click(".back")
    page.wait_for_selector("nav")


def test_the_page_is_private_and_goes_through_a_link(tmp_path):
    (tmp_path / "why.html").symlink_to(tmp_path / "protected.html")
    write_page(replace(PAGE, model=MARKUP), [RECORD], tmp_path / "why.html")
    assert (tmp_path / "why.html").is_symlink() and "<img" not in (tmp_path / "protected.html").read_text()
    assert (tmp_path / "protected.html").stat().st_mode & 0o777 == 0o600


def test_a_path_that_cannot_be_written_is_a_plain_error(tmp_path):
    with pytest.raises(UserError, match="cannot be written"):
        write_page(PAGE, [RECORD], tmp_path)
