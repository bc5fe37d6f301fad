import json

import typer
from typer.testing import CliRunner

from bench.cli.synth import synth


def test_its_options_reach_the_hospital(tmp_path):
    app = typer.Typer()
    app.command()(synth)
    options = ["--format", "tables", "--patients", "4", "--seed", "9", "--real-size"]
    assert CliRunner().invoke(app, [str(tmp_path / "new"), *options]).exit_code == 0
    mark = json.loads((tmp_path / "new/synthetic.json").read_text())
    assert mark.items() >= {"format": "tables", "patients": 4, "seed": 9, "real_size": True}.items()
    assert len((tmp_path / "new/patients.csv").read_text().splitlines()) == 5
