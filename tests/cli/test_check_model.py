import pytest
from typer import Exit

from bench.cli.check_model import check_model
from bench.core.errors import UserError
from bench.learn.contracts import CHECKS
from bench.learn.hardware import Gpus

OUTSIDER = """
from bench.core.model import ModelCard
from bench.models.prevalence import Prevalence

class Mine(Prevalence):
    card = ModelCard(name="mine", control=True)

    def save(self, folder):
        raise NotImplementedError("no time yet")

class NoModel:
    card = ModelCard(name="none")
"""


def test_a_built_in_model_passes(capsys):
    check_model("prevalence")
    lines = capsys.readouterr().out.splitlines()
    assert "ok      ignores later notes: largest change 0" in lines
    assert lines[-1] == "prevalence meets the contract."


def test_an_outsiders_error_fails_its_check_alone_and_names_the_line(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(OUTSIDER)
    with pytest.raises(Exit) as stop:
        check_model(f"{tmp_path}/mine.py:Mine")
    said = capsys.readouterr().out
    assert stop.value.exit_code == 1
    assert "FAILED  survives save and load: NotImplementedError: no time yet (mine.py, line 9)" in said
    assert said.endswith(f"mine fails 1 of {len(CHECKS)} checks.\n")
    with pytest.raises(UserError, match="not a model"):
        check_model(f"{tmp_path}/mine.py:NoModel")


def test_a_missing_gpu_is_not_the_model_s_fault(monkeypatch):
    monkeypatch.setattr("bench.learn.hardware.find_gpus", Gpus)
    with pytest.raises(UserError, match="no GPU"):
        check_model("prevalence", "cuda")
