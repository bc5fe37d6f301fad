"""The notes that belong to each admission, and the daily snapshots that they form."""

from bench.core.errors import UserError
from bench.core.records import DISCHARGE_SUMMARY
from bench.utils.sql_dates import END_OF_DAY

from ..common.availability import known_at, next_midnight
from ..common.categories import NOT_WITHHELD, withheld_categories
from .admissions import IN_WINDOW
from .builder import CohortBuilder


def attach_notes(builder: CohortBuilder) -> None:
    """Make `attached`: the notes of each admission, without text. One with no admission id attaches by its time."""
    note_metadata = "SELECT * EXCLUDE (text), md5_number_upper(text) AS fingerprint FROM notes"
    builder.cached_view("note_metadata", note_metadata, ["notes"])
    builder.run(f"""
        CREATE TABLE attached AS
        SELECT n.* EXCLUDE (visit_id), a.visit_id, {IN_WINDOW} AS in_window,
            coalesce(category = '{DISCHARGE_SUMMARY}', false) AS is_summary
        FROM (SELECT *, chart_time AS time FROM note_metadata) n JOIN admissions a USING (patient_id)
        WHERE coalesce(n.visit_id = a.visit_id, true) AND (in_window OR (is_summary AND n.visit_id IS NOT NULL))
    """)
    builder.count("notes outside every admission", "FROM note_metadata ANTI JOIN attached USING (note_id)")


def take_snapshots(builder: CohortBuilder) -> None:
    """Make `snapshots`: for each admission and day, the notes that became available on it."""
    withheld = withheld_categories(builder.database, builder.records, builder.options)
    if not 0 <= builder.options.gap <= 96:
        raise UserError(f"--gap {builder.options.gap:g} is out of range.", "Give a number of hours from 0 to 96.")
    # Under `paper` a snapshot has the time of its last note, rounded up to the second. A day ends at midnight.
    last = f"max(known + if(unshifted::TIME = TIME '{END_OF_DAY}', INTERVAL 1 SECOND, INTERVAL 999999 MICROSECOND))"
    time = next_midnight("day") if builder.strict else f"date_trunc('second', {last})"
    builder.database.execute(
        f"""
        CREATE TABLE snapshots AS
        WITH inputs AS (
            SELECT *, {known_at("chart_time")} AS unshifted, unshifted + to_seconds($gap) AS known
            FROM attached WHERE NOT is_summary AND {NOT_WITHHELD}
        )
        SELECT visit_id, known::DATE AS day, {time} AS time,
            list(note_id ORDER BY known, chart_time, fingerprint, note_id) AS notes
        FROM inputs GROUP BY visit_id, day
        """,
        {"gap": round(3600 * builder.options.gap), "withheld": withheld},
    )
