"""Runs in PyHealth's own environment: trains its RETAIN on a JSON file of samples, and prints the CPU time."""

import json
import sys
from pathlib import Path
from time import process_time

import torch
from pyhealth.datasets import create_sample_dataset, get_dataloader
from pyhealth.models import RETAIN
from pyhealth.trainer import Trainer

if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    torch.set_num_threads(1)
    dataset = create_sample_dataset(job["samples"], {"words": "nested_sequence"}, {"label": "binary"})
    loader = get_dataloader(dataset, batch_size=job["batch_size"], shuffle=True)
    trainer = Trainer(RETAIN(dataset, embedding_dim=job["width"]), device="cpu", enable_logging=False)
    trainer.train(loader, epochs=1, steps_per_epoch=2)  # Its lazy imports are not timed.
    began = process_time()
    trainer.train(loader, epochs=job["epochs"])
    print(process_time() - began)
