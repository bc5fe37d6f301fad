"""When a note or an event became known. Every input of every task passes through this rule."""

from bench.utils.sql_dates import END_OF_DAY, latest


def known_at(time: str, all_dates: bool = False) -> str:
    """The SQL for when a row became known: the later of its own time and its `store_time`, or null if it has neither.

    A row with `date_only` is known at the end of its day. So is a row known at exactly 00:00:00, because exports write
    a date as its midnight.

    Args:
        time: The column of the row's own time: `chart_time` in `notes`, and `time` in `events`.
        all_dates: Every input and every label is stamped 00:00:00. They are then all dates, and compare as they are.
    """
    rest_of_day = f"INTERVAL '{END_OF_DAY}'"
    stamp = f"greatest(store_time, if(date_only, {time} + {rest_of_day}, {time}))"
    return stamp if all_dates else latest(stamp)


def next_midnight(known: str) -> str:
    """The SQL for the time of a daily snapshot: the midnight that ends the day on which its notes became known."""
    return f"({known})::DATE + INTERVAL 1 DAY"
