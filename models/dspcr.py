"""DSPCR, the deep state-space model with predictive clustering: Niu et al., Ann. Oper. Res. 341, 2024.

Numbers in brackets are the paper's equations. A batch has B patients of up to T visits; a latent state has H entries,
and there are K clusters.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from bench.core.examples import Examples
from bench.core.model import Clusters, ModelCard, Setting, Settings
from bench.learn.neural import Batch, Collect, NeuralModel, Phase, Shape, Update, training_space

from .layers.basic import StepNorm, risk_layer
from .layers.centres import Centres, cluster_count
from .layers.pooling import AttentivePooling
from .layers.recurrent import Recurrence

Gaussian = tuple[Tensor, Tensor]
"""Means and log-variances, [B, T, H] each."""


class Posterior(nn.Module):
    """q(z_t | Z_{t-1}, x_t), from the visits' vectors e [B, T, H]. Z holds the earlier means.

    The backward GRU must start anew at each visit, which would cost T^2. It ends at the first visit and forgets what it
    read long before, so it reads only the first `backward_steps` means. None is no limit.
    """

    def __init__(self, size: int, backward_steps: int | None = None) -> None:
        super().__init__()
        self.backward_steps = backward_steps
        self.onward, self.backward = Recurrence("gru", size, size), Recurrence("gru", size, size)
        self.g, self.f4 = nn.Linear(2 * size, 2 * size), nn.Linear(2 * size, size)
        self.f5, self.f6 = nn.Linear(size, size), nn.Linear(size, size)
        # At first the mean is about the sum of the visit's vector and the past's, and the noise is small beside it.
        self.f4.weight.data = 2 * torch.eye(size).repeat(1, 2)
        nn.init.eye_(self.f5.weight)
        nn.init.zeros_(self.f6.weight)
        nn.init.constant_(self.f6.bias, -4.0)

    def forward(self, e: Tensor) -> Gaussian:
        onward = backward = past = torch.zeros_like(e[:, 0], dtype=torch.float32)
        means: list[Tensor] = []
        v = []
        for e_t in e.unbind(1):
            if means:  # BiGRU(Z_{t-1}) is the mean of its two final states, and zero at the first visit.
                onward = self.onward(means[-1][:, None], onward)[:, 0]
                if len(means) <= (self.backward_steps or len(means)):
                    backward = self.backward(torch.stack(means[::-1], 1))[:, -1]
                past = (onward + backward) / 2
            both = torch.cat([e_t, past], -1)
            v.append(self.f4(torch.sigmoid(self.g(both)) * both))  # (4)
            means.append(self.f5(v[-1]).float())
        return torch.stack(means, 1), self.f6(torch.stack(v, 1)).float()


class Prior(nn.Module):
    """p(z_t | z_{t-1}), from the posterior means [B, T, H]. The first visit's is N(0, I)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.gru, self.f7, self.f8 = Recurrence("gru", size, size), nn.Linear(size, size), nn.Linear(size, size)

    def forward(self, z: Tensor) -> Gaussian:
        state = self.gru(z.flatten(0, 1)[:, None]).view_as(z)
        mean, log_variance = (nn.functional.pad(f(state).float(), (0, 0, 1, -1)) for f in (self.f7, self.f8))  # (7, 8)
        return mean, log_variance


def divergence(q: Gaussian, p: Gaussian) -> Tensor:
    """[B, T] KL(q || p) of diagonal Gaussians."""
    log_ratio = q[1] - p[1]
    return 0.5 * (log_ratio.exp() + (q[0] - p[0]).square() * (-p[1]).exp() - log_ratio - 1).sum(-1)


def cluster_loss(log_o: Tensor, batch: Batch) -> Tensor:
    """From the log of the assignments o [B, T, K]. The target w is held fixed."""
    with torch.no_grad():
        f = batch.mean((log_o.exp() * batch.mask[..., None]).sum(1))  # Over every visit of the batch
        log_w = torch.log_softmax(2 * log_o - f.clamp(min=1e-12).log(), -1)  # (12)
    return batch.mean(batch.step_mean((log_w.exp() * (log_w - log_o)).sum(-1)))  # (13, 14)


class Network(nn.Module):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        size, self.settings = settings["latent"], settings
        self.pooling, self.norm = AttentivePooling(shape.width, settings["attention"], size), StepNorm(size)
        self.dropout = nn.Dropout(settings["dropout"])
        self.f9 = risk_layer(size, shape)
        if settings["transition"]:
            # The stored settings of release 0.2.0 have no limit.
            self.posterior, self.prior = Posterior(size, settings.get("backward_steps")), Prior(size)
        if settings["clustering"]:
            self.centres = Centres(round(cluster_count(shape.labels) * settings["cluster_factor"]), size)

    def states(self, batch: Batch) -> tuple[Tensor, Gaussian | None]:
        """z [B, T, H], sampled in training and otherwise the mean, and its posterior. Without a transition, z = e."""
        e = batch.timelines(self.dropout(self.norm(self.pooling(batch.tokens), batch.tokens.real)))  # (1-3)
        if not self.settings["transition"]:
            return e, None
        q = mean, log_variance = self.posterior(e)
        return mean + torch.randn_like(mean) * (log_variance / 2).exp() if self.training else mean, q  # (5)

    def state(self, batch: Batch) -> Tensor:
        """[B, H] at the last visit."""
        return batch.latest(self.states(batch)[0])

    def assignments(self, z: Tensor) -> Tensor:
        """[..., K] log o."""
        alpha = self.settings["alpha"]
        return torch.log_softmax(-(alpha + 1) / 2 * torch.log1p(self.centres(z) / alpha), -1)  # (9)

    def risk(self, z: Tensor, clustered: bool) -> Tensor:
        """[B, H] -> logits."""
        u = z
        if clustered:
            o = self.assignments(z).exp()
            s = torch.softmax(o, -1) if self.settings["equation_10"] else o  # (10)
            u = s @ self.centres.vectors  # (11)
        logits: Tensor = self.f9(u)  # (15)
        return logits

    def forward(self, batch: Batch) -> Tensor:
        return self.risk(self.state(batch), self.settings["clustering"])

    def loss(self, batch: Batch, clustered: bool) -> Tensor:
        z, q = self.states(batch)
        loss = batch.cross_entropy(self.risk(batch.latest(z), clustered))  # (16)
        if q:
            kl = batch.step_mean(divergence(q, self.prior(q[0])))
            loss = loss + self.settings["kl_weight"] * batch.mean(kl)  # (17)
        if clustered:
            loss = loss + self.settings["cluster_weight"] * cluster_loss(self.assignments(z), batch)
        return loss


