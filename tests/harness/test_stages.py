"""Each stage's output beside its version number. If an output changes, stored results are stale: raise that number in
`bench/core/versions.py`, and then write the new pair here."""

import gzip

import numpy as np
import pyarrow.parquet as pq
import pytest
from torch import nn

from bench import records
from bench.core import versions
from bench.core.model import FitContext
from bench.core.registry import MODELS, TASKS
from bench.core.task import TaskOptions
from bench.learn.contracts import planted
from bench.learn.neural import NeuralModel
from bench.records.synthetic import write
from bench.scoring.calibration import calibrate
from bench.text import find_mentions
from bench.utils.cache import Cache
from bench.utils.serialise import digest

pytestmark = pytest.mark.xdist_group("stages")

EXPECTED = {
    "SYNTHETIC": (2, "f6a33a47a5a8e77a2be60b60"),
    "RECORDS": (3, "650e71b805b2c7eca3568f4c"),
    "TEXT": (2, "03be9d3c266de0c3db6945bf"),
    "COHORT": (2, "5e1ac45e00786462f1c11397"),
    "FEATURES": (3, "e99318d1d9c894e6b6aef3ea"),
    "ENCODER": (2, [-0.7686, -1.4512, 0.0652, 1.0586]),
    "TRAINING": (1, [-2.7298, 2.5187, 3.6628, -3.449]),
    "SCORING": (2, [0.9822, -0.5102, 0.3753]),
}
NOTE = """Past Medical History: asthma. Mother had breast cancer.
Exam: Denies fever, chills or cough. Possible pneumonia; at risk for a pressure
ulcer. Creatinine 2.1, seen by [**Name 12**]. Edema: none."""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("stages"))


@pytest.fixture(scope="module")
def hospital(cache):
    write(cache.root / "hospital", "mimic3", 120)
    return records.read(records.recognise([cache.root / "hospital"])[0], cache)


def rows(table):
    return sorted(map(str, table.to_pylist()))


def synthetic(cache, hospital):
    return digest(
        {
            role: gzip.decompress(file.read_bytes()).decode()
            for role, file in hospital.source.files.items()
            if file.name.endswith(".csv.gz")
        }
    )


def converted(cache, hospital):
    return digest(
        {name: rows(pq.read_table(hospital.parquet(name))) for name in ("visits", "notes", "diagnoses", "labs")}
    )


def text(cache, hospital):
    return digest(rows(find_mentions([NOTE], None)))


def cohort(cache, hospital):
    cohorts = [TASKS.find(name).load()().build(hospital, TaskOptions()) for name in ("haaki", "phenotype")]
    return digest([rows(table) for made in cohorts for table in (made.visits, made.examples)])


def features(cache, hospital):
    steps = planted(["observations", "words", "affixes"], cache).train.steps
    return digest([(terms.vocabulary, terms.ids.tolist()) for terms in steps.inputs.values()])


def encoder(cache, hospital):
    return planted(["encoder"], cache).train.steps.encoded.vectors(np.array([0]))[1, :4].tolist()


def training(cache, hospital):

    class Bag(nn.Module):
        def __init__(self, shape):
            super().__init__()
            self.table = nn.Embedding(shape.vocabulary, shape.labels)

        def forward(self, batch):
            return batch.last_step(batch.tokens.bag(self.table))

    class Plain(NeuralModel):
        card = MODELS.find("lr").card

        def build(self, shape):
            return Bag(shape)

    data, model = planted(["observations"], cache), Plain({"epochs": 2, "learning_rate": 0.05}, FitContext())
    model.fit(data.train, data.valid)
    return model.predict(data.test)[:4, 0].tolist()


def scoring(cache, hospital):
    logits = np.linspace(-3, 3, 40, dtype=np.float32)[:, None]
    found = calibrate(logits, (logits + 2 * np.sin(7 * logits) > 0.5).astype(np.int8), "strict")
    return [*found.temperature, *found.intercept, *found.threshold]


STAGES = {
    "SYNTHETIC": synthetic,
    "RECORDS": converted,
    "TEXT": text,
    "COHORT": cohort,
    "FEATURES": features,
    "ENCODER": encoder,
    "TRAINING": training,
    "SCORING": scoring,
}


@pytest.mark.parametrize("stage", [name for name in vars(versions) if name.isupper()])
def test_a_stage_s_output_changes_only_with_its_version(stage, cache, hospital):
    version, output = EXPECTED[stage]
    tolerance = 0.05 if stage == "ENCODER" else 1e-3  # processors differ in whether they use bf16
    assert (getattr(versions, stage), STAGES[stage](cache, hospital)) == (version, pytest.approx(output, abs=tolerance))
