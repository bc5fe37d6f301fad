import pytest

from bench.core.errors import UserError
from bench.harness.slurm import _parameters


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
