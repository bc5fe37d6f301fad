"""What a user is told about a GPU that PyTorch cannot use, and the precautions for macOS. The hardware is faked."""

import os
import subprocess
import sys

import pytest
import torch

from bench.core.errors import UserError
from bench.core.model import FitContext
from bench.learn import hardware
from bench.learn.hardware import local_device
from bench.learn.neural.device import Device

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def forget():
        hardware.find_gpus.cache_clear()
        hardware.best_device.cache_clear()

    def set_up(driver="580.65.06", status=0, cuda="13.0", starts=True, gpus=((8, 0),), built_for=CUDA_13):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {driver}; exit {status}")
        (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        answers = {"is_available": starts, "device_count": len(gpus), "get_arch_list": built_for}
        for name, answer in (answers | {"get_device_name": "Tesla V100"}).items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
        monkeypatch.setattr(torch.cuda, "get_device_capability", gpus.__getitem__)
        forget()

    yield set_up
    forget()


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"driver": "550.54.15", "starts": False}, "driver is 550.54.15.*needs 580.*Update the driver"),
        ({"gpus": [(7, 0)]}, "no code for a Tesla V100.*docs/install.md"),
        ({"cuda": None, "starts": False}, "has no CUDA.*docs/install.md"),
        ({"driver": "Driver/library version mismatch", "status": 18, "starts": False}, "does not start.*nvidia-smi"),
    ],
)
def test_an_unusable_gpu_is_named_with_its_cause_and_remedy(machine, caplog, fault, said):
    machine(**fault)
    assert [local_device("auto"), local_device("auto")] == ["cpu", "cpu"]
    (warning,) = caplog.messages
    for asking in (lambda: local_device("cuda"), lambda: Device.of(FitContext(device="cuda"))):
        with pytest.raises(UserError, match=said) as raised:
            asking()
        assert raised.value.cause in warning and raised.value.remedy in warning


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ({"gpus": [(8, 9), (9, 0)]}, 2),
        ({"gpus": [(8, 0), (6, 1)]}, 1),
        ({"gpus": [(7, 0)], "cuda": "12.6", "driver": "535.1", "built_for": ["sm_70", "sm_90a"]}, 1),
        ({"gpus": [(13, 0)], "built_for": [*CUDA_13, "compute_120"]}, 1),
        ({"status": 9, "starts": False}, 0),
    ],
)
def test_usable_gpus_and_a_machine_without_any_need_no_warning(machine, caplog, given, count):
    machine(**given)
    assert (hardware.find_gpus().count, local_device("auto")) == (count, "cuda" if count else "cpu")
    assert not caplog.messages


def test_gpus_hidden_on_purpose_need_no_warning(machine, monkeypatch, caplog):
    machine(starts=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert local_device("auto") == "cpu" and not caplog.messages


@pytest.mark.parametrize(("platform", "threads"), [("darwin", 1), ("linux", 2)])
def test_on_macos_torch_and_xgboost_start_no_threads_beside_each_other(platform, threads, monkeypatch):
    from bench.learn.forest import Forest
    from bench.models.timing_only import TimingOnly
    from tests.learn.neural.made import made

    monkeypatch.setattr(sys, "platform", platform)
    with Device.of(FitContext(threads=2)).working():
        assert torch.get_num_threads() == threads
    model = TimingOnly(TimingOnly.defaults("quick") | {"rounds": 1}, FitContext(threads=2))
    boosters = []
    monkeypatch.setattr(Forest, "of", boosters.append)
    model.fit(made(), made().take([]))
    assert f'"nthread":"{threads}"' in boosters[0].save_config()


def test_a_missing_openmp_library_is_named_with_its_remedy(tmp_path):
    (tmp_path / "xgboost.py").write_text("raise ValueError('* OpenMP runtime is not installed')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    command = [sys.executable, "-m", "bench", "check-model", "timing-only"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and "brew install libomp" in done.stderr and "Traceback" not in done.stderr
