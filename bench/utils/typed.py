"""Turns what JSON gives into dataclasses, checking every field against its annotation."""

from pathlib import Path
from typing import Any

import msgspec


def typed[T](plain: Any, kind: type[T]) -> T:
    """Raises `ValueError` if the value does not fit. Fields that `kind` lacks are ignored."""
    return msgspec.convert(plain, kind, dec_hook=lambda _, text: Path(text))
