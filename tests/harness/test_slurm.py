import pytest

from bench.core.errors import UserError
from bench.harness.execution.slurm import _parameters
from bench.harness.options import RunOptions


@pytest.mark.parametrize(
    ("limit", "minutes"),
    [("90", 90), ("5:30", 6), ("02:00:00", 120), ("1-2", 1560), ("1-2:30", 1590), ("0-0:0:61", 2)],
)
def test_each_form_of_time_limit(limit, minutes):
    assert _parameters({"time": limit}, 1)["time"] == minutes


def test_a_time_that_is_none_is_refused():
    with pytest.raises(UserError, match="time=2h"):
        _parameters({"time": "2h"}, 1)


def test_other_options_go_to_sbatch():
    parameters = _parameters({"partition": "gpu", "gpus": "1", "mem_per_cpu": "4G"}, 3)
    assert parameters["additional_parameters"] == {"partition": "gpu", "gpus-per-node": "1", "mem-per-cpu": "4G"}
    assert parameters["cpus_per_task"] == "3"


@pytest.mark.parametrize("option", ["gpus=1", "gpus=a100:2", "gpus-per-node=1", "gres=gpu", "gres=tmp:9G,gpu:a100:1"])
def test_each_way_to_ask_for_a_gpu_trains_on_it(option):
    assert RunOptions(slurm=dict([option.split("=")])).chosen_device() == "cuda"


@pytest.mark.parametrize("option", ["gpus=0", "gres=gpu:0", "gres=tmp:9G", "partition=gpu"])
def test_a_job_without_a_gpu_trains_on_the_cpu(option):
    assert RunOptions(slurm=dict([option.split("=")])).chosen_device() == "cpu"
