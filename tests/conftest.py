import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from bench.utils.cache import Cache

os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


def absent(reason):
    """Skip for want of something outside the repository. CI provides it all, so there it is a failure."""
    (pytest.fail if os.environ.get("NOTERISK_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("NOTERISK_SHARED", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        absent("the open datasets are not at ../shared or $NOTERISK_SHARED")
    return folder


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or absent("chromium is not on the PATH")


@pytest.fixture(scope="session")
def slurm():
    if not (os.environ.get("SLURM_CONF") and shutil.which("sinfo")) or subprocess.run(["sinfo"]).returncode:
        absent("no Slurm answers at $SLURM_CONF")


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")
