"""Who is in the cohort under each protocol, and what their examples are."""

import pyarrow.parquet as pq
import pytest

from bench.core.errors import UserError
from bench.core.task import TaskOptions
from bench.tasks.hapi import PressureInjury
from tests.handmade_mimic import ROUTINE, Hospital, at, visits_of

EARLY = "evidence within 48 h of admission"
CODED = "a discharge code but no dated evidence"
NO_SNAPSHOT = "no snapshot 24 to 96 h before the event"


def noted_at(hospital, *hours):
    admission = hospital.admit(noted=False)
    for hour in hours:
        admission.note(hour)
    return admission


CASES = {
    # name: (how it is written, its status or reason under strict, and under paper)
    "plain positive": (lambda h: h.admit().ulcer(150), "positive", "positive"),
    "plain negative": (lambda h: h.admit(), "negative", "negative"),
    "fifteen today": (lambda h: h.admit(born="2135-03-01").ulcer(150), "positive", "positive"),
    "fifteen tomorrow": (lambda h: h.admit(born="2135-03-02"), *["under 15, or of unknown age"] * 2),
    "no ICU": (lambda h: h.admit(icu=False), *["no ICU stay"] * 2),
    "organ donor": (lambda h: h.admit(hours=-3), *["no positive length of stay"] * 2),
    "one day of notes": (lambda h: noted_at(h, 1, 2).summary(270, "Well."), *["notes on fewer than two days"] * 2),
    "short stay": (lambda h: h.admit(hours=47.99), *["discharged within 48 h"] * 2),
    "at 48 h": (lambda h: h.admit().ulcer(48), "positive", "event within 48 h of admission"),
    "just before 48 h": (lambda h: h.admit().ulcer(47.99), EARLY, "negative"),
    "early chart, late note": (lambda h: h.admit().ulcer(5).note(150, "Bed sore."), EARLY, "positive"),
    "negated": (lambda h: h.admit().note(150, "No bed sore."), "negative", "positive"),
    "before a colon": (lambda h: h.admit().note(150, "Bed sore: none"), "negative", "negative"),
    "in the summary": (
        lambda h: h.admit().summary(270, "Developed a bed sore."),
        *("evidence only in a discharge summary", "positive"),
    ),
    "a ward's wording": (lambda h: h.admit().note(150, "Stg II coccyx."), "positive", "negative"),
    "an unticked box": (lambda h: h.admit().note(150, "[ ] Bed sore"), "negative", "positive"),
    "said later to have come with the patient": (
        lambda h: h.admit().ulcer(150).summary(270, "The bed sore was present on admission."),
        *("present on admission", "positive"),
    ),
    "resolved": (lambda h: h.admit().note(150, "Bed sore resolved."), "resolved, with no dated evidence", "positive"),
    "resolved and dated": (lambda h: h.admit().ulcer(150).note(200, "Bed sore resolved."), "positive", "positive"),
    "coded": (lambda h: h.admit().code("70703"), CODED, CODED),
    "coded and dated": (lambda h: h.admit().code("70722").ulcer(150), "positive", "positive"),
    "another ulcer's code": (lambda h: h.admit().code("70715"), "negative", "negative"),
    "notes stop early": (lambda h: noted_at(h, 2, 26, 50).ulcer(160.01), NO_SNAPSHOT, NO_SNAPSHOT),
    "96 h after a midnight": (lambda h: noted_at(h, 2, 26, 50).ulcer(160), "positive", NO_SNAPSHOT),
    "two snapshots": (lambda h: h.admit().ulcer(70), "positive", "fewer than three snapshots"),
    "a thin snapshot": (
        lambda h: noted_at(h, 2, 26).note(50, "Cough.").ulcer(100),
        *("positive", "fewer than three snapshots"),
    ),
    "notes start late": (
        lambda h: noted_at(h, 96, 120, 144).ulcer(200),
        *("positive", "first snapshot 96 h or more after admission"),
    ),
    "unlike any positive": (lambda h: h.admit(sex="F"), "negative", "a negative in a bucket with no positive"),
    "late notes": (
        lambda h: noted_at(h, 2).note(3, "Stored late.", stored=30).note(26, "Dated.", "ECG", date_only=True).ulcer(70),
        *("positive", "fewer than three snapshots"),
    ),
    "dies": (
        lambda h: h.admit(hours=200, died=200, icu=100).note(30, "Possible bed sore: watch."),
        "negative",
        "negative",
    ),
}


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    hospital = Hospital(tmp_path_factory.mktemp("rules"))
    ids = {name: write(hospital).id for name, (write, *_) in CASES.items()}
    for hours in range(200, 260):  # so that negatives' times fall late in their stays
        hospital.admit().ulcer(hours)
    return hospital, ids


