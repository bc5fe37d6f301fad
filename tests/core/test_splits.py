from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.core.splits import NEW_PATIENTS, HoldOut
from bench.core.task import TaskCard, TaskOptions

START = datetime(2024, 1, 1)
ROWS = st.lists(
    st.tuples(st.integers(0, 40), st.sampled_from([0, 0, 1, None]), st.sampled_from("abcdef"), st.integers(0, 50)),
    min_size=20,
    max_size=80,
    unique_by=lambda row: (row[0], row[3]),
)


def table(rows, split=None):
    """From (id, label, site, day). Two ids in a row are one person."""
    ids, labels, sites, days = zip(*rows, strict=True)
    times = pa.array([START + timedelta(days=day) for day in days])
    return pa.table(
        {
            "patient_id": list(map(str, ids)),
            "person": [str(number // 2) for number in ids],
            "time": times,
            "label_time": times,
            "split": pa.array(split or [None] * len(rows), pa.string()),
            "label:x": pa.array(labels, pa.int8()),
            "subgroup:Site": sites,
        }
    )


def people(count, cases):
    return [(2 * number, int(number < cases), "ab"[number % 2], 0) for number in range(count)]


def sets(rows, **options):
    """The set of each row, or None."""
    split = TaskOptions(**options).splitter.split(rows)
    return np.where(np.logical_or.reduce([np.zeros(len(rows), bool), *split.left_out.values()]), None, split.names)


@pytest.mark.parametrize("options", [{"folds": 3}, {"folds": 2, "split_by": "site"}])
@given(ROWS)
def test_each_person_is_tested_once_and_is_never_on_two_sides(options, rows):
    rows = table(rows)
    person, site = rows["person"].to_numpy(), rows["subgroup:Site"].to_numpy()
    assume(len(set(person)) > 8 and len(set(site)) == 6)
    try:
        folds = [sets(rows, fold=fold, **options) for fold in range(options["folds"])]
    except UserError:
        assume(False)
    for names in folds:
        assert len({(who, name) for who, name in zip(person, names, strict=True) if name}) == len(set(person))
        assert "split_by" not in options or not set(site[names == "test"]) & set(site[names == "train"])
    assert (sum(names == "test" for names in folds) == folds[0].astype(bool)).all()


@pytest.mark.parametrize("options", [{"folds": 3, "fold": 1}, {"split_by": "site"}, {"split_date": "2024-01-25"}])
@given(ROWS, st.randoms())
def test_neither_test_labels_nor_the_order_change_a_split(options, rows, random):
    try:
        names = sets(table(rows), **options)
    except UserError:
        assume(False)
    changed = [
        (a, random.choice([0, 1]) if name == "test" else b, *c) for (a, b, *c), name in zip(rows, names, strict=True)
    ]
    assert sets(table(changed[::-1]), **options)[::-1].tolist() == names.tolist()


@given(st.integers(10, 60), st.integers(1, 6), st.integers(0, 4))
def test_training_and_validation_have_both_classes_where_they_can(count, cases, fold):
    rows = table(people(count, cases))
    names, labels = sets(rows, folds=5, fold=fold), rows["label:x"].to_numpy()
    for value in (0, 1):
        holding = set(names[(labels == value) & (names != "test")])
        assert holding == set(["train", "valid"][: ((labels == value) & (names != "test")).sum()])


@pytest.mark.parametrize(
    ("count", "cases", "options", "hold_out", "kind"),
    [
        (4000, 1999, {}, None, "folds"),
        (4000, 2001, {}, None, "folds"),
        (4000, 2000, {}, None, "hold-out"),
        (100, 50, {"folds": 1}, None, "hold-out"),
        (100, 50, {}, HoldOut(), "hold-out"),
        (100, 50, {"folds": 2}, HoldOut(), "folds"),
    ],
)
def test_folds_are_the_default_where_cases_are_few(count, cases, options, hold_out, kind):
    assert TaskOptions(**options).splitter.preferring(hold_out).split(table(people(count, cases))).kind == kind


def test_a_given_split_is_kept_unless_another_is_asked_for():
    rows = table(people(20, 10), ["train", "valid", "test", "test"] * 5)
    assert sets(rows).tolist() == sets(rows, folds=1).tolist() == rows["split"].to_pylist()
    assert "The data's own split is not used." in TaskOptions(folds=2).splitter.split(rows).remarks


def test_the_later_of_a_person_s_ids_leaves_a_given_split():
    rows = [(0, 1, "a", 5), (1, 1, "a", 2), (2, 0, "a", 0), (3, 0, "a", 0), (4, 0, "a", 0), (5, 0, "a", 1)]
    given = ["train", "test", "test", "train", "valid", "valid"]
    assert sets(table(rows, given)).tolist() == [None, "test", "test", None, "valid", "valid"]


def test_sites_are_dealt_by_size():
    sites = "a" * 10 + "b" * 6 + "c" * 3 + "d"
    split = TaskOptions(split_by="SITE", folds=2).splitter.split(
        table([(2 * n, n % 2, s, 0) for n, s in enumerate(sites)])
    )
    assert (split.columns["fold"].to_pylist(), split.subgroup) == ([0] * 10 + [1] * 10, "Site")


def test_a_patient_may_span_the_date_and_is_then_not_new():
    rows = table([(0, 1, "a", 0), (1, 0, "a", 31), (2, 0, "a", 31), (4, 0, "a", 30)])
    split = TaskOptions(split_date="2024-02").splitter.split(rows)
    assert split.names.tolist() == ["train", "test", "test", "train"]
    assert split.columns[NEW_PATIENTS].to_pylist() == [True, False, True, True]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"folds": 0}, "whole number"),
        ({"folds": 21}, "fewer people"),
        ({"folds": 3, "split_by": "site"}, "fewer groups"),
        ({"split_by": "sight"}, "Choose from: Site"),
        ({"split_by": "site", "folds": 1}, "two folds"),
        ({"split_by": "site", "split_date": "2024"}, "different ways"),
        ({"folds": 2, "split_file": "test.csv"}, "different ways"),
        ({"split_date": "01/02/2024"}, "YYYY-MM-DD"),
        ({"split_date": "2024-02-30"}, "YYYY-MM-DD"),
        ({"split_date": "2025"}, "on or after 2025-01-01"),
        ({"split_date": date(2024, 1, 1)}, "before 2024-01-01"),
        ({"horizon": float("nan")}, "--horizon"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(options, said):
    with pytest.raises(UserError, match=said):
        sets(table(people(20, 10)), **options)


def test_a_card_names_tables_or_formats():
    by_tables, by_format = (
        TaskCard(name="x", summary="", **given) for given in ({"needs": ("visits",)}, {"sources": ("n2c2",)})
    )
    assert by_tables.reads("omop", ["notes", "visits"]) and not by_tables.reads("tables", ["notes"])
    assert by_format.reads("n2c2", []) and not by_format.reads("mimic3", ["notes"])
