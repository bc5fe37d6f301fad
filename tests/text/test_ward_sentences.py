"""The attributes of terms in ward-style sentences. `ward_sentences.csv` is model-written and model-labelled."""

import csv
from pathlib import Path

from bench.text import Terminology, find_mentions
from bench.text.flags import ATTRIBUTES


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def misread(rows):
    """The texts in which the term's first mention is not as expected."""
    wrong = []
    for term in {row["term"] for row in rows}:
        own = [row for row in rows if row["term"] == term]
        found = find_mentions([row["text"] for row in own], Terminology.from_terms({term: [term]})).to_pylist()
        said = {each["row"]: "+".join(name for name in ATTRIBUTES if each[name]) or "affirmed" for each in found[::-1]}
        wrong += [row["text"] for number, row in enumerate(own) if said.get(number) != row["expected"]]
    return sorted(wrong)


def test_only_the_sentences_marked_so_are_misread():
    rows = rows_of(Path(__file__).with_name("ward_sentences.csv"))
    assert misread(rows) == sorted(row["text"] for row in rows if row["misread"])


def test_the_shared_cases(shared):
    assert misread(rows_of(shared / "cases/attributes.csv")) == []
