from pathlib import Path

import pytest
import torch
from torch import nn

from bench.core.registry import MODELS
from bench.learn.contracts import CHECKS, Subject
from bench.utils.cache import Cache
from tests.learn.neural.made import fitted

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "gru_of_words.py"


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return Subject(MODELS.find(f"{EXAMPLE}:GruOfWords").load(), Cache(tmp_path_factory.mktemp("cache")))


@pytest.mark.parametrize("check", CHECKS)
def test_the_example_meets_the_contract(subject, check):
    of_other_models = (
        "cross_fits_honestly",
        "learns_the_last_value_of_a_measurement",
        "works_without_its_optional_inputs",
    )
    assert bool(check(subject)) == (check.__name__ not in of_other_models)


def test_its_gru_trains_in_fp32_under_mixed_precision(subject, monkeypatch):
    """A GPU's autocast would run it in fp16, with no loss scaling."""
    seen, forward = set(), nn.GRU.forward

    def noting(gru, x):
        seen.add((x.dtype, torch.is_autocast_enabled("cpu")))
        return forward(gru, x)

    monkeypatch.setattr(nn.GRU, "forward", noting)
    mixed, full = (fitted(subject.model_class, device={"mixed": mixed}) for mixed in (True, False))
    assert seen == {(torch.float32, False)}
    assert 0 < abs(mixed.curve[0]["train_loss"] - full.curve[0]["train_loss"]) < 0.02


def test_the_example_is_short_and_the_docs_show_it_as_it_is():
    text = EXAMPLE.read_text()
    assert len(text.splitlines()) <= 40
    assert text in (ROOT / "docs" / "training.md").read_text()
