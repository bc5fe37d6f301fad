"""Fine-tunes an encoder on a task's training examples, under a plain head that is then thrown away."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from bench.core.cohort import Cohort
from bench.core.features import FeatureOptions
from bench.core.model import FitContext, ModelCard
from bench.learn.encoders.checkpoint import StagedCheckpoint
from bench.learn.encoders.chunked import ChunkedEncoder
from bench.learn.encoders.chunking import ChunkingConfig, write_tokens
from bench.learn.encoders.cost import staged_epochs
from bench.learn.encoders.network import save_network
from bench.learn.encoders.vectors import TokenVectors, write_vectors
from bench.learn.features import examples_of
from bench.learn.features.notes import scratch
from bench.learn.features.ragged import RaggedArray
from bench.learn.neural import Batch, NeuralModel, Shape
from bench.utils.cache import Cache

BATCH_SIZE = 16
BASE_RATE, BASE_WIDTH = 2e-5, 768
"""The usual learning rate for BERT-base. Narrower encoders want more."""


class _LabelAttention(nn.Module):
    """Each label attends over the tokens of the last step, so that one word of a long note can decide it."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention, self.evidence = nn.Linear(shape.width, shape.labels), nn.Linear(shape.width, shape.labels)
        self.evidence.bias.data.copy_(Tensor(shape.log_odds))

    def forward(self, batch: Batch) -> Tensor:
        tokens = batch.tokens
        return batch.last_step(
            tokens.sum(tokens.softmax(self.attention(tokens.vectors)) * self.evidence(tokens.vectors))
        )


class _FineTuning(NeuralModel[_LabelAttention]):
    card = ModelCard(name="staged", inputs=("encoder",))

    def build(self, shape: Shape) -> _LabelAttention:
        return _LabelAttention(shape)


def fine_tune(learned: Path, cohort: Cohort, options: FeatureOptions, cache: Cache) -> None:
    """Replace the encoder's weights in `learned`, and freeze it. Validation and test examples play no part."""
    config = ChunkingConfig.load(learned)
    with scratch(learned) as folder:
        write_tokens(learned, cohort, cache, folder)
        write_vectors(learned, RaggedArray.open(folder, np.int32), folder, 0, options.device)
        encoded = TokenVectors.open(learned, folder, options.device)
        train = examples_of(cohort, {"encoder": encoded}, cache).take(cohort.rows("train"))
        settings = {
            "epochs": staged_epochs(len(train)),
            "batch_size": BATCH_SIZE,
            "learning_rate": 1e-3,
            "encoder_learning_rate": min(BASE_RATE * (BASE_WIDTH / config.width) ** 2, 5e-4),
        }
        model = _FineTuning(settings, FitContext(0, options.device, options.threads))
        model.fit(train, train.take(np.zeros(0, np.int64)))
        assert isinstance(model.encoder, ChunkedEncoder)
        save_network(model.encoder.network.cpu(), learned)
    weights = sha256()
    for weight in model.encoder.parameters():
        weights.update(weight.detach().contiguous().numpy().data)
    StagedCheckpoint(weights.hexdigest(), [f"Fine-tuning the encoder: {remark}" for remark in model.remarks]).save(
        learned
    )
    replace(config, trainable=False).save(learned)
