"""Messages and progress bars on standard error, and tables on standard output."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from bench.utils.progress import Advance, show_progress_with

LINE_SECONDS = 30.0
"""Where bars cannot be drawn, as in a log file, work reports this often."""

_console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


class _Bars:
    def __init__(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        self._progress = Progress(*columns, console=_console, transient=True, refresh_per_second=4)

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[Advance]:
        bars = self._progress
        bars.start()
        task = bars.add_task(description, total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()


@contextmanager
def _lines(description: str, total: float | None) -> Iterator[Advance]:
    done, said = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, said
        done += amount
        if total and time.monotonic() - said > LINE_SECONDS:
            said = time.monotonic()
            say(f"{description}: {done / total:.0%}")

    yield advance


def listen() -> None:
    logger = logging.getLogger("bench")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    show_progress_with(_Bars() if sys.stderr.isatty() else _lines)


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from tabulate import tabulate

    print(tabulate(rows, headers, disable_numparse=True), end="\n\n")


def _scaled(amount: float, units: dict[str, float]) -> str:
    unit = max(
        (unit for unit, factor in units.items() if amount >= factor), key=units.__getitem__, default=next(iter(units))
    )
    return f"{amount / units[unit]:.{1 if amount < 10 * units[unit] else 0}f} {unit}"


def size(count: float) -> str:
    return _scaled(count, {"kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12})


def duration(seconds: float) -> str:
    return _scaled(seconds, {"s": 1, "min": 60, "h": 3600, "days": 86400})
