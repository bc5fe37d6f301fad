import pytest

from bench.core.errors import UserError
from bench.core.registry import MODELS, TASKS, load_class

OUTSIDER = """
from bench.core.model import ModelCard
from bench.models.lr import *

class Mine:
    card = ModelCard(name="{}")
"""


@pytest.mark.parametrize("registry", [MODELS, TASKS])
def test_a_card_read_from_the_source_is_the_class_s_card(registry):
    entries = registry.built_in().values()
    loaded = [entry.load()() if entry.file.suffix == ".toml" else entry.load() for entry in entries]
    assert loaded and [one.card for one in loaded] == [entry.card for entry in entries]


def test_the_hash_follows_imported_neighbours(tmp_path):
    (tmp_path / "my_layers.py").write_text("WIDTH = 1")
    (tmp_path / "mine.py").write_text("import my_layers" + OUTSIDER.format("mine"))
    name = f"{tmp_path}/mine.py:Mine"
    before = MODELS.find(name).source_hash()
    (tmp_path / "unrelated.py").write_text("")
    assert MODELS.find(name).source_hash() == before
    (tmp_path / "my_layers.py").write_text("WIDTH = 2")
    assert MODELS.find(name).source_hash() != before


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (OUTSIDER.format("lr"), "built-in"),
        ("class Mine: ...", "has no card"),
        ("1 / 0", "could not be imported"),
        ("class", "could not be imported"),
        (OUTSIDER.format('mine", inputs="words'), r'inputs=\("words",\)'),
        (OUTSIDER.format('mine", inputs=("word",), summary="'), "Did you mean 'words'"),
        ("from bench.tasks.custom import Custom as Mine", "is not a model"),
    ],
)
def test_a_faulty_outsider_is_explained(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(UserError, match=message):
        MODELS.find(f"{tmp_path}/mine.py:Mine")


def test_an_installed_package_s_entry_point_is_found(tmp_path, monkeypatch):
    (tmp_path / "their_models.py").write_text(OUTSIDER.format("theirs"))
    (tmp_path / "theirs-1.dist-info").mkdir()
    (tmp_path / "theirs-1.dist-info/METADATA").write_text("Name: theirs\nVersion: 1\n")
    (tmp_path / "theirs-1.dist-info/entry_points.txt").write_text("[noterisk.models]\ntheirs = their_models:Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert MODELS.find("theirs").load().__name__ == "Mine"


def test_an_installed_package_s_hash_follows_its_own_modules(tmp_path, monkeypatch):
    (tmp_path / "their_kit").mkdir()
    (tmp_path / "their_kit/__init__.py").write_text("")
    (tmp_path / "their_kit/layers.py").write_text("WIDTH = 1")
    (tmp_path / "their_kit/nets.py").write_text("from their_kit.layers import WIDTH" + OUTSIDER.format("their_kit"))
    (tmp_path / "their_kit-1.dist-info").mkdir()
    (tmp_path / "their_kit-1.dist-info/METADATA").write_text("Name: their_kit\nVersion: 1\n")
    (tmp_path / "their_kit-1.dist-info/entry_points.txt").write_text(
        "[noterisk.models]\ntheir_kit = their_kit.nets:Mine\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    before = MODELS.find("their_kit").source_hash()
    (tmp_path / "their_kit/layers.py").write_text("WIDTH = 2")
    assert MODELS.find("their_kit").source_hash() != before


def test_a_model_whose_package_is_gone_names_it():
    with pytest.raises(UserError, match="needs the module 'gone_kit'"):
        load_class("gone_kit.nets:Mine")


def test_two_outsiders_of_one_name_are_refused_and_one_named_twice_is_not(tmp_path):
    for file in ("first.py", "copy.py"):
        (tmp_path / file).write_text(OUTSIDER.format("mine"))
    assert len(MODELS.select([f"{tmp_path}/first.py:Mine", "lr", f"{tmp_path}/first.py:Mine", "LR"])) == 2
    with pytest.raises(UserError, match="both named 'mine'"):
        MODELS.select([f"{tmp_path}/first.py:Mine", f"{tmp_path}/copy.py:Mine"])


@pytest.mark.parametrize(("registry", "name"), [(MODELS, "ensemble"), (MODELS, "all"), (TASKS, "all")])
def test_a_name_of_several_is_not_called_misspelt(registry, name):
    with pytest.raises(UserError, match="stands for several"):
        registry.find(name)
