"""Makes a phase's updates on batch after batch, by the fastest path that works."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from .batch import Batch
from .device import lacks_memory
from .feed import Arrays, Feed, bucket
from .graphs import Graphs, Waits
from .optimiser import Optimiser
from .spec import Update


class Stepper:
    """A batch that fails on a GPU is tried again on the next slower path, and the fit's remarks say so."""

    def __init__(
        self, updates: Sequence[tuple[Update, Optimiser]], feed: Feed, size: int, remark: Callable[[str], None]
    ) -> None:
        self.updates, self.feed, self.size, self.remark = updates, feed, size, remark
        self.tuned = feed.tuned
        self.graphs: Graphs | None = None

    def use_graphs(self, network: nn.Module) -> None:
        if self.tuned and not self.tuned.packed:
            self._without_graphs("the encoder's batches are padded")
        elif self._feels_padding(network):
            self._without_graphs("padding would reach a normalisation or a loss")
        else:
            self.graphs = Graphs(self.feed.device, self.remark)

    def __call__(self, arrays: Arrays) -> Tensor:
        """The mean loss of the batch's updates."""
        while True:
            try:
                return self._run(arrays)
            except Waits as waits:
                self._without_graphs("an update waits for a value from the GPU")
                return waits.loss
            except Exception as error:  # whatever the plain path raises too is raised in the end
                if not self._slow_down(error):
                    raise

    def _run(self, arrays: Arrays) -> Tensor:
        loss = None
        if self.graphs and self.tuned and len(arrays["ids"]) > self.tuned.kept_tokens:
            self.remark("Batches in which the encoder's activations are recomputed ran without CUDA graphs.")
        elif self.graphs:
            loss = self.graphs.run(self._update, bucket(arrays, self.size, fine=bool(self.tuned)))
        return self._update(self.feed.put(arrays)) if loss is None else loss

    def _update(self, tensors: dict[str, Tensor]) -> Tensor:
        batch, losses = self.feed.batch(tensors), []
        for update, optimiser in self.updates:
            if self.tuned:  # The last update may have moved the encoder, so its vectors are forgotten.
                batch = replace(batch, tokens=replace(batch.tokens))
            with self.feed.device.autocast():
                loss = update.loss(batch)
            optimiser.descend(loss, update.l1, batch.tokens.portable)
            losses.append(loss.detach().float())
        return torch.stack(losses).mean() if len(losses) > 1 else losses[0]

    def _slow_down(self, error: Exception) -> bool:
        """Give up one fast path, if any is left."""
        full, tuned = lacks_memory(error), self.tuned
        if self.graphs:
            self._without_graphs("the GPU ran out of memory" if full else "an update could not be captured")
        elif tuned and self.feed.device.bucketed and full and tuned.kept_tokens:
            tuned.save_memory()
            self.remark("The GPU ran out of memory, so the encoder read small groups and recomputed its activations.")
        elif tuned and tuned.packed:
            tuned.packed = None
            self.remark(f"The encoder went on with padded batches: its packed form failed ({type(error).__name__}).")
        else:
            return False
        return True

    def _without_graphs(self, reason: str) -> None:
        self.graphs = None  # This frees their memory.
        self.remark(f"Trained without CUDA graphs: {reason}.")

    @torch.no_grad()
    def _feels_padding(self, network: nn.Module) -> bool:
        """Whether a bucket's padding would reach a normalisation or a loss of this network."""
        if any(isinstance(module, nn.modules.batchnorm._BatchNorm) for module in network.modules()):
            return True
        network.eval()
        arrays = self.feed.arrays(np.arange(min(self.size, len(self.feed.examples))))
        plain, padded = self._steady(arrays), self._steady(bucket(arrays, 2 * len(arrays["share"])))
        losses = (update.loss for update, _ in self.updates)
        return not all(torch.allclose(loss(plain), loss(padded), rtol=1e-4, atol=1e-6) for loss in losses)

    def _steady(self, arrays: Arrays) -> Batch:
        """A trained encoder's rounding varies with the batch's shape, so a fixed vector for each id stands in."""
        batch = self.feed.batch(self.feed.put(arrays))
        if not self.tuned:
            return batch
        ids, width = batch.tokens.ids, self.feed.examples.steps.encoded.width
        vectors = torch.cos(ids[:, None] * torch.linspace(1, 3, width, device=ids.device))
        return replace(batch, tokens=replace(batch.tokens, read=lambda _: vectors))
