"""How often the search for copied notes is wrong on real reports, and what it costs on five million notes."""

import random
import subprocess
import sys
import zipfile
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from bench.core.records import Records, Source
from bench.tasks.common.people import people_of

EDITS, IDS, EACH = (0, 0.03, 0.1), (2, 20), 50


def texts_of(corpus, shared):
    if corpus != "codiesp":
        return pd.read_csv(next((shared / "data" / corpus).glob("*.csv.gz"))).text.tolist()
    with zipfile.ZipFile(shared / "data/codiesp/codiesp.zip") as archive:
        return [archive.read(name).decode() for name in archive.namelist() if "_en/" in name and name.endswith(".txt")]


def people(texts, folder, cache):
    ids = pa.chunked_array([np.random.default_rng(0).permutation(len(texts)).astype(str)])
    pq.write_table(pa.table({"note_id": range(len(texts)), "patient_id": ids, "text": texts}), folder / "notes.parquet")
    return people_of(Records(Source("tables", "", {}), cache, {}), folder / "notes.parquet", ids).to_pandas()


@pytest.mark.parametrize("corpus", ["codiesp", "aci-bench", "tcga"])
def test_strangers_who_are_joined(corpus, shared, tmp_path, cache):
    found = people(texts_of(corpus, shared), tmp_path, cache)
    print(f"{corpus}: {found.duplicated(keep=False).sum()} of {len(found):,} reports are joined to another")
    assert found.nunique() > 0.98 * len(found)


@pytest.mark.parametrize("corpus", ["codiesp", "tcga"])
def test_planted_copies_that_are_found(corpus, shared, tmp_path, cache):
    texts, draw, planted = texts_of(corpus, shared), random.Random(1), {}
    originals = iter(draw.sample(range(len(texts)), EACH * len(EDITS) * len(IDS)))
    for edits, ids, _ in product(EDITS, IDS, range(EACH)):
        rows = [next(originals), *range(len(texts), len(texts) + ids - 1)]
        words = texts[rows[0]].split()
        texts += [" ".join(str(draw.random())[2:7] if draw.random() < edits else w for w in words) for _ in rows[1:]]
        planted.setdefault((edits, ids), []).append(rows)
    found = people(texts, tmp_path, cache)
    shares = {kind: np.mean([found[rows].nunique() == 1 for rows in groups]) for kind, groups in planted.items()}
    print(corpus, *(f"{ids} ids, {edits:.0%} of words edited: {share:.0%}" for (edits, ids), share in shares.items()))
    assert shares[0, 2] >= 0.9


SEARCH = """
import resource, sys, time
from pathlib import Path
import pyarrow.parquet as pq
from bench.core.records import Records, Source
from bench.tasks.common.people import people_of
from bench.utils.cache import Cache
notes = Path(sys.argv[1])
ids = pq.read_table(notes, columns=["patient_id"])["patient_id"]
found = people_of(Records(Source("tables", "", {}), Cache(notes.with_name("cache")), {}), notes, ids)
print(len(found.unique()), f"people in {time.process_time():.0f} s of CPU,", end=" ")
print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB at the peak")
"""


def test_five_million_notes(tmp_path):
    """Five notes of 80 words for each id. Every hundredth id has a note of the id before it."""
    draw, rows = np.random.default_rng(0), 50_000
    words = pa.array(["".join(draw.choice(list("etaoinshrdlucm"), draw.integers(2, 10))) for _ in range(20_000)])
    schema = pa.schema({"note_id": pa.int64(), "patient_id": pa.string(), "text": pa.string()})
    with pq.ParquetWriter(tmp_path / "notes.parquet", schema, use_dictionary=False) as writer:
        for first in range(0, 5_000_000, rows):
            chosen = (len(words) ** draw.random((rows, 80))).astype(np.int64) - 1  # Zipf's law
            chosen[5::500] = chosen[::500]
            lists = pa.ListArray.from_arrays(np.arange(rows + 1) * 80, words.take(chosen.ravel()))
            numbers = first + np.arange(rows)
            table = pa.table([numbers, (numbers // 5).astype(str), pc.binary_join(lists, " ")], schema=schema)
            writer.write_table(table, 8192)
    report = subprocess.check_output([sys.executable, "-c", SEARCH, tmp_path / "notes.parquet"], text=True)
    print(report)
    assert 990_000 <= int(report.split()[0]) < 990_500
