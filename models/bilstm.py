"""CANTRIP's deep baseline: one dense layer for its highway network, and a bidirectional LSTM for its RAN."""

import torch
from torch import Tensor, nn

from bench.core.model import ModelCard, Setting, Settings
from bench.learn.neural import Batch, NeuralModel, Shape, training_space

from .layers.basic import risk_layer
from .layers.recurrent import Bidirectional
from .layers.snapshots import TIME_WIDTH, Snapshots, hours_ahead, sinusoid


class Network(nn.Module):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        width, hidden = settings["width"], settings["hidden"]
        self.snapshots = Snapshots(shape, width, settings["observation_dropout"])
        self.lstm = Bidirectional("lstm", width + TIME_WIDTH, hidden)
        self.dropout = nn.Dropout(settings["dropout"])
        self.prediction = risk_layer(2 * hidden, shape)

    def forward(self, batch: Batch) -> Tensor:
        x = torch.cat([batch.timelines(self.snapshots(batch.tokens)), sinusoid(hours_ahead(batch))], -1)
        onward, backward = self.lstm(self.dropout(x), batch)  # [B, T, hidden] each
        r = torch.cat([batch.latest(onward), backward[:, 0]], -1)  # Each direction's final state
        logits: Tensor = self.prediction(self.dropout(r))
        return logits


class BiLstm(NeuralModel[Network]):
    card = ModelCard(
        name="bilstm",
        summary="One embedding layer on each day's observations, then a bidirectional LSTM.",
        inputs=("observations",),
        paper="CANTRIP",
        reference="Goodwin and Demner-Fushman, JAMIA 27(4):567-576, 2020",
        departures=(
            "Elapsed time is encoded as in CANTRIP, as the paper reads; the authors' command gives it raw days.",
            "The authors' command has no dropout. It is tuned here, as it is for CANTRIP.",
            "It may train for 200 epochs, where the authors' 30 are too few for a small cohort. It stops early.",
        ),
        history=True,
        weighted=True,
    )
    space = training_space(
        epochs=Setting(200, quick=12),
        batch_size=Setting(40),
        learning_rate=Setting(1e-4, quick=5e-3, between=(5e-5, 5e-3), log=True, quick_among=(3e-3, 5e-3, 8e-3)),
        weight_decay=Setting(0.1),
        width=Setting(200, quick=32, among=(100, 200, 400), quick_among=(32,)),
        hidden=Setting(100, quick=32, among=(100, 200, 300), quick_among=(32,)),
        dropout=Setting(0.0, quick=0.3, between=(0.0, 0.5)),
        observation_dropout=Setting(0.0, quick=0.3, between=(0.0, 0.5)),
    )

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings)
