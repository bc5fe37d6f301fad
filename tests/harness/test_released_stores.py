"""A store of each released format opens, whole, in this release.

Each archive is `runs` after `python -m tests.harness.test_released_stores` at that release. Its patients are invented.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

from bench import api
from bench.harness.boards import publish
from bench.harness.store import FORMAT
from tests.harness.support import write_ward

STORES = Path(__file__).with_name("stores")
MODELS = ["cantrip", "ensemble", "lr", "tfidf-lr"]
PATIENTS = 80


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_released_store_publishes_and_predicts_as_it_did(version, tmp_path):
    out = tmp_path / "runs"
    shutil.unpack_archive(STORES / f"format-{version}.tar.xz", out, filter="data")
    scores = api.leaderboard(out).set_index("model").auroc.to_dict()
    assert scores == pytest.approx(json.loads((out / "auroc.json").read_text())) and sorted(scores) == MODELS
    assert publish(out, tmp_path / "public") == 1
    for model in MODELS:
        stored = api.predictions("custom", model, out).set_index(["patient_id", "time"])
        scored = api.predict(write_ward(tmp_path / "ward", PATIENTS), "custom", model, out)
        np.testing.assert_allclose(scored.set_index(["patient_id", "time"]).loc[stored.index], stored, atol=1e-4)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        out, ward = Path(folder, "runs"), write_ward(Path(folder, "ward"), PATIENTS)
        rows = api.run("custom", MODELS, api.RunOptions(data=(ward,), out=out, profile="quick", seeds=1, trials=0))
        (out / "auroc.json").write_text(rows.set_index("model").auroc.to_json())
        for part in ("cache", "boards", "activity", "results/.locks"):
            shutil.rmtree(out / part)
        shutil.make_archive(str(STORES / f"format-{FORMAT}"), "xztar", out)
