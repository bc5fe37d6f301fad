"""CAMELOT, predictive clustering: Aguiar et al., ICML 2022, with the text encoder that the DSPCR paper gives it.

The Encoder turns the last steps of B examples into z [B, H]. The Identifier gives their cluster probabilities
pi [B, K], and the Predictor gives each of the K cluster vectors c [K, H] its risks [K, labels].
"""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.core.examples import Examples
from bench.core.model import Clusters, ModelCard, Setting, Settings
from bench.learn.neural import Batch, Collect, NeuralModel, Phase, Shape, Update, training_space

from .layers.basic import risk_layer
from .layers.centres import Centres, cluster_count
from .layers.steps import POOLING, step_encoder


def distribution_loss(log_pi: Tensor, batch: Batch) -> Tensor:
    """L_dist = -H(the batch's mean pi), which is lowest when all clusters are used alike."""
    mean = batch.mean(log_pi.exp())
    return (mean * mean.clamp(min=1e-12).log()).sum()


def separation_loss(centres: Centres) -> Tensor:
    """L_clus = -sum_ij |c_i - c_j|^2 / (K (K - 1))"""
    distances: Tensor = centres(centres.vectors)
    return -distances.sum() / (len(distances) * (len(distances) - 1))


class Network(nn.Module):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        size, hidden, count = settings["latent"], settings["hidden"], cluster_count(shape.labels)
        self.alpha, self.beta = settings["distribution_weight"], settings["separation_weight"]
        self.encoder = nn.Sequential(step_encoder(shape, settings, size), nn.Dropout(settings["dropout"]))
        self.identifier = nn.Sequential(nn.Linear(size, hidden), nn.ReLU(), nn.Linear(hidden, count))
        self.predictor = nn.Sequential(nn.Linear(size, hidden), nn.ReLU(), risk_layer(hidden, shape))
        self.centres = Centres(count, size)

    def z(self, batch: Batch) -> Tensor:
        return batch.last_step(self.encoder(batch.tokens))

    def log_pi(self, z: Tensor) -> Tensor:
        return torch.log_softmax(self.identifier(z).float(), -1)

    def mixture(self, log_pi: Tensor) -> Tensor:
        """The logits of y = sum_k pi_k sigmoid(Predictor(c_k)), as log y - log(1 - y)."""
        risks = self.predictor(self.centres.vectors).float()
        yes, no = ((log_pi[..., None] + functional.logsigmoid(each)).logsumexp(1) for each in (risks, -risks))
        return yes - no

    def forward(self, batch: Batch) -> Tensor:
        return self.mixture(self.log_pi(self.z(batch)))

    def unclustered(self, batch: Batch) -> Tensor:
        logits: Tensor = self.predictor(self.z(batch))
        return logits

    def k_means_loss(self, batch: Batch) -> Tensor:
        """The Identifier's cross-entropy on the k-means assignments."""
        with torch.no_grad():
            z = self.z(batch)
            nearest = self.centres(z).argmin(1, keepdim=True)
        return -batch.mean(self.log_pi(z).gather(1, nearest)[:, 0])

    def predictor_loss(self, batch: Batch) -> Tensor:
        """L_pred, for the updates that leave pi alone."""
        with torch.no_grad():
            log_pi = self.log_pi(self.z(batch))
        return batch.cross_entropy(self.mixture(log_pi))

    def identifier_loss(self, batch: Batch) -> Tensor:
        """L_pred + alpha L_dist"""
        log_pi = self.log_pi(self.z(batch))
        return batch.cross_entropy(self.mixture(log_pi)).add(distribution_loss(log_pi, batch), alpha=self.alpha)

    def centre_loss(self, batch: Batch) -> Tensor:
        """L_pred + beta L_clus"""
        return self.predictor_loss(batch).add(separation_loss(self.centres), alpha=self.beta)


class Camelot(NeuralModel[Network]):
    card = ModelCard(
        name="camelot",
        summary="Clusters of the last step, learned so that each cluster's vector predicts its members' labels.",
        inputs=("encoder",),
        paper="DSPCR",
        reference="Aguiar et al., ICML 2022",
        departures=(
            "As in the DSPCR paper, attention over a text encoder's tokens replaces the recurrent encoder. It is the "
            "pooling of `dspcr`, on the last step, and K is also that of `dspcr`.",
            "The prediction is the mixture of the clusters' risks, as in the authors' later code. The paper samples "
            "one cluster, which gives the Encoder and the Identifier no gradient.",
            "Each label has a sigmoid and a binary cross-entropy, since several can hold at once. Class weights are "
            "the task's, as for every model.",
            "The Identifier and the Predictor have one hidden layer of ReLUs, where the authors' code has one or two "
            "of sigmoids.",
            "The two stages of initialisation and the main training share one budget of epochs.",
        ),
        weighted=True,
    )
    space = training_space(
        epochs=Setting(100, quick=12),
        learning_rate=Setting(1e-3, quick=1e-2, between=(1e-4, 3e-3), log=True, quick_among=(7e-3, 1e-2)),
        latent=Setting(128, quick=32, among=(32, 64, 128, 256), quick_among=(32,)),
        hidden=Setting(30, among=(30, 60, 120), quick_among=(30,)),
        dropout=Setting(0.3, quick=0.1, between=(0.0, 0.6), quick_among=(0.05, 0.1, 0.2)),
        distribution_weight=Setting(0.01, between=(0.01, 1.0), log=True, quick_among=(0.01, 0.1)),
        separation_weight=Setting(1e-3, between=(1e-5, 1e-2), log=True, quick_among=(1e-3,)),
        **POOLING,
    )

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings)

    def phases(self, network: Network) -> Sequence[Phase]:
        """The paper's initialisation, then its three updates. Each phase has at least one of the epochs."""

        def k_means(collect: Collect) -> None:
            network.centres.start_from(collect(network.z))

        def weights(*parts: nn.Module) -> list[nn.Parameter]:
            return list(chain.from_iterable(part.parameters() for part in parts))

        encoder, identifier, predictor = network.encoder, network.identifier, network.predictor
        pretrain = Update(weights(encoder, predictor), lambda batch: batch.cross_entropy(network.unclustered(batch)))
        identify = Update(weights(identifier), network.k_means_loss)
        updates = [
            Update(weights(predictor), network.predictor_loss),
            Update(weights(encoder, identifier), network.identifier_loss),
            Update(weights(network.centres), network.centre_loss),
        ]
        epochs = self.settings["epochs"]
        first, second = max(1, epochs // 2), max(1, epochs // 6)
        return [
            Phase([pretrain], epochs=first, logits=network.unclustered),
            Phase([identify], k_means, epochs=second, stop_on=network.k_means_loss),
            Phase(updates, epochs=max(1, epochs - first - second)),
        ]

    def clusters(self, examples: Examples) -> Clusters:
        network = self.network
        z = self.collect(network.z, examples)
        with self.device.working(), torch.no_grad():
            likeliest = network.log_pi(z.to(self.device.place)).argmax(1).cpu()
        return Clusters(likeliest.numpy(), z.numpy(), len(network.centres.vectors))
