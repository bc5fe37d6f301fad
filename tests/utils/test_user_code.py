import json
import pickle
import shutil
import sys

import pytest

from bench.utils.user_code import UserCode

HELPERS = {
    "flat.py": "VALUE = 1",
    "kit/__init__.py": "from .inner import VALUE",
    "kit/inner.py": "import flat\nVALUE = flat.VALUE",
    "kit/deep/last.py": "from ..inner import VALUE",
    "unused.py": "SECRET = 1",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    "body",
    [
        "import flat; return flat.VALUE",
        "import flat as other; return other.VALUE",
        "from flat import VALUE; return VALUE",
        "from .flat import VALUE; return VALUE",
        "from . import flat; return flat.VALUE",
        "from kit import VALUE; return VALUE",
        "from kit import inner; return inner.VALUE",
        "import kit.deep.last; return kit.deep.last.VALUE",
        "import kit.deep.last as last; return last.VALUE",
        "from kit.deep import last; return last.VALUE",
    ],
)
def test_each_version_keeps_its_own_helpers_through_an_edit_a_pickle_and_a_copy(body, tmp_path):
    folder = write(tmp_path / "project", HELPERS | {"mine.py": f"def value():\n    {body}"})
    first = pickle.dumps(UserCode.read(folder / "mine.py"))
    write(folder, {"flat.py": "VALUE = 2"})
    UserCode.read(folder / "mine.py").save(tmp_path / "saved")
    shutil.rmtree(folder)
    assert [code.member("value")() for code in (pickle.loads(first), UserCode.load(tmp_path / "saved"))] == [1, 2]
    assert not list(tmp_path.rglob("unused*")) and not {"flat", "kit"} & sys.modules.keys()


def test_helpers_are_found_in_the_current_folder(tmp_path, monkeypatch):
    files = {"tools.py": "A = 1", "nets/layers.py": "B = 2", "nets/mine.py": "import tools, nets.layers"}
    monkeypatch.chdir(write(tmp_path, files))
    assert UserCode.read(tmp_path / "nets/mine.py").helpers == ["nets.layers", "tools"]


def test_a_neighbour_never_stands_in_for_a_library_or_the_engine(tmp_path):
    files = {"json.py": "import json, numpy, bench", "numpy.py": "1 / 0", "bench/__init__.py": "1 / 0"}
    code = UserCode.read(write(tmp_path, files) / "json.py")
    assert code.helpers == [] and code.member("json") is json


def test_two_models_keep_their_own_helpers_whichever_is_called_first(tmp_path):
    mine = "import os, flat\ndef value():\n    import flat as late\n    return flat.VALUE, late.VALUE, __file__"
    folders = [write(tmp_path / name, {"mine.py": mine, "flat.py": f"VALUE = {name!r}"}) for name in "ab"]
    first, second = (UserCode.read(folder / "mine.py").member("value") for folder in folders)
    assert [first(), second()] == [(name, name, str(tmp_path / name / "mine.py")) for name in "ab"]
    assert first.__builtins__["__import__"] is __import__


def test_a_traceback_has_the_user_s_own_file_and_line(tmp_path):
    write(tmp_path, {"mine.py": "def value():\n\n    import flat", "flat.py": "\n1 / 0"})
    with pytest.raises(ZeroDivisionError) as raised:
        UserCode.read(tmp_path / "mine.py").member("value")()
    ours = [(entry.path.name, entry.lineno + 1) for entry in raised.traceback if str(tmp_path) in str(entry.path)]
    assert ours == [("mine.py", 3), ("flat.py", 2)]