@pytest.fixture(scope="module")
def cohorts(ward):
    options = {"strict": {}, "paper": {"protocol": "paper"}, "midnights": {"train_on": "midnights"}}
    return {name: ward[0].cohort("hapi", **given) for name, given in options.items()}


def examples_of(cohort, visit):
    return [row for row in cohort.examples.to_pylist() if row["visit_id"] == visit]


def texts_of(cohort, example):
    texts = {row["note_id"]: row["text"] for row in pq.read_table(cohort.notes).to_pylist()}
    steps = cohort.steps["notes"].to_pylist()[example["start"] : example["stop"]]
    return [[texts[note] for note in step] for step in steps]


@pytest.mark.parametrize("name", CASES)
def test_status_under_each_protocol(ward, cohorts, name):
    rows = [visits_of(cohorts[protocol])[ward[1][name]] for protocol in ("strict", "paper")]
    assert tuple(row["reason"] or row["status"] for row in rows) == CASES[name][1:]


def test_the_flow_accounts_for_every_visit(cohorts):
    for cohort in cohorts.values():
        reasons = cohort.visits["reason"].to_pylist()
        assert cohort.flow == {reason: reasons.count(reason) for reason in cohort.flow}
        assert sum(cohort.flow.values()) == cohort.visits["status"].to_pylist().count("excluded")


def test_strict_trains_on_one_example_an_admission_and_scores_every_midnight(cohorts):
    cohort = cohorts["strict"]
    assert set(cohort.examples["window"].to_pylist()) == {96}
    for visit, row in visits_of(cohort).items():
        found = [(example["time"], example["labels"]) for example in examples_of(cohort, visit)]
        if row["split"] == "train":
            assert found == [(row["prediction_time"], [row["status"] == "positive"])]
        else:
            assert found == [(each["time"], each["labels"]) for each in examples_of(cohorts["midnights"], visit)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("plain positive", {40: 0, 64: 1, 88: 1, 112: 1}),
        ("96 h after a midnight", {40: 0, 64: 1}),
        ("plain negative", dict.fromkeys(range(40, 249, 24), 0)),
        ("at 48 h", {}),
    ],
)
def test_midnights_run_from_a_day_after_admission_to_a_day_before_the_end(ward, cohorts, name, expected):
    examples = examples_of(cohorts["midnights"], ward[1][name])
    assert {row["time"]: row["labels"][0] for row in examples} == {at(hours): y for hours, y in expected.items()}


def test_paper_has_one_example_an_admission_at_its_last_note(ward, cohorts):
    cohort = cohorts["paper"]
    [example] = examples_of(cohort, ward[1]["plain positive"])
    assert (example["time"], example["window"], example["stop"] - example["start"]) == (at(122), 28, 6)
    assert len(cohort.examples) == len(cohort.visits) - sum(cohort.flow.values())
    assert (cohort.traits.positive_vocabulary, cohort.traits.class_weights) == (True, True)
    assert cohort.traits.max_observations == 500


