"""The time and memory that structured inputs add to the three hospital-acquired tasks.

python -m bench synth hospital --format mimic3 --real-size --patients 46520
python -m tests.benchmarks.structured_inputs hospital
"""

import multiprocessing
import resource
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from bench import records
from bench.core.events import events_file
from bench.core.features import FeatureOptions
from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.harness.store.cohort_files import load_cohort, save_cohort
from bench.harness.store.folder import Store
from bench.harness.training.cohorts import build_cohort
from bench.learn.features import featuriser

NAMES = ("haaki", "hapi", "haa")


def source_records(data, store):
    return records.read(records.recognise([data])[0], store.cache)


def build_cohorts(data, out):
    store = Store.open(out)
    for name in NAMES:
        cohort = build_cohort(TASKS.find(name), source_records(data, store), TaskOptions(folds=1))
        store.results.build("cohorts", name, lambda folder, cohort=cohort: save_cohort(store, cohort, folder))


def timed(name, work, *arguments):
    clock, processor = time.perf_counter(), time.process_time()
    work(*arguments)
    clock, processor = time.perf_counter() - clock, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{name:<14}{clock:8.1f} s on the clock{processor:8.1f} s of processor time{peak:6.2f} GB at most so far")


def make_inputs(data, out):
    store = Store.open(out)
    maker, source = featuriser("structured", FeatureOptions(), store.cache), source_records(data, store)
    timed("convert", source.parquet, "features")
    for name in NAMES:
        cohort, learned, applied = load_cohort(store, name), Path(mkdtemp(dir=out)), Path(mkdtemp(dir=out))
        events = cohort.events
        events = replace(events, file=partial(events_file, source, events.tables, events.query, events.key))
        cohort = replace(cohort, events=events)
        if name == NAMES[0]:
            timed("sort", events.file)
        timed(f"{name} learn", maker.learn, cohort, learned)
        timed(f"{name} apply", maker.apply, learned, cohort, applied)
        print(f"{len(cohort.examples):,} examples and {len(maker.open(learned, applied).columns):,} columns")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        arguments = Path(sys.argv[1]), Path(folder, "runs")
        cohorts = multiprocessing.Process(target=build_cohorts, args=arguments)  # so that its memory is not counted
        cohorts.start()
        cohorts.join()
        timed("in all", make_inputs, *arguments)
