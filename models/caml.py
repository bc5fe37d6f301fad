"""CAML, convolutional attention for multi-label classification: Mullenbach et al., NAACL 2018.

It reads the last step alone. N tokens X [N, d_e] become H [N, d_c]; each label l attends over them, alpha_l [N], and
reads its own vector v_l [d_c]. The equations stand in `layers/convolution.py`, which `concare.py` shares.
"""

from torch import Tensor, nn

from bench.core.model import ModelCard, Setting, Settings
from bench.learn.neural import Batch, Shape, training_space

from .layers.attention import AttentiveModel
from .layers.convolution import ON_AN_ENCODER, ON_WORDS, LabelRisk, LabelVectors

SPACE = training_space(
    epochs=Setting(200, quick=12),
    patience=Setting(10, quick=4),
    batch_size=Setting(16, quick=32),
    learning_rate=Setting(1e-3, quick=1e-2, between=(1e-4, 3e-3), log=True, quick_among=(7e-3, 1e-2, 1.5e-2)),
)


class Network(nn.Module):
    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        self.steps, self.risk = LabelVectors(shape, settings), LabelRisk(settings["filters"], shape)

    def forward(self, batch: Batch) -> Tensor:
        v = batch.last_step(self.steps(batch.tokens))  # [B, labels, d_c]
        logits: Tensor = self.risk(v)  # beta_l . v_l + b_l
        return logits


class Caml(AttentiveModel[Network]):
    card = ModelCard(
        name="caml",
        summary="A convolution over the last step's words, with attention for each label.",
        inputs=("words",),
        paper="DSPCR",
        reference="Mullenbach et al., NAACL 2018",
        departures=(
            "Attention covers a note's own words only. The authors' code also attends to padding, so its risks vary "
            "with the batch.",
            "Word vectors start at random and are learned with the labels, where the authors start them from word2vec.",
            "There is no description regulariser (DR-CAML), as labels need not have descriptions.",
            "The default learning rate is the DSPCR paper's, and training stops on validation AUROC: the authors' "
            "precision at 8 needs more labels than these tasks have.",
        ),
        weighted=True,
    )
    space = SPACE | ON_WORDS

    def build(self, shape: Shape) -> Network:
        return Network(shape, self.settings)


class BertCaml(Caml):
    card = ModelCard(
        name="bert-caml",
        summary="CAML on a text encoder's token vectors.",
        inputs=("encoder",),
        paper="DSPCR",
        reference="Mullenbach et al., NAACL 2018",
        departures=(
            "The DSPCR paper says only that the encoder replaces CAML's. Here it takes the embedding table's place, "
            "and the filters' default width is one token, since its vectors already hold their context. Tuning tries "
            "wider ones.",
            "Otherwise as `caml`.",
        ),
        weighted=True,
    )
    space = SPACE | ON_AN_ENCODER
