import json
from dataclasses import replace
from itertools import chain, combinations, compress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.core.results import Count
from bench.report.console import json_rows
from bench.report.disclosure import Guard
from bench.report.groups import describe_clusters, risk_bins
from bench.report.pages import publish
from bench.report.summary import summarise
from bench.report.withholding import withhold
from bench.scoring.bootstrap import Predictions
from tests.report.boards import answers, board, row


def public(truth, synthetic=False, **head):
    return withhold(summarise(board(truth, [row("lr", truth, 1, seeds=1)], synthetic=synthetic, **head)))


def by_size(**sizes):
    return np.repeat(list(sizes), list(sizes.values()))


def names(division):
    return [group["name"] for group in division["groups"]]


def safe(*counts):
    return all(count == 0 or count > 10 for count in counts)


@pytest.mark.parametrize("kind", [0, 1])
@pytest.mark.parametrize(("patients", "small"), [(0, False), (1, True), (10, True), (11, False)])
def test_a_group_is_small_by_its_patients_not_its_examples(kind, patients, small):
    patient = np.repeat(np.arange(100), 20)
    labels = np.where(patient < patients, kind, 1 - kind).astype(np.int8)[:, None]
    assert Guard(patient, labels, real=True).small(np.arange(2000)) == small


def test_a_small_subgroup_takes_a_second_with_it_and_is_named_nowhere(tmp_path):
    truth = replace(answers(600, visits=1), subgroups={"site": by_size(North=400, Southport=193, Tinyville=7)})
    summary = summarise(board(truth, [row("lr", truth, 1)], synthetic=False))
    assert names(withhold(summary)["subgroups"][0]) == ["North"]
    publish([summary], tmp_path)
    for file in tmp_path.rglob("*.*"):
        assert not any(name in file.read_text() for name in ("Tinyville", "Southport"))
    assert "withheld" in (tmp_path / "ward/strict-quick/hapi.md").read_text().split("site: (the rest)")[1][:30]
    assert len(public(truth, synthetic=True)["subgroups"][0]["groups"]) == 3


@pytest.mark.parametrize("order", [1, -1])
def test_a_column_that_divides_another_does_not_give_a_small_group_away(order):
    columns = {"region": by_size(east=305, west=295), "site": by_size(a=300, b=5, c=150, d=145)}
    truth = replace(answers(600, visits=1), subgroups=dict(list(columns.items())[::order]))
    shown = {name for division in public(truth)["subgroups"] for name in names(division)}
    assert "c" in shown
    assert not {"east", "a"} <= shown
    assert not {"a", "c", "d"} <= shown
    assert not {"west", "a"} <= shown


@settings(max_examples=200)
@given(st.data())
def test_no_sum_or_difference_of_shown_groups_is_a_small_group(data):
    """Columns that nest or cross in any way, against linear algebra."""
    sizes = data.draw(st.lists(st.sampled_from([3, 6, 20, 50, 90]), min_size=2, max_size=7))
    column = st.lists(st.integers(0, 3), min_size=len(sizes), max_size=len(sizes))
    columns = [np.repeat(values, sizes) for values in data.draw(st.lists(column, min_size=1, max_size=4))]
    divisions = [[values == value for value in np.unique(values)] for values in columns]
    guard = Guard(np.arange(sum(sizes)), np.zeros((sum(sizes), 1), np.int8), real=True)
    groups, verdicts = [*chain(*divisions)], chain(*guard.releasable(divisions))
    known = [np.ones(sum(sizes)), *compress(groups, verdicts)]
    for group in groups:
        if sum(sizes) > 10 >= group.sum():
            assert np.linalg.matrix_rank([*known, group]) > np.linalg.matrix_rank(known)


def test_two_groups_less_a_third_do_not_give_a_small_one():
    parts = np.repeat(np.arange(4), [20, 3, 20, 12])
    divisions = [[np.isin(parts, some) for some in d] for d in ([[0, 2], [1], [3]], [[0, 1], [2], [3]])]
    first, second = Guard(np.arange(55), np.zeros((55, 1), np.int8), real=True).releasable(divisions)
    assert (first[0], second[0], second[1]) == (True, True, False)


def test_a_sensitivity_subset_that_drops_few_patients_is_withheld():
    place = np.arange(600)
    subsets = {"few dropped": place >= 4, "few kept": place < 4, "half": place % 2 == 0, "all": place >= 0}
    found = public(replace(answers(600, visits=1), subgroups={}, sensitivity=subsets))
    assert [subset["name"] for subset in found["sensitivity"] if subset["groups"]] == ["half", "all"]


