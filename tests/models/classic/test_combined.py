"""`combined` on notes, on structured data, and on both."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bench.learn.contracts import Planted, planted
from bench.utils.cache import Cache
from tests.models.classic.test_models import fitted

NOTES = ("ngrams", "mentions")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A case has both a word in its last note and a high value."""
    design = Planted(("last", "value"), train=300, valid=20, test=300, steps=1)
    both = planted((*NOTES, "structured"), Cache(tmp_path_factory.mktemp("combined")), design)
    return [replace(part, labels=part.y.min(1, keepdims=True)) for part in (both.train, both.valid, both.test)]


def reading(inputs, data):
    return [replace(part, steps=replace(part.steps, inputs={k: part.inputs[k] for k in inputs})) for part in data]


def test_it_beats_the_notes_alone_and_the_table_alone(data):
    def auroc(inputs):
        train, valid, test = reading(inputs, data)
        return roc_auc_score(test.y, fitted("combined", train, valid).predict(test))

    notes, table, both = map(auroc, (NOTES, ["structured"], [*NOTES, "structured"]))
    assert min(notes, table) > 0.7 and both > max(notes, table) + 0.05


def test_without_a_table_it_is_its_notes_only_form(data):
    train, valid, test = reading(NOTES, data)
    logits = [fitted(name, train, valid).predict(test) for name in ("combined", "combined-notes")]
    np.testing.assert_array_equal(*logits)


def test_it_explains_a_case_by_its_word_and_its_value(data):
    train, valid, test = data
    [found] = fitted("combined", train, valid).explain(test.take(np.flatnonzero(test.y)[:1]), 0)
    assert max(found.terms[0], key=found.terms[0].get) == "sepsis"
    assert max(found.structured.values()) > 0.3


def test_notes_that_add_nothing_leave_it_as_the_structured_model(data):
    train, valid, test = (
        replace(part, labels=(part.structured[:, [0]].toarray() > 0).astype(np.int8)) for part in data
    )
    combined, table = fitted("combined", train, valid), fitted("structured-xgboost", train, valid)
    np.testing.assert_array_equal(combined.predict(test), table.predict(test))
    assert "left out the notes" in combined.remarks[0]
