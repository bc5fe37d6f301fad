"""Stands in for a GPU's memory: tensors that say they are on another device, and refuse to mix with the CPU's.

torch's own fake CUDA tensors cannot be indexed or differentiated in a build without CUDA, and hold no values. These
say that they are on `meta` and compute on the CPU, so a whole fit runs and its results can be compared.
"""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

from bench.learn.neural.device import Device

ELSEWHERE = torch.device("meta")
aten = torch.ops.aten
COPIES = (aten._to_copy.default, aten.copy_.default)
INDEXING = (aten.index.Tensor, aten.index_put_.default, aten.index_put.default)
"""A GPU takes their indices from the CPU too."""


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=ELSEWHERE, **layout)
        tensor.stored = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})


def _compute(operation, args, kwargs):
    checked = (args[0], *args[2:]) if operation in INDEXING else (args, kwargs)
    tensors = [leaf for leaf in tree_leaves(checked) if isinstance(leaf, torch.Tensor)]
    remote = any(isinstance(leaf, Remote) for leaf in tree_leaves((args, kwargs)))
    if remote and operation not in COPIES and any(t.ndim and not isinstance(t, Remote) for t in tensors):
        raise RuntimeError(f"{operation} was given tensors on two devices")
    if kwargs.get("device"):
        remote, kwargs = kwargs["device"] == ELSEWHERE, kwargs | {"device": torch.device("cpu")}
    local_args, local_kwargs = tree_map_only(Remote, lambda tensor: tensor.stored, (args, kwargs))
    result = operation(*local_args, **local_kwargs)
    if operation is aten.copy_.default:
        return args[0]
    if not remote:
        return result
    return return_and_correct_aliasing(operation, args, kwargs, tree_map_only(torch.Tensor, Remote, result))


class _Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})


@contextmanager
def other_device(**fields):
    """Every `Device` is the other one, with these fields."""
    autocast = torch.autocast
    with (
        patch.object(Device, "of", lambda context: Device(ELSEWHERE, **fields)),
        patch.object(torch, "autocast", lambda _, *args, **kwargs: autocast("cpu", *args, **kwargs)),
        patch.object(torch, "inference_mode", torch.no_grad),
        _Operations(),
    ):
        yield