class Dspcr(NeuralModel[Network]):
    card = ModelCard(
        name="dspcr",
        summary="A deep state-space model of visits that predicts through clusters of its latent states.",
        inputs=("encoder",),
        paper="DSPCR",
        reference="Niu et al., Annals of Operations Research 341(1):647-672, 2024",
        departures=(
            "Equation 10 is left out (s = o), as in the authors' code: a softmax of probabilities caps each weight at "
            "0.28 for K = 8. The ablation dspcr-equation-10 keeps it.",
            "Equation 12's denominator sums over all clusters, f is pooled over the batch's visits, and the target "
            "has no gradient. As printed, the assignments cancel.",
            "In equation 17 each KL term is added, with a tuned weight; as bracketed, the later ones are subtracted.",
            "An example adds the cross-entropy of its last visit only, so no label is copied to an earlier one. "
            "The KL and cluster terms average over its visits.",
            "f6 and f8 give log-variances, since a linear layer can give a negative deviation. "
            "Predictions use the posterior mean.",
            "The BiGRU of equation 4 and the prior of equations 7 and 8 read earlier states' means, as in the "
            "authors' code. The paper writes the states themselves.",
            "The backward half of that BiGRU reads only a timeline's first 16 states, which weigh most in its "
            "final state. Reading all would cost the square of the timeline's length.",
            "K is 2^labels, as in the paper, but kept within 4 to 32: one label would give only two clusters, and 25 "
            "labels millions. The paper's tasks keep their 8 and 16.",
            "It first trains without clusters, and the centres start from k-means of those states, "
            "much as the authors train in stages.",
            "The pooled vectors are batch-normalised, because an encoder's mean vectors differ little between notes.",
            "The default learning rate is the authors' earlier one for new weights; the paper's is the encoder's.",
        ),
        history=True,
        weighted=True,
        ablations={
            "dspcr-b": {"transition": False, "clustering": False},
            "dspcr-c": {"transition": False},
            "dspcr-half-k": {"cluster_factor": 0.5},
            "dspcr-double-k": {"cluster_factor": 2.0},
            "dspcr-equation-10": {"equation_10": True},
        },
        ablation_summaries={
            "dspcr-b": "Removes the clusters and the transition from one visit's state to the next.",
            "dspcr-c": "Removes the transition from one visit's state to the next, and keeps the clusters.",
            "dspcr-half-k": "Has half as many clusters.",
            "dspcr-double-k": "Has twice as many clusters.",
            "dspcr-equation-10": "Adds the second softmax of the paper's equation 10, which its code leaves out.",
        },
    )
    space = training_space(
        epochs=Setting(200, quick=24),
        batch_size=Setting(32, quick=48),
        learning_rate=Setting(3e-4, quick=7e-3, between=(3e-5, 3e-3), log=True, quick_among=(5e-3, 7e-3)),
        latent=Setting(384, quick=32),
        attention=Setting(384, quick=8),
        dropout=Setting(0.3, quick=0.2, between=(0.0, 0.5), quick_among=(0.1, 0.2, 0.3)),
        kl_weight=Setting(1e-4, between=(1e-6, 1e-3), log=True),
        cluster_weight=Setting(1.0, quick=0.1, between=(0.01, 1.0), log=True, quick_among=(0.03, 0.1)),
        alpha=Setting(10.0),
        backward_steps=Setting(16),
        transition=Setting(True),
        clustering=Setting(True),
        cluster_factor=Setting(1.0),
        equation_10=Setting(False),
    )

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings)

    def phases(self, network: Network) -> Sequence[Phase]:
        """With clusters, the two phases share the epochs."""

        def set_up(collect: Collect) -> None:
            network.centres.start_from(collect(network.state))

        plain = [Update(network.parameters(), lambda batch: network.loss(batch, clustered=False))]
        if not self.settings["clustering"]:
            return [Phase(plain)]
        clustered = [Update(network.parameters(), lambda batch: network.loss(batch, clustered=True))]
        first = self.settings["epochs"] // 2
        return [
            Phase(plain, epochs=first, logits=lambda batch: network.risk(network.state(batch), clustered=False)),
            Phase(clustered, set_up, epochs=self.settings["epochs"] - first),
        ]

    def reads_history(self) -> bool:
        return bool(self.settings["transition"])

    def clusters(self, examples: Examples) -> Clusters | None:
        if not self.settings["clustering"]:
            return None
        return self.network.centres.nearest(self.collect(self.network.state, examples))
