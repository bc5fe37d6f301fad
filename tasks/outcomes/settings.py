"""Reads the values of an outcome's TOML file, and names the file and the cause of any mistake."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from bench.core.errors import UserError, unknown_name
from bench.core.task import LONGEST_HORIZON

LARGEST_FILE = 1 << 20
HOURS = {"hour": 1, "day": 24, "week": 7 * 24, "month": 30 * 24, "year": 365 * 24}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) *(hour|day|week|month|year|[hdwy])s?")


def in_words(duration: timedelta) -> str:
    """As in "48 hours" or "30 days"."""
    hours = duration / timedelta(hours=1)
    count, unit = (hours / 24, "day") if hours > 72 and hours % 24 == 0 else (hours, "hour")
    return f"{count:g} {unit}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class OutcomeFile:
    """The values of the file, or of one table in it."""

    path: Path
    values: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path) -> "OutcomeFile":
        if not path.is_file():
            raise UserError(f"The file {path} does not exist.", "Check the path given to --task.")
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(
                f"{path} is past the limit of {LARGEST_FILE:,} bytes.", "Give long lists as a --terminology."
            )
        try:
            return cls(path, tomllib.loads(path.read_text("utf-8-sig")))
        except UnicodeError:
            raise UserError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            remedy = 'Put texts in straight quotes: phrases = ["delirium"].'
            raise UserError(f"{path} is not TOML: {error}.", remedy) from None

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def mistake(self, cause: str, remedy: str) -> UserError:
        return UserError(f"{self.path}: {cause}.", remedy)

    def check_keys(self, known: Iterable[str], within: str = "") -> None:
        for key in sorted(self.values.keys() - set(known)):
            raise unknown_name(f"setting in {within}{self.path}", key, known)

    def listed(self, key: str) -> list[Any]:
        """A list, for which a single value may stand."""
        given = self.values.get(key, [])
        return given if isinstance(given, list) else [given]

    def tables(self, key: str, known: Iterable[str], example: str) -> list["OutcomeFile"]:
        if not all(isinstance(table, dict) for table in self.listed(key)):
            raise self.mistake(f"{key} is not a list of tables", f"Write it as in {key} = {example}.")
        tables = [replace(self, values=table) for table in self.listed(key)]
        for table in tables:
            table.check_keys(known, f"the {key} of ")
        return tables

    def texts(self, key: str, example: str, pattern: str = r".*[^\W_].*", numbers: bool = False) -> tuple[str, ...]:
        """A list of texts that match the pattern. `numbers` is for ids: as a number, a code would lose its zeros."""
        texts = [str(one) if numbers and type(one) is int else one for one in self.listed(key)]
        remedy = f"Write it as in {key} = [{example}]." if numbers else f'Write it as in {key} = ["{example}"].'
        if not all(isinstance(text, str) for text in texts):
            raise self.mistake(f"{key} is not a list of {'ids' if numbers else 'quoted texts'}", remedy)
        for text in texts:
            if not re.fullmatch(pattern, text.strip(), re.IGNORECASE):
                raise self.mistake(f"'{text}' cannot be one of the {key}", remedy)
        return tuple(text.strip() for text in texts)

    def choices(self, key: str, allowed: Iterable[str]) -> tuple[str, ...]:
        chosen = tuple(str(word).strip().lower() for word in self.listed(key))
        for word in chosen:
            if word not in allowed:
                raise unknown_name(f"choice of {key} in {self.path}", word, allowed)
        return chosen

    def choice(self, key: str, allowed: Iterable[str]) -> str | None:
        if isinstance(self.values.get(key), list):
            raise self.mistake(f"{key} is a list", f"Choose one of: {', '.join(allowed)}.")
        return next(iter(self.choices(key, allowed)), None)

    def flag(self, key: str, default: bool) -> bool:
        if not isinstance(value := self.values.get(key, default), bool):
            raise self.mistake(f"{key} is neither true nor false", f"Write it as in {key} = true, without quotes.")
        return value

    def number(self, key: str, most: float) -> float | None:
        value = self.values.get(key)
        if value is not None and not (type(value) in (int, float) and 0 <= value <= most):
            raise self.mistake(f"{key} is not a number from 0 to {most:g}", "Write it without quotes.")
        return value

    def duration(self, key: str) -> timedelta | None:
        if key not in self:
            return None
        given = _DURATION.fullmatch(str(self.values[key]).strip().lower())
        hours = given and float(given[1]) * next(size for unit, size in HOURS.items() if unit[0] == given[2][0])
        if hours is None or hours > 24 * LONGEST_HORIZON:
            remedy = f'Write it with its unit, as in {key} = "48 hours" or "30 days".'
            raise self.mistake(f"{key} is not a length of time of up to {LONGEST_HORIZON:,} days", remedy)
        return timedelta(seconds=round(3600 * hours))
