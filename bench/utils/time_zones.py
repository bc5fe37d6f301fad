"""The time zone that a user names."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from bench.core.errors import UserError
from bench.utils.names import normalise_name


@cache
def time_zone(name: str) -> tzinfo:
    """A zone of the IANA database in any letter case, UTC, or an offset such as +01:00.

    An abbreviation is refused: someone who writes EST usually means a clock that also has summer time.
    """
    if name.strip().upper() in ("UTC", "GMT", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?", name.strip().upper()):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    for zone in sorted(available_timezones()):
        if "/" in zone and (zone == name or normalise_name(zone) == normalise_name(name)):
            return ZoneInfo(zone)
    raise UserError(
        f"--time-zone {name} is unknown.", "Give a place such as America/New_York or Europe/Berlin, UTC, or +01:00."
    )
