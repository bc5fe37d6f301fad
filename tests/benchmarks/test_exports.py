"""From a hospital's export to the cohort of `mortality`, beside DuckDB's bare conversion of the same notes.

Each side is a process of its own, with an empty cache. NOTERISK_NOTES sets the number of notes, 100,000 by default.
The cohort has one fold, which is the default for two million notes.
"""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

NOTES = int(os.environ.get("NOTERISK_NOTES", 100_000))
NOTES_A_STAY, LINES = 20, 20_000

# Each patient has one stay of five days. A note has 24 lines of invented words: 1,900 characters, as in MIMIC-III.
_HOSPITAL = f"""
CREATE VIEW stays AS
    SELECT range AS id, TIMESTAMP '2020-01-01 00:00:30' + to_minutes((hash(range) % 1000000)::INT) AS admitted,
        admitted + INTERVAL 5 DAY AS ended, hash(range, 'death') % 10 = 0 AS died
    FROM range({NOTES // NOTES_A_STAY});
CREATE VIEW notes AS
    SELECT id, id * {NOTES_A_STAY} + hour // 6 AS note, admitted + to_hours(hour) AS written,
        concat_ws(chr(10), {", ".join(f"line({line}, id, hour)" for line in range(24))}) AS text
    FROM stays, range(0, {6 * NOTES_A_STAY}, 6) hours(hour);
CREATE MACRO instant(time) AS strftime(time, '%Y-%m-%dT%H:%M:%S-05:00');
CREATE MACRO reference(kind, id) AS {{reference: kind || '/' || id}};
"""
FILES = {
    "omop": {
        "note.csv": """SELECT note AS note_id, id AS person_id, written::DATE AS note_date, written AS note_datetime,
            0 AS note_class_concept_id, 'Progress' AS note_title, text AS note_text, id AS visit_occurrence_id
            FROM notes""",
        "person.csv": "SELECT id AS person_id, 8532 AS gender_concept_id, 1950 AS year_of_birth FROM stays",
        "visit_occurrence.csv": """SELECT id AS visit_occurrence_id, id AS person_id, 9201 AS visit_concept_id,
            admitted::DATE AS visit_start_date, admitted AS visit_start_datetime, ended::DATE AS visit_end_date,
            ended AS visit_end_datetime FROM stays""",
        "death.csv": "SELECT id AS person_id, ended::DATE AS death_date FROM stays WHERE died",
    },
    "fhir": {
        "DocumentReference.ndjson": """SELECT 'DocumentReference' AS resourceType, note::VARCHAR AS id,
            'current' AS status, {coding: [{system: 'http://loinc.org', code: '11506-3', display: 'Progress'}]} AS type,
            reference('Patient', notes.id) AS subject, instant(written) AS date,
            [{attachment: {contentType: 'text/plain; charset=utf-8', data: base64(encode(text))}}] AS content,
            {encounter: [reference('Encounter', notes.id)]} AS context FROM notes""",
        "Patient.ndjson": """SELECT 'Patient' AS resourceType, id::VARCHAR AS id, '1950-01-01' AS birthDate,
            if(died, instant(ended), NULL) AS deceasedDateTime FROM stays""",
        "Encounter.ndjson": """SELECT 'Encounter' AS resourceType, id::VARCHAR AS id, {code: 'IMP'} AS class,
            reference('Patient', id) AS subject, {start: instant(admitted), 'end': instant(ended)} AS period
            FROM stays""",
    },
}
BARE = {
    "omop": "FROM read_csv('{}/note.csv')",
    "fhir": """SELECT * EXCLUDE (content), decode(from_base64(content[1].attachment.data)) AS text
        FROM read_json('{}/DocumentReference.ndjson')""",
}
CONVERT = """
import duckdb, sys
duckdb.sql("SET enable_progress_bar = false")
duckdb.sql(sys.argv[1]).write_parquet(sys.argv[2])
"""
READ = """
import sys
from pathlib import Path
from bench.records import read, recognise
from bench.utils.cache import Cache
records = read(recognise([Path(sys.argv[1])])[0], Cache(Path(sys.argv[2])))
assert records.recognised()["notes"] == int(sys.argv[3])
"""


def write_export(folder, kind):
    draw = random.Random(0)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 10))) for _ in range(5000)]
    lines = [" ".join(draw.choices(words, k=11)) + draw.choice(',."') for _ in range(LINES)]
    with duckdb.connect() as database:
        database.execute("SET VARIABLE lines = ?", [lines])
        database.execute(
            f"CREATE MACRO line(a, b, c) AS getvariable('lines')[(hash(hash(a, b), c) % {LINES})::INT + 1]"
        )
        database.execute(_HOSPITAL)
        for name, query in FILES[kind].items():
            database.execute(f"COPY ({query}) TO '{folder / name}' (FORMAT {'csv' if kind == 'omop' else 'json'})")


def cost(*arguments):
    """Seconds on the clock, processor seconds and peak gigabytes of one Python process."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


@pytest.mark.parametrize("kind", FILES)
def test_export_to_cohort(tmp_path, kind):
    (export := tmp_path / kind).mkdir()
    cost(__file__, export, kind)  # apart, since a process's peak memory starts at its parent's
    runs = tmp_path / "runs"
    costs = {
        "DuckDB's bare conversion": cost("-c", CONVERT, BARE[kind].format(export), tmp_path / "bare.parquet"),
        "reading": cost("-c", READ, export, tmp_path / "cache", NOTES),
        "cohort": cost("-m", "bench", "cohort", "--task", "mortality", "--folds", 1, "--data", export, "--out", runs),
    }
    bare = costs["DuckDB's bare conversion"]
    for what, (clock, processor, peak) in costs.items():
        print(
            f"{kind}, {NOTES:,} notes, {what}: {clock:.1f} s ({clock / bare[0]:.1f}x),"
            f" {processor:.1f} processor s ({processor / bare[1]:.1f}x), {peak:.2f} GB"
        )


if __name__ == "__main__":
    write_export(Path(sys.argv[1]), sys.argv[2])
