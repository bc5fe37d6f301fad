from dataclasses import replace

import pytest

from bench import api
from tests.harness.support import write_counter, write_ward


@pytest.fixture(scope="session")
def ward(tmp_path_factory):
    return write_ward(tmp_path_factory.mktemp("data") / "ward")


@pytest.fixture
def counter(tmp_path):
    return write_counter(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "runs"


@pytest.fixture
def run(ward, out):
    """Runs models on the ward in this process, and gives the rows by name."""

    def run(models, **changes):
        options = api.RunOptions(data=(ward,), out=out, profile="quick", seeds=2, trials=2)
        return api.run("custom", models, replace(options, **changes)).set_index("model")

    return run
