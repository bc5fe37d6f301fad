"""`run --learning-curve`: fits on nested shares of the people."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import api
from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.harness.boards.load import summary_of
from bench.harness.plan import SHARES, RunPlan
from bench.harness.pretrained import Pretrained
from bench.harness.store.cleanup import clear_cache, prune_results
from bench.harness.store.folder import Store
from bench.harness.store.manifest import manifests
from bench.harness.training.shares import with_share
from tests.harness.support import started, write_ward

SPY = """
from bench.core.model import ModelCard
from bench.models.prevalence import Prevalence


class Spy(Prevalence):
    card = ModelCard(name="spy", inputs=("words",), seeded=False)

    def fit(self, train, valid):
        assert len(train) > {least}
        with open("{log}", "a") as log:
            print([len(train), len(valid), len(train.steps.words.vocabulary)], file=log)
        super().fit(train, valid)
"""


def spy(folder, least=0):
    (folder / "spy.py").write_text(SPY.format(log=folder / "started", least=least))
    return f"{folder / 'spy.py'}:Spy"


def curve(out, model):
    store = Store.existing(out)
    return summary_of(store, manifests(store)[0]).row(model).learning_curve


@given(st.lists(st.tuples(st.integers(0, 40), st.booleans()), min_size=1, max_size=120))
def test_shares_are_nested_keep_people_whole_and_keep_their_part_of_the_cases(examples):
    person, label = np.array(examples).T
    split = np.array(["train", "train", "valid", "test"])[person % 4]
    table = pa.table({"patient_id": person.astype(str), "split": split, "labels": label[:, None].tolist()})
    cohort, before = Cohort(("y",), None, table, None, None, {}), set()
    for share in *SHARES, 1:
        part = with_share(cohort, share)
        assert part.rows("test").tolist() == cohort.rows("test").tolist()
        kept = np.append(part.rows("train"), part.rows("valid"))
        assert before <= set(kept) == set(np.flatnonzero(np.isin(person, person[kept])))
        cases = [len(set(person[rows][label[rows] > 0])) for rows in (part.rows("train"), cohort.rows("train"))]
        assert cases[0] == np.ceil(share * cases[1])
        before = set(kept)


def test_a_curve_adds_only_its_own_fits_and_stays_on_the_board(run, counter, out, tmp_path):
    plain, fits = run([counter, "prevalence"]), len(started(tmp_path))
    assert run([counter, "prevalence"], learning_curve=True).equals(plain)
    assert len(started(tmp_path)) == fits + 2 * len(SHARES)
    run(counter)
    clear_cache(Store.existing(out))
    prune_results(Store.existing(out))
    points = curve(out, "counter")
    assert [point.share for point in points] == [*SHARES, 1]
    assert points[0].scores["auroc"].mean < points[-1].scores["auroc"].mean == plain.auroc["counter"]
    assert all(point.scores["mcc"].low < point.scores["mcc"].high for point in points)
    assert curve(out, "prevalence") == []
    run(counter, learning_curve=True)
    assert len(started(tmp_path)) == fits + 2 * len(SHARES)


def test_a_share_s_vocabulary_is_of_its_own_people(run, tmp_path):
    def own_word(number):
        """It is shared by two training people."""
        return "x" + "".join("abcdefghij"[int(digit)] for digit in str(number // 4))

    run(spy(tmp_path), data=(write_ward(tmp_path / "ward", extra=own_word),), learning_curve=True)
    train, valid, words = np.array(sorted(map(json.loads, set(started(tmp_path))))).T
    assert train == pytest.approx([15, 30, 60, 120], abs=2)
    assert valid == pytest.approx([8, 15, 30, 60], abs=2)
    assert words[0] <= words[1] < words[2] < words[3]


def test_a_share_that_fails_costs_the_row_only_that_point(run, out, tmp_path):
    assert run(spy(tmp_path, least=20), learning_curve=True).status["spy"] == "ok"
    assert [point.share for point in curve(out, "spy")] == [0.25, 0.5, 1]


def test_only_an_encoder_that_is_fine_tuned_is_made_again_for_a_share(ward, out):
    (whole,) = RunPlan.of("custom", "lr", api.RunOptions(data=(ward,), out=out)).experiments
    encoder = Pretrained("tiny", out, "hash", "")
    for mode, again in ("frozen", False), ("staged", True):
        own = replace(whole, features=replace(whole.features, encoder_mode=mode)).using(encoder, None)
        assert (replace(own, share=0.5).input_key("encoder") != own.input_key("encoder")) == again


def test_it_needs_the_test_set():
    with pytest.raises(UserError, match="validation-only"):
        api.RunOptions(learning_curve=True, validation_only=True)
