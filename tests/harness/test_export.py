"""A run may use rare terms. Its export is fitted again without them, from what the store keeps."""

import shutil

import pytest
from sklearn.metrics import roc_auc_score

from bench import api
from bench.harness.boards.publish import publish
from bench.harness.store.cleanup import clear_cache, prune_results
from bench.harness.store.folder import Store
from tests.harness.support import bench, write_ward

NAME = "zebulonia"
MODELS = ["lr", "tfidf-lr", "history-xgboost", "combined", "ensemble"]

pytestmark = pytest.mark.xdist_group("export")


def holds_name(folder):
    """Runs of characters are stored with 16 bits for each."""
    pieces = [piece.encode(encoding) for piece in ("zebu", "ulon") for encoding in ("utf-8", "utf-16-le")]
    return any(piece in file.read_bytes().lower() for file in folder.rglob("*.*") for piece in pieces)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Ten training patients have the name. The data has since been deleted, and the cache cleared."""
    place = tmp_path_factory.mktemp("export")
    ward = write_ward(
        place / "ward", 160, extra=lambda patient: f"Seen with {NAME}." * (patient < 20 and patient % 4 > 1)
    )
    api.run("custom", MODELS, api.RunOptions(data=ward, out=place / "runs", profile="quick", seeds=1, trials=0))
    shutil.move(ward, place / "elsewhere")
    clear_cache(Store.existing(place / "runs"))
    prune_results(Store.existing(place / "runs"))
    return place


@pytest.mark.parametrize("model", MODELS)
def test_a_name_of_ten_people_is_in_no_export_and_both_scores_are_given(place, model, tmp_path):
    assert holds_name(place / "runs/results/featurisers")
    written = api.export(tmp_path / "export", "custom", model, place / "runs")
    assert not holds_name(tmp_path / "export") and "rigors" in written.terms
    stored = api.predictions("custom", model, place / "runs")
    shared = stored[["patient_id"]].merge(api.predict(place / "elsewhere", exported=tmp_path / "export"))
    for name, risks in {"stored": stored, "exported": shared}.items():
        aurocs = [roc_auc_score(stored[f"{label}_observed"], risks[label]) for label in ("falls", "sepsis")]
        assert written.scores[name]["auroc"] == pytest.approx(sum(aurocs) / 2, abs=2e-3)


def test_the_command_prints_both_scores_and_no_board_has_the_name(place, tmp_path):
    printed = bench("export", "--task", "custom", "--model", "lr", "--out", place / "runs", tmp_path / "export")
    assert "stored" in printed.stdout and "exported" in printed.stdout and "terms.txt" in printed.stderr
    publish(place / "runs", tmp_path / "public")
    assert not holds_name(tmp_path / "public") and not holds_name(place / "runs/boards")
