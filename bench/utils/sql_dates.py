"""SQL for times that may be only dates, since exports write a date as its midnight."""

END_OF_DAY = "23:59:59"


def at_midnight(time: str) -> str:
    """The SQL condition that a time is exactly 00:00:00."""
    return f"(({time})::TIME = TIME '00:00:00')"


def latest(time: str) -> str:
    """The SQL for the time itself or, if it is at midnight, for the last second of that day."""
    return f"if({at_midnight(time)}, {time} + INTERVAL '{END_OF_DAY}', {time})"
