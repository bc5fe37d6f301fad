import pytest

from bench.core.registry import MODELS
from bench.learn.contracts import CHECKS, Subject
from bench.utils.cache import Cache


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("contracts"))


@pytest.fixture(scope="module", params=sorted(MODELS.built_in()))
def subject(request, features):
    return Subject(MODELS.find(request.param).load(), features)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_contract(subject, check):
    """A check raises `Breach`, which is an `AssertionError`."""
    found = check(subject)
    if check.__name__ == "reads_label_weights":
        assert float(found.split()[-1]) > 0, "heavier positives must raise a built-in model's risk"
