"""The manual's commands and examples work as written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from bench.cli.main import app
from bench.core.registry import MODELS
from bench.report.catalogue import model_page
from tests.harness.support import ROOT, bench

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language=r"\w*"):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", Path(page).read_text(), re.DOTALL | re.MULTILINE)
    return [text for name, text in fenced if re.fullmatch(language, name)]


def commands(text):
    lines = re.findall(r"^\S*(?:python -m bench|noterisk) (.*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line.split(" > ")[0], comments=True) for line in lines]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_only_options_that_exist_and_links_lead_somewhere(page):
    for name, *words in (command for block in blocks(page) for command in commands(block)):
        known = {option for parameter in get_command(app).commands[name].params for option in parameter.opts}
        assert {word.strip("[]") for word in words if word.lstrip("[").startswith("--")} <= known
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


def test_the_page_of_models_is_the_registry_s():
    assert (ROOT / "docs/models.md").read_text() == model_page(MODELS.built_in().values()) + "\n"


def test_the_page_on_predicting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in commands(blocks(ROOT / "docs/predicting.md", "sh")[0]):
        bench(*command)
    names = {}
    exec(blocks(ROOT / "docs/predicting.md", "python")[0], names)
    assert set(names["board"].model) == set(names["everything"].model) == {"lr", "prevalence"}
    assert len(names["risks"]) == len((tmp_path / "risks.csv").read_text().splitlines()) - 1 > len(names["stored"]) > 0


def test_the_page_on_extending(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    _, board = (bench(*command, cwd=tmp_path) for command in commands(blocks(ROOT / "docs/extending.md", "sh")[0]))
    assert "day-before" in board.stdout and re.search(r"keywords +-?\d\.\d+ \(", board.stdout)
