import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.utils.serialise import digest


def test_an_entry_is_built_once_however_many_ask(cache):
    built = []

    def make(folder):
        built.append(folder)
        (folder / "file").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: cache.build("kind", "key", make), range(8)))
    assert len(built) == 1 and [(folder / "file").read_text() for folder in folders] == ["whole"]


def test_a_failed_build_leaves_nothing(cache):
    def make(folder):
        (folder / "file").write_text("half")
        raise RuntimeError

    with pytest.raises(RuntimeError):
        cache.build("kind", "key", make)
    assert not list((cache.root / "kind").iterdir())


@pytest.mark.parametrize("damaged", ["file", "entry.json"])
@pytest.mark.parametrize("damage", [b"", b"whale", b"\xff", b"[]", None])
def test_a_damaged_entry_is_built_again(cache, damaged, damage):
    def make(folder):
        (folder / "file").write_text("whole")

    path = cache.build("kind", "key", make) / damaged
    path.unlink() if damage is None else path.write_bytes(damage)
    assert not cache.has("kind", "key")
    assert (cache.build("kind", "key", make) / "file").read_text() == "whole"


def test_a_changed_file_has_another_hash_even_with_its_size_and_time_kept(cache, tmp_path):
    file = tmp_path / "large"
    file.write_bytes(b"a" * (2 << 20))
    before, stat = cache.content(file), file.stat()
    while file.stat().st_ctime_ns == stat.st_ctime_ns:
        file.write_bytes(b"b" * (2 << 20))
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert cache.content(file) != before


@given(st.dictionaries(st.text(), st.integers(), min_size=1))
def test_a_key_depends_on_values_and_not_on_their_order(settings):
    assert digest(settings) == digest(dict(reversed(settings.items())))
    assert digest(settings) != digest({name: value + 1 for name, value in settings.items()})
