"""The admissions, the groups that they fall in, and the notes that belong to them."""

from bench.core.errors import UserError, unknown_name

from . import oasis
from .ward import Ward

DISCHARGE_SUMMARY = "discharge summary"
IN_WINDOW = "time BETWEEN admit_time - INTERVAL 24 HOUR AND discharge_time"
"""When evidence and notes count for an admission."""

GROUPS = {
    "age": "CASE WHEN age < 45 THEN 'under 45' WHEN age < 65 THEN '45 to 64' WHEN age < 80 THEN '65 to 79'"
    " ELSE '80 or more' END",
    "sex": "sex",
    "race": """CASE
        WHEN race ILIKE 'asian%' THEN 'Asian'
        WHEN race ILIKE 'black%' THEN 'Black'
        WHEN race ILIKE 'hispanic%' OR race ILIKE 'south american%' THEN 'Hispanic or Latino'
        WHEN race ILIKE 'white%' THEN 'White'
        WHEN NOT regexp_matches(race, 'unknown|unable to obtain|declined', 'i') THEN 'other' END""",
    "unit": "first_unit",
    "source": """CASE
        WHEN admission_source ILIKE 'clinic referral%' THEN 'clinic'
        WHEN admission_source ILIKE 'phys%referral%' THEN 'physician'
        WHEN admission_source ILIKE 'transfer from hosp%' THEN 'transfer' ELSE 'other' END""",
    "type": "admission_type",
    "severity": "CASE WHEN oasis < 25 THEN 'low' WHEN oasis < 35 THEN 'middle' WHEN oasis >= 35 THEN 'high' END",
    "insurance": "insurance",
}
"""The variables of a bucket. The last is the first to be given up."""


def group(name: str) -> str:
    return f"coalesce({GROUPS[name]}, 'unknown')"


def admit(ward: Ward) -> None:
    """Make `admissions`: each visit with its first ICU stay."""
    ward.run(f"""
        CREATE TABLE admissions AS
        SELECT *, NULL::VARCHAR AS reason, NULL::VARCHAR AS split, NULL::INTEGER AS oasis
        FROM visits LEFT JOIN ({oasis.FIRST_STAYS}) USING (visit_id)
    """)
    if all(table in ward.records.tables for table in oasis.TABLES):
        ward.keep("severity", oasis.OASIS, oasis.TABLES)
        ward.add("oasis", "INTEGER", "SELECT visit_id, oasis AS value FROM severity")
    for table in ("stays", "diagnoses"):
        ward.count(f"{table} of no known admission", f"FROM {table} ANTI JOIN admissions USING (visit_id)")


def file_notes(ward: Ward) -> None:
    """Make `filed`: the notes of each admission, without their text. One with no admission id attaches by its time."""
    headings = "SELECT * EXCLUDE (text), md5_number_upper(text) AS fingerprint FROM notes"
    ward.keep("headings", headings, ["notes"])
    ward.run(f"""
        CREATE TABLE filed AS
        SELECT n.* EXCLUDE (visit_id), a.visit_id, {IN_WINDOW} AS in_window,
            coalesce(category = '{DISCHARGE_SUMMARY}', false) AS is_summary
        FROM (SELECT *, chart_time AS time FROM headings) n JOIN admissions a USING (patient_id)
        WHERE coalesce(n.visit_id = a.visit_id, true) AND (in_window OR (is_summary AND n.visit_id IS NOT NULL))
    """)
    ward.count("notes outside every admission", "FROM headings ANTI JOIN filed USING (note_id)")


def take_snapshots(ward: Ward) -> None:
    """Make `snapshots`: for each admission and day, the notes that became available on it."""
    known = [name for name in ward.table("SELECT DISTINCT category FROM headings")["category"].to_pylist() if name]
    withheld = [name.strip().lower() for name in ward.options.exclude_categories]
    for name in withheld:
        if name not in known:
            raise unknown_name("note category", name, known)
    if not 0 <= ward.options.gap <= 96:
        raise UserError(f"--gap {ward.options.gap:g} is out of range.", "Give a number of hours from 0 to 96.")
    # A note with only a date is known in the last instant of its day, which rounds up to midnight.
    time = "day + INTERVAL 1 DAY" if ward.strict else "date_trunc('second', max(known) + INTERVAL 999999 MICROSECOND)"
    ward.database.execute(
        f"""
        CREATE TABLE snapshots AS
        WITH inputs AS (
            SELECT *, greatest(store_time, if(date_only, time + INTERVAL 1 DAY - INTERVAL 1 MICROSECOND, time))
                + to_seconds($gap) AS known
            FROM filed WHERE NOT is_summary AND NOT list_contains($withheld::VARCHAR[], coalesce(category, ''))
        )
        SELECT visit_id, known::DATE AS day, {time} AS time,
            list(note_id ORDER BY known, chart_time, fingerprint, note_id) AS notes
        FROM inputs GROUP BY visit_id, day
        """,
        {"gap": round(3600 * ward.options.gap), "withheld": withheld},
    )
