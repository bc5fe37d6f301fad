"""Label weights beyond what the contract suite checks."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from bench.core.model import FitContext, ModelCard
from bench.core.registry import MODELS
from bench.learn.contracts import Planted, planted, tiny_encoder
from bench.learn.neural import Phase
from bench.models.classic.bags import z_scores
from bench.models.classic.strongest import strengths
from bench.utils.cache import Cache
from tests.learn.features.cohorts import Timeline, cohort_of, featurise
from tests.learn.neural.made import Words, fitted, made


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("weights"))


def with_weights(cohort, weights):
    column = pa.FixedSizeListArray.from_arrays(np.asarray(weights, np.float32), 1)
    return replace(cohort, examples=cohort.examples.append_column("weights", column))


@pytest.mark.parametrize("name", MODELS.built_in())
def test_every_model_trains_where_a_label_or_a_class_is_wholly_unknown(name, features):
    """The first label is unknown in training, the second in validation, and the third where it is positive."""
    kind = MODELS.find(name).load()
    design = Planted(("last", "last", "last"), train=24, valid=8, test=4, steps=1, class_weights=True)
    data, splits = planted(kind.card.all_inputs, features, design), []
    for unknown, examples in enumerate((data.train, data.valid)):
        weights = np.ones(examples.y.shape, np.float32)
        weights[:, unknown], weights[:, 2] = 0, 1 - examples.y[:, 2]
        splits.append(replace(examples, label_weights=weights))
    model = kind(kind.defaults("quick") | {"epochs": 3, "rounds": 3}, FitContext())
    model.fit(*splits)
    assert MODELS.find(name).card.weighted and np.isfinite(model.predict(data.test.unlabelled())).all()


def test_a_whole_weight_chooses_features_as_so_many_copies_do():
    random, examples = np.random.default_rng(0), made(30)
    x, copies = random.poisson(0.5, (len(examples), 6)), random.integers(0, 4, len(examples))
    weighted = replace(examples, label_weights=np.tile(copies[:, None], 2).astype(np.float32))
    repeated = sparse.csr_array(x.repeat(copies, 0)), examples.take(np.arange(len(x)).repeat(copies))
    np.testing.assert_allclose(z_scores([(sparse.csr_array(x), weighted)], weighted), z_scores([repeated], repeated[1]))
    np.testing.assert_allclose(strengths(sparse.csr_array(x), weighted, 0), strengths(*repeated, 0))


def test_unknown_validation_labels_do_not_show_in_the_curve():
    valid = made(seed=1)
    known = np.random.default_rng(0).random(valid.y.shape) < 0.6
    valid = replace(valid, label_weights=known.astype(np.float32))
    assert fitted(Words, valid=valid).curve == fitted(Words, valid=replace(valid, labels=valid.y ^ ~known)).curve


def test_a_staged_encoder_does_not_learn_unknown_labels(cache):
    def vectors(unknown_label):
        timelines = [Timeline(["sepsis"], label=1), Timeline(["rash"]), Timeline(["fever"], label=unknown_label)]
        cohort = with_weights(cohort_of(cache, timelines * 2), [1, 1, 0] * 2)
        return featurise("encoder", cohort, cache, encoder=tiny_encoder(cache), encoder_mode="staged")[0].table

    assert np.array_equal(vectors(0), vectors(1))


def test_an_unknown_label_is_no_positive_for_the_paper_s_vocabulary(cache):
    timelines = [Timeline([text], label=1) for text in ("fever", "rash") for _ in range(11)]
    cohort = with_weights(cohort_of(cache, timelines, positive_vocabulary=True), [1] * 11 + [0] * 11)
    assert featurise("observations", cohort, cache)[0].vocabulary == ("fever",)


def test_a_neural_model_counts_as_weighted_only_with_the_default_loss_or_by_its_own_word():
    own_loss = {"phases": lambda self, network: [Phase()]}
    declared = {"card": ModelCard(name="declared", weighted=True)}
    kinds = [type("Mine", (Words,), members) for members in ({}, own_loss, {"fit": print}, own_loss | declared)]
    assert [kind.card.weighted for kind in kinds] == [True, False, False, True]
