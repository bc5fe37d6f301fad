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


def true_gain(seed, others_know, default, examples):
    """The blend's AUROC on new examples, less that of member 0, which knows 80% of the risk's variance.

    The 20 others know nine tenths of what it knows, through noise that they partly share. With `others_know`, they
    also know the rest.
    """
    rng = np.random.default_rng(seed)
    known, rest, shared = rng.normal(size=(3, examples + 4000, 1))
    labels = (1.6 * known + 0.8 * rest - 1.5 + rng.logistic(size=known.shape) > 0).astype(np.int8)
    others = 1.2 * known + 0.8 * rest * others_know + 0.5 * shared + 0.3 * rng.normal(size=(20, *known.shape))
    logits = np.concatenate([1.45 * known[None], others * 0.9]) - 1.35
    risks = 1 / (1 + np.exp(-logits[:, :examples]))
    chosen = choose_blend(risks, labels[:examples], np.arange(examples), default=default).members
    blended, first = logits[chosen, examples:].mean(0), logits[0, examples:]
    return roc_auc_score(labels[examples:], blended) - roc_auc_score(labels[examples:], first)


def test_the_default_member_is_not_given_up_for_a_lucky_blend():
    guarded, free = (np.mean([true_gain(seed, 0, default, 150) for seed in range(30)]) for default in (0, None))
    assert free < -0.005 and guarded > free / 4


def test_a_blend_that_is_truly_better_replaces_the_default_member():
    guarded, free = (np.mean([true_gain(seed, 1, default, 3000) for seed in range(6)]) for default in (0, None))
    assert free > 0.01 and guarded > 0.9 * free
