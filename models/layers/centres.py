"""Cluster centres that start from k-means."""

import warnings

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from bench.core.model import Clusters

MOST_POINTS = 20_000
"""k-means reads a random sample of a larger training set."""


def cluster_count(labels: int) -> int:
    """K = 2^labels, within 4 to 32."""
    return 1 << min(max(labels, 2), 5)


class Centres(nn.Module):
    """K trainable vectors [K, D]. Called on points [..., D], it gives their squared distances [..., K]."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.zeros(count, width))

    def forward(self, points: Tensor) -> Tensor:
        return (points.float()[..., None, :] - self.vectors).square().sum(-1)

    def start_from(self, points: Tensor) -> None:
        """Move the centres to the k-means of these points [n, D]. It draws on torch's seed."""
        count, seed = len(self.vectors), int(torch.randint(1 << 31, ()))
        sample = np.random.default_rng(seed).permutation(len(points))[:MOST_POINTS]
        rows = points.detach().float().cpu().numpy()[np.resize(sample, max(count, len(sample)))]
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct points than centres.
            found = KMeans(count, n_init=3, random_state=seed).fit(rows).cluster_centers_
        self.vectors.detach().copy_(torch.from_numpy(found))

    def nearest(self, points: Tensor) -> Clusters:
        """Each point [n, D] in the cluster of its nearest centre."""
        points = points.float().cpu()
        distances = torch.cdist(points, self.vectors.detach().cpu(), compute_mode="donot_use_mm_for_euclid_dist")
        return Clusters(distances.argmin(1).numpy(), points.numpy(), len(self.vectors))
