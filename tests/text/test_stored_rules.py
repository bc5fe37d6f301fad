"""A stored model is applied under its own text rules, so those of an earlier release must read as that release did."""

import csv
import gzip

from bench.harness.store.migrate import FORMAT_1_RULES
from bench.text import Terminology, find_mentions, find_sections
from bench.text.rules import read_rules, rules_in_force
from bench.utils.serialise import digest


def read_by_format_1(texts):
    with rules_in_force(read_rules((FORMAT_1_RULES,))):
        terms = Terminology.from_terms(
            {term: [term] for term in ("edema", "anemia", "pressure ulcer", "fever", "rash")}
        )
        return digest(
            [table.to_pydict() for table in (find_mentions(texts, terms), find_mentions(texts), find_sections(texts))]
        )


def test_forms_markup_headings_and_variants_are_off():
    """The hash is that of release 0.2.0's tables for these texts."""
    texts = [
        "Edema: N\n[ ] Fever [x] Rash\n| Anemia | No |\nPressure ulcer:\nLines: none",
        "<p>No fever</p><p>Oedema and rashes</p>",
        r"{\rtf1 No fever\par Anaemia\par} \n",
        "Denies cough    Edema on exam    Social History:  Alone.",
        "Social History:\nLives alone.\n\nSkin:\nNew pressure ulcers. Less likely anemia.\n"
        "ED Course: fever in 2148 again",
    ]
    assert read_by_format_1(texts) == "b56ccf95868da6f769df2e57"


def test_real_notes_are_read_as_they_were(shared):
    with gzip.open(shared / "data/aci-bench/notes.csv.gz", "rt", encoding="utf-8", newline="") as file:
        assert read_by_format_1([row["text"] for row in csv.DictReader(file)]) == "715408278330c8acb72baf69"
