import csv
import gzip
import re

import pytest

from bench.records.synthetic.conditions import CONDITIONS
from bench.tasks.codes.ccs import ccs_group
from bench.tasks.codes.phenotypes import BY_GROUP, BY_TYPE

COVERED = {group for groups in BY_TYPE.values() for group in groups} | {59, 60}


@pytest.mark.parametrize(
    ("code", "version", "group"),
    [
        ("0389", 9, 2),
        ("389", 9, None),
        ("584.9 ", 9, 157),
        ("2853", 9, 238),
        ("v4511", 9, 158),
        ("I25.10", 10, 101),
        ("E119", 10, 49),
        ("E1122", 10, 50),
        ("E8771", 10, 238),
        ("J182", 10, 133),
        ("D62", 10, 60),
        ("D570", 10, None),
        ("V4511", 10, None),
        ("", 10, None),
    ],
)
def test_known_codes(code, version, group):
    assert ccs_group(code, version) == group


def test_a_code_newer_than_the_table_is_in_its_parents_group():
    assert [ccs_group(code, 10) for code in ("I4811", "N1831", "J1282", "E8720")] == [106, 158, 122, 55]


def test_the_synthetic_hospital_codes_each_condition_in_its_own_group():
    assert [len(groups) for groups in BY_TYPE.values()] == [13, 5, 7]
    for condition in CONDITIONS:
        assert (ccs_group(condition.icd9, 9),) == (ccs_group(condition.icd10, 10),) == BY_GROUP[condition.name]
        assert BY_GROUP[condition.name][0] in BY_TYPE[condition.kind]


def test_every_icd10_code_agrees_with_hcup(shared):
    with gzip.open(shared / "data/ccs/ccs_dx_icd10cm_2019_1.csv.gz", "rt", encoding="latin-1") as file:
        table = {row[0].strip("'"): int(row[1].strip("'")) for row in list(csv.reader(file))[1:]}
    assert len(table) == 72_446
    assert [code for code, group in table.items() if ccs_group(code, 10) != (group if group in COVERED else None)] == []


def test_every_icd9_code_agrees_with_hcup(shared):
    text = (shared / "data/ccs/hcup_ccs_2015_definitions.yaml").read_text()
    groups = re.findall(r"id: (\d+)\s+codes: \[(.*?)\]", text, re.DOTALL)
    table = {code: int(group) for group, codes in groups for code in re.findall(r'"(\w+)"', codes)}
    assert len(table) == 15_072
    assert [code for code, group in table.items() if ccs_group(code, 9) != group] == []
