"""How `run_all.sh` chooses a Python. Stand-ins report a version, make a `.venv` and install nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

STAND_IN = """#!/bin/bash
case "$1 $2" in
"-c import gensim") ;;
-c*) exec {real} -S -c "import sys; sys.version_info = (3, {minor}, 0); exec(sys.argv[1])" "$2" ;;
"-m venv")
    folder=${{@: -1}}
    [[ $3 == --clear ]] && rm -r "$folder"
    mkdir -p "$folder/bin"
    [[ -e $folder/bin/python ]] || ln -s "$0" "$folder/bin/python" ;;
"-m pip") exit $(({minor} < 14)) ;;
esac
"""


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "a clone").mkdir()
    for name in ("run_all.sh", "constraints.txt", "pyproject.toml"):
        shutil.copy(Path(__file__).parents[1] / name, tmp_path / "a clone")
    (tmp_path / "bin").mkdir()
    for name, minor in {"python3": 13, "python3.14": 14, "python3.15": 15}.items():
        (tmp_path / "bin" / name).write_text(STAND_IN.format(real=sys.executable, minor=minor))
        (tmp_path / "bin" / name).chmod(0o755)
    return tmp_path / "a clone"


def set_up(clone, python=""):
    environment = os.environ | {"PATH": f"{clone.parent / 'bin'}:{os.environ['PATH']}", "PYTHON": python}
    return subprocess.run([clone / "run_all.sh", "setup"], env=environment, capture_output=True, text=True)


def made_with(clone):
    return (clone / ".venv/bin/python").resolve().name


def test_an_unsupported_python_is_passed_over_or_refused_with_the_cause(clone):
    refused = set_up(clone, "python3")
    assert refused.returncode == 2 and "3.14 or later" in refused.stderr and not (clone / ".venv").exists()
    assert set_up(clone).returncode == 0 and made_with(clone) == "python3.14"


@pytest.mark.parametrize(("python", "chosen"), [("python3.15", "python3.15"), ("", "python3.14")])
def test_a_retry_replaces_the_venv_of_an_unsupported_python(clone, python, chosen):
    subprocess.run([clone.parent / "bin/python3", "-m", "venv", clone / ".venv"], check=True)
    assert set_up(clone, python).returncode == 0 and made_with(clone) == chosen


def test_a_working_venv_keeps_what_the_user_installed_in_it(clone):
    set_up(clone, "python3.15")
    (clone / ".venv/theirs").touch()
    (clone / "constraints.txt").write_text("changed")
    assert set_up(clone).returncode == 0 and made_with(clone) == "python3.15" and (clone / ".venv/theirs").exists()
