"""Errors that are shown to the user as they are. They never hold note text or patient ids."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake that the user can mend: one plain message and exit status 2."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


class TrainingError(Exception):
    """A fit that cannot go on, such as one with a NaN loss. Its message goes in the failed row."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a misspelt name, with the nearest right one."""
    names = sorted(known)
    close = get_close_matches(name.lower(), names, n=1)
    guess = f"Did you mean '{close[0]}'? " if close else ""
    return UserError(f"There is no {what} named '{name}'.", f"{guess}Choose from: {', '.join(names)}.")
