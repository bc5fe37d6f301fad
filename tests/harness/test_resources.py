import sys
from types import SimpleNamespace

from bench.harness.training.resources import ResourceMonitor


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
    monitor = ResourceMonitor("cuda")
    assert monitor.device_name() == ResourceMonitor("cpu").device_name() and monitor.peak_bytes() > 1e6
    stats["allocation.all.allocated"] += 1
    assert (monitor.device_name(), monitor.peak_bytes()) == ("a GPU", 512)
