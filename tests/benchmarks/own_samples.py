"""NoteRisk's side of `test_samples.py`: what `run` does before it trains `retain`, for a task of one's own."""

import sys
from pathlib import Path

import numpy as np

from bench.core.task import Task, TaskCard, TaskOptions
from bench.harness.options import RunOptions
from bench.harness.plan import RunPlan
from bench.harness.training.cohorts import cohort_of
from bench.harness.training.featurise import Featurisation
from bench.tasks.common.labelled import labelled_cohort

STEPS, TOKENS = 100, 300
LABELS = """SELECT patient_id, visit_id, lower(admission_type) = 'emergency' AS "label:emergency" FROM visits"""


class Emergency(Task):
    card = TaskCard(name="emergency", summary="Was it an emergency admission?", sources=("mimic3",))

    def build(self, records, options):
        return labelled_cohort(records, options, records.connect("visits").sql(LABELS).to_arrow_table(), own_visit=True)


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    options = RunOptions(data=(data,), out=out, max_tokens=TOKENS, task=TaskOptions(max_steps=STEPS))
    (experiment,) = RunPlan.of([f"{__file__}:Emergency"], ["retain"], options).experiments
    splits = Featurisation.of(experiment).split_examples({"words": experiment.input_key("words")})
    print("ready", flush=True)
    parts = splits.train, splits.valid, splits.test
    words = splits.train.steps.words.lengths(np.concatenate([part.step_rows() for part in parts]))
    print(sum(map(len, parts)), cohort_of(experiment).labels().sum(), words.sum())
