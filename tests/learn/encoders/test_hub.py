import shutil
import subprocess
import sys

import huggingface_hub.constants
import huggingface_hub.utils
import pytest

from bench.core.errors import UserError
from bench.learn.encoders import locate

FILES = ("config.json", "model.safetensors", "vocab.txt")
REVISION = "a" * 40


def fill(folder, names=FILES):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_text("{}")
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty download cache, and no way to download."""

    def refuse(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    return tmp_path / "hub"


def test_a_folder_is_found_without_heavy_imports(tmp_path):
    code = "import sys; from bench.learn.encoders import locate; print(locate(sys.argv[1]), *sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code, fill(tmp_path)], text=True).split()
    assert said[0] == str(tmp_path)
    assert not {"torch", "transformers", "huggingface_hub", "pyarrow"} & set(said)


def test_a_name_that_was_downloaded_needs_no_network(hub):
    snapshot = fill(hub / "models--maker--encoder" / "snapshots" / REVISION)
    (fill(hub / "models--maker--encoder" / "refs", ()) / "main").write_text(REVISION)
    assert locate("maker/encoder") == snapshot
    (snapshot / "model.safetensors").unlink()
    with pytest.raises(UserError, match="could not be downloaded"):
        locate("maker/encoder")


def test_older_weights_are_downloaded_only_if_there_are_no_others(hub, monkeypatch):
    def download(name, allow_patterns, ignore_patterns):
        offered = ("config.json", "vocab.txt", "pytorch_model.bin", "tf_model.h5", *extra)
        return fill(hub, huggingface_hub.utils.filter_repo_objects(offered, allow_patterns=allow_patterns))

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    for extra, weights in (((), "pytorch_model.bin"), (("model.safetensors",), "model.safetensors")):  # noqa: B007
        assert {file.name for file in locate("maker/encoder").iterdir()} == {"config.json", "vocab.txt", weights}
        shutil.rmtree(hub)


@pytest.mark.parametrize("absent", FILES)
def test_an_incomplete_folder_says_what_it_lacks(tmp_path, absent):
    with pytest.raises(UserError, match=f"it has no .*{absent[:5]}.*Give --encoder"):
        locate(str(fill(tmp_path, set(FILES) - {absent})))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("./absent", "no such folder"), ("maker/absent", "downloaded"), ("two words", "downloaded"), (__file__, "a file")],
    ids=["folder", "name", "no name", "file"],
)
def test_what_is_no_encoder_says_how_to_pass_one(hub, name, cause):
    with pytest.raises(UserError, match=f"{cause}.*Give --encoder"):
        locate(name)
