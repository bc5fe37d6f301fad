"""Follows and redirects the imports of source files without running them."""

import ast
from collections.abc import Callable, Container, Iterable
from functools import cache
from pathlib import Path


def module_file(root: Path, parts: Iterable[str]) -> Path | None:
    """The file of a package or module under a folder."""
    place = root.joinpath(*parts)
    return next((file for file in (place / "__init__.py", Path(f"{place}.py")) if file.is_file()), None)


def package_of(name: str, file: Path) -> str:
    return name if file.name == "__init__.py" else name.rpartition(".")[0]


@cache
def imported_names(source: bytes, package: str) -> tuple[str, ...]:
    """The full name of all that a file of this package imports. Not every one is a module."""
    names, above = [], package.split(".")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = [*above[: len(above) + 1 - node.level], node.module] if node.level else [node.module]
            names += [".".join(filter(None, [*base, last])) for last in ("", *(alias.name for alias in node.names))]
    return tuple(filter(None, names))


def reachable(names: Iterable[str], locate: Callable[[str], Iterable[tuple[str, Path | None]]]) -> dict[str, Path]:
    """These modules and all that they import, as far as `locate` gives the modules and files behind a name."""
    found, waiting = dict[str, Path](), list(names)
    while waiting:
        for name, file in locate(waiting.pop()):
            if file and name not in found:
                found[name] = file
                waiting += imported_names(file.read_bytes(), package_of(name, file))
    return found


class PrefixImports(ast.NodeTransformer):
    """Makes the imports of some top-level names come from inside a package. They bind the same names as before."""

    def __init__(self, package: str, names: Container[str]) -> None:
        self.package, self.names = package, names

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if not node.level and str(node.module).partition(".")[0] in self.names:
            node.module = f"{self.package}.{node.module}"
        return node

    def visit_Import(self, node: ast.Import) -> list[ast.AST]:
        lines = []
        for alias in node.names:
            if (top := alias.name.partition(".")[0]) not in self.names:
                lines += [f"import {ast.unparse(alias)}"]
            else:
                lines += [f"import {self.package}.{alias.name} as {alias.asname or top}"]
                lines += [] if alias.asname else [f"import {self.package}.{top} as {top}"]
        return [*ast.increment_lineno(ast.parse("; ".join(lines)), node.lineno - 1).body]
