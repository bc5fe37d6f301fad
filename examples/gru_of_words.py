"""A neural model of your own: python -m bench check-model examples/gru_of_words.py:GruOfWords"""

from torch import Tensor, nn

from bench.core.model import ModelCard, Setting
from bench.learn.neural import Batch, NeuralModel, Shape, training_space


class Network(nn.Module):
    def __init__(self, shape: Shape, width: int) -> None:
        super().__init__()
        self.words = nn.Embedding(shape.vocabulary, width)
        self.attention = nn.Linear(width, 1)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.risk = nn.Linear(width, shape.labels)

    def forward(self, batch: Batch) -> Tensor:
        tokens = batch.tokens
        words = tokens.embed(self.words)  # [N words, width]
        weights = tokens.softmax(self.attention(words)[:, 0])  # [N]
        notes = tokens.sum(words, weights)  # [S steps, width]
        states, _ = self.gru(batch.timelines(notes))  # [B examples, T, width]
        logits: Tensor = self.risk(batch.latest(states))  # [B, labels]
        return logits


class GruOfWords(NeuralModel[Network]):
    card = ModelCard(name="gru-of-words", summary="Attention over words, then a GRU.", inputs=("words",), history=True)
    space = training_space(width=Setting(64, quick=32, among=(32, 64, 128)))

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings["width"])
