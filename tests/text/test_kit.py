"""Accuracy on the NegEx/ConText test kit, through the `concepts` command. `pytest -s` prints the scores."""

import csv
import textwrap

import pytest

from bench.cli.concepts import concepts


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def mentions_of_the_concepts(kit, texts, folder):
    """For each row, the first mention of its concept or, where a longer term hides that, one that shares a word."""
    folder.mkdir()
    notes = write(folder / "notes.csv", ["patient_id", "text"], enumerate(texts))
    terms = write(folder / "terms.csv", ["concept", "term"], ([row["concept"]] * 2 for row in kit))
    concepts(notes, folder / "mentions.csv", terms, folder / "runs")
    found = [[] for _ in kit]
    for mention in read(folder / "mentions.csv"):
        row = int(mention["row"])
        concept, text = kit[row]["concept"], texts[row][int(mention["start"]) : int(mention["end"])]
        if mention["concept"] == concept:
            found[row].append((0, mention))
        elif set(concept.split()) & set(text.split()):
            found[row].append((1, mention))
    firsts = [min(each, key=lambda pair: pair[0], default=(0, {}))[1] for each in found]
    return [{name for name, value in list(mention.items())[5:] if value == "1"} for mention in firsts]


@pytest.fixture(scope="module")
def kit(shared):
    return read(shared / "data/context-kit/half.csv")


def test_scores_and_their_sameness_at_40_columns(kit, tmp_path):
    plain = mentions_of_the_concepts(kit, [row["sentence"] for row in kit], tmp_path / "plain")
    wrapped = mentions_of_the_concepts(kit, [textwrap.fill(row["sentence"], 40) for row in kit], tmp_path / "wrapped")
    assert wrapped == plain
    for attribute, column, least in (("negated", "negation", 0.96), ("historical", "temporality", 0.72)):
        said = {at for at, attributes in enumerate(plain) if attribute in attributes}
        true = {at for at, row in enumerate(kit) if row[column].lower() == attribute}
        f1 = 2 * len(said & true) / (len(said) + len(true))
        print(f"{attribute}: F1 {f1:.3f}")
        assert f1 >= least
