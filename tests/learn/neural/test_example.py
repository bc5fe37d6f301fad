from pathlib import Path

import pytest

from bench.core.registry import MODELS
from bench.learn.contracts import CHECKS, Subject
from bench.utils.cache import Cache

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "gru_of_words.py"


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return Subject(MODELS.find(f"{EXAMPLE}:GruOfWords").load(), Cache(tmp_path_factory.mktemp("cache")))


@pytest.mark.parametrize("check", CHECKS)
def test_the_example_meets_the_contract(subject, check):
    assert check(subject)


def test_the_example_is_short_and_the_docs_show_it_as_it_is():
    text = EXAMPLE.read_text()
    assert len(text.splitlines()) <= 40
    assert text in (ROOT / "docs" / "training.md").read_text()
