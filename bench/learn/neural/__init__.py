"""The one training loop. A neural model subclasses `NeuralModel`; torch is imported only when a name is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .batch import Batch
    from .model import NeuralModel
    from .spec import Collect, Phase, Shape, Update, training_space
    from .tokens import Tokens

__all__ = ["Batch", "Collect", "NeuralModel", "Phase", "Shape", "Tokens", "Update", "training_space"]
_HOMES = {"Batch": "batch", "NeuralModel": "model", "Tokens": "tokens"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f".{_HOMES.get(name, 'spec')}", __name__), name)
