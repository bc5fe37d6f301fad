"""Finds an encoder's folder on this machine, and downloads it the first time."""

import logging
from pathlib import Path

from bench.core.errors import UserError

_SETTINGS = ["*.json", "vocab.txt", "merges.txt", "*.model", "bpe.codes"]
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
"""In order of preference. Only one kind is downloaded."""

log = logging.getLogger(__name__)


def unusable(encoder: object, cause: str) -> UserError:
    return UserError(
        f"The encoder '{encoder}' cannot be loaded: {cause}.",
        "Give --encoder the name of a Hugging Face encoder, such as google-bert/bert-base-cased, or a folder with its"
        " config.json, weights and tokenizer. For a machine with no network, run `hf download NAME --local-dir FOLDER`"
        " elsewhere and copy the folder.",
    )


def _lacks(folder: Path) -> str | None:
    if not (folder / "config.json").is_file():
        return "config.json"
    if not any(file for pattern in _WEIGHTS for file in folder.glob(pattern)):
        return "model.safetensors or pytorch_model.bin"
    if not any(file for pattern in ("tokenizer.json", "vocab.*", "*.model") for file in folder.glob(pattern)):
        return "tokenizer.json or vocabulary"
    return None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    if isinstance(config, str) and not _lacks(Path(config).parent):
        return Path(config).parent
    log.info("Downloading the encoder %s.", name)
    for weights in _WEIGHTS:
        folder = Path(snapshot_download(name, allow_patterns=[*_SETTINGS, weights], ignore_patterns="*/*"))
        if not _lacks(folder):
            break
    return folder


def locate(name_or_folder: str) -> Path:
    """The folder of an encoder. The network is used only for a name that has not been downloaded before."""
    folder = Path(name_or_folder).expanduser()
    if folder.is_file():
        raise unusable(name_or_folder, "it is a file, not a folder")
    if not folder.is_dir():
        if name_or_folder.startswith((".", "/", "~")) or name_or_folder.count("/") > 1:
            raise unusable(name_or_folder, "there is no such folder")
        try:
            folder = _download(name_or_folder)
        except Exception as error:  # the hub's client raises errors of several libraries
            cause = f"it is not a folder, and it could not be downloaded ({type(error).__name__})"
            raise unusable(name_or_folder, cause) from None
    if lacks := _lacks(folder):
        raise unusable(name_or_folder, f"it has no {lacks}")
    return folder.resolve()
