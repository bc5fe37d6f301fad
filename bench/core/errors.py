"""Errors that are shown to the user as they are. They never hold note text or patient ids."""

import errno
import os
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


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


def system_error(error: BaseException) -> UserError | None:
    """Our message for a full disk, whichever library met it, or for a file that the system refuses."""
    code = getattr(error, "errno", None)
    if code in (errno.ENOSPC, errno.EDQUOT) or any(
        os.strerror(full) in str(error) for full in (errno.ENOSPC, errno.EDQUOT)
    ):
        return UserError("The disk is full.", "Free some space and run again: all finished work is kept.")
    if isinstance(error, OSError) and code in (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.EFBIG):
        return UserError(f"{error.filename or 'A file'}: {error.strerror}.", "Check the path and its permissions.")
    return None


def safe_description(error: BaseException) -> str:
    """What went wrong and where, without a library's own message, which may quote the data."""
    if isinstance(error, TrainingError):
        return str(error)
    if isinstance(error, MemoryError):
        return "It ran out of memory."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}."
