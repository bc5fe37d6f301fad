from dataclasses import replace

import pytest

from bench.core.errors import UserError
from bench.core.features import FeatureOptions
from bench.learn.encoders import check_cost
from bench.learn.encoders.cost import EncoderSize
from tests.learn.features.cohorts import Timeline, cohort_of


@pytest.fixture
def options(tmp_path):
    (tmp_path / "config.json").write_text('{"num_hidden_layers": 12, "hidden_size": 768}')
    return FeatureOptions(encoder=tmp_path)


@pytest.fixture
def cohort(cache):
    """Two million tokens."""
    return cohort_of(cache, [Timeline(["word" * 2000] * 5) for _ in range(200)])


def test_hours_are_allowed_and_days_are_refused_with_alternatives(cohort, options):
    check_cost(cohort, options)
    slow = replace(options, encoder_mode="end-to-end")
    with pytest.raises(UserError, match=r"2\.0 million tokens.* days .*--device cuda.*--encoder-mode frozen"):
        check_cost(cohort, slow)
    for remedy in ({"device": "cuda"}, {"threads": 32}, {"max_tokens": 64}):
        check_cost(cohort, replace(slow, **remedy))


def test_vectors_past_the_budget_count_for_every_epoch(cohort, options):
    with pytest.raises(UserError, match="all 3 GB of token vectors"):
        check_cost(cohort, replace(options, cache_gigabytes=0.1))


def test_distilbert_names_its_sizes_otherwise(tmp_path):
    (tmp_path / "config.json").write_text('{"n_layers": 6, "dim": 512}')
    assert EncoderSize.of(tmp_path) == EncoderSize(6, 512)


def test_every_fold_counts_where_each_trains_its_own_encoder(cohort, options):
    many, staged = replace(cohort, folds=20), replace(options, encoder_mode="staged")
    check_cost(many, options)
    check_cost(cohort, staged)
    with pytest.raises(UserError, match="days"):
        check_cost(many, staged)
