import pytest

from bench.utils.threads import in_order


@pytest.mark.parametrize("queued", [0, 1])
def test_results_keep_their_order_and_items_are_taken_as_needed(queued):
    items = iter(range(10))
    results = in_order(str, items, threads=3, queued=queued)
    assert (next(results), next(items)) == ("0", 3 + queued)
    assert list(results) == [str(item) for item in range(1, 10) if item != 3 + queued]
