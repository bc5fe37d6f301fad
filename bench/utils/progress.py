"""Progress of long work. The command line listens and draws bars; otherwise it goes nowhere."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: float | None) -> Iterator[Advance]:
    yield lambda amount: None


_display: Display = _silent


def show_progress_with(display: Display) -> None:
    global _display
    _display = display


def progress(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """`with progress("Reading notes", total) as advance: advance(amount)`"""
    return _display(description, total)
