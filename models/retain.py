"""RETAIN, the reverse time attention model: Choi et al., NeurIPS 2016.

B timelines of up to T visits have the embeddings v [B, T, m]. Two GRUs read them backwards from the visit of the
prediction, and give a weight for each visit, alpha [B, T], and for each entry of its embedding, beta [B, T, m].
"""

import torch
from torch import Tensor, nn

from bench.core.model import ModelCard, Setting, Settings
from bench.learn.neural import Batch, Shape, training_space

from .layers.attention import Attention, AttentiveModel, softmax_over_steps
from .layers.basic import risk_layer
from .layers.recurrent import Recurrence
from .layers.steps import POOLING, step_encoder


class VisitAttention(Attention):
    """g [B, T, p] -> alpha"""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.w = nn.Linear(hidden, 1, bias=False)

    def forward(self, g: Tensor, mask: Tensor) -> Tensor:
        return softmax_over_steps(self.w(g)[..., 0], mask)  # e_j = w_alpha . g_j; a bias would cancel


class VariableAttention(Attention):
    """h [B, T, p] -> beta"""

    def __init__(self, hidden: int, embedding: int) -> None:
        super().__init__()
        self.w = nn.Linear(hidden, embedding)
        nn.init.constant_(self.w.bias, 1.0)  # It starts open: with both near zero, beta and v have little gradient.

    def forward(self, h: Tensor) -> Tensor:
        return torch.tanh(self.w(h))  # beta_j = tanh(W_beta h_j + b_beta)


class Network(nn.Module):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        embedding, hidden = settings["embedding"], settings["hidden"]
        self.steps, self.dropout = step_encoder(shape, settings, embedding), nn.Dropout(settings["dropout"])
        self.rnn_alpha, self.rnn_beta = Recurrence("gru", embedding, hidden), Recurrence("gru", embedding, hidden)
        self.alpha, self.beta = VisitAttention(hidden), VariableAttention(hidden, embedding)
        self.risk = risk_layer(embedding, shape)

    def forward(self, batch: Batch) -> Tensor:
        v = batch.newest_first(self.dropout(self.steps(batch.tokens)))  # v_j = W_emb x_j
        g, h = self.rnn_alpha(v), self.rnn_beta(v)  # g_i, ..., g_1 = RNN_alpha(v_i, ..., v_1)
        c = (self.alpha(g, batch.mask)[..., None] * self.beta(h) * v).sum(1)  # c_i = sum_j alpha_j beta_j * v_j
        logits: Tensor = self.risk(self.dropout(c))  # W c_i + b
        return logits


class Retain(AttentiveModel[Network]):
    card = ModelCard(
        name="retain",
        summary="Attention over visits and over their words, from two GRUs that read backwards in time.",
        inputs=("words",),
        paper="DSPCR",
        reference="Choi et al., NeurIPS 2016",
        departures=(
            "A visit is the binary vector of its words in place of its codes, scaled to unit length because notes are "
            "long and uneven.",
            "The authors' code halves the GRU states before the attention layers. Those layers' weights absorb the "
            "factor, so it is left out, as is the optional time input.",
            "It trains with Adam at the DSPCR paper's rate, and decoupled weight decay takes the place of the L2 "
            "penalty.",
        ),
        history=True,
        weighted=True,
    )
    space = training_space(
        batch_size=Setting(100, quick=64),
        learning_rate=Setting(1e-3, quick=2e-2, between=(2e-4, 5e-3), log=True, quick_among=(1e-2, 2e-2)),
        weight_decay=Setting(0.1, between=(1e-3, 0.3), log=True, quick_among=(0.1,)),
        embedding=Setting(128, quick=32, among=(64, 128, 256), quick_among=(32,)),
        hidden=Setting(128, quick=16, among=(64, 128, 256), quick_among=(16,)),
        dropout=Setting(0.5, quick=0.2, between=(0.0, 0.6), quick_among=(0.1, 0.2, 0.3)),
    )

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings)


class BertRetain(Retain):
    card = ModelCard(
        name="bert-retain",
        summary="RETAIN on a text encoder's pooled vector of each visit.",
        inputs=("encoder",),
        paper="DSPCR",
        reference="Choi et al., NeurIPS 2016",
        departures=(
            "The DSPCR paper does not say how a visit's token vectors become one. They are pooled and normalised as "
            "in `dspcr`.",
            "Otherwise as `retain`.",
        ),
        history=True,
        weighted=True,
    )
    space = Retain.space | POOLING
