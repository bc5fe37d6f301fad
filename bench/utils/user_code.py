"""A snapshot of a user's Python file and of the helper modules that it imports, taken when a run begins.

The snapshot is imported as a package that is named after its content. So a result's key names the code that ran, an
edit is a new package, and two models can each have a helper of the same name.
"""

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from itertools import accumulate
from pathlib import Path
from types import CodeType
from typing import Any

from bench.core.errors import UserError, unknown_name
from bench.utils.imports import PrefixImports, imported_names, module_file, package_of, reachable
from bench.utils.serialise import digest

SOURCE, HELPERS = "model.py", "imports"
"""The file and the folder that `UserCode.save` writes."""
MAIN = "_named"


def _root(top: str, roots: Sequence[Path]) -> Path | None:
    """The folder in which a top-level name is the user's own: not the engine's, and not a library's."""
    near = [root for root in roots if top != "bench" and ((root / top).is_dir() or module_file(root, [top]))]
    spec = find_spec(top) if near else None
    if spec and spec.origin:
        origin = Path(spec.origin).resolve()
        near = [root for root in near if (file := module_file(root, [top])) and file.resolve() == origin]
    return near[0] if near else None


def _locate(roots: Sequence[Path], name: str) -> Iterator[tuple[str, Path | None]]:
    """A module, and the packages above it."""
    if root := _root(name.partition(".")[0], roots):
        for module in accumulate(name.split("."), "{}.{}".format):
            yield module, module_file(root, module.split("."))


def _not_imported(file: Path, error: Exception) -> UserError:
    return UserError(f"{file} could not be imported: {error!r}.", "Mend it, or install what it needs, and run again.")


@dataclass(frozen=True)
class UserCode:
    files: Mapping[str, Path]
    """By the name under which each is imported. The user's named file is `MAIN`."""
    sources: Mapping[str, bytes]

    @classmethod
    def _of(cls, files: Mapping[str, Path]) -> "UserCode":
        return cls(files, {name: file.read_bytes() for name, file in files.items()})

    @classmethod
    def read(cls, file: Path) -> "UserCode":
        """Helpers are looked for beside the file, then in the current folder."""
        if not file.is_file():
            raise UserError(
                f"The file {file} does not exist.", "Give the path of a Python file, as in path/file.py:Name."
            )
        try:
            helpers = reachable(imported_names(file.read_bytes(), ""), partial(_locate, (file.parent, Path.cwd())))
        except SyntaxError as error:
            raise _not_imported(file, error) from None
        return cls._of({MAIN: file, **helpers})

    @classmethod
    def load(cls, folder: Path) -> "UserCode":
        """Read the snapshot that `save` wrote."""
        helpers = {
            ".".join(file.relative_to(folder / HELPERS).with_suffix("").parts).removesuffix(".__init__"): file
            for file in (folder / HELPERS).rglob("*.py")
        }
        return cls._of({MAIN: folder / SOURCE, **helpers})

    def save(self, folder: Path) -> None:
        for name, file in self.files.items():
            helper = folder.joinpath(HELPERS, *package_of(name, file).split("."), file.name)
            copy = folder / SOURCE if name == MAIN else helper
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self.sources[name])

    @property
    def helpers(self) -> list[str]:
        return sorted(self.sources.keys() - {MAIN})

    def imports(self) -> list[str]:
        """The names that any of the files imports."""
        return [
            imported
            for name, file in self.files.items()
            for imported in imported_names(self.sources[name], package_of(name, file))
        ]

    def member(self, name: str) -> Any:
        """What the named file defines under this name."""
        package = f"noterisk_outside_{digest({module: source.hex() for module, source in self.sources.items()})}"
        file = self.files[MAIN]
        if package not in sys.modules:
            sys.meta_path.insert(0, _Finder(package, self))
        try:
            members = vars(import_module(f"{package}.{MAIN}"))
        except Exception as error:
            raise _not_imported(file, error) from None
        if name not in members:
            known = (key for key, item in members.items() if hasattr(item, "card"))
            raise unknown_name(f"class in {file}", name, known)
        return members[name]


@dataclass(frozen=True)
class _Finder:
    """Finds the modules of one snapshot. Each keeps its original path, for tracebacks and `__file__`."""

    package: str
    code: UserCode

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self.package:
            return None
        if file := self.code.files.get(name):
            folders = [str(file.parent)] if package_of(name, file) == name else None
            loader = _Loader(fullname, file, self.code)
            return spec_from_file_location(fullname, file, loader=loader, submodule_search_locations=folders)
        is_folder = not name or any(module.startswith(f"{name}.") for module in self.code.files)
        return ModuleSpec(fullname, None, is_package=True) if is_folder else None


class _Loader(SourceFileLoader):
    def __init__(self, fullname: str, file: Path, code: UserCode) -> None:
        super().__init__(fullname, str(file))
        self.code = code

    def get_code(self, fullname: str) -> CodeType:
        package, _, name = fullname.partition(".")
        helpers = PrefixImports(package, {helper.partition(".")[0] for helper in self.code.helpers})
        return compile(helpers.visit(ast.parse(self.code.sources[name])), self.path, "exec")
