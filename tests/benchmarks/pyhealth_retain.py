"""Runs in PyHealth's own environment. For each line of input it trains RETAIN, and answers with the CPU time."""

import json
import sys
from pathlib import Path
from time import process_time

if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr  # PyHealth prints and logs there from its import on.

    import torch
    from pyhealth.datasets import create_sample_dataset, get_dataloader
    from pyhealth.models import RETAIN
    from pyhealth.trainer import Trainer

    job = json.loads(Path(sys.argv[1]).read_text())
    torch.set_num_threads(1)
    dataset = create_sample_dataset(job["samples"], {"words": "nested_sequence"}, {"label": "binary"})
    loader = get_dataloader(dataset, batch_size=job["batch_size"], shuffle=True)
    for _ in sys.stdin:
        began = process_time()
        trainer = Trainer(RETAIN(dataset, embedding_dim=job["width"]), device="cpu", enable_logging=False)
        trainer.train(loader, epochs=job["epochs"])
        print(process_time() - began, file=answers, flush=True)
