"""CANTRIP: Goodwin and Demner-Fushman, JAMIA 27(4), 2020.

P(y | C, window) = P(y | r) P(r | [e_1, d_2], ..., [e_L, window]) prod_i P(e_i | s_i), whose factors are the prediction,
progression and encoding modules. A batch has S distinct snapshots, and B chronologies of up to T snapshots.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.core.model import ModelCard, Setting, Settings
from bench.learn.neural import Batch, NeuralModel, Phase, Shape, Update, training_space

from .layers.basic import StepNorm, risk_layer
from .layers.recurrent import Ran, Recurrence
from .layers.snapshots import TIME_WIDTHS, Snapshots, encode_time, hours_ahead


class Highway(nn.Module):
    """x + T(x) * (H(x) - x) on [S, D], where H = GELU(BN(W_H x)) and the gate T = sigmoid(BN(W_T x))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.dense, self.norm = nn.Linear(width, 2 * width, bias=False), StepNorm(2 * width)
        # With H at zero and the gate nearly closed, ten layers start out as one.
        nn.init.zeros_(self.norm.weight[:width])
        nn.init.constant_(self.norm.bias[width:], -3.0)

    def forward(self, x: Tensor, real: Tensor | None) -> Tensor:
        h, t = self.norm(self.dense(x), real).chunk(2, -1)
        return torch.lerp(x, functional.gelu(h, approximate="tanh"), torch.sigmoid(t))


class Network(nn.Module):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        width, hidden, cell = settings["width"], settings["hidden"], settings["cell"]
        self.time_encoding = settings["time_encoding"] if settings["elapsed_time"] else None
        inputs = width + (TIME_WIDTHS[self.time_encoding] if self.time_encoding else 0)
        self.snapshots = Snapshots(shape, width, settings["observation_dropout"])
        self.highway = nn.ModuleList(Highway(width) for _ in range(settings["layers"]))
        self.progression = Ran(inputs, hidden) if cell == "ran" else Recurrence(cell, inputs, hidden)
        self.dropout = nn.Dropout(settings["dropout"])
        self.prediction = risk_layer(hidden, shape)

    def forward(self, batch: Batch) -> Tensor:
        e = self.snapshots(batch.tokens)  # Encoding: [S, width]
        for layer in self.highway:
            e = layer(e, batch.tokens.real)
        x = batch.timelines(e)  # Progression: [B, T, width + 32]
        if self.time_encoding:
            x = torch.cat([x, encode_time(hours_ahead(batch), self.time_encoding)], -1)
        r = batch.latest(self.progression(self.dropout(x)))
        logits: Tensor = self.prediction(self.dropout(r))  # Prediction: w_p r + b_p
        return logits


class Cantrip(NeuralModel[Network]):
    card = ModelCard(
        name="cantrip",
        summary="A residual highway network on each day's observations, then a recurrent additive network.",
        inputs=("observations",),
        paper="CANTRIP",
        reference="Goodwin and Demner-Fushman, JAMIA 27(4):567-576, 2020",
        departures=(
            "The paper gives no equation for its highway layer and the authors' code has no gates: "
            "this one is Srivastava et al.'s, with batch normalisation and GELU.",
            "The paper's sizes are in an appendix that we do not have: the defaults are those of the authors' code, "
            "with highway layers of its output width.",
            "As the paper reads, the RAN has no backward pass or layer normalisation; the authors' code has both.",
            "Training stops on validation AUROC, which is steadier from epoch to epoch than the authors' MCC. "
            "It may go on for 200 epochs, since the authors' 30 are too few for a small cohort.",
            "The default depth is the paper's ten layers, and tuning also tries fewer. The quick profile starts from "
            "two, and the ablation cantrip-deep always has ten.",
        ),
        history=True,
        weighted=True,
        ablations={
            "cantrip-dense": {"layers": 0},
            "cantrip-deep": {"layers": 10},
            "cantrip-gru": {"cell": "gru"},
            "cantrip-lstm": {"cell": "lstm"},
            "cantrip-no-time": {"elapsed_time": False},
            "cantrip-time-discrete": {"time_encoding": "discrete"},
            "cantrip-time-logsig": {"time_encoding": "logsig"},
            "cantrip-time-logtanh": {"time_encoding": "logtanh"},
            "cantrip-time-raw": {"time_encoding": "raw"},
            "cantrip-last": {"history": False},
        },
        ablation_summaries={
            "cantrip-dense": "Removes the highway layers that encode each day's observations.",
            "cantrip-deep": "Has the paper's ten highway layers, whatever tuning chose.",
            "cantrip-gru": "Replaces the recurrent additive network with a GRU.",
            "cantrip-lstm": "Replaces the recurrent additive network with an LSTM.",
            "cantrip-no-time": "Removes the hours between one day's notes and the next.",
            "cantrip-time-discrete": "Replaces the sinusoids of elapsed time with eight limits, from 1 to 30 days.",
            "cantrip-time-logsig": "Replaces the sinusoids of elapsed time with days / (days + 1).",
            "cantrip-time-logtanh": "Replaces the sinusoids of elapsed time with tanh(log(days + 1)).",
            "cantrip-time-raw": "Replaces the sinusoids of elapsed time with the number of days.",
            "cantrip-last": "Removes the history, and reads only the last day's notes.",
        },
    )
    space = training_space(
        epochs=Setting(200, quick=30),
        patience=Setting(8),
        batch_size=Setting(40),
        learning_rate=Setting(
            1e-4, quick=5e-3, between=(5e-5, 1e-2), log=True, quick_among=(5e-3, 1e-2), early=(1e-2, 5e-3)
        ),
        weight_decay=Setting(0.1),
        width=Setting(200, quick=32, among=(100, 200, 400), quick_among=(32,)),
        hidden=Setting(100, quick=32, among=(100, 200, 300), quick_among=(32,)),
        dropout=Setting(0.3, between=(0.0, 0.5), early=(0.1, 0.1)),
        observation_dropout=Setting(0.3, between=(0.0, 0.5), early=(0.1, 0.1)),
        l1=Setting(
            1e-6, quick=1e-4, between=(1e-7, 1e-3), log=True, quick_among=(3e-5, 1e-4, 3e-4), early=(3e-4, 1e-4)
        ),
        layers=Setting(10, quick=2, among=(0, 1, 2, 10), early=(1, 10)),
        cell=Setting("ran"),
        elapsed_time=Setting(True),
        time_encoding=Setting("sinusoid"),
        history=Setting(True),
    )

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings)

    def phases(self, network: Network) -> Sequence[Phase]:
        encoding = [*network.snapshots.parameters(), *network.highway.parameters()]
        l1 = [(weight, self.settings["l1"]) for weight in encoding if weight.ndim == 2]
        return [Phase([Update(network.parameters(), lambda batch: batch.cross_entropy(network(batch)), l1)])]

    def reads_history(self) -> bool:
        return bool(self.settings["history"])


class CantripMentions(Cantrip):
    card = ModelCard(
        name="cantrip-mentions",
        summary="CANTRIP on every concept that is not negated, past history included.",
        inputs=("unnegated",),
        paper="CANTRIP",
        reference="Goodwin and Demner-Fushman, JAMIA 27(4):567-576, 2020",
        departures=(
            "The paper keeps only what is affirmed, certain, current, the patient's own and outside history sections. "
            "That drops most mentions of chronic disease, so this variant drops only negated mentions.",
            "Otherwise as `cantrip`.",
        ),
        history=True,
        weighted=True,
    )
