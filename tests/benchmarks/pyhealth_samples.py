"""Runs in PyHealth's own environment: MIMIC-III files to a sample of word ids for each admission."""

import re
import sys

from pyhealth.datasets import MIMIC3Dataset
from pyhealth.tasks import BaseTask

STEPS, TOKENS = 100, 300


class Emergency(BaseTask):
    task_name = "emergency"
    input_schema = {"words": "nested_sequence"}
    output_schema = {"label": "binary"}

    def __call__(self, patient):
        samples = []
        for admission in patient.get_events("admissions"):
            notes = patient.get_events("noteevents", filters=[("hadm_id", "==", admission.hadm_id)], return_df=True)
            texts = notes["noteevents/text"].tail(STEPS)
            # PyHealth pickles each sample, which is far cheaper if a word's repeats are one object.
            if words := [[*map(sys.intern, re.findall(r"\w+", text.lower())[:TOKENS])] for text in texts]:
                label = int(admission.admission_type == "EMERGENCY")
                samples.append({"patient_id": patient.patient_id, "words": words, "label": label})
        return samples


if __name__ == "__main__":
    data, cache, workers = sys.argv[1:]
    samples = MIMIC3Dataset(data, ["noteevents"], cache_dir=cache, num_workers=int(workers)).set_task(Emergency())
    print("\nready", flush=True)
    counts = [(int(sample["label"]), int(sample["words"].count_nonzero())) for sample in samples]
    print(len(counts), *map(sum, zip(*counts, strict=True)))
