import html
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.core.model import Explanation
from bench.report.explanation import Patient, Step, typical_terms, write_explanations
from tests.report.browser import run_on

MARKUP = "<img src=x onerror=alert(1)></div><script>alert(2)</script> {{ 7 * 7 }} &amp;"
STEPS = [
    Step("Monday", "Walking well.", [0.02], 0),
    Step("Tuesday", f"Sedated. Sacral\nREDNESS, not rednesses. {MARKUP}", [0.31], 2),
    Step("Wednesday", "Sedated, then walking.", [0.25], 2),
]
WHY = Explanation(np.array([3, -1], np.float32), [{"sacral redness": 2.8, "script": 0.2}, {"walking": -1.0}])


def page(tmp_path, *patients, labels=("hapi",)):
    write_explanations(patients, labels, "dspcr", tmp_path / "why.html")
    return (tmp_path / "why.html").read_text()


def marks(text):
    return re.findall('<mark class="(.*?)">(.*?)</mark>', text.split("<article>")[1], re.S)


def test_the_page_points_at_the_step_and_the_words(tmp_path):
    text = page(tmp_path, Patient("007", STEPS, {"hapi": WHY}))
    assert "hapi: 25.0% at Wednesday" in text
    assert re.search(r"<details open>\s*<summary>.*Tuesday.*31.0%.*\n.*\n75.0% of the influence, upward", text)
    assert marks(text) == [("up3", "Sacral\nREDNESS"), ("up1", "script"), ("up1", "script"), ("down2", "walking")]
    assert re.findall(r"<b>Cluster (\d)</b> from (\w+)", text) == [("0", "Monday"), ("2", "Tuesday")]
    assert (tmp_path / "why.html").stat().st_mode & 0o777 == 0o600


def test_an_earlier_step_can_be_the_one_explained(tmp_path):
    text = page(tmp_path, Patient("007", STEPS, {"hapi": WHY}, explained=1))
    assert "hapi: 31.0% at Tuesday" in text
    assert re.findall('class="time">(.*?)<', text) == ["Monday", "Tuesday"]


def test_given_mentions_are_marked_and_nothing_else(tmp_path):
    step = Step("", "No ulcer. Bedsore seen.", [0.5], mentions=[(10, 17, "C01")])
    why = Explanation(np.ones(1, np.float32), [{"C01": 1.0, "ulcer": 0.5}])
    assert marks(page(tmp_path, Patient("1", [step], {"hapi": why}))) == [("up3", "Bedsore")]


def test_a_model_without_explanations_still_shows_each_labels_risk(tmp_path):
    nothing = Explanation(np.zeros(1, np.float32), [{"a": 0.0}])
    text = page(tmp_path, Patient("1", [Step("", "", [0.0, 1.0])], {"b": nothing}), labels=("a", "b"))
    assert all(words in text for words in ("a: 0.0% at step 1", "b: 100.0% at step 1", "No steps or words"))
    assert "Cluster" not in text


@given(st.text("ab İß<>&\"'\n{}", max_size=30))
def test_a_note_is_shown_whole(tmp_path_factory, note):
    why = Explanation(np.ones(1, np.float32), [{"a": 1.0, "a b": -2.0, "<": 1.0, "ß": 1.0}])
    text = page(tmp_path_factory.mktemp("page"), Patient("1", [Step("", note, [0.5])], {"hapi": why}))
    shown = re.search('<div class="note">(.*?)</div>', text, re.S)[1]
    assert html.unescape(re.sub("</?mark[^>]*>", "", shown)) == note


def test_typical_terms_set_a_cluster_apart():
    steps = [Step("", f"patient with {word}", [0], cluster) for cluster, word in [(0, "cough"), (3, "rash")] * 5]
    assert typical_terms(steps) == {0: ["cough"], 3: ["rash"]}


def test_a_path_that_cannot_be_written_is_a_plain_error(tmp_path):
    with pytest.raises(UserError, match="cannot be written"):
        write_explanations([], ["hapi"], "lr", tmp_path)


def test_markup_stays_text_in_a_browser(chromium, tmp_path):
    page(tmp_path, Patient(MARKUP, STEPS, {MARKUP: WHY}), labels=[MARKUP])
    script = """
        const colour = page.defaultView.getComputedStyle(page.querySelector(".note mark")).backgroundColor;
        return [page.querySelector(".note").textContent, page.images.length + page.scripts.length, colour];
    """
    assert run_on(tmp_path / "why.html", script, chromium, tmp_path) == [STEPS[1].text, 0, "rgb(245, 154, 82)"]


def test_the_page_goes_through_a_link_and_leaves_it(tmp_path):
    (tmp_path / "why.html").symlink_to(tmp_path / "protected.html")
    write_explanations([], ["hapi"], "lr", tmp_path / "why.html")
    assert (tmp_path / "why.html").is_symlink() and "<html" in (tmp_path / "protected.html").read_text()
