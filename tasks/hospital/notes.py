"""The notes that belong to each admission, and the daily snapshots that they form."""

from bench.core.errors import UserError

from ..common.categories import NOT_WITHHELD, withheld_categories
from .admissions import IN_WINDOW
from .ward import Ward

DISCHARGE_SUMMARY = "discharge summary"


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
    withheld = withheld_categories(ward.database, ward.records.source, ward.options)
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
            FROM filed WHERE NOT is_summary AND {NOT_WITHHELD}
        )
        SELECT visit_id, known::DATE AS day, {time} AS time,
            list(note_id ORDER BY known, chart_time, fingerprint, note_id) AS notes
        FROM inputs GROUP BY visit_id, day
        """,
        {"gap": round(3600 * ward.options.gap), "withheld": withheld},
    )
