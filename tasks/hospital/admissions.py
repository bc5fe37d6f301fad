"""The admissions, each with its first ICU stay and its severity."""

from . import oasis
from .ward import Ward

IN_WINDOW = "time BETWEEN admit_time - INTERVAL 24 HOUR AND discharge_time"
"""When evidence and notes count for an admission."""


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
