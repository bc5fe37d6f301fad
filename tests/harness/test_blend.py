import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from bench.harness.training.blend import choose_blend


def members(seed, informed, idle, examples=600):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, (examples, 1)).astype(np.int8)
    logits = rng.normal(size=(informed + idle, examples, 1))
    logits[:informed] += labels - 0.5
    return 1 / (1 + np.exp(-logits)), labels, np.arange(examples) // 2


@given(st.integers(0, 1000))
def test_the_blend_takes_the_informed_members_and_leaves_the_rest(seed):
    assert sorted(choose_blend(*members(seed, 3, 9, 3000)).members) == [0, 1, 2]


@given(st.integers(0, 1000), st.integers(1, 4))
def test_one_good_member_is_not_diluted_by_poor_ones(seed, idle):
    assert choose_blend(*members(seed, 1, idle, 3000)).members == [0]


def test_cross_fitting_flatters_a_blend_of_noise_less_than_refitting():
    """Only the choice of the number of members still sees every label."""
    crossed, refitted = [], []
    for seed in range(20):
        probabilities, labels, patient = members(seed, 0, 20, 250)
        blend = choose_blend(probabilities, labels, patient)
        crossed.append(roc_auc_score(labels, blend.valid_logits))
        refitted.append(roc_auc_score(labels, probabilities[blend.members].mean(0)))
    assert np.mean(crossed) - 0.5 < (np.mean(refitted) - 0.5) * 2 / 3
