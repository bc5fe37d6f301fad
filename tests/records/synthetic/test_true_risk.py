import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.records import read, recognise
from bench.records.synthetic import true_risk, write
from bench.records.synthetic.course import NEVER
from bench.records.synthetic.diseases import DISEASES
from bench.records.synthetic.hospital import simulate
from bench.utils.cache import Cache

PATIENTS = 300


@pytest.fixture(scope="module")
def large():
    return simulate(seed=5, start=0, patients=20_000)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    root = tmp_path_factory.mktemp("hospital")

    def build(task, format, protocol="strict"):
        if not (root / format).exists():
            write(root / format, format, PATIENTS)
        [source] = recognise([root / format])
        cohort = TASKS.find(task).load()().build(read(source, Cache(root / "cache")), TaskOptions(protocol))
        return cohort, true_risk(source, task, cohort)

    return build


@pytest.mark.parametrize("disease", DISEASES, ids=lambda disease: disease.task)
def test_the_risk_at_every_midnight_is_calibrated_and_imperfect(large, disease):
    midnights = large.open_midnights(disease)
    label = large.onset_ahead(disease)[midnights]
    risk = large.courses[disease.name].risk[large.visit, large.day][midnights]
    for tenth in np.array_split(np.argsort(risk), 10):
        assert label[tenth].mean() == pytest.approx(risk[tenth].mean(), abs=0.012)
    assert 0.85 < roc_auc_score(label, risk) < 0.91


@pytest.mark.parametrize("disease", DISEASES, ids=lambda disease: disease.task)
def test_the_order_of_the_exposures_matters(large, disease):
    course = large.courses[disease.name]
    primer_first = course.primer[:, 0] & course.insult[:, 1]
    insult_first = course.insult[:, 0] & course.primer[:, 1]
    early = (course.onset > 0) & (course.onset <= 6)
    assert early[primer_first].mean() > 2 * early[insult_first].mean() > 0


@pytest.mark.parametrize("format", ["mimic3", "mimic4"])
@pytest.mark.parametrize("disease", DISEASES, ids=lambda disease: disease.task)
def test_the_real_rules_find_the_hidden_onsets(build, disease, format):
    cohort, risk = build(disease.task, format)
    hospital = simulate(0, 0, PATIENTS, newborns=0.01 * (format == "mimic3"))
    admissions, course = hospital.admissions, hospital.courses[disease.name]
    visits = {row["visit_id"]: row for row in cohort.visits.to_pylist()}
    found = [visits[str(visit)] for visit in admissions.visit_id]
    for row, onset, start in zip(found, course.onset, admissions.midnight, strict=True):
        if row["status"] == "positive":
            assert (np.datetime64(row["event_time"], "s").astype(int) - start) // 86_400 == onset > 0
        elif row["status"] == "negative":
            assert onset == NEVER
    assert sum(row["status"] == "excluded" for row in found) < 0.2 * len(found)
    assert all(row["status"] == "excluded" for row in np.array(found)[hospital.coded[disease.name] & course.undated])

    scored = np.concatenate([cohort.rows("valid"), cohort.rows("test")])
    assert np.isnan(risk[cohort.rows("train")]).all()
    assert roc_auc_score(cohort.labels()[scored], risk[scored]) > 0.8


@pytest.mark.parametrize(
    ("task", "format"),
    [
        ("phenotype", "mimic3"),
        ("phenotype-25", "mimic3"),
        ("phenotype-25", "mimic4"),
        ("n2c2", "n2c2"),
        ("n2c2-subset", "n2c2"),
        ("custom", "tables"),
    ],
)
def test_the_risk_of_each_label_matches_the_cohort(build, task, format):
    cohort, risk = build(task, format)
    labels = cohort.labels()
    assert (risk.shape, risk.dtype) == (labels.shape, np.float32)
    for side in (risk < 0.4, risk >= 0.4):
        assert labels[side].mean() == pytest.approx(risk[side].mean(), abs=0.06)
    assert all(label[column > 0.4].mean() > 0.4 for label, column in zip(labels.T, risk.T, strict=True))


@pytest.mark.parametrize(("task", "protocol"), [("haaki", "paper"), ("phenotype-next", "strict")])
def test_an_undefined_risk_is_none(build, task, protocol):
    cohort, risk = build(task, "mimic3", protocol)
    assert len(cohort.examples) and risk is None
