import shutil

import pytest

from bench import records
from bench.core.errors import UserError
from bench.core.task import TaskOptions
from bench.tasks.codiesp import CodiEsp
from tests.records.own_data import result, texts_read

CODES = {
    "hypertension": "i10 i11.9 i13.2 i15.0",
    "diabetes": "e08.9 e09.9 e10.9 e11.65 e13.9",
    "cancer": "c34.90 c7a.1",
    "anemia": "d50.0 d59.1 d64.9",
    "kidney_disease": "n17.9 n19",
    "infection": "a41.9 b20",
    None: "i16.0 i09.9 e07.9 e12 d49.9 d65 n16 n20.0 z3a.10",
}


def build(path, cache):
    [source] = records.recognise([path])
    return CodiEsp().build(records.read(source, cache), TaskOptions())


@pytest.fixture
def corpus(tmp_path):
    """Each report's text is its one code. The test report has none."""
    parts = {"train": " ".join(CODES.values()).split(), "dev": ["r52"], "test": [""]}
    for part, codes in parts.items():
        folder = tmp_path / "download/final_dataset" / part
        (folder / "text_files_en").mkdir(parents=True)
        (folder / f"{part}D.tsv").write_text("".join(f"S-{code}\t{code}\n" for code in codes if code))
        for code in codes:
            (folder / f"text_files_en/S-{code}.txt").write_text(code)
    return tmp_path / "download"


def test_labels_follow_the_code_prefixes_and_the_split_is_the_official_one(corpus, cache):
    cohort = build(corpus, cache)
    for [[code]], labels, split in zip(texts_read(cohort), cohort.labels(), cohort.examples["split"], strict=True):
        assert labels.tolist() == [code in CODES[name].split() for name in cohort.label_names]
        assert split.as_py() == {"r52": "valid", "": "test"}.get(code, "train")
    assert (len(cohort.examples), cohort.traits.forecast) == (29, False)


def test_a_zip_gives_what_its_folder_gives(corpus, tmp_path, cache):
    shutil.make_archive(tmp_path / "codiesp", "zip", corpus)
    assert result(build(tmp_path / "codiesp.zip", cache)) == result(build(corpus / "final_dataset", cache))


@pytest.mark.parametrize(
    ("lost", "message"),
    [("test/testD.tsv", "lacks test/testD.tsv"), ("dev/text_files_en/S-r52.txt", "devD.tsv, row 1")],
)
def test_an_incomplete_copy_is_refused(lost, message, corpus, cache):
    (corpus / "final_dataset" / lost).unlink()
    with pytest.raises(UserError, match=message):
        build(corpus, cache)


def test_the_published_corpus(shared, cache):
    cohort = build(shared / "data/codiesp/codiesp.zip", cache)
    assert [len(cohort.rows(split)) for split in ("train", "valid", "test")] == [500, 250, 250]
    assert cohort.labels()[cohort.rows("train")].sum(0).tolist() == [79, 42, 127, 47, 39, 145]
