"""How an embedding model wants to be read, from the files that sentence-transformers saves beside it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.learn.encoders.architecture import is_causal
from bench.learn.encoders.hub import ENCODER, public_name
from bench.utils.serialise import read_json, to_json, typed

MODES = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
"""Each kind of pooling, with its name after `pooling_mode_` in older files."""
PROMPTS = ("classification", "document", "passage", "corpus")
"""The names of the prompts that suit a note, best first. The model's default prompt comes before them."""
E5 = re.compile(r"(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)", re.IGNORECASE)
"""E5's makers ask for the prompt "query: " when embeddings are features. Only their model card says so."""


@dataclass(frozen=True)
class Layer:
    """A module that follows the pooling."""

    kind: str
    """`Dense`, `LayerNorm` or `Normalize`"""
    path: str
    activation: str = ""
    """Of a dense layer: the name of a class in `torch.nn`."""


@dataclass(frozen=True)
class PoolingConfig:
    modes: tuple[str, ...]
    """Their results are laid side by side."""
    include_prompt: bool = True
    layers: tuple[Layer, ...] = ()
    prompt: str = ""
    max_tokens: int | None = None
    lower_case: bool = False

    @staticmethod
    def of(encoder: Path) -> PoolingConfig:
        """Without those files, a decoder is read at its last token and an encoder by its mean, as that library does."""
        try:
            return _read(encoder)
        except (KeyError, TypeError, AttributeError):
            raise ENCODER.unusable(encoder, "its files for sentence-transformers are not understood") from None

    def save(self, folder: Path) -> None:
        (folder / "pooling.json").write_text(to_json(self))

    @staticmethod
    def load(folder: Path) -> PoolingConfig:
        return typed(read_json(folder / "pooling.json"), PoolingConfig)

    def __str__(self) -> str:
        stages = ", then ".join([f"{' and '.join(self.modes)} pooling", *(layer.kind for layer in self.layers)])
        return stages + (f", with the prompt {self.prompt!r}" if self.prompt else "")


def _prompt(encoder: Path) -> str:
    config = ENCODER.read(encoder / "config_sentence_transformers.json", {})
    prompts = {name.lower(): text for name, text in (config.get("prompts") or {}).items()}
    names = [str(config.get("default_prompt_name")).lower(), *PROMPTS]
    return next(filter(None, map(prompts.get, names)), "query: " if E5.search(public_name(encoder)) else "")


def _modes(encoder: Path, config: dict[str, Any]) -> tuple[str, ...]:
    given = config.get("pooling_mode") or [mode for mode, old in MODES.items() if config.get(f"pooling_mode_{old}")]
    modes = (given,) if isinstance(given, str) else tuple(given) or ("mean",)
    if unknown := set(modes) - set(MODES):
        raise ENCODER.unusable(encoder, f"its pooling '{unknown.pop()}' is not supported")
    return modes


def _layer(encoder: Path, kind: str, path: str) -> Layer:
    if kind in ("Normalize", "LayerNorm"):
        return Layer(kind, path)
    if kind == "Dense":
        config = ENCODER.read(encoder / path / "config.json")
        activation = config.get("activation_function", "torch.nn.Tanh")
        if activation.startswith("torch.nn.") and not config.get("use_residual"):
            return Layer(kind, path, activation.rpartition(".")[2])
    raise ENCODER.unusable(encoder, f"its module {path or kind} is not supported")


def _read(encoder: Path) -> PoolingConfig:
    listed = ENCODER.read(encoder / "modules.json", [])
    modules = [(re.sub(r"^sentence_transformers\..*\.", "", each["type"]), each["path"]) for each in listed]
    if not modules:
        return PoolingConfig(("lasttoken" if is_causal(encoder) else "mean",), prompt=_prompt(encoder))
    if [kind for kind, _ in modules[:2]] != ["Transformer", "Pooling"]:
        raise ENCODER.unusable(encoder, "its modules do not begin with sentence-transformers' Transformer and Pooling")
    if not (file := encoder / modules[1][1] / "config.json").exists():
        raise ENCODER.unusable(encoder, f"it has no {modules[1][1]}/config.json")
    pooling, reading = ENCODER.read(file), ENCODER.read(encoder / "sentence_bert_config.json", {})
    if "message" in reading.get("modality_config", {}):
        raise ENCODER.unusable(encoder, "it embeds text through a chat template, which is not supported")
    return PoolingConfig(
        modes=_modes(encoder, pooling),
        include_prompt=pooling.get("include_prompt", True),
        layers=tuple(_layer(encoder, kind, path) for kind, path in modules[2:] if kind != "Dropout"),
        prompt=_prompt(encoder),
        max_tokens=reading.get("max_seq_length"),
        lower_case=reading.get("do_lower_case", False),
    )
