"""The admissions, each with its first ICU stay and its severity."""

from . import oasis
from .builder import CohortBuilder

IN_WINDOW = "time BETWEEN admit_time - INTERVAL 24 HOUR AND discharge_time"
"""The SQL condition that evidence or a note with this `time` belongs to an admission."""


def make_admissions(builder: CohortBuilder) -> None:
    """Make `admissions`: each visit with its first ICU stay."""
    builder.run(f"""
        CREATE TABLE admissions AS
        SELECT *, NULL::VARCHAR AS reason, NULL::VARCHAR AS split, NULL::INTEGER AS oasis
        FROM visits LEFT JOIN ({oasis.FIRST_STAYS}) USING (visit_id)
    """)
    if all(table in builder.records.tables for table in oasis.TABLES):
        builder.cached_view("severity", oasis.OASIS, oasis.TABLES)
        builder.add_column("oasis", "INTEGER", "SELECT visit_id, oasis AS value FROM severity")
    for table in ("stays", "diagnoses"):
        builder.count(f"{table} of no known admission", f"FROM {table} ANTI JOIN admissions USING (visit_id)")
