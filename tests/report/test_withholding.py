from dataclasses import replace
from itertools import chain, combinations, compress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.core.results import Count
from bench.report.console import json_rows
from bench.report.pages import publish, write_board
from bench.report.privacy.guard import Guard
from bench.report.privacy.sizes import withhold_sizes
from bench.report.summarise import summarise
from bench.scoring.outputs import Sample
from tests.report import boards
from tests.report.boards import board, ground_truth, row, truth_of

few_boards = settings(max_examples=12, deadline=None)


def public(truth, rows=None, synthetic=False, **fields):
    return summarise(board(truth, rows or [row("lr", truth, 1, seeds=1)], synthetic=synthetic, **fields)).public


def by_size(**sizes):
    return np.repeat(list(sizes), list(sizes.values()))


def names(division):
    return [group.name for group in division.groups]


def safe(*counts):
    return all(abs(count) < 1e-6 or abs(count) > 10 for count in counts)


def guard_of(people):
    return Guard.of(Sample.of(np.zeros((people, 1), np.int8)))


@pytest.mark.parametrize("kind", [0, 1])
@pytest.mark.parametrize(("patients", "small"), [(0, False), (1, True), (10, True), (11, False)])
def test_a_group_is_small_by_its_patients_not_its_examples(kind, patients, small):
    person = np.repeat(np.arange(100), 20)
    labels = np.where(person < patients, kind, 1 - kind).astype(np.int8)[:, None]
    assert Guard.of(Sample.of(labels, person=person)).small() == small


def test_unknown_labels_do_not_make_a_class_look_larger():
    people = np.arange(100)[:, None]
    assert Guard.of(Sample.of((people < 50).astype(np.int8), people < 55)).small()


def test_a_small_subgroup_takes_a_second_with_it_and_is_named_nowhere(tmp_path):
    truth = replace(ground_truth(600, visits=1), subgroups={"site": by_size(North=400, Southport=193, Tinyville=7)})
    summary = summarise(board(truth, [row("lr", truth, 1)], synthetic=False))
    assert names(summary.public.subgroups[0]) == ["North"]
    publish([summary], tmp_path)
    for file in tmp_path.rglob("*.*"):
        assert not any(name in file.read_text() for name in ("Tinyville", "Southport"))
    assert "withheld" in (tmp_path / "ward/strict-quick/hapi.md").read_text().split("site: (the rest)")[1][:30]


@pytest.mark.parametrize("exempt", [{"synthetic": True}, {"public": True}])
def test_synthetic_and_public_data_are_published_whole(exempt):
    truth = replace(ground_truth(20, visits=1), subgroups={"site": by_size(North=17, Tinyville=3)})
    found = public(truth, flow={"rare": Count(2, 2)}, **exempt)
    assert (names(found.subgroups[0]), found.metadata.flow["rare"]) == (["North", "Tinyville"], Count(2, 2))
    assert "sensitivity" in found.rows[0].scores


