import numpy as np

from bench.core.model import FitContext
from bench.core.registry import MODELS
from bench.harness.store import migrate
from bench.learn.contracts import Planted, planted
from bench.learn.load_xgboost import xgboost
from bench.models.classic.arrays import save_arrays


def test_a_history_xgboost_of_0_1_0_predicts_and_explains_from_its_two_models(cache, tmp_path, monkeypatch):
    entry, folder = MODELS.find("history-xgboost"), tmp_path / "model"
    data = planted(entry.card.inputs, cache, Planted(("last", "first"), train=60, valid=20, test=20))
    model, loaded = (entry.load()(entry.load().defaults("quick"), FitContext()) for _ in range(2))
    boosters, grow = [], xgboost.train
    monkeypatch.setattr(xgboost, "train", lambda *given, **more: boosters.append(grow(*given, **more)) or boosters[-1])
    model.fit(data.train, data.valid)
    model.state["share"][:] = 0
    expected = model.predict(data.test), model.explain(data.test, 1)[0].terms
    for name in ("strength", "by_rank", "rank_bias", "share"):
        del model.state[name]
    folder.mkdir()
    save_arrays(folder, "features", model.state)
    for label, booster in enumerate(boosters):
        booster.save_model(folder / f"{label:04}.ubj")
    with migrate.model_files(entry.target, folder) as files:
        loaded.load(files, data.test)
    assert np.array_equal(loaded.predict(data.test), expected[0])
    assert loaded.explain(data.test, 1)[0].terms == expected[1]
