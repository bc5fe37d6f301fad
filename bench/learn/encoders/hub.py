"""Finds a pretrained model's folder on this machine, and downloads it the first time."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import UserError
from bench.utils.serialise import read_json

_SETTINGS = ("*.json", "vocab.txt", "merges.txt", "*.model", "bpe.codes", "chat_template.jinja")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
"""In order of preference. Only one kind is downloaded."""
_SUBFOLDERS = "[!0-9]*/*"
"""These are left out. The modules of a sentence-transformers model lie in numbered folders, such as `1_Pooling`."""
LONGEST_WAIT = 3600
"""In seconds, for the hub's first answer."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Role:
    """What a pretrained model is wanted for, as messages name it."""

    noun: str
    option: str
    example: str

    def unusable(self, model: object, cause: str) -> UserError:
        return UserError(
            f"The {self.noun} '{model}' cannot be loaded: {cause}.",
            f"Give {self.option} the name of a Hugging Face {self.noun}, such as {self.example}, or a folder with its"
            " config.json, weights and tokenizer. For a machine with no network, run"
            " `hf download NAME --local-dir FOLDER` elsewhere and copy the folder.",
        )

    def required(self, folder: Path | None) -> Path:
        if folder is None:
            raise UserError(f"This model needs an {self.noun}.", f"Give {self.option} a Hugging Face name or a folder.")
        return folder

    def read(self, file: Path, absent: Any = None) -> Any:
        """One of a model's JSON files. With `absent`, the model need not have it."""
        if absent is not None and not file.exists():
            return absent
        try:
            return read_json(file)
        except (OSError, ValueError):
            raise self.unusable(file.parent, f"its {file.name} cannot be read") from None


ENCODER = Role("encoder", "--encoder", "google-bert/bert-base-cased")
LLM = Role("instruction model", "--llm", "google/flan-t5-base")


def public_name(name_or_folder: str | Path) -> str:
    """A hub's name whole, also from its folder in the download cache. Of any other folder, the last part alone."""
    folder = Path(name_or_folder).expanduser().resolve()
    if not folder.exists():
        return str(name_or_folder)
    if folder.parent.name == "snapshots" and folder.parents[1].name.startswith("models--"):
        return folder.parents[1].name.removeprefix("models--").replace("--", "/")
    return folder.name


def _lacks(folder: Path) -> str | None:
    if not (folder / "config.json").is_file():
        return "config.json"
    if not any(file for pattern in _WEIGHTS for file in folder.glob(pattern)):
        return "model.safetensors or pytorch_model.bin"
    if not any(file for pattern in ("tokenizer.json", "vocab.*", "*.model") for file in folder.glob(pattern)):
        return "tokenizer.json or vocabulary"
    return None


def _fetch(name: str, role: Role) -> Path:
    from huggingface_hub import constants, snapshot_download

    # A site may set this variable to years, to mean no limit. That overflows the socket's timeout.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    log.info("Downloading the %s %s.", role.noun, name)
    for weights in _WEIGHTS:
        wanted = [*_SETTINGS, weights, *(f"*/{any_kind}" for any_kind in _WEIGHTS)]
        folder = Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns=_SUBFOLDERS))
        if not _lacks(folder):
            break
    return folder


def _download(name: str, role: Role) -> Path:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str) or _lacks(folder := Path(config).parent):
        return _fetch(name, role)
    if (folder / "modules.json").exists() and not any(folder.glob("*/config.json")):
        with suppress(Exception):  # Without its pooling, which another program left out, it still gives token vectors.
            return _fetch(name, role)
    return folder


def locate(name_or_folder: str, role: Role = ENCODER) -> Path:
    """The folder of a model. The network is used only for a name that has not been downloaded before."""
    folder = Path(name_or_folder).expanduser()
    if folder.is_file():
        raise role.unusable(name_or_folder, "it is a file, not a folder")
    if not folder.is_dir():
        if name_or_folder.startswith((".", "/", "~")) or name_or_folder.count("/") > 1:
            raise role.unusable(name_or_folder, "there is no such folder")
        try:
            folder = _download(name_or_folder, role)
        except Exception as error:  # the hub's client raises errors of several libraries
            cause = f"it is not a folder, and it could not be downloaded ({type(error).__name__})"
            raise role.unusable(name_or_folder, cause) from None
    if lacks := _lacks(folder):
        raise role.unusable(name_or_folder, f"it has no {lacks}")
    return folder.resolve()
