"""The private folder that `--out` names."""

import os
from dataclasses import dataclass
from pathlib import Path

from bench.core.errors import UserError, system_error
from bench.utils.atomic import write_atomically
from bench.utils.cache import Cache
from bench.utils.serialise import read_json, to_json

FORMAT = 2
MARK = "store.json"
PARTS = ("cache", "results", "manifests", "boards", "activity")


def check_format(file: Path) -> None:
    """Refuse a store or an export that a later release wrote."""
    try:
        version = int(read_json(file)["format"])
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{file} is damaged.", "Restore it from a backup, or use another folder.") from None
    if version > FORMAT:
        raise UserError(
            f"{file.parent} has format {version}, and this NoteRisk reads formats up to {FORMAT}.",
            "Upgrade NoteRisk, or use another folder.",
        )


def stored(results: Cache, kind: str, key: str) -> Path:
    """The folder of a result that a manifest names."""
    if not results.has(kind, key):
        raise UserError(
            f"The stored result {results.path(kind, key)} is missing or damaged.",
            "Repeat the run that made it; only what is missing is computed again.",
        )
    return results.path(kind, key)


def make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    (folder / ".gitignore").write_text("*\n")


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def existing(cls, out: Path) -> "Store":
        """The store in a folder, which is left exactly as it is."""
        root = out.expanduser().resolve()
        if not (root / MARK).is_file():
            raise UserError(f"{out} holds no NoteRisk runs.", "Use `run` first, or give its folder with --out.")
        check_format(root / MARK)
        return cls(root)

    @staticmethod
    def is_writable(out: Path) -> bool:
        """Whether a store can be written to, or made, in this folder."""
        root = out.expanduser().resolve()
        return os.access(next(folder for folder in (root, *root.parents) if folder.exists()), os.W_OK)

    @classmethod
    def open(cls, out: Path) -> "Store":
        """The store in a folder, ready to be written and made if need be. Other files there are left alone."""
        try:
            return cls._open(out)
        except OSError as error:
            refused = UserError(f"{out} cannot hold the runs: {error.strerror}.", "Give --out another folder.")
            raise system_error(error) or refused from None

    @classmethod
    def _open(cls, out: Path) -> "Store":
        root = out.expanduser().resolve()
        if root.is_file():
            raise UserError(f"{out} is a file.", "Give --out a folder.")
        present = {path.name for path in root.glob("[!.]*")}
        if (root / MARK).is_file():
            check_format(root / MARK)
        elif taken := sorted(present & set(PARTS)):
            raise UserError(f"{out} already has a '{taken[0]}' that is not NoteRisk's.", "Give --out a new folder.")
        elif not any(root.glob("*")):
            make_private(root)
        if not (root / MARK).is_file() or read_json(root / MARK)["format"] < FORMAT:
            write_atomically(root / MARK, to_json({"format": FORMAT}))
        for part in PARTS:
            if not (root / part / ".gitignore").exists():
                make_private(root / part)
        return cls(root)

    @property
    def cache(self) -> Cache:
        """What can be made again from the data without training."""
        return Cache(self.root / "cache")

    @property
    def results(self) -> Cache:
        """Vocabularies, trials, weights, predictions and ground truth."""
        return Cache(self.root / "results")

    @property
    def boards(self) -> Path:
        return self.root / "boards"
