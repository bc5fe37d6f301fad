"""The largest tables that are read. The benchmarks build a cohort at these limits under a memory cap of 4 GB."""

from bench.core.errors import UserError

CELL_CHARACTERS = 20_000_000
ROW_BYTES = 6 * CELL_CHARACTERS + (1 << 20)
"""A character that JSON escapes takes six bytes."""
ROWS = 5_000_000
EXAMPLES = 1_000_000
COLUMNS = 5_000
VALUES = 200_000_000
"""The cells of `features`, and the rows of `events`."""
TITLE_ROWS = 100
"""The header is looked for in this many rows."""
HELD_CELLS = 20_000_000
HELD_BYTES = 500_000_000
"""The last two limit what is held in memory whole: labels, patients and the like, and a workbook once unpacked."""


def too_large(place: str, limit: int, unit: str, remedy: str) -> UserError:
    return UserError(f"{place} is past the limit of {limit:,} {unit}.", remedy)


def long_cell(name: str, row: int) -> UserError:
    return too_large(
        f"{name}, row {row},",
        CELL_CHARACTERS,
        "characters in a cell",
        "Look for a quote that is never closed, or cut it.",
    )