def test_a_rare_label_leaves_no_trace_in_any_average():
    """The published board is the same whichever few patients have the label."""
    truth = answers(150, labels=3, visits=1)
    rows, found = [row("lr", truth, 1, clusters=2)], []
    for positives in (3, 9):
        truth.labels[:, 1] = np.arange(150) < positives
        summary = summarise(board(truth, rows, synthetic=False))
        found.append(withhold(summary))
        assert json_rows(summary)[0]["mcc"] != pytest.approx(json_rows(found[-1])[0]["mcc"], abs=1e-3)
    assert found[0] == found[1]
    assert found[0]["withheld_labels"] == ["label1"]
    assert [label["name"] for label in found[0]["labels"]] == ["label0", "label2"]


def test_a_small_test_set_publishes_nothing_that_depends_on_it(tmp_path):
    files = []
    for patients, seed in (8, 1), (10, 2):
        summary = summarise(board(answers(patients, seed=seed), synthetic=False))
        for stored in summary["publishable"]["rows"]:
            stored["cost"] = stored["cost"] and stored["cost"] | {"fit_seconds": 1, "predict_seconds": 1}
        assert json_rows(summary)[0]["mcc"] > 0
        publish([summary], tmp_path)
        files.append({file: file.read_bytes() for file in tmp_path.rglob("*.*")})
    assert files[0] == files[1]
    assert "every score is withheld" in (tmp_path / "ward/strict-quick/hapi.md").read_text()


@pytest.fixture(scope="module")
def real():
    truth = answers(100)
    return summarise(board(truth, [row("lr", truth, 1)], synthetic=False))


@given(st.lists(st.one_of(st.integers(0, 12), st.integers(0, 300)), min_size=1, max_size=6))
def test_no_withheld_count_of_the_flow_follows_from_the_total(real, sizes):
    flow = [{"rule": str(rule), "visits": size, "patients": size} for rule, size in enumerate(sizes)]
    found = withhold(real | {"head": real["head"] | {"flow": flow}})
    shown = [count["visits"] for count in (*found["head"]["flow"], found["head"]["included"])]
    hidden = [size for size, value in zip([*sizes, 1500], shown, strict=True) if value is None]
    assert safe(*(value for value in shown if value is not None))
    assert hidden == [] if safe(*sizes) else len(hidden) > 1 and sum(hidden) > 12
    assert (found["rows"][0]["cost"]["trained_per_second"] is None) == (shown[-1] is None)


def test_the_flows_second_cell_is_not_a_rule_that_other_tasks_share():
    flow = {"under 15": Count(40, 40), "short stay": Count(30, 4), "present on admission": Count(500, 450)}
    found = public(answers(100), flow=flow)["head"]
    assert [step["visits"] for step in found["flow"]] == [40, None, None]
    assert found["included"] == {"visits": 1500, "patients": 1200}


@given(st.integers(0, 1000), st.integers(60, 900), st.floats(0.1, 0.9))
def test_no_two_points_of_a_curve_enclose_few_patients(seed, patients, threshold):
    truth = answers(patients, visits=1, seed=seed)
    guard, risk, y = Guard(truth.person, truth.labels, real=True), truth.true_risk, truth.labels
    if guard.small(truth.person):
        return
    bins = risk_bins(Predictions(risk, risk, risk >= threshold), 0, guard)
    points = np.cumsum([(0, 0), *((one["positives"], one["examples"] - one["positives"]) for one in bins)], 0)
    assert points[-1].sum() == patients
    assert all(safe(*(b - a)) for a, b in combinations(points, 2))
    chosen = np.array([y[risk >= threshold].sum(), (1 - y)[risk >= threshold].sum()])
    assert all(safe(*abs(chosen - point)) for point in points[1:-1])


@given(st.integers(0, 1000), st.integers(2, 7))
def test_clusters_and_moves_leave_no_small_remainder(seed, count):
    truth = answers(300, visits=2, seed=seed)
    model, guard = row("dspcr", truth, 1, seeds=1, clusters=count), Guard(truth.person, truth.labels, real=True)
    fits = [fit for (fit,) in model[1].fits]
    found = describe_clusters(model[0], fits, truth, guard)
    shown = [profile["cluster"] for profile in found["profiles"] if not profile["private"]]
    assignment = fits[0].clusters.assignment
    assert not any(guard.small(rows) for rows in [~np.isin(assignment, shown), *(assignment == c for c in shown)])
    moves = [cell for cell in found["transitions"] if not cell["private"]]
    assert all(safe(cell["moves"]) and {cell["from"], cell["to"]} <= set(shown) for cell in moves)
    hidden = [cell for cell in found["transitions"] if cell["private"]]
    assert safe(sum(cell["moves"] for cell in hidden))
    for end in ("from", "to"):
        assert safe(*(sum(cell["moves"] for cell in hidden if cell[end] == known[end]) for known in moves))


def test_withholding_leaves_the_private_summary_as_it_was(real):
    summary = real | {"head": real["head"] | {"flow": [{"rule": "rare", "visits": 2, "patients": 2}]}}
    before = json.dumps(summary)
    withhold(summary)
    assert json.dumps(summary) == before
