import shutil
from datetime import datetime

import pytest

from bench.core.errors import UserError
from bench.records import read, recognise
from bench.records.sources import n2c2
from bench.records.sources.n2c2.files import LARGEST_FILE

SET1, TEST = "training-RiskFactors-Gold-Set1", "testing-RiskFactors-Gold"
SMOKER = '<SMOKER id="DOC9" status="never"/>'
CAD = '<CAD id="DOC0" time="before DCT" indicator="event"/>'
NESTED = '<DIABETES id="DOC1" time="continuing"><DIABETES id="D0" start="3" end="5" text="DM"/></DIABETES>'


def put(folder, name, tags=CAD, text="Record date: 2090-03-04\nSecret & <plain> words", before=""):
    folder.mkdir(parents=True, exist_ok=True)
    xml = f"<?xml version='1.0' encoding='UTF-8'?><root><TEXT><![CDATA[\n\n{text}]]></TEXT><TAGS>{tags}</TAGS></root>"
    (folder / name).write_text(before + xml, "utf-8")


@pytest.fixture
def data(tmp_path):
    put(tmp_path / "data" / SET1, "220-01.xml")
    put(tmp_path / "data" / SET1, "220-02.xml", SMOKER, "Record date: 2091-01-01\nCafé", before="\ufeff\n")
    put(tmp_path / "data" / TEST, "110-01.xml", CAD.lower() + '<HYPERTENSION start="1" end="2"/>')
    return tmp_path / "data"


def table(paths, cache):
    [source] = recognise(paths)
    with read(source, cache).connect("notes", "labels") as database:
        return database.sql(
            """SELECT visit_id, chart_time, split, coalesce(list(label ORDER BY label) FILTER (value), []), text
            FROM notes JOIN labels USING (patient_id, visit_id) GROUP BY ALL ORDER BY visit_id"""
        ).fetchall()


def packed(folder, into, kind="gztar"):
    return type(folder)(shutil.make_archive(str(into / folder.name), kind, folder.parent, folder.name))


def test_gold_folders(data, cache):
    first = "\n\nRecord date: 2090-03-04\nSecret & <plain> words"
    assert table([data], cache) == [
        ("110-01", datetime(2090, 3, 4), "test", ["cad"], first),
        ("220-01", datetime(2090, 3, 4), "train", ["cad"], first),
        ("220-02", datetime(2091, 1, 1), "train", [], "\n\nRecord date: 2091-01-01\nCafé"),
    ]


@pytest.mark.parametrize("kind", ["gztar", "tar", "zip"])
def test_archives_and_several_paths_give_the_same(data, tmp_path, cache, kind):
    expected, packs = table([data], cache), tmp_path / "packs"
    archives = [packed(data / name, packs, kind) for name in (SET1, TEST)]
    for paths in (archives, [packs], [data / SET1, archives[1]], [data, packs], [packed(data, tmp_path, kind)]):
        assert table(paths, cache) == expected


def test_gold_wins_over_complete_and_copies_are_counted(data, cache):
    expected = table([data], cache)
    complete = data / "training-RiskFactors-Complete-Set1" / "xmlFiles"
    put(complete, "220-01.xml", NESTED + '<PHI id="P0" start="0" end="1"/>')
    assert table([data], cache) == expected
    assert read(recognise([data])[0], cache).dropped("notes") == {"further copies of a record": 1}
    assert [row[2:4] for row in table([complete], cache)] == [("train", ["diabetes"])]


def test_other_tracks_and_stray_files_are_not_records(data, tmp_path, cache):
    expected = table([data], cache)
    put(data / "training-PHI-Gold-Set1", "300-01.xml", '<DATE id="P0" start="1" end="9"/>')
    put(data / "testing-RiskFactors-noTags", "110-01.xml", "")
    (data / SET1 / "._220-01.xml").write_bytes(b"\0\5")
    assert table([data], cache) == table([packed(data, tmp_path)], cache) == expected
    assert n2c2.recognise(data / "training-PHI-Gold-Set1") is None


def test_only_the_datasets_own_folders_name_a_split(tmp_path, cache):
    put(tmp_path / "test" / "latest" / "complete", "220-01.xml")
    assert table([tmp_path / "test" / "latest"], cache)[0][2] is None


def test_a_patient_with_an_undated_record_has_no_dates(data, cache):
    put(data / SET1, "220-03.xml", text="Record date: 2091-13-45")
    assert [row[1] for row in table([data], cache)] == [datetime(2090, 3, 4), None, None, None]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: put(data / SET1, "220-02.xml", "<CAD"), f"Record 2, by name, of .*{SET1} is not well-formed"),
        (lambda data: (data / SET1 / "220-02.xml").write_text("<root/>"), "lacks its TEXT"),
        (lambda data: put(data / TEST, "220-03.xml"), "both a training and a test folder"),
        (lambda data: put(data / "copy", "220-01.xml", SMOKER), "differ"),
        (lambda data: put(data / SET1, "220-02.xml", text="x" * LARGEST_FILE), "over 16 MB"),
    ],
)
def test_bad_records_are_refused_without_their_text_or_ids(data, cache, spoil, message):
    spoil(data)
    with pytest.raises(UserError, match=message) as error:
        table([data], cache)
    assert "Secret" not in str(error.value) and "220-" not in str(error.value)
    assert not list(cache.root.rglob("*.parquet"))


@pytest.mark.parametrize("lost", [4, 200])
def test_a_truncated_archive_is_refused(data, tmp_path, cache, lost):
    archive = packed(data / SET1, tmp_path)
    archive.write_bytes(archive.read_bytes()[:-lost])
    with pytest.raises(UserError, match="cut short"):
        table([archive], cache)


def test_a_zip_with_a_damaged_index_is_refused(data, tmp_path, cache):
    archive = packed(data / SET1, tmp_path, "zip")
    archive.write_bytes(archive.read_bytes().replace(b"PK\1\2", b"lost"))
    with pytest.raises(UserError, match=r"Set1.zip is .*damaged"):
        table([archive], cache)
