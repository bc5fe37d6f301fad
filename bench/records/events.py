"""Which events were asked for. A code that ends in `*` stands for every code that begins so, as in `ICD9//584*`."""

import re
from collections.abc import Collection

Codes = Collection[str] | None
"""None asks for every event."""


def code_pattern(codes: Codes) -> str:
    """A regular expression that finds exactly the codes that were asked for."""
    if codes is None:
        return ""
    choices = (re.escape(code[:-1]) if code.endswith("*") else f"{re.escape(code)}$" for code in sorted(set(codes)))
    return f"^(?:{'|'.join(choices)})" if codes else r"\b\B"


def endings(codes: Codes, prefix: str) -> list[str] | None:
    """What follows the prefix in each code that was asked for, or None where a `*` leaves that open."""
    beginnings = [code[:-1] for code in codes or () if code.endswith("*")]
    if codes is None or any(prefix.startswith(start) or start.startswith(prefix) for start in beginnings):
        return None
    return [code.removeprefix(prefix) for code in codes if code.startswith(prefix)]
