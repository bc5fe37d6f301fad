"""The pretrained models of a run: fetched, named for the board, and matched with the models that can read them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.core.errors import UserError
from bench.learn.encoders.architecture import is_encoder
from bench.learn.encoders.hub import Role, locate, public_name
from bench.learn.encoders.pooling import PoolingConfig
from bench.utils.cache import Cache


@dataclass(frozen=True)
class Pretrained:
    """An encoder or an instruction model on this machine."""

    name: str
    """It holds no local path."""
    folder: Path
    hash: str
    variant: str
    """What tells its rows from those of the run's others of its role. Empty if it is the only one."""


def fetch(given: Sequence[str], role: Role, cache: Cache) -> list[Pretrained]:
    names = {locate(name, role): public_name(name) for name in given}
    hashes = {folder: cache.content(folder) for folder in names}
    short = {folder: name.rpartition("/")[2] for folder, name in names.items()}
    counts = Counter(name.lower() for name in short.values())
    variants = {
        folder: name if counts[name.lower()] == 1 else f"{name}-{hashes[folder][:4]}" for folder, name in short.items()
    }
    distinct = {variant: folder for folder, variant in variants.items()}
    return [Pretrained(names[f], f, hashes[f], variant * (len(distinct) > 1)) for variant, f in distinct.items()]


def why_unsuited(encoder: Pretrained, inputs: Iterable[str]) -> str:
    """Why a model with these inputs cannot read this encoder. It is empty if the model can."""
    if "encoder" in inputs and not is_encoder(encoder.folder):
        return f"It needs the token vectors of an encoder such as BERT, and {encoder.name} is or has a decoder."
    try:
        if "embeddings" in inputs:
            PoolingConfig.of(encoder.folder)
    except UserError as error:
        return error.cause.replace(str(encoder.folder), encoder.name)
    return ""
