import gzip

import pytest

from bench.core.errors import UserError
from bench.text import find_mentions, load_terminology
from bench.text.terminologies import table

TEXT = 'Anemia, sickle "cell" trait, NA, E coli, blutarmut, old name.'


def found(terminology, text=TEXT):
    return [(row["concept"], row["kept"]) for row in find_mentions([text], terminology).to_pylist()]


def atom(cui, text, language="ENG", suppress="N"):
    return f"{cui}|{language}|P|L1|PF|S1|Y|A{cui}|||D1|MSH|MH|D1|{text}|0|{suppress}||\n"


def relation(first, rel, second, rela="isa", source="SNOMEDCT_US"):
    return f"{first}|A1|SCUI|{rel}|{second}|A2|SCUI|{rela}|R1||{source}|{source}|||N||\n"


UMLS = {
    "MRCONSO": atom("C1", "Anemia")
    + atom("C1", "Blutarmut", language="GER")
    + atom("C1", "old name", suppress="O")
    + atom("C2", 'Sickle "cell" trait')
    + atom("C3", "NA")
    + atom("C4", "E coli")
    + atom("C5", '"unclosed'),
    "MRSTY": "".join(f"{pair}|B1|Type|AT1||\n" for pair in ("C1|T047", "C2|T033", "C2|T047", "C3|T121", "C4|T007")),
    "MRREL": relation("C1", "CHD", "C2")
    + relation("C2", "PAR", "C1", "inverse_isa")
    + relation("C2", "CHD", "C9")
    + relation("C9", "CHD", "C5", "", "MSH")
    + relation("C5", "CHD", "C2")
    + relation("C1", "CHD", "C3", "part_of")
    + relation("C1", "CHD", "C4", "", "MEDLINEPLUS"),
}
EXPECTED = [("C1", True), ("C2", True), ("C3", True), ("C4", False)]


@pytest.mark.parametrize("form", ["plain", "windows", "parts"])
def test_umls(tmp_path, cache, form):
    meta = tmp_path / "2026AA" / "META"
    meta.mkdir(parents=True)
    for name, text in UMLS.items():
        if form == "parts":
            (meta / f"{name}.RRF.aa.gz").write_bytes(gzip.compress(text[:70].encode()))
            (meta / f"{name}.RRF.ab.gz").write_bytes(gzip.compress(text[70:].encode()))
        else:
            (meta / f"{name}.RRF").write_text(text, newline="\r\n" if form == "windows" else "\n")
    terminology = load_terminology(meta.parent if form == "parts" else meta, cache)
    assert found(terminology) == EXPECTED
    assert terminology.descendants(["C1", "unknown"]) == {"C1", "C2", "C9", "C5"}
    assert terminology.descendants(["C2"]) == {"C2", "C9", "C5"}


def test_umls_with_paths_in_place_of_relations(tmp_path, cache):
    (tmp_path / "MRCONSO.RRF").write_text(UMLS["MRCONSO"])
    (tmp_path / "MRHIER.RRF").write_text("C2|AC2|1|AC1|MSH||AC1|||\nC5|AC5|1|AC2|MSH||AC1.AC2|||\n")
    assert load_terminology(tmp_path, cache).descendants(["C1"]) == {"C1", "C2", "C5"}


def test_obo(tmp_path, cache):
    path = tmp_path / "terms.obo"
    path.write_text(
        'format-version: 1.2\n\n[Term]\nid: X:1\nname: Anemia ! remark\nsynonym: "old name" RELATED []\n\n'
        '[Term]\nid: X:2\nname: other\nsynonym: "sickle \\"cell\\" trait" EXACT [a:1]\nis_a: X:1 {by="x"} ! Anemia\n\n'
        "[Term]\nid: X:3\nname: E coli\nis_a: X:1\nis_obsolete: true\n\n[Typedef]\nid: part\nname: blutarmut\n"
    )
    terminology = load_terminology(path, cache)
    assert found(terminology) == [("X:1", True), ("X:2", True)]
    assert terminology.descendants(["X:1"]) == {"X:1", "X:2"}


@pytest.mark.parametrize(
    "text",
    [
        'concept\tterm\tgroup\tparents\nC1\tAnemia\tproblem\t\nC2\tSickle "cell" trait\t\tC0 C1\nC3\tNA\tdrug\t\n'
        "C4\tE coli\torganism\t\n",
        '\ufeffTerms\r\nTerm;Concept;Parents;Group\r\n\r\nAnemia;C1;;Problem\r\n"Sickle ""cell"" trait";C2;C0  C1;\r\n'
        "NA;C3;;DRUG\r\nE coli;C4;;organism\r\n",
    ],
)
def test_table(tmp_path, cache, text, caplog):
    path = tmp_path / "terms.csv"
    path.write_bytes(text.encode())
    terminology = load_terminology(path, cache)
    assert found(terminology) == EXPECTED
    assert terminology.descendants(["C0"]) == {"C0", "C2"}
    assert "not kept: organism" in caplog.text


def test_a_terminology_is_compiled_once_for_each_content(tmp_path, cache, monkeypatch):
    path = tmp_path / "terms.csv"
    for concept in "AB":
        path.write_text(f"concept,term\n{concept},anemia\n")
        assert found(load_terminology(path, cache)) == [(concept, True)]
    monkeypatch.delattr(table, "read")
    assert found(load_terminology(path, cache)) == [("B", True)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("terms.csv", b"concept,name\nC1,anemia\n", "term"),
        ("terms.csv", b"concept,term\n", "no terms"),
        ("terms.csv", b"concept,term\nC1,anemia\n,fever\n", "column 'concept', row 3"),
        ("terms.obo", b"[Term]\nid: X:1\nname: an\xe9mie\n", "UTF-8"),
        ("MRCONSO.RRF", b"C1|ENG|anemia|\n", "18 fields"),
    ],
)
def test_bad_files_are_explained(tmp_path, cache, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        load_terminology(tmp_path / name, cache)


def test_wrong_paths_are_explained(tmp_path, cache):
    for path, message in ((tmp_path / "absent", "does not exist"), (tmp_path, "no MRCONSO")):
        with pytest.raises(UserError, match=message):
            load_terminology(path, cache)