def test_a_note_joins_the_day_on_which_it_became_available(ward, cohorts):
    [example] = examples_of(cohorts["midnights"], ward[1]["late notes"])
    assert texts_of(cohorts["midnights"], example) == [[ROUTINE], ["Stored late.", "Dated."]]
    assert cohorts["midnights"].steps["hours"].to_pylist()[example["start"] : example["stop"]] == [16, 40]


def test_models_see_the_latest_seven_days_unless_told_otherwise(ward, cohorts):
    hospital, ids = ward
    lengths = [row["stop"] - row["start"] for row in examples_of(cohorts["midnights"], ids["plain negative"])]
    assert lengths == [2, 3, 4, 5, 6, 7, 7, 7, 7]
    assert visits_of(hospital.cohort("hapi", max_steps=2))[ids["plain positive"]]["steps"] == 2


def test_withheld_notes_are_no_input_but_still_evidence(ward):
    hospital, ids = ward
    cohort = hospital.cohort("hapi", train_on="midnights", exclude_categories=("ECG",))
    [example] = examples_of(cohort, ids["late notes"])
    assert texts_of(cohort, example) == [[ROUTINE], ["Stored late."]]
    cohort = hospital.cohort("hapi", train_on="midnights", gap=15)
    assert texts_of(cohort, examples_of(cohort, ids["plain positive"])[0]) == [[ROUTINE]]
    assert visits_of(cohort)[ids["early chart, late note"]]["note_time"] == at(150)


def test_a_category_is_named_as_for_any_task_and_the_board_names_it(tmp_path):
    hospital = Hospital(tmp_path)
    visit = hospital.admit().note(3, "Family met.", "Social Work").note(4, "Turned.", "Nursing/other").ulcer(70).id
    cohort = hospital.cohort("hapi", train_on="midnights", exclude_categories=("social_work",))
    assert texts_of(cohort, examples_of(cohort, visit)[0])[0] == [ROUTINE, "Turned."]
    assert "Notes of these categories are withheld: social_work." in cohort.remarks


def test_rescorings_and_subgroups(ward, cohorts):
    examples = examples_of(cohorts["midnights"], ward[1]["dies"])
    assert [row["time"] for row in examples] == [at(hours) for hours in (40, 64, 88, 112, 136, 160)]
    assert [row["sensitivity:no death in the window"] for row in examples] == [True] * 3 + [False] * 3
    assert [row["sensitivity:in the ICU"] for row in examples] == [True] * 3 + [False] * 3
    assert not any(row["sensitivity:input does not name the outcome"] for row in examples)
    negated = examples_of(cohorts["midnights"], ward[1]["negated"])
    assert all(row["sensitivity:input does not name the outcome"] for row in negated)
    groups = [examples[0][f"subgroup:{name}"] for name in ("sex", "age", "race", "insurance")]
    assert groups == ["M", "45 to 64", "White", "Medicare"]


def test_chronic_disease_leaves_only_under_strict(tmp_path):
    hospital = Hospital(tmp_path)
    dialysis = hospital.admit().code("V4511").lab(140, 50912, 1).lab(150, 50912, 2).id
    history = hospital.admit().lab(150, 51222, 8).note(3, "Past Medical History:\nGout, anemia.").id
    denied = hospital.admit().lab(150, 51222, 8).note(3, "No history of anemia.").id
    coded = hospital.admit().code("2851").id
    strict = {task: visits_of(hospital.cohort(task)) for task in ("haaki", "haa")}
    assert strict["haaki"][dialysis]["reason"] == "a code for chronic disease"
    assert [strict["haa"][visit]["reason"] for visit in (history, denied, coded)] == [
        "in the past history",
        None,
        CODED,
    ]
    assert visits_of(hospital.cohort("haaki", protocol="paper"))[dialysis]["status"] == "positive"
    assert visits_of(hospital.cohort("haa", protocol="paper"))[history]["status"] == "positive"


