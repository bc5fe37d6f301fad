"""Finds a run's own patients in new data, by hashes of their notes. The hashes never leave the private store."""

from dataclasses import dataclass
from pathlib import Path

from bench.core.cohort import Cohort
from bench.utils.cache import Cache
from bench.utils.database import connect
from bench.utils.serialise import digest, read_json, to_json

KIND = "patients"
HASHES, TEXTS = "hashes.parquet", "texts.json"
FEWEST_CHARACTERS = 100
"""Two patients can share less text than this by chance."""

_NOTES = """
SELECT step.patient_id, step.time, text
FROM notes JOIN (SELECT patient_id, time, unnest(notes) AS note_id FROM steps) step USING (note_id)
"""
_OBSERVATIONS = "SELECT patient_id, time, array_to_string(list_sort(observations), ' ') AS text FROM steps"
# Saving a table again can change its spaces and line endings.
_HASHES = """
SELECT patient_id, time, md5_number_lower(bare) AS text, strlen(bare) AS size
FROM (SELECT *, replace(replace(replace(coalesce(text, ''), chr(13), ''), chr(10), ''), ' ', '') AS bare FROM read)
"""
# How far a timeline is read depends on its split, so only its beginning is the same in `run` and `predict`.
_BEGINNINGS = """
SELECT sum(text) FROM (FROM hashes QUALIFY rank() OVER (PARTITION BY patient_id ORDER BY time) = 1)
"""
_KNOWN = """
WITH ours AS (SELECT DISTINCT patient_id, text, size FROM home),
    theirs AS (SELECT DISTINCT patient_id, text, size FROM new),
    our_totals AS (SELECT *, sum(size) OVER (PARTITION BY patient_id) AS total FROM ours),
    their_totals AS (SELECT *, sum(size) OVER (PARTITION BY patient_id) AS total FROM theirs),
    -- A text that several of the run's patients have is a template.
    personal AS (SELECT * FROM our_totals QUALIFY count(*) OVER (PARTITION BY text) = 1)
SELECT n.patient_id FROM new n SEMI JOIN home h
    ON n.patient_id = h.patient_id AND n.text = h.text AND n.time IS NOT DISTINCT FROM h.time
UNION
SELECT n.patient_id FROM their_totals n JOIN personal h USING (text)
GROUP BY n.patient_id, h.patient_id, n.total, h.total
HAVING sum(n.size) >= $fewest AND 2 * sum(n.size) > least(n.total, h.total)
"""


def write_hashes(cohort: Cohort, cache: Cache, folder: Path) -> None:
    with connect(cache) as database:
        database.register("steps", cohort.steps)
        if cohort.notes:
            database.read_parquet(str(cohort.notes), hive_partitioning=False).create_view("notes")
        database.sql(_NOTES if cohort.notes else _OBSERVATIONS).create_view("read")
        database.sql(_HASHES).write_parquet(str(folder / HASHES))
        database.read_parquet(str(folder / HASHES), hive_partitioning=False).create_view("hashes")
        (folder / TEXTS).write_text(to_json(digest(database.sql(_BEGINNINGS).fetchall())))


def texts_hash(folder: Path) -> str:
    """One hash of every patient's first notes, whatever their order and ids. It tells nothing of any one patient."""
    return str(read_json(folder / TEXTS))


@dataclass(frozen=True)
class Overlap:
    known: list[str]
    """The new data's ids of patients who are in the run's data, in any split."""
    same_ids: int
    """How many of the others have an id that the run's data has too. Two sites can both count from 1."""


def overlap(home: Path, new: Path, cache: Cache) -> Overlap:
    """From two folders of `write_hashes`.

    A patient is known by a note with the same id, time and text or, under any id and times, by sharing most of the
    shorter of two records.
    """
    with connect(cache) as database:
        for name, folder in {"home": home, "new": new}.items():
            database.read_parquet(str(folder / HASHES), hive_partitioning=False).create_view(name)
        known = {patient for (patient,) in database.sql(_KNOWN, params={"fewest": FEWEST_CHARACTERS}).fetchall()}
        both = database.sql("SELECT patient_id FROM new INTERSECT SELECT patient_id FROM home").fetchall()
    return Overlap(sorted(known), len({patient for (patient,) in both} - known))
