import torch

from bench.models.dspcr import Posterior


def test_the_backward_limit_changes_no_short_timeline_and_bounds_the_work_on_a_long_one():
    torch.manual_seed(0)
    whole, limited, read = Posterior(8), Posterior(8, 16), []
    limited.load_state_dict(whole.state_dict())
    limited.backward.register_forward_hook(lambda module, inputs, output: read.append(inputs[0].shape[1]))
    e = torch.randn(3, 60, 8)
    with torch.no_grad():
        exact, bounded = whole(e)[0], limited(e)[0]
    assert read == list(range(1, 17))
    assert torch.equal(exact[:, :17], bounded[:, :17]) and (exact - bounded).abs().max() < 0.05 * exact.std()
