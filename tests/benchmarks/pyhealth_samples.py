"""Runs in PyHealth's own environment: MIMIC-III files to a sample of tokenised notes for each admission."""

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
            notes = patient.get_events("noteevents", filters=[("hadm_id", "==", admission.hadm_id)])[-STEPS:]
            if words := [re.findall(r"\w+", note.text.lower())[:TOKENS] for note in notes]:
                label = int(admission.admission_type == "EMERGENCY")
                samples.append({"patient_id": patient.patient_id, "words": words, "label": label})
        return samples


if __name__ == "__main__":
    dataset = MIMIC3Dataset(sys.argv[1], ["noteevents"], cache_dir=sys.argv[2], num_workers=2)
    print(len(dataset.set_task(Emergency(), num_workers=2)))
