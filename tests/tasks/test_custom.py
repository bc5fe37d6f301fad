import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.utils.cache import Cache
from tests.records.own_data import build, refusal, save, texts_read

NOTES = """patient_id,time,category,text
a,2024-01-01 08:00,Nursing,morning
a,2024-01-01 08:00,Echo,echo
a,2024-01-02,Discharge summary,summary
a,2024-01-02 12:00,Nursing,noon
a,2024-01-03 00:00,Nursing,midnight
"""
MORNING = ["echo", "morning"]


def cohort_at(time, tmp_path, cache, notes=NOTES, **options):
    return build(save(tmp_path / "data", notes=notes, labels=f"patient_id,time,aki\na,{time},1\n"), cache, **options)


@pytest.mark.parametrize(
    ("time", "options", "steps", "forecast"),
    [
        ("2024-01-02 12:00", {}, [MORNING, ["noon"]], False),
        ("2024-01-02 11:59", {}, [MORNING], True),
        ("2024-01-02", {}, [MORNING, ["noon"], ["summary"]], False),
        ("", {"whole_record": True}, [MORNING, ["noon"], ["summary"], ["midnight"]], False),
        ("2024-01-01", {"whole_record": True}, [MORNING, ["noon"], ["summary"], ["midnight"]], False),
        ("2024-01-03 00:00", {}, [MORNING, ["noon"], ["summary"]], True),
        ("2024-01-03 23:00", {}, [MORNING, ["noon"], ["summary"]], True),
        ("2024-01-03", {"gap": 24}, [MORNING, ["noon"], ["summary"]], True),
        ("2024-01-02 14:30", {"gap": 2.5}, [MORNING, ["noon"]], False),
        ("2024-01-02", {"exclude_categories": ("discharge_summary", "ECHO")}, [["morning"], ["noon"]], False),
        ("2024-01-02", {"max_steps": 2}, [["noon"], ["summary"]], False),
    ],
)
def test_what_an_example_reads(time, options, steps, forecast, tmp_path, cache):
    cohort = cohort_at(time, tmp_path, cache, **options)
    assert texts_read(cohort) == [steps]
    assert cohort.traits.forecast == forecast


@pytest.mark.parametrize(
    ("others", "time", "summaries"),
    [
        ("", "2024-01-05 12:00", 4),
        ("", "2024-01-05", 5),
        ("", "2024-01-05 00:00", 5),
        ("a,2023-12-31 08:00,Nursing,early\n", "2024-01-05 00:00", 4),
    ],
)
def test_dates_that_were_exported_as_midnights_are_not_read_early(others, time, summaries, tmp_path, cache):
    notes = "patient_id,time,category,text\n" + others
    notes += "".join(f"a,2024-01-0{day} 00:00:00,Summary,summary\n" for day in range(1, 6))
    assert texts_read(cohort_at(time, tmp_path, cache, notes))[0].count(["summary"]) == summaries


def test_hours_run_from_the_first_step(tmp_path, cache):
    assert cohort_at("2024-01-02 12:00", tmp_path, cache).steps["hours"].to_pylist() == [0, 28]


def test_an_example_before_its_first_note_is_excluded_and_counted(tmp_path, cache):
    cohort = cohort_at("2023-12-31", tmp_path, cache)
    assert (len(cohort.examples), cohort.flow) == (0, {"no notes to read": 1})
    assert cohort.visits["status"].to_pylist() == ["excluded"]


def test_a_note_with_no_time_is_withheld_from_a_label_with_one(tmp_path, cache):
    cohort = cohort_at("2024-01-01", tmp_path, cache, notes=NOTES + "a,NA,Nursing,undated\n")
    assert texts_read(cohort) == [[MORNING]]
    assert list(cohort.row_counts.values()) == [1]


def test_options_that_would_withhold_nothing_are_refused(tmp_path, cache):
    folder = save(tmp_path / "data", notes=NOTES, labels="patient_id,aki\na,1\n")
    assert "some labels have none" in refusal(folder, cache, gap=24)
    assert "out of range" in refusal(folder, cache, gap=-1)
    said = refusal(folder, cache, whole_record=True, exclude_categories=("discharge",))
    assert "would withhold nothing" in said and "nursing" not in said