def test_descendants_of_the_seed_count_with_a_terminology(tmp_path):
    terms = tmp_path / "terms.csv"
    terms.write_text("concept,term,parents\nD000740,anemia,\nT,thalassemia,D000740\nG,gout,\n")
    hospital = Hospital(tmp_path)
    ids = [hospital.admit().note(150, text).id for text in ("Thalassemia.", "No thalassemia.", "Gout.", "Anemic.")]
    visits = visits_of(hospital.cohort("haa", terminology=terms))
    assert [visits[visit]["note_time"] for visit in ids] == [at(150), None, None, at(150)]


def test_a_term_that_also_names_another_concept_is_no_evidence_under_strict(tmp_path):
    terms = tmp_path / "terms.csv"
    terms.write_text("concept,term,parents\nD000740,anemia,\nT,SCD,D000740\nT,sickle cell disease,\nDEVICE,SCD,\n")
    hospital = Hospital(tmp_path)
    ids = [hospital.admit().note(150, text).id for text in ("SCD on both legs.", "Sickle cell disease.")]
    for protocol, expected in (("strict", [None, at(150)]), ("paper", [at(150), at(150)])):
        visits = visits_of(hospital.cohort("haa", terminology=terms, protocol=protocol))
        assert [visits[visit]["note_time"] for visit in ids] == expected


@pytest.mark.parametrize(
    ("task", "item", "column", "results"),
    [
        # The values at 100 h, 120 h and some hours later; the time of the plain rule; and the event under strict.
        (
            "haaki",
            50912,
            "creatinine_time",
            [((1.0, 0.3, 1.0), 1, 121, None), ((1.0, 0.3, 2.0), 1, 121, 121), ((1.0, 0.6, 1.0), 24, 144, 144)],
        ),
        ("haa", 51222, "hemoglobin_time", [((14, 7, 14), 1, 120, None), ((14, 7, 9), 1, 120, 120)]),
    ],
)
def test_a_diluted_draw_makes_no_event_under_strict(tmp_path, task, item, column, results):
    hospital, ids = Hospital(tmp_path), []
    for (before, low, after), hours, _, _ in results:
        ids.append(hospital.admit().lab(100, item, before).lab(120, item, low).lab(120 + hours, item, after).id)
    strict, paper = hospital.cohort(task), hospital.cohort(task, protocol="paper")
    for visit, (_, _, plain, event) in zip(ids, results, strict=True):
        row = visits_of(strict)[visit]
        assert (row[column], row["status"]) == (at(plain), "positive" if event else "negative")
        assert not event or row["event_time"] == at(event)
        assert visits_of(paper)[visit]["event_time"] == at(plain)
    name = f"diluted {column.removesuffix('_time')} draws"
    assert strict.row_counts[name] == len(results) - 1 and name not in paper.row_counts


@pytest.mark.parametrize(
    ("absent", "missing"),
    [
        ("CHARTEVENTS", ("CHARTEVENTS.csv",)),
        ("NOTEEVENTS", ("NOTEEVENTS.csv",)),
        ("PATIENTS", ("PATIENTS.csv",)),
        ("LABEVENTS", ()),
        ("SERVICES", ()),
    ],
)
def test_only_tables_that_the_label_needs_are_missed(tmp_path, absent, missing):
    hospital = Hospital(tmp_path)
    hospital.admit()
    hospital.write(without=[absent])
    cohort = PressureInjury().build(hospital.records(), TaskOptions())
    assert cohort.missing == missing
    assert any("OASIS" in remark for remark in cohort.remarks) == (absent not in ("LABEVENTS", "NOTEEVENTS"))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"protocol": "paper", "train_on": "midnights"}, "strict"), ({"exclude_categories": ("nursng",)}, "'nursing'")],
)
def test_options_that_cannot_apply_are_refused(ward, options, message):
    with pytest.raises(UserError, match=message):
        ward[0].cohort("hapi", **options)
