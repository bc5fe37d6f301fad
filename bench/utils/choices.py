"""Holds options that come from Python to the choices that the command line allows."""

from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from bench.core.errors import unknown_name


@cache
def _choices(kind: type) -> dict[str, tuple[str, ...]]:
    return {
        name: get_args(part)
        for name, hint in get_type_hints(kind).items()
        for part in (hint, *get_args(hint))
        if get_origin(part) is Literal
    }


def check_choices(options: Any) -> None:
    """Refuse a value that its field's `Literal` lacks. Code that tests for one choice would take it for the other."""
    for name, allowed in _choices(options.__class__).items():
        if (value := getattr(options, name)) not in allowed and value != getattr(type(options), name):
            raise unknown_name(name.replace("_", " "), str(value), allowed)