def test_ids_are_text_and_any_name_is_a_label(tmp_path, cache):
    notes = "patient_id,text\n007,bond\n7,seven\nNA,namibia\n"
    labels = 'patient_id,status,"<b>|=1+1""?"\n7,0,1\n007,1,0\nNA,1,1\n'
    cohort = build(save(tmp_path / "data", notes=notes, labels=labels), cache)
    assert texts_read(cohort) == [[["bond"]], [["seven"]], [["namibia"]]]
    assert (cohort.label_names, cohort.labels_file) == (("status", '<b>|=1+1"?'), "labels.csv")
    assert cohort.visits.select(["status", "label:status"]).to_pylist()[1] == {"status": "included", "label:status": 0}


def many(tmp_path, split=None, **tables):
    notes = [["patient_id", "time", "text"], *([patient, "2024-01-01", "x"] for patient in range(200))]
    labels = [["patient_id", "time", "aki", "split"]]
    labels += [[n, f"2024-01-0{day}", int(n % 5 == 0), split and split(n)] for n in range(200) for day in (2, 3)]
    return save(tmp_path / "data", notes=notes, labels=labels, **tables)


def patients_and_positives(cohort):
    rows = [cohort.rows(split) for split in ("train", "valid", "test")]
    return [(len(set(cohort.examples["patient_id"].take(part))), cohort.labels()[part].sum() // 2) for part in rows]


def test_one_split_is_8_1_1_by_patient_and_stratified(tmp_path, cache):
    assert patients_and_positives(build(many(tmp_path), cache, folds=1)) == [(160, 32), (20, 4), (20, 4)]


def test_an_eighth_of_the_training_patients_validate(tmp_path, cache):
    cohort = build(many(tmp_path, lambda patient: "Test" if patient < 40 else "Training"), cache)
    assert patients_and_positives(cohort) == [(140, 28), (20, 4), (40, 8)]


def test_another_site_may_be_all_test(tmp_path, cache):
    assert patients_and_positives(build(many(tmp_path, lambda _: "test"), cache)) == [(0, 0), (0, 0), (200, 40)]


def test_subgroups_are_coarse(tmp_path, cache):
    patients = [["patient_id", "sex", "age", "name"], *([n, "Ff"[n % 2], n / 2, f"Name{n}"] for n in range(1, 200))]
    examples = build(many(tmp_path, patients=patients), cache).examples
    assert {name: set(examples[name].to_pylist()) for name in examples.column_names if ":" in name} == {
        "subgroup:sex": {"F", "unknown"},
        "subgroup:age": {"under 45", "45 to 64", "65 to 79", "80 or more", "unknown"},
    }


def test_a_subgroup_with_many_values_serves_only_to_split_by(tmp_path, cache):
    folder = many(tmp_path, patients=[["patient_id", "Site"], *([n, f"s{n % 60}"] for n in range(200))])
    assert "subgroup:Site" not in build(folder, cache).examples.column_names
    cohort = build(folder, cache, split_by="site")
    assert (len(cohort.examples["subgroup:Site"].take(cohort.rows("test")).unique()), cohort.split_by) == (12, "Site")


def labelled(tmp_path, cache, labels, columns=None, **options):
    notes = "patient_id,text\n" + "".join(f"{patient},seen\n" for patient in "abcd")
    return build(save(tmp_path / "data", notes=notes, labels=labels), cache, ReadOptions(columns or {}), **options)


def test_a_blank_label_is_unknown(tmp_path, cache):
    cohort = labelled(tmp_path, cache, "patient_id,aki,fall\na,1,\nb,NA,0\nc,,\n")
    assert cohort.label_weights().tolist() == [[1, 0], [0, 1], [0, 0]]
    with pytest.raises(UserError, match="'fall' is blank in every row"):
        labelled(tmp_path, cache, "patient_id,aki,fall\na,1,\n")


def test_a_column_of_classes_gives_a_label_for_each(tmp_path, cache):
    labels = "patient_id,Stage,aki\na,II,1\nb,2.0,0\nc,ii. ,0\nd,,1\n"
    cohort = labelled(tmp_path, cache, labels, {"classes": "stage"})
    assert (cohort.label_names, cohort.traits.classes) == (("aki", "Stage=2", "Stage=II"), ("Stage=2", "Stage=II"))
    assert cohort.labels().tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert cohort.label_weights()[3].tolist() == [1, 0, 0]
    new = labelled(tmp_path, cache, "patient_id,Stage,aki\na,ii,1\n", {"classes": "stage"}, trained_on=cohort.layout())
    assert new.labels().tolist() == [[1, 0, 1]]
    with pytest.raises(UserError, match="--column classes="):
        labelled(tmp_path, cache, labels)


def test_one_table_may_hold_the_notes_and_their_classes(tmp_path, cache):
    file = save(tmp_path / "data", ward="patient_id,author,text,site\na,x,seen,lung\nb,y,seen,skin\n") / "ward.csv"
    assert build(file, cache, ReadOptions({"classes": "site"})).label_names == ("site=lung", "site=skin")


def test_days_make_a_censored_outcome(tmp_path, cache):
    labels = "patient_id,death,Death days\na,1,10\nb,0,20\nc,1,50.5\nd,,\n"
    for columns in ({}, {"labels": "death"}):
        cohort = labelled(tmp_path, cache, labels, columns, horizon=30)
        assert (cohort.label_names, cohort.labels().ravel().tolist()) == (("death",), [1, 0, 0, 0])
        assert cohort.label_weights().ravel().tolist() == [1, 0, 2, 0] and cohort.traits.forecast
    with pytest.raises(UserError, match="--horizon"):
        labelled(tmp_path, cache, labels)
    assert labelled(tmp_path, cache, labels, {"labels": "death"}).labels().ravel().tolist() == [1, 0, 1, 0]


def test_notes_alone_give_an_example_at_every_step(tmp_path, cache):
    cohort = build(save(tmp_path, ward=NOTES + "b,,,undated\n") / "ward.csv", cache, gap=24)
    assert [len(steps) for steps in texts_read(cohort)] == [1, 2, 3, 4, 1]
    assert cohort.examples["time"].to_pylist() == cohort.steps["time"].to_pylist()
    assert (cohort.labels().shape, len(cohort.rows("test")), cohort.missing) == ((5, 0), 5, ("labels.csv",))


MOMENTS = st.tuples(st.sampled_from("abc"), st.integers(0, 60))


@settings(max_examples=12)
@given(st.lists(MOMENTS, max_size=12), st.sets(MOMENTS, min_size=1, max_size=6), st.integers(0, 20))
def test_an_example_reads_exactly_its_patients_earlier_notes(tmp_path_factory, written, labelled, gap):
    def at(hour):
        return datetime(2024, 1, 1) + timedelta(hours=hour)

    written = written + [(patient, 61) for patient in "abc"]
    notes = [["patient_id", "time", "text"], *([who, at(hour), f"{who}{hour}"] for who, hour in written)]
    labels = [["patient_id", "time", "aki"], *([who, at(hour), 1] for who, hour in labelled)]
    folder = save(tmp_path_factory.mktemp("data"), notes=notes, labels=labels)
    known = {hour: hour if hour % 24 else hour + 23.99 for _, hour in written}
    in_order = sorted(written, key=lambda note: known[note[1]])
    expected = [
        [f"{who}{hour}" for who, hour in in_order if who == patient and known[hour] <= limit - gap]
        for patient, limit in sorted(labelled)
    ]
    read = texts_read(build(folder, Cache(folder / "cache"), gap=gap))
    assert [[text for step in steps for text in step] for steps in read] == [texts for texts in expected if texts]


def test_the_tables_of_the_manual(tmp_path, cache):
    page = (Path(__file__).parents[2] / "docs/own-data.md").read_text("utf-8")
    notes, labels, *_ = re.findall(r"```csv\n(.*?)```", page, re.DOTALL)
    cohort = build(save(tmp_path / "data", notes=notes, labels=labels), cache)
    assert texts_read(cohort) == [[["Drowsy, low urine output."]], [["Walking in the corridor."]]]
    assert cohort.labels().tolist() == [[1], [0]]
