"""CAML's step vectors under the time-aware attention of ConCare: Ma et al., AAAI 2020.

ConCare reads each clinical feature as a series of its own. Here a label's CAML vectors are such a series: B timelines
of up to T steps give v [B, T, labels, d_c], and a GRU gives the states h [B, T, labels, H].
"""

import math

import torch
from torch import Tensor, nn

from bench.core.model import ModelCard, Setting, Settings
from bench.learn.neural import Batch, Shape, training_space

from .layers.attention import Attention, AttentiveModel, softmax_over_steps
from .layers.convolution import ON_AN_ENCODER, ON_WORDS, LabelRisk, LabelVectors
from .layers.recurrent import Recurrence

SPACE = training_space(
    epochs=Setting(100, quick=12),
    patience=Setting(10, quick=4),
    learning_rate=Setting(1e-3, quick=1e-2, between=(1e-4, 3e-3), log=True, quick_among=(7e-3, 1e-2, 1.5e-2)),
    hidden=Setting(32, quick=16, among=(32, 64, 128), quick_among=(16,)),
    attention=Setting(8),
)


class TimeAwareAttention(Attention):
    """h [B, T, labels, H] -> alpha [B, T, labels]. Each label has its own rate of decay, beta."""

    def __init__(self, hidden: int, attention: int, labels: int) -> None:
        super().__init__()
        self.w_q, self.w_k = nn.Linear(hidden, attention, bias=False), nn.Linear(hidden, attention, bias=False)
        self.log_beta = nn.Parameter(torch.zeros(labels))

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        q, k = self.w_q(batch.latest(h)).float(), self.w_k(h).float()  # q = W_q h_T, k_t = W_k h_t
        match = (q[:, None] * k).sum(-1)  # q . k_t
        days = (batch.latest(batch.hours)[:, None] - batch.hours)[..., None] / 24  # From step t to step T
        decay = self.log_beta.exp() * torch.log(math.e + (1 - torch.sigmoid(match)) * days)
        zeta = torch.tanh(match / decay)  # zeta_t = tanh(q . k_t / (beta log(e + (1 - sigmoid(q . k_t)) dt)))
        return softmax_over_steps(zeta, batch.mask[..., None])


class Network(nn.Module):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        hidden = settings["hidden"]
        self.steps, self.gru = LabelVectors(shape, settings), Recurrence("gru", settings["filters"], hidden)
        self.attention = TimeAwareAttention(hidden, settings["attention"], shape.labels)
        self.risk = LabelRisk(hidden, shape)

    def forward(self, batch: Batch) -> Tensor:
        v = batch.timelines(self.steps(batch.tokens)).transpose(1, 2)  # [B, labels, T, d_c]
        h = torch.unflatten(self.gru(v.flatten(0, 1)), 0, v.shape[:2]).transpose(1, 2)
        f = (self.attention(h, batch)[..., None] * h).sum(1)  # f = sum_t alpha_t h_t
        logits: Tensor = self.risk(f)
        return logits


class CamlConcare(AttentiveModel[Network]):
    card = ModelCard(
        name="caml-concare",
        summary="CAML on each step's words, then a GRU and attention that decays with elapsed time.",
        inputs=("words",),
        paper="DSPCR",
        reference="Mullenbach et al., NAACL 2018; Ma et al., AAAI 2020",
        departures=(
            "The DSPCR paper borrows only ConCare's time-aware attention, so there is no attention across features "
            "and no decorrelation loss.",
            "Each label's CAML vectors are one series. The labels share the GRU and the query and key layers, and "
            "each has its own rate of decay.",
            "Elapsed time is real, in days, where the authors' code counts steps. The decay is the logarithmic one "
            "that their code defines but does not select.",
            "The rate of decay is learned as its logarithm, so that it cannot reach zero or change sign.",
            "Steps are read as in `caml`.",
        ),
        history=True,
        weighted=True,
    )
    space = SPACE | ON_WORDS

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings)


class BertCamlConcare(CamlConcare):
    card = ModelCard(
        name="bert-caml-concare",
        summary="CAML and ConCare's time-aware attention on a text encoder's token vectors.",
        inputs=("encoder",),
        paper="DSPCR",
        reference="Mullenbach et al., NAACL 2018; Ma et al., AAAI 2020",
        departures=("Steps are read as in `bert-caml`. Otherwise as `caml-concare`.",),
        history=True,
        weighted=True,
    )
    space = SPACE | ON_AN_ENCODER
