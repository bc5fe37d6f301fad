import sys
from types import SimpleNamespace

from bench.harness.meter import Meter


def test_only_work_that_used_the_gpu_is_charged_to_it(monkeypatch):
    stats = {"allocation.all.allocated": 7}
    cuda = SimpleNamespace(
        reset_peak_memory_stats=lambda: None,
        synchronize=lambda: None,
        memory_stats=lambda: stats,
        max_memory_allocated=lambda: 512,
        get_device_name=lambda: "a GPU",
    )
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    meter = Meter("cuda")
    assert meter.device_name() == Meter("cpu").device_name() and meter.peak_bytes() > 1e6
    stats["allocation.all.allocated"] += 1
    assert (meter.device_name(), meter.peak_bytes()) == ("a GPU", 512)
