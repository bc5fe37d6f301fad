"""A model that cross-fits learns from validation examples too, and their scores stay honest."""

from dataclasses import replace

import numpy as np
import pytest

from bench.core.errors import TrainingError
from bench.core.features import FeatureOptions
from bench.core.model import FitContext, ModelCard
from bench.core.traits import Traits
from bench.harness.store.folder import Store
from bench.harness.training.featurise import Featurisation
from bench.harness.training.fit import train
from bench.models.prevalence import Prevalence
from bench.scoring.calibration import calibrate
from tests.learn.features.cohorts import Timeline, cohort_of


class Crossed(Prevalence):
    card = ModelCard(name="crossed", cross_fits=True)

    def fit(self, train, valid):
        super().fit(train, valid)
        self.sizes, self.cross_fitted = (len(train), len(valid)), train.rows[:, None].astype(np.float32)


def splits(out, **traits):
    store, names = Store.open(out), ["valid", "train", "train", "test"] * 10
    cohort = cohort_of(store.cache, [Timeline(["seen"], name, int(row > 17)) for row, name in enumerate(names)])
    return Featurisation(store, replace(cohort, traits=Traits(**traits)), FeatureOptions()).split_examples({})


def test_it_is_calibrated_on_all_of_its_examples_and_validated_by_its_cross_fitted_logits(out):
    data = splits(out)
    fit = train(Crossed, FitContext(), data, {})
    assert fit.model.sizes == (30, 0) and fit.valid_logits[:, 0].tolist() == data.valid.rows.tolist()
    assert fit.calibration == calibrate(fit.model.cross_fitted, data.pooled.y, "strict")


@pytest.mark.parametrize("traits", [{"daily": True}, {"protocol": "paper"}])
def test_daily_tasks_and_the_papers_protocol_keep_their_validation_split_apart(out, traits):
    fit = train(Crossed, FitContext(), splits(out, **traits), {})
    assert fit.model.sizes == (20, 10) and not np.ptp(fit.valid_logits)


def test_a_model_that_forgets_its_cross_fitted_logits_is_told(out):
    with pytest.raises(TrainingError, match="`cross_fitted`"):
        train(type("Forgetful", (Prevalence,), {"card": Crossed.card}), FitContext(), splits(out), {})
