"""Folds have the same notes and steps, so what does not depend on the split is made and stored once."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest

from bench.learn.contracts import Planted, tiny_encoder
from bench.learn.encoders import chunking, vectors
from bench.learn.features import affixes
from bench.text import batches
from tests.learn.features.cohorts import featurise


def folds(cache):
    cohort = Planted(train=24, valid=4, test=4, steps=2).cohort(cache)
    others = cohort.examples.drop_columns("split")
    splits = (pa.array(np.roll(cohort.examples["split"].to_numpy(), 8 * fold)) for fold in range(3))
    return [replace(cohort, examples=others.append_column("split", split)) for split in splits]


def spying(module, name):
    return patch.object(module, name, wraps=getattr(module, name))


def test_notes_are_annotated_and_split_once_for_all_folds_and_inputs(cache):
    with spying(batches, "_batches") as passes, spying(affixes, "affixes_of") as divided:
        for cohort in folds(cache):
            for name in ("words", "affixes", "observations", "mentions"):
                featurise(name, cohort, cache)
    words = [call.args[0] for call in divided.call_args_list]
    assert passes.call_count == 2 and len(words) == len(set(words)) > 0


@pytest.mark.parametrize(("mode", "copies"), [("frozen", 1), ("end-to-end", 1), ("staged", 3)])
def test_an_encoder_s_tokens_vectors_and_copy_are_made_once_unless_each_fold_trains_it(mode, copies, cache):
    options = {"encoder": tiny_encoder(cache), "encoder_mode": mode}
    with spying(chunking, "_tokenise") as tokenised, spying(vectors, "_frozen") as loaded:
        found = [featurise("encoder", cohort, cache, **options)[0] for cohort in folds(cache)]
    assert (tokenised.call_count, loaded.call_count) == (1, copies)
    assert len({encoded.table.tobytes() for encoded in found}) == copies
    assert len({(encoded.learned / "model.safetensors").stat().st_ino for encoded in found}) == copies
    assert len({file.stat().st_ino for file in cache.root.rglob("vectors.bin")}) == copies


def test_other_steps_of_the_same_notes_get_their_own_vectors_also_without_hard_links(cache, monkeypatch):
    def refuse(*given):
        raise OSError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    cohort = folds(cache)[0]
    backwards = replace(cohort, steps=cohort.steps.take(np.arange(len(cohort.steps))[::-1]))
    one, other = (featurise("encoder", each, cache, encoder=tiny_encoder(cache))[0] for each in (cohort, backwards))
    np.testing.assert_allclose(one.vectors(np.array([0])), other.vectors(np.array([len(cohort.steps) - 1])), atol=3e-3)
