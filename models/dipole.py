"""DIPOLE, a bidirectional GRU with attention over earlier visits: Ma et al., KDD 2017.

B timelines of up to T visits have the embeddings v [B, T, m] and the states h [B, T, 2p]. The prediction is made at a
timeline's last visit t, where the backward GRU starts, so no state has read a later note.
"""

import torch
from torch import Tensor, nn

from bench.core.model import ModelCard, Setting, Settings
from bench.learn.neural import Batch, Shape, training_space

from .layers.attention import Attention, AttentiveModel, softmax_over_steps
from .layers.basic import risk_layer
from .layers.recurrent import Recurrence
from .layers.steps import POOLING, step_encoder


class Location(Attention):
    """Like the other two: h_t [B, 2p], h [B, T, 2p] and the mask of i < t -> alpha [B, T]."""

    def __init__(self, width: int, _: int) -> None:
        super().__init__()
        self.w = nn.Linear(width, 1, bias=False)

    def forward(self, h_t: Tensor, h: Tensor, earlier: Tensor) -> Tensor:
        return softmax_over_steps(self.w(h)[..., 0], earlier)  # W_alpha . h_i; a bias would cancel


class General(Attention):
    def __init__(self, width: int, _: int) -> None:
        super().__init__()
        self.w = nn.Linear(width, width, bias=False)

    def forward(self, h_t: Tensor, h: Tensor, earlier: Tensor) -> Tensor:
        return softmax_over_steps((self.w(h_t)[:, None] * h).sum(-1), earlier)  # h_t^T W_alpha h_i


class Concatenation(Attention):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.w, self.v = nn.Linear(2 * width, inner, bias=False), nn.Linear(inner, 1, bias=False)

    def forward(self, h_t: Tensor, h: Tensor, earlier: Tensor) -> Tensor:
        both = torch.cat([h_t[:, None].expand_as(h), h], -1)
        return softmax_over_steps(self.v(torch.tanh(self.w(both)))[..., 0], earlier)  # v . tanh(W_alpha [h_t; h_i])


ATTENTIONS = {"location": Location, "general": General, "concatenation": Concatenation}


class Network(nn.Module):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        embedding, hidden = settings["embedding"], settings["hidden"]
        self.steps, self.b_v = step_encoder(shape, settings, embedding), nn.Parameter(torch.zeros(embedding))
        self.onward, self.backward = Recurrence("gru", embedding, hidden), Recurrence("gru", embedding, hidden)
        self.dropout = nn.Dropout(settings["dropout"])
        self.attention = ATTENTIONS[settings["attention"]](2 * hidden, settings["inner"])
        self.w_c, self.risk = nn.Linear(4 * hidden, hidden, bias=False), risk_layer(hidden, shape)

    def forward(self, batch: Batch) -> Tensor:
        v = batch.timelines(self.dropout(torch.relu(self.steps(batch.tokens) + self.b_v)))  # ReLU(W_v x_t + b_v)
        h = torch.cat([self.onward(v), batch.reverse(self.backward(batch.reverse(v)))], -1)
        h_t, earlier = batch.latest(h), batch.places < batch.lengths[:, None] - 1
        c = (self.attention(h_t, h, earlier)[..., None] * h).sum(1)  # c_t = sum_{i<t} alpha_ti h_i, and c_1 = 0
        attended = torch.tanh(self.w_c(torch.cat([c, h_t], -1)))  # tanh(W_c [c_t; h_t])
        logits: Tensor = self.risk(self.dropout(attended))
        return logits


class Dipole(AttentiveModel[Network]):
    card = ModelCard(
        name="dipole",
        summary="A bidirectional GRU over visits' words, with attention from the last visit to earlier ones.",
        inputs=("words",),
        paper="DSPCR",
        reference="Ma et al., KDD 2017",
        departures=(
            "Both GRUs run again on each prefix of a timeline. One pass over the whole of it would let a prediction "
            "read later notes.",
            "A visit is the binary vector of its words in place of its codes, scaled to unit length because notes are "
            "long and uneven.",
            "Each label has a sigmoid, since several can hold at once. A first visit has nothing to attend to, so its "
            "context is zero.",
            "The kind of attention is tuned. It trains with Adam at the DSPCR paper's rate, and with decoupled weight "
            "decay.",
        ),
        history=True,
        weighted=True,
    )
    space = training_space(
        epochs=Setting(100, quick=12),
        batch_size=Setting(100, quick=64),
        learning_rate=Setting(1e-3, quick=2e-2, between=(1e-4, 3e-3), log=True, quick_among=(1e-2, 2e-2)),
        weight_decay=Setting(0.1, between=(1e-3, 0.3), log=True, quick_among=(0.1,)),
        embedding=Setting(256, quick=64, among=(128, 256), quick_among=(64,)),
        hidden=Setting(256, quick=32, among=(64, 128, 256), quick_among=(32,)),
        attention=Setting("location", among=tuple(ATTENTIONS)),
        inner=Setting(128, quick=16),
        dropout=Setting(0.5, quick=0.1, between=(0.0, 0.6), quick_among=(0.1, 0.2)),
    )

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings)


class BertDipole(Dipole):
    card = ModelCard(
        name="bert-dipole",
        summary="DIPOLE on a text encoder's pooled vector of each visit.",
        inputs=("encoder",),
        paper="DSPCR",
        reference="Ma et al., KDD 2017",
        departures=(
            "The DSPCR paper does not say how a visit's token vectors become one. They are pooled and normalised as "
            "in `dspcr`.",
            "Otherwise as `dipole`.",
        ),
        history=True,
        weighted=True,
    )
    space = Dipole.space | POOLING
