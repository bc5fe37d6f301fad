import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from bench.core.errors import TrainingError, UserError
from bench.core.model import FitContext, ModelCard
from bench.learn.neural import Phase, Update, loop
from tests.learn.neural.made import Bag, Words, fitted, made, sigmoid

ROOT = Path(__file__).parents[3]


def with_phases(phases, network=Bag):
    return type("Phased", (Words,), {"phases": staticmethod(phases), "build": staticmethod(network)})


def test_it_learns_and_the_curve_describes_the_kept_epoch():
    valid = made(40, seed=1)
    model = fitted(Words, made(100), valid, epochs=5, patience=0, learning_rate=0.05)
    logits = model.predict(valid.unlabelled())
    assert roc_auc_score(valid.y[:, 0], logits[:, 0]) > 0.95
    assert [entry["epoch"] for entry in model.curve] == [1, 2, 3, 4, 5]
    loss = log_loss(valid.y.ravel(), sigmoid(logits.astype(float)).ravel())
    (kept,) = (entry for entry in model.curve if entry["valid_loss"] == pytest.approx(loss, rel=1e-5))
    assert kept["valid_f1"] == pytest.approx(f1_score(valid.y, logits > 0, average="macro"))
    assert kept["valid_micro_f1"] == pytest.approx(f1_score(valid.y, logits > 0, average="micro"))
    assert model.curve[-1]["train_loss"] < model.curve[0]["train_loss"]


@pytest.mark.parametrize(("patience", "epochs", "best"), [(2, 4, 2), (0, 6, 5)])
def test_it_stops_after_its_patience_and_keeps_the_best_epoch(monkeypatch, patience, epochs, best):
    merits, seen = iter([0.6, 0.7, 0.65, 0.69, 0.9, 0.1]), []

    def validate(loader, logits, stop_on):
        seen.append(loader.collect(logits).numpy())
        return {"valid_loss": 1.0}, (next(merits), 0.0)

    monkeypatch.setattr(loop, "validate", validate)
    model = fitted(Words, epochs=6, patience=patience)
    assert len(model.curve) == epochs
    assert_array_equal(model.predict(made(seed=1)), seen[best - 1])


def test_phases_and_updates_run_in_order_and_move_only_their_parameters():
    calls, tables = [], []

    def phases(network):
        def loss(name):
            def of(batch):
                calls.append((name, network.table.training, network.head.training))
                return batch.cross_entropy(network(batch))

            return of

        def set_up(collect):
            tables.append(network.table.weight.clone())
            calls.append(("set-up", collect(network.encode).shape, torch.is_grad_enabled()))

        table, head = list(network.table.parameters()), list(network.head.parameters())
        return [
            Phase(set_up=set_up),
            Phase([Update(head, loss("a"))], epochs=1),
            Phase([Update(table, loss("b")), Update(head, loss("c"))], set_up),
        ]

    model = fitted(with_phases(phases), batch_size=1000)
    hook = ("set-up", (len(made()), 8), False)
    assert calls == [hook, ("a", False, True), hook, *[("b", True, True), ("c", True, True)] * 2]
    assert torch.equal(*tables) and not torch.equal(tables[1], model.network.table.weight)
    assert [(entry["epoch"], entry["phase"]) for entry in model.curve] == [(1, 2), (2, 3), (3, 3)]


def test_a_phase_can_stop_on_a_loss_of_its_own():
    def phases(network):
        def size(batch):
            return batch.mean(network.encode(batch).square().sum(1))

        return [Phase([Update(network.parameters(), size)], stop_on=lambda batch: -size(batch))]

    assert len(fitted(with_phases(phases), epochs=9, patience=2).curve) == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: torch.nan, "NaN"),
        (lambda: torch.empty(1 << 60, dtype=torch.uint8), "out of memory"),
        (lambda: np.empty(1 << 60, np.uint8), "out of memory"),
    ],
)
def test_a_fit_that_cannot_go_on_says_why(fault, message):
    def phases(network):
        return [Phase([Update(network.parameters(), lambda batch: batch.cross_entropy(network(batch)) * fault())])]

    with pytest.raises(TrainingError, match=message):
        fitted(with_phases(phases))


def test_a_fault_of_the_model_is_not_blamed_on_memory():
    def phases(network):
        return [Phase([Update(network.parameters(), lambda batch: network(batch) @ torch.ones(7))])]

    with pytest.raises(RuntimeError, match="size mismatch"):
        fitted(with_phases(phases))


def test_a_model_needs_an_input():
    with pytest.raises(UserError, match="at least one"):
        type("Blind", (Words,), {"card": ModelCard(name="blind")})({}, FitContext())


def test_the_seed_decides_all_and_the_callers_is_untouched():
    state = torch.get_rng_state()
    first, again, other = (fitted(Words, seed=seed).predict(made()) for seed in (3, 3, 4))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_one_training_example_and_none_to_validate_or_predict():
    nothing = made().take(np.arange(0))
    model = fitted(Words, made().take(np.arange(1)), nothing)
    assert len(model.curve) == 2
    assert model.predict(nothing).shape == (0, 2)
    assert model.explain(nothing, 0) == []


def test_tied_weights_are_saved_and_loaded(tmp_path):
    class Tied(Bag):
        def __init__(self, shape):
            super().__init__(shape)
            self.again = self.head

    kind = type("Tied", (Words,), {"build": staticmethod(Tied)})
    model, loaded = fitted(kind), kind({}, FitContext(5))
    model.save(tmp_path)
    loaded.load(tmp_path, made().unlabelled())
    assert_allclose(loaded.predict(made()), model.predict(made()), rtol=0)


def test_training_imports_no_compiler_and_the_package_no_torch():
    script = (
        "import sys, bench.learn.neural; assert 'torch' not in sys.modules;"
        "from tests.learn.neural.made import *; from bench.models.cantrip import Cantrip; fitted(Cantrip);"
        "assert not {'torch._dynamo', 'sympy', 'sklearn', 'transformers', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
