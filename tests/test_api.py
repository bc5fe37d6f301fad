"""What Python can give that the command line cannot."""

import pytest

from bench import api
from bench.cli.catalogue import catalogue
from bench.learn.hardware import local_device
from tests.harness.support import write_ward


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: api.TaskOptions(protocol="Strict"), "no protocol named 'Strict'. Did you mean 'strict'"),
        (lambda: api.TaskOptions(protocol=None), "no protocol named"),
        (lambda: api.TaskOptions(train_on="midnight"), "Did you mean 'midnights'"),
        (lambda: api.TaskOptions(max_steps=0), "--max-steps is 0"),
        (lambda: api.ReadOptions(date_order="month_first"), "Did you mean 'month-first'"),
        (lambda: api.RunOptions(profile="fast"), "Choose from: full, quick"),
        (lambda: api.RunOptions(encoder_mode="end_to_end"), "Did you mean 'end-to-end'"),
        (lambda: api.RunOptions(device="gpu"), "Choose from: auto, cpu, cuda"),
        (lambda: local_device("gpu"), "Choose from: auto, cpu, cuda"),
    ],
)
def test_a_value_that_is_no_choice_is_not_taken_for_another(make, message):
    with pytest.raises(api.UserError, match=message):
        make()


def test_one_category_may_come_alone():
    assert api.TaskOptions(exclude_categories="nursing").exclude_categories == ("nursing",)


def test_names_are_split_alike_everywhere(tmp_path, capsys):
    options = api.RunOptions(write_ward(tmp_path / "ward"), out=tmp_path / "runs", profile="quick", seeds=1, trials=0)
    assert list(api.run(" custom,", "lr, prevalence,", options).model) == ["lr", "prevalence"]
    catalogue("lr, prevalence,")
    assert capsys.readouterr().out.count("\n## ") == 2
    for nothing in ("", " , ", []):
        with pytest.raises(api.UserError, match="--model is empty"):
            api.run("custom", nothing, options)
