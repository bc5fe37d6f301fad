"""One training step: a phase's updates on one batch, by the fastest path that works."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from .batch import ENCODER, Batch
from .buckets import bucket
from .device import lacks_memory
from .graphs import Graphs, HostSync
from .loader import Arrays, BatchLoader
from .optimiser import Optimiser
from .spec import Update


class TrainStep:
    """A batch that fails on a GPU is tried again on the next slower path, and the fit's remarks say so."""

    def __init__(
        self, updates: Sequence[tuple[Update, Optimiser]], loader: BatchLoader, size: int, remark: Callable[[str], None]
    ) -> None:
        self.updates, self.loader, self.size, self.remark = updates, loader, size, remark
        self.trainable = loader.trainable
        self.graphs: Graphs | None = None

    def use_graphs(self, network: nn.Module) -> None:
        if self.trainable and not self.trainable.packed:
            self._without_graphs("the encoder's batches are padded")
        elif self._is_padding_sensitive(network):
            self._without_graphs("padding would reach a normalisation or a loss")
        else:
            self.graphs = Graphs(self.loader.device, self.remark)

    def __call__(self, arrays: Arrays) -> Tensor:
        """The mean loss of the batch's updates."""
        while True:
            try:
                return self._run(arrays)
            except HostSync as sync:
                self._without_graphs("an update waits for a value from the GPU")
                return sync.loss
            except Exception as error:  # whatever the plain path raises too is raised in the end
                if not self._slow_down(error):
                    raise

    def _run(self, arrays: Arrays) -> Tensor:
        loss = None
        if self.graphs and self.trainable and len(arrays[f"{ENCODER}.ids"]) > self.trainable.kept_tokens:
            self.remark("Batches in which the encoder's activations are recomputed ran without CUDA graphs.")
        elif self.graphs:
            loss = self.graphs.run(self._update, bucket(arrays, self.size, fine=bool(self.trainable)))
        return self._update(self.loader.put(arrays)) if loss is None else loss

    def _update(self, tensors: dict[str, Tensor]) -> Tensor:
        batch, losses = self.loader.batch(tensors), []
        for update, optimiser in self.updates:
            if self.trainable:  # The last update may have moved the encoder, so its vectors are computed again.
                batch = batch.with_tokens()
            with self.loader.device.autocast():
                loss = update.loss(batch)
            optimiser.step(loss, update.l1, batch.tokens.static_shapes)
            losses.append(loss.detach().float())
        return torch.stack(losses).mean() if len(losses) > 1 else losses[0]

    def _slow_down(self, error: Exception) -> bool:
        """Give up one fast path, if any is left."""
        full, trainable = lacks_memory(error), self.trainable
        if self.graphs:
            self._without_graphs("the GPU ran out of memory" if full else "an update could not be captured")
        elif trainable and self.loader.device.bucketed and full and trainable.kept_tokens:
            trainable.save_memory()
            self.remark("The GPU ran out of memory, so the encoder read small groups and recomputed its activations.")
        elif trainable and trainable.packed:
            trainable.packed = None
            self.remark(f"The encoder went on with padded batches: its packed form failed ({type(error).__name__}).")
        else:
            return False
        return True

    def _without_graphs(self, reason: str) -> None:
        self.graphs = None  # This frees their memory.
        self.remark(f"Trained without CUDA graphs: {reason}.")

    @torch.no_grad()
    def _is_padding_sensitive(self, network: nn.Module) -> bool:
        """Whether the padding that `bucket` adds would change a normalisation or a loss of this network."""
        if any(isinstance(module, nn.modules.batchnorm._BatchNorm) for module in network.modules()):
            return True
        network.eval()
        arrays = self.loader.arrays(np.arange(min(self.size, len(self.loader.examples))))
        plain, padded = self._probe_batch(arrays), self._probe_batch(bucket(arrays, 2 * len(arrays["share"])))
        losses = (update.loss for update, _ in self.updates)
        return not all(torch.allclose(loss(plain), loss(padded), rtol=1e-4, atol=1e-6) for loss in losses)

    def _probe_batch(self, arrays: Arrays) -> Batch:
        """A batch for that test. A trained encoder's rounding varies with its shape, so fixed vectors stand in."""
        batch = self.loader.batch(self.loader.put(arrays))
        if not self.trainable:
            return batch
        ids, width = batch.inputs[ENCODER].ids, self.loader.examples.steps.encoded.width
        vectors = torch.cos(ids[:, None] * torch.linspace(1, 3, width, device=ids.device))
        return batch.with_vectors(vectors)
