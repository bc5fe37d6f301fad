"""Deep k-means, as Niu et al. describe it in Ann. Oper. Res. 341, 2024, section 4.2.

The last steps of B examples have the embeddings z [B, H]. k-means finds K centres among those of the training examples,
and an example's risk is read from its nearest centre alone.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from bench.core.examples import Examples
from bench.core.model import Clusters, ModelCard, Setting, Settings
from bench.learn.neural import Batch, Collect, NeuralModel, Phase, Shape, Update, training_space

from .layers.basic import risk_layer
from .layers.centres import Centres, cluster_count
from .layers.steps import POOLING, step_encoder


class Network(nn.Module):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        size = settings["latent"]
        self.steps = nn.Sequential(step_encoder(shape, settings, size), nn.Dropout(settings["dropout"]))
        self.centres, self.risk = Centres(cluster_count(shape.labels), size), risk_layer(size, shape)

    def embed(self, batch: Batch) -> Tensor:
        return batch.last_step(self.steps(batch.tokens))

    def directions(self) -> Tensor:
        """[H, labels] on the CPU: an orthonormal basis of the directions that the output layer reads."""
        basis: Tensor = torch.linalg.qr(self.risk.weight.detach().cpu().T).Q
        return basis

    def unclustered(self, batch: Batch) -> Tensor:
        logits: Tensor = self.risk(self.embed(batch))
        return logits

    def forward(self, batch: Batch) -> Tensor:
        z = self.embed(batch)
        centre = self.centres.vectors.index_select(0, self.centres(z).argmin(1))
        # The choice of a centre has no gradient. Adding zero lends it that of z, from which `explain` weighs the words.
        logits: Tensor = self.risk(centre + (z - z.detach()))
        return logits


class DeepKMeans(NeuralModel[Network]):
    card = ModelCard(
        name="deep-kmeans",
        summary="k-means on learned embeddings of the last step; each cluster has one risk.",
        inputs=("encoder",),
        paper="DSPCR",
        reference="Niu et al., Annals of Operations Research 341(1):647-672, 2024, section 4.2",
        departures=(
            "The paper does not say how the embedding is trained. The pooling of `dspcr` and the output layer first "
            "learn the labels; the output layer then reads the centres.",
            "k-means sees only the directions of the embedding that the output layer reads. The others outnumber "
            "them, so they would decide the clusters, and nothing trains them.",
            "k-means reads training notes only, where the paper says all notes.",
            "K is that of `dspcr`: 2^labels, within 4 to 32.",
        ),
        weighted=True,
    )
    space = training_space(
        learning_rate=Setting(1e-3, quick=1e-2, between=(1e-4, 3e-3), log=True, quick_among=(7e-3, 1e-2, 1.5e-2)),
        latent=Setting(384, quick=32, among=(32, 128, 384), quick_among=(32,)),
        dropout=Setting(0.3, quick=0.1, between=(0.0, 0.5), quick_among=(0.05, 0.1, 0.2)),
        **POOLING,
    )

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings)

    def phases(self, network: Network) -> Sequence[Phase]:
        def k_means(collect: Collect) -> None:
            # The centres agree in all other directions, so those play no part in which is nearest.
            z, basis = collect(network.embed).float().cpu(), network.directions()
            network.centres.start_from(z @ basis @ basis.T)

        learn = Update(network.parameters(), lambda batch: batch.cross_entropy(network.unclustered(batch)))
        return [Phase([learn], logits=network.unclustered), Phase(set_up=k_means)]

    def clusters(self, examples: Examples) -> Clusters:
        z = self.collect(self.network.embed, examples)
        return replace(self.network.centres.nearest(z), embedding=(z @ self.network.directions()).numpy())
