"""Chooses how to train an encoder on a GPU: packed and compiled, if that gives the same results as padded batches."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from .batch import ENCODER
from .loader import BatchLoader
from .tokens import Tokens
from .trainable import TrainableEncoder

SAMPLE_TOKENS = 1 << 12
"""About a batch's worth, since the compiler tunes its kernels to the first size that it sees."""
ROUNDING_TIMES, ROUNDING_FLOOR = 3, 1e-4
"""A packed form may stray from fp32 so many times as far as the padded one does, and this much more."""


def pack(trainable: TrainableEncoder, loader: BatchLoader) -> list[str]:
    """Set `trainable.packed`, and return a remark if it is not the compiled form. No weight or random state changes."""
    form = getattr(trainable.encoder, "packed", None)
    outcome = "on padded batches: its packed form"
    try:
        if form is None or (uncompiled := form(compiled=False)) is None:
            return ["The encoder was trained on padded batches: its kind cannot be packed."]
        sample = _sample(loader)
        exact = _results(TrainableEncoder(trainable.encoder, replace(trainable.device, mixed=False)), sample, None)
        allowed = ROUNDING_TIMES * _errors(_results(trainable, sample, None), exact) + ROUNDING_FLOOR
        for packed in (uncompiled, form(compiled=True)):
            if not (_errors(_results(trainable, sample, packed), exact) <= allowed).all():
                return [f"The encoder was trained {outcome} gave other results."]
            trainable.packed, outcome = packed, "without compiling: its compiled form"
    except Exception as error:  # a missing kernel, a missing compiler and a lack of memory each raise their own kind
        return [f"The encoder was trained {outcome} failed ({type(error).__name__})."]
    return []


def _sample(loader: BatchLoader) -> Tokens:
    """A few of the training steps, spread from the longest to the shortest."""
    steps = loader.examples.step_rows()
    lengths = loader.inputs[ENCODER].terms.lengths(steps)
    count = min(len(steps), max(2, int(SAMPLE_TOKENS / lengths.mean())))
    chosen = np.argsort(-lengths, kind="stable")[np.linspace(0, len(steps) - 1, count).astype(int)]
    return loader.tokens(loader.put(loader.token_arrays(steps[chosen])), ENCODER)


@torch.enable_grad()
def _results(trainable: TrainableEncoder, sample: Tokens, packed: nn.Module | None) -> tuple[Tensor, Tensor]:
    """Without dropout: the vectors, and the gradient of a fixed random sum of them."""
    vectors = trainable.encode(sample, packed, dropout=False)
    slopes = torch.randn(vectors.shape, generator=torch.Generator().manual_seed(0)).to(vectors.device)
    weights = [weight for weight in trainable.encoder.parameters() if weight.requires_grad]
    gradients = torch.autograd.grad(vectors, weights, slopes, materialize_grads=True)
    return vectors.detach(), torch.cat([gradient.flatten() for gradient in gradients])


def _errors(results: tuple[Tensor, Tensor], exact: tuple[Tensor, Tensor]) -> Tensor:
    return torch.stack([torch.dist(found, right) / right.norm() for found, right in zip(results, exact, strict=True)])
