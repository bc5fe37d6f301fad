import re

import pytest

from bench.core.errors import UserError
from bench.tasks.outcome import from_toml
from tests.conftest import ROOT
from tests.handmade_mimic import Hospital, at, visits_of


def documented(tmp_path, name):
    [text] = re.findall(
        rf"```toml\n(# {name}\.toml\n.*?)```", (ROOT / "docs/hospital-tasks.md").read_text("utf-8"), re.S
    )
    assert len(text.splitlines()) <= 15
    (tmp_path / f"{name}.toml").write_text(text)
    return from_toml(tmp_path / f"{name}.toml")


def test_the_documented_delirium(tmp_path):
    task, hospital = documented(tmp_path, "delirium"), Hospital(tmp_path)
    expected = {
        hospital.admit().note(100, "Became DELIRIOUS overnight.").id: "positive",
        hospital.admit().note(100, "No delirium.").id: "negative",
        hospital.admit().note(10, "Acute confusional\nstate.").id: "evidence within 48 h of admission",
        hospital.admit().code("2930").id: "a discharge code but no dated evidence",
        hospital.admit().code("29410").id: "a code for chronic disease",
    }
    cohort = hospital.cohort(task)
    assert {visit: row["reason"] or row["status"] for visit, row in visits_of(cohort).items()} == expected
    assert cohort.label_names == (task.card.name,) == ("delirium",)


def test_the_documented_lab_limit(tmp_path):
    hospital = Hospital(tmp_path)
    ids = [hospital.admit().lab(100, item, value).id for item, value in [(50983, 125), (50824, 124.9), (50912, 1)]]
    visits = visits_of(hospital.cohort(documented(tmp_path, "hyponatremia")))
    assert [visits[visit]["lab_time"] for visit in ids] == [None, at(100), None]


def test_phrases_stay_text_in_queries(tmp_path):
    (tmp_path / "Flare.toml").write_text('\ufeffphrases = ["Crohn\'s flare", "fever (new)"]', "utf-8")
    hospital = Hospital(tmp_path)
    ids = [hospital.admit().note(100, text).id for text in ("Crohn's flares.", "Fever (new) today.", "Fever new.")]
    visits = visits_of(hospital.cohort(from_toml(tmp_path / "Flare.toml")))
    assert [visits[visit]["note_time"] for visit in ids] == [at(100), at(100), None]


def test_seeds_alone_need_a_terminology(tmp_path):
    (tmp_path / "own.toml").write_text('seeds = "C0011206"')
    with pytest.raises(UserError, match="--terminology"):
        Hospital(tmp_path).cohort(from_toml(tmp_path / "own.toml"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('phrase = ["x"]', "Did you mean 'phrases'"),
        ("phrases = [delirium]", "not TOML.*line 1"),
        ('phrases = ["deliri*"]', "cannot be one of the phrases"),
        ('phrases = [" "]', "cannot be one of the phrases"),
        ('phrases = ["x"]\nicd9 = [293.0]', "icd9 is not a list of quoted texts"),
        ('phrases = ["x"]\nicd9 = ["F05"]', "'F05' cannot be one of the icd9"),
        ('phrases = ["x"]\nicd10 = ["F05-F09"]', "cannot be one of the icd10"),
        ('phrases = ["x"]\nicd9 = ["38.9"]', "'38.9' cannot be one of the icd9"),  # 038.9 is sepsis, and 389 deafness
        ('phrases = ["x"]\nicd9 = ["E84.9"]', "cannot be one of the icd9"),
        ('phrases = ["x"]\nicd10 = ["F5.0"]', "cannot be one of the icd10"),
        ('icd10 = ["F05"]', "nothing that could date an onset"),
        ('name = "hapi"\nphrases = ["x"]', "is taken"),
        ('name = "../x"\nphrases = ["x"]', "cannot be a task's name"),
        ("labs = [50983]", "not a list of tables"),
        ('labs = [{ items = ["sodium"], below = 1 }]', "item ids"),
        ("labs = [{ items = [1] }]", "needs a number"),
        ("labs = [{ items = [1], below = nan }]", "needs a number"),
        ("labs = [{ items = [1], below = 5, above = 3 }]", "every result"),
        ("labs = [{ item = 1, below = 5 }]", "Did you mean 'items'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(UserError, match=f"own.toml.*{message}"):
        from_toml(tmp_path / "own.toml")


@pytest.mark.parametrize(
    ("version", "beginnings"),
    [(9, "29 038 0389 038.9 99592 995.92 V4 V45 v45.11 E8 E849 E849.0"), (10, "F F0 F05 c7a.1 E871 T81.4XXA")],
)
def test_a_code_may_be_cut_short_with_or_without_its_dot(tmp_path, version, beginnings):
    for code in beginnings.split():
        (tmp_path / "own.toml").write_text(f'phrases = ["x"]\nicd{version} = ["{code}"]')
        assert from_toml(tmp_path / "own.toml").outcome.codes(code.upper().replace(".", "") + "1", version)


def test_seeds_beside_phrases_need_a_terminology_that_has_one(tmp_path):
    (tmp_path / "own.toml").write_text('phrases = "delirium"\nseeds = "C0011206"')
    (tmp_path / "terms.csv").write_text("concept,term\nC1,fever\n")
    for terminology, said in ((None, "--terminology"), (tmp_path / "terms.csv", "none of the seeds C0011206")):
        with pytest.raises(UserError, match=said):
            Hospital(tmp_path).cohort(from_toml(tmp_path / "own.toml"), terminology=terminology)


def test_a_lab_item_with_no_result_is_refused(tmp_path):
    (tmp_path / "own.toml").write_text("labs = [{ items = [50983, 5082], below = 125 }]")
    hospital = Hospital(tmp_path)
    hospital.admit().lab(100, 50983, 120)
    with pytest.raises(UserError, match=r"lab item 5082\."):
        hospital.cohort(from_toml(tmp_path / "own.toml"))


def test_without_check_codes_a_lab_item_may_have_no_result(tmp_path):
    (tmp_path / "own.toml").write_text("check_codes = false\nlabs = [{ items = [50983, 5082], below = 125 }]")
    hospital = Hospital(tmp_path)
    visit = hospital.admit().lab(100, 50983, 120).id
    assert visits_of(hospital.cohort(from_toml(tmp_path / "own.toml")))[visit]["lab_time"] == at(100)
