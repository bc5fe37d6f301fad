"""Five-fold cross-validation over a dataset's train and validation splits. Its test split is never read.

python -m tests.benchmarks.cross_validate codiesp PATH TRIALS history-xgboost tfidf-lr cantrip dspcr ensemble

Models run in the quick profile. Each fold learns its own vocabularies, and a sixth of its training patients choose
among the trials, stop the training and set the thresholds.
`xgboost-words` is a peer: untuned XGBoost on the counts of all words. `ensemble` blends the models named before it.
Each line after the first also gives its lead in MCC over the first, with a 95% interval from resampling patients.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

from bench import records
from bench.core.cohort import SPLITS
from bench.core.features import FeatureOptions
from bench.core.model import FitContext
from bench.core.registry import MODELS, TASKS
from bench.core.task import TaskOptions
from bench.harness.training.blend import choose_blend
from bench.harness.training.ensemble import blended
from bench.harness.training.search import propose
from bench.learn.encoders import locate
from bench.learn.features import examples_of, featuriser
from bench.learn.features.examples import patient_numbers
from bench.learn.features.notes import note_texts, step_notes
from bench.scoring.calibration import calibrate
from bench.scoring.metrics import macro_mcc
from bench.utils.cache import Cache

FOLDS = 5


def folds(cohort):
    patients = patient_numbers(cohort)
    draw = np.random.default_rng(0).permutation(patients.max() + 1)[patients] % (FOLDS * 6)
    for fold in range(FOLDS):
        split = np.where(draw % FOLDS == fold, "test", np.where(draw // FOLDS == fold, "valid", "train"))
        yield replace(cohort, examples=cohort.examples.drop_columns("split").append_column("split", pa.array(split)))


def peer_logits(cohort):
    notes, texts = step_notes(cohort).take(examples_of(cohort, {}).last), {}
    for ids, batch in note_texts(cohort.notes, notes.values):
        texts.update(zip(ids, batch.to_pylist(), strict=True))
    documents = np.array([" ".join(map(texts.get, ids)) for ids in np.split(notes.values, notes.offsets[1:-1])], object)
    train = cohort.rows("train")
    x = CountVectorizer(min_df=2).fit(documents[train]).transform(documents)
    return XGBClassifier(n_jobs=1).fit(x[train], cohort.labels()[train]).predict(x, output_margin=True)


def model_logits(name, cohort, fold, cache, trials):
    model_class, inputs = MODELS.find(name).load(), {}
    for kind in model_class.card.inputs:
        encoder = locate("google/bert_uncased_L-2_H-128_A-2") if kind == "encoder" else None
        maker = featuriser(kind, FeatureOptions(encoder=encoder), cache)
        learned = cache.build("learned", f"{kind}-{fold}", partial(maker.learn, cohort))
        inputs[kind] = maker.open(learned, cache.build(kind, str(fold), partial(maker.apply, learned, cohort)))
    examples, valid, finished, logits = examples_of(cohort, inputs), cohort.rows("valid"), [], []
    for _ in range(max(trials, 1)):
        settings = model_class.defaults("quick") | (propose(model_class.space, "quick", finished) if finished else {})
        model = model_class(settings, FitContext())
        model.fit(*(examples.take(cohort.rows(split)) for split in SPLITS[:2]))
        logits.append(model.predict(examples.unlabelled()))
        seen, y = logits[-1][valid], examples.y[valid]
        finished.append((settings, macro_mcc(calibrate(seen, y, "strict").decisions(seen), y)))
    return logits[np.argmax([score for _, score in finished])]


def ensemble_logits(cohort, members):
    valid, y = cohort.rows("valid"), cohort.labels()
    risks = np.stack([calibrate(logits[valid], y[valid], "strict").probabilities(logits) for logits in members])
    blend = choose_blend(risks[:, valid], y[valid], patient_numbers(cohort)[valid])
    logits = blended(risks[blend.members])
    logits[valid] = blend.valid_logits
    return logits


def lead(decisions, first, y, patients):
    draws = np.random.default_rng(0).integers(patients.max() + 1, size=(1000, patients.max() + 1))
    samples = (np.repeat(np.arange(len(y)), np.bincount(draw, minlength=len(draw))[patients]) for draw in draws)
    leads = [macro_mcc(decisions[rows], y[rows]) - macro_mcc(first[rows], y[rows]) for rows in samples]
    low, high = np.quantile(leads, [0.025, 0.975])
    return f"lead {macro_mcc(decisions, y) - macro_mcc(first, y):+.3f} ({low:+.3f} to {high:+.3f})"


def main(cache, task, path, trials, *names):
    source = records.recognise([Path(path)])[0]
    cohort = TASKS.find(task).load()().build(records.read(source, cache), TaskOptions())
    cohort = replace(cohort, examples=cohort.examples.take(np.union1d(cohort.rows("train"), cohort.rows("valid"))))
    y, members, first = cohort.labels(), [[] for _ in range(FOLDS)], None
    for name in names:
        aurocs, decisions = [], np.zeros(y.shape, bool)
        for fold, part in enumerate(folds(cohort)):
            if name == "xgboost-words":
                logits = peer_logits(part).reshape(y.shape)
            elif name == "ensemble":
                logits = ensemble_logits(part, members[fold])
            else:
                logits = model_logits(name, part, fold, cache, int(trials))
                members[fold].append(logits)
            valid, held = part.rows("valid"), part.rows("test")
            aurocs.append(roc_auc_score(y[held], logits[held]))
            decisions[held] = calibrate(logits[valid], y[valid], "strict").decisions(logits[held])
        against = "" if first is None else lead(decisions, first, y, patient_numbers(cohort))
        print(f"{name:20} AUROC {np.mean(aurocs):.3f}  MCC {macro_mcc(decisions, y):.3f}  {against}", flush=True)
        first = decisions if first is None else first


if __name__ == "__main__":
    with TemporaryDirectory(dir=".") as folder:
        main(Cache(Path(folder).resolve()), *sys.argv[1:])
