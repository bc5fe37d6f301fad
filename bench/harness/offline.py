"""A folder from which `run_all.sh` installs and runs with no network."""

import logging
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

import bench
from bench.core.errors import UserError
from bench.harness.options import PROFILES
from bench.learn.encoders.hub import ENCODER, LLM, Role, locate
from bench.utils.atomic import new_folder

CHECKOUT = Path(bench.__file__).parents[1]
PROJECT = (
    "bench",
    "models",
    "tasks",
    "tests",
    "docs",
    "examples",
    "leaderboards",
    "run_all.sh",
    "build_gensim.sh",
    ".python-version",
    "pyproject.toml",
    "constraints.txt",
    "README.md",
    "CHANGELOG.md",
    "CITATION.cff",
    "LICENSE",
)

log = logging.getLogger(__name__)


def _copy_project(folder: Path) -> None:
    for name in PROJECT:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, folder)


def _gather_model(name: str, role: Role, folder: Path) -> None:
    """Copy a pretrained model in the layout of Hugging Face's cache, so that it is found by its name."""
    if Path(name).expanduser().is_dir():
        raise UserError(f"{name} is a folder already.", f"Copy it yourself, and give its path to `run {role.option}`.")
    snapshot = locate(name, role)
    repository = folder / snapshot.parents[1].name
    shutil.copytree(snapshot, repository / "snapshots" / snapshot.name, dirs_exist_ok=True)
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs" / "main").write_text(snapshot.name)


def _gather_models(encoders: Sequence[str], llms: Sequence[str], folder: Path) -> None:
    """Copy the named models. If no encoder is named, copy those of the profiles that can be fetched."""
    folder.mkdir()
    for name in encoders or [name for budget in PROFILES.values() for name in budget.encoders]:
        try:
            _gather_model(name, ENCODER, folder)
        except UserError as error:
            if encoders:
                raise
            log.warning("%s The bundle goes without it.", error.cause)
    for name in llms:
        _gather_model(name, LLM, folder)


def _gather_wheels(folder: Path) -> None:
    build = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["build-system"]["requires"]
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", str(folder / "wheels")]
    pinned = "--constraint", str(folder / "constraints.txt")
    with tempfile.TemporaryDirectory() as project:  # pip writes into what it builds, so it is given a copy
        _copy_project(Path(project))
        done = subprocess.run([*pip, *pinned, f"{project}[test]", *build])
    if done.returncode:
        raise UserError("pip could not gather the wheels.", "Run `bundle` where pip reaches your package index.")
    gensim = subprocess.run([folder / "build_gensim.sh", sys.executable, folder / "wheels"]).returncode == 0
    if not gensim or subprocess.run([*pip, *(folder / "wheels").glob("gensim-*.whl"), *pinned]).returncode:
        log.warning("gensim could not be built, so the bundle goes without the word2vec models.")


def write_bundle(folder: Path, encoders: Sequence[str], llms: Sequence[str] = ()) -> None:
    if not (CHECKOUT / "run_all.sh").is_file():
        raise UserError("`bundle` needs NoteRisk's repository.", "Run it in a clone.")
    with new_folder(folder) as draft:
        _copy_project(draft)
        _gather_models(encoders, llms, draft / "encoders")
        _gather_wheels(draft)
