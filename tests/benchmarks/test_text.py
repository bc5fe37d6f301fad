"""The text pipeline beside medspaCy and bare matching, on the CodiEsp reports with MeSH. All times are CPU times.

medspaCy needs NumPy 1, so `MEDSPACY_PYTHON` names the Python of an environment of its own.
"""

import csv
import gzip
import json
import os
import random
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from bench.cli.concepts import concepts
from bench.harness.store.folder import Store
from bench.text import find_mentions, load_terminology

COPIES = 20
"""The command reads the reports this many times over, so that it streams."""


@pytest.fixture(scope="module")
def texts(shared):
    with zipfile.ZipFile(shared / "data/codiesp/codiesp.zip") as archive:
        return [archive.read(name).decode() for name in archive.namelist() if re.search(r"files_en/.*\.txt$", name)]


@pytest.fixture(scope="module")
def mesh(shared):
    return shared / "data/mesh/terms.tsv.gz"


@pytest.fixture(scope="module")
def terms(mesh):
    with gzip.open(mesh, "rt", encoding="utf-8", newline="") as file:
        return [(row["concept"], row["term"]) for row in csv.DictReader(file, delimiter="\t")]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def terminology(mesh, out):
    return load_terminology(mesh, Store.open(out).cache)


@pytest.fixture(scope="module")
def medspacy_seconds(texts, terms):
    python = os.environ.get("MEDSPACY_PYTHON") or pytest.skip("MEDSPACY_PYTHON does not name medspaCy's Python")
    command = [python, "-I", str(Path(__file__).with_name("medspacy_peer.py"))]
    done = subprocess.run(command, input=json.dumps([texts, terms]), stdout=subprocess.PIPE, text=True, check=True)
    seconds, mentions = json.loads(done.stdout)
    print(f"\nmedspaCy: {megabytes(texts) / seconds:.2f} MB/s, {mentions} mentions")
    return seconds


def megabytes(texts):
    return sum(len(text.encode()) for text in texts) / 1e6


def cpu_seconds(work, rounds=3):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(rounds))


@pytest.mark.parametrize("vocabulary", ["mesh", "default"])
def test_the_pipeline_beside_medspacy(benchmark, texts, terminology, medspacy_seconds, vocabulary):
    terms = terminology if vocabulary == "mesh" else None
    seconds = benchmark.pedantic(cpu_seconds, (lambda: find_mentions(texts, terms),), rounds=1)
    print(f"\n{vocabulary}: {megabytes(texts) / seconds:.1f} MB/s, {medspacy_seconds / seconds:.0f} times medspaCy")


@pytest.fixture(scope="module")
def command_seconds(texts, mesh, terminology, out, tmp_path_factory):
    """For one copy of the reports, from a new CSV of notes to the CSV of mentions."""
    folder = tmp_path_factory.mktemp("notes")
    with (folder / "notes.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("patient_id", "text"), *enumerate(texts * COPIES)])
    seconds = cpu_seconds(lambda: concepts(folder / "notes.csv", folder / "found.csv", mesh, out), 1) / COPIES
    print(f"\nconcepts: {megabytes(texts) / seconds:.1f} MB/s")
    return seconds


def test_the_command_beside_medspacy(command_seconds, medspacy_seconds):
    print(f"\nconcepts: {medspacy_seconds / command_seconds:.0f} times medspaCy")


def test_the_command_beside_bare_matching(texts, terms, command_seconds):
    rust = pytest.importorskip("ahocorasick_rs")
    matcher = rust.AhoCorasick({term.lower() for _, term in terms}, matchkind=rust.MatchKind.LeftmostLongest)
    lowered = [text.lower() for text in texts]
    bare = cpu_seconds(lambda: [matcher.find_matches_as_indexes(text) for text in lowered])
    print(f"\nbare matching: {megabytes(texts) / bare:.0f} MB/s; concepts takes {command_seconds / bare:.1f} times it")


def test_a_long_note_without_punctuation(texts, terminology):
    words = " ".join(re.findall("[a-z]+", " ".join(texts).lower())) * 6
    short, long = (cpu_seconds(lambda n=n: find_mentions([words[:n]], terminology)) for n in (10**6, 10**7))
    print(f"\none note: 1 MB in {short:.2f} s, 10 MB in {long:.2f} s")


LOAD = """
import resource, sys, time
from pathlib import Path
from bench.utils.cache import Cache
from bench.text import load_terminology
for turn in ("compiled", "opened"):
    start = time.process_time()
    terminology = load_terminology(Path(sys.argv[1]), Cache(Path(sys.argv[2])))
    print(f"{len(terminology.keys):,} terms {turn} in {time.process_time() - start:.1f} s")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


def test_three_million_umls_terms_load_within_8_gb(terms, tmp_path):
    """Each invented term is two MeSH terms, so they are longer than those of UMLS."""
    draw, meta = random.Random(0), tmp_path / "META"
    meta.mkdir()
    with (meta / "MRCONSO.RRF").open("w", encoding="utf-8") as file:
        for number in range(3_010_000):
            term = f"{draw.choice(terms)[1]} {draw.choice(terms)[1]}"
            file.write(f"C{number // 2:07}|ENG|P|L|PF|S|Y|A{number}|||D|MSH|MH|D|{term}|0|N||\n")
    cuis = range(1_505_000)
    (meta / "MRSTY.RRF").write_text("".join(f"C{cui:07}|T047|B|Disease|AT||\n" for cui in cuis))
    (meta / "MRREL.RRF").write_text("".join(f"C{cui // 5:07}|||CHD|C{cui:07}|||isa|||MSH||||N||\n" for cui in cuis))
    *times, gigabytes = subprocess.check_output([sys.executable, "-c", LOAD, meta, tmp_path], text=True).splitlines()
    print(f"\n{'; '.join(times)}; at most {float(gigabytes):.1f} GB")
    assert float(gigabytes) <= 8