def test_a_subgroup_of_one_example_is_not_published_even_for_exempt_data():
    truth = replace(ground_truth(20, visits=1), subgroups={"site": by_size(North=17, Pair=2, Alone=1)})
    assert names(public(truth, synthetic=True).subgroups[0]) == ["North", "Pair"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_column_that_divides_another_does_not_give_a_small_group_away(order):
    columns = {"region": by_size(east=305, west=295), "site": by_size(a=300, b=5, c=150, d=145)}
    truth = replace(ground_truth(600, visits=1), subgroups=dict(list(columns.items())[::order]))
    shown = {name for division in public(truth).subgroups for name in names(division)}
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
    guard = guard_of(sum(sizes))
    groups, verdicts = [*chain(*divisions)], chain(*guard.releasable(divisions))
    known = [np.ones(sum(sizes)), *compress(groups, verdicts)]
    for group in groups:
        if sum(sizes) > 10 >= group.sum():
            assert np.linalg.matrix_rank([*known, group]) > np.linalg.matrix_rank(known)


def test_two_groups_less_a_third_do_not_give_a_small_one():
    parts = np.repeat(np.arange(4), [20, 3, 20, 12])
    divisions = [[np.isin(parts, some) for some in d] for d in ([[0, 2], [1], [3]], [[0, 1], [2], [3]])]
    first, second = guard_of(55).releasable(divisions)
    assert (first[0], second[0], second[1]) == (True, True, False)


def test_a_subset_that_drops_few_patients_is_withheld():
    place = np.arange(600)
    subsets = {"few dropped": place >= 4, "few kept": place < 4, "half": place % 2 == 0, "all": place >= 0}
    found = public(replace(ground_truth(600, visits=1), subgroups={}, subsets=subsets))
    assert [subset.name for subset in found.subsets if subset.groups] == ["half", "all"]


def test_a_rare_label_leaves_no_trace_in_any_average():
    """The published board is the same whichever few patients have the label."""
    truth = ground_truth(150, labels=3, visits=1)
    rows, found = [row("lr", truth, 1, clusters=2)], []
    for positives in (3, 9):
        truth.labels[:, 1] = np.arange(150) < positives
        summary = summarise(board(truth, rows, synthetic=False))
        found.append(summary.public)
        assert json_rows(summary)[0]["mcc"] != pytest.approx(json_rows(found[-1])[0]["mcc"], abs=1e-3)
    assert found[0] == found[1]
    assert found[0].withheld_labels == ["label1"]
    assert [label.name for label in found[0].labels] == ["label0", "label2"]


def test_a_small_test_set_publishes_nothing_that_depends_on_it(tmp_path):
    files = []
    for patients, seed in (8, 1), (10, 2):
        summary = summarise(board(ground_truth(patients, seed=seed), synthetic=False))
        assert json_rows(summary)[0]["mcc"] > 0
        rows = [
            replace(own, cost=own.cost and replace(own.cost, fit_seconds=1, predict_seconds=1))
            for own in summary.public.rows
        ]
        publish([replace(summary.public, rows=rows)], tmp_path)
        files.append({file: file.read_bytes() for file in tmp_path.rglob("*.*")})
    assert files[0] == files[1]
    assert "every score is withheld" in (tmp_path / "ward/strict-quick/hapi.md").read_text()


@pytest.fixture(scope="module")
def real():
    truth = ground_truth(100)
    return summarise(board(truth, [row("lr", truth, 1)], synthetic=False))


@given(st.lists(st.one_of(st.integers(0, 12), st.integers(0, 300)), min_size=1, max_size=6))
def test_no_withheld_count_of_the_flow_follows_from_the_total(real, sizes):
    flow = {str(rule): Count(size, size) for rule, size in enumerate(sizes)}
    found = withhold_sizes(replace(real, metadata=replace(real.metadata, flow=flow)), 100)
    shown = [count.visits for count in (*found.metadata.flow.values(), found.metadata.included)]
    hidden = [size for size, value in zip([*sizes, 1500], shown, strict=True) if value is None]
    assert safe(*(value for value in shown if value is not None))
    assert hidden == [] if safe(*sizes) else len(hidden) > 1 and sum(hidden) > 12
    assert (found.rows[0].cost.trained_per_second is None) == (shown[-1] is None)


def test_the_flows_second_cell_is_not_a_rule_that_other_tasks_share():
    flow = {"under 15": Count(40, 40), "short stay": Count(30, 4), "present on admission": Count(500, 450)}
    found = public(ground_truth(100), flow=flow).metadata
    assert [step.visits for step in found.flow.values()] == [40, None, None]
    assert found.included == Count(1500, 1200)


@pytest.mark.parametrize(("missed", "withheld"), [(0, False), (1, True), (10, True), (11, False)])
@pytest.mark.parametrize("rank_by", ["mcc", "f1"])
def test_a_small_cell_withholds_the_counts_and_rates_that_would_give_it_away(missed, withheld, rank_by, tmp_path):
    people = np.arange(400)
    truth = truth_of(people < 100, subgroups={"sex": np.where(people % 2, "F", "M")})
    risks = np.where((people >= missed) & (people < 150), 0.6, 0.1) + people % 7 / 100
    rows = [boards.given("lr", truth, risks), boards.given("other", truth, 0.3 + people % 5 / 10)]
    summary = summarise(board(truth, rows, synthetic=False, threshold=0.5, rank_by=rank_by))
    assert json_rows(summary)[0]["missed"] == pytest.approx(missed)
    lr, other = json_rows(summary.public)
    rates = {"mcc", "accuracy", "sensitivity", "specificity", "precision", "f1", "net_benefit", "alert_rate"}
    figures = rates | {"alerts", "true_alerts", "missed", "number_needed"}
    assert {name for name in figures if lr[name] is not None} == ({rank_by} if withheld else figures)
    assert all(other[name] is not None for name in figures)
    found = summary.public
    assert (0.5 in found.curves[0].sweep.thresholds) != withheld
    assert (0.5 in [alerts.threshold for alerts in found.curves[0].alerts]) != withheld
    if withheld:
        parts = [found.rows[0].each_label, found.labels[0].best, found.rows[1].differences["lr"]]
        assert all(set(part) & rates == {rank_by} for part in parts)
        groups = found.subgroups[0].groups
        assert groups and all({*group.best, *group.models["lr"]} & rates <= {rank_by} for group in groups)
        assert "withheld" in write_board(summary, tmp_path, figures=False).read_text().split("| lr")[1].split("\n")[0]


@few_boards
@given(st.integers(0, 1000), st.integers(150, 1200), st.sampled_from([1, 3]), st.sampled_from([None, 0.13, 0.2]))
def test_no_two_thresholds_enclose_few_patients(seed, patients, seeds, threshold):
    """Over the sweep, the table of alerts and the ranking's own sensitivity and specificity."""
    truth = ground_truth(patients, visits=1, seed=seed)
    found = public(replace(truth, subgroups={}, subsets={}), [row("lr", truth, 1, seeds)], threshold=threshold)
    (curves,), (lr,) = found.curves, found.rows
    points = [(0, 0), *zip(curves.sweep.true_alerts, curves.sweep.false_alerts, strict=True)]
    points += [(own.true_alerts, own.alerts - own.true_alerts) for own in (*curves.alerts, lr.alerts) if own]
    assert sum(points[1]) == patients
    assert len(set(points)) > patients // 200 + 2
    assert all(safe(*np.subtract(a, b)) for a, b in combinations(points, 2))


@few_boards
@given(st.integers(0, 1000))
def test_no_two_thresholds_of_a_daily_task_enclose_few_patients(seed):
    truth = ground_truth(250, visits=4, seed=seed)
    hours = np.where(np.bincount(truth.person, truth.labels[:, 0])[truth.person] > 0, 24, np.nan)
    made = row("lr", truth, 1, seeds=1)
    (curves,) = public(replace(truth, subgroups={}, subsets={}, hours_to_event=hours), [made], daily=True).curves
    risks, y = made[1].risks(0)[:, 0], truth.labels[:, 0]
    for low, high in combinations([*curves.sweep.thresholds, 2], 2):
        between = (risks >= low) & (risks < high)
        assert safe(*(len(set(truth.person[between & (y == kind)])) for kind in (0, 1)))
    ever = [0, 250, *(250 * own.people_alerted.mean for own in curves.alerts if own.people_alerted)]
    assert len(ever) > 2
    assert all(safe(a - b) for a, b in combinations(ever, 2))


@few_boards
@given(st.integers(0, 1000))
def test_no_cell_or_remainder_of_table_one_or_of_the_subgroups_rates_is_small(seed):
    def split(people):
        truth = ground_truth(people, visits=1, seed=seed + people)
        site = np.random.default_rng(seed).choice(list("abcd"), people, p=[0.55, 0.3, 0.12, 0.03])
        return replace(truth, subgroups={"site": site}, subsets={})

    test, valid = split(600), split(40 + seed % 100)
    made = replace(board(test, [row("lr", test, 1, seeds=1)], synthetic=False), training=split(900))
    found = summarise(replace(made, validation=board(valid, [row("lr", valid, 1)]))).public
    assert len(found.table_one) >= 2
    for own in found.table_one:
        cells = np.array(
            [(t.positives[0], t.examples - t.positives[0]) for t in [own.total, *own.groups["site"].values()]]
        )
        assert safe(*cells.ravel(), *(cells[0] - cells[1:].sum(0)))
    assert list(found.table_one[-1].groups["site"]) == names(found.subgroups[0])

    def matrix(scores, examples, positives):
        right = np.array([scores["sensitivity"].mean * positives, scores["specificity"].mean * (examples - positives)])
        return np.r_[right, [positives, examples - positives] - right]

    groups = [matrix(g.best, g.examples, *g.positives) for g in found.subgroups[0].groups if "sensitivity" in g.best]
    rest = matrix(found.rows[0].scores, 600, found.labels[0].positives) - np.sum(groups, 0)
    assert safe(*np.ravel(groups), *rest)


def test_the_splits_do_not_add_up_to_a_few_less_than_the_cohort():
    test, valid, train = (ground_truth(people, visits=1) for people in (200, 200, 1000))
    made = replace(board(test, [row("lr", test, 1)], synthetic=False), validation=board(valid), training=train)
    for included, splits in (1400, 3), (1403, 2):
        metadata = replace(made.metadata, included=Count(included, included))
        assert len(summarise(replace(made, metadata=metadata)).public.table_one) == splits


@few_boards
@given(st.integers(0, 1000), st.integers(2, 7))
def test_clusters_and_moves_leave_no_small_remainder(seed, count):
    truth = replace(ground_truth(300, visits=2, seed=seed), subgroups={}, subsets={})
    model = row("dspcr", truth, 1, seeds=1, clusters=count)
    summary = summarise(board(truth, [model], synthetic=False))
    every, found = summary.rows[0].clusters, summary.public.rows[0].clusters
    shown, assignment = [profile.cluster for profile in found.profiles], model[1].fits[0][0].clusters.assignment
    guard = Guard.of(Sample.of(truth.labels, person=truth.person))
    assert not any(guard.small(rows) for rows in [~np.isin(assignment, shown), *(assignment == c for c in shown)])
    assert all(safe(cell.moves) and {cell.source, cell.target} <= set(shown) for cell in found.transitions)
    hidden = [cell for cell in every.transitions if cell not in found.transitions]
    assert safe(sum(cell.moves for cell in hidden))
    for end in ("source", "target"):
        ends = {getattr(cell, end) for cell in found.transitions}
        assert safe(*(sum(cell.moves for cell in hidden if getattr(cell, end) == known) for known in ends))
