import numpy as np
import pandas as pd
import pytest

from bench import api
from bench.harness.boards.load import summary_of
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import read_ground_truth
from bench.harness.store.manifest import manifests
from tests.harness.support import started


def test_a_threshold_and_another_ranking_retrain_nothing(run, counter, ward, out, tmp_path):
    usual = run([counter, "prevalence"])
    fits = len(started(tmp_path))
    clinical = run([counter, "prevalence"], threshold=0.05, rank_by="net_benefit")
    assert len(started(tmp_path)) == fits
    assert usual.net_benefit.isna().all()
    assert clinical.auroc.to_dict() == usual.auroc.to_dict()
    assert clinical.alert_rate["prevalence"] == 1
    assert clinical.difference.to_numpy() == pytest.approx(clinical.net_benefit - clinical.net_benefit.max())

    store = Store.existing(out)
    sizes = {split.split: split.total.examples for split in summary_of(store, manifests(store)[0]).table_one}
    assert sizes == pd.read_csv(ward / "labels.csv").split.value_counts().to_dict()


@pytest.mark.parametrize(("options", "cause"), [({"rank_by": "net_benefit"}, "--threshold"), ({"rank_by": "x"}, "mcc")])
def test_a_ranking_that_cannot_be_made_is_refused(options, cause):
    with pytest.raises(api.UserError, match=cause):
        api.RunOptions(**options)


def test_a_daily_task_keeps_the_hours_to_each_event(out):
    api.run("hapi", "prevalence", api.RunOptions(out=out, workers=1))
    store = Store.existing(out)
    (manifest,) = manifests(store)
    truth = read_ground_truth(store.results, manifest.ground_truth, "test")
    assert ((truth.hours_to_event <= 96) == truth.labels[:, 0]).all()
    assert np.nanmin(truth.hours_to_event) >= 24
    assert np.isnan(truth.hours_to_event).any()
