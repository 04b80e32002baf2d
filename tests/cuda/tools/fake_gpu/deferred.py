"""Operators that run later, or again and again, on the memory that they were first given."""

import contextlib

import torch
from torch.utils._pytree import tree_map_only

from . import memory
from .placement import is_pinned, on_gpu, tensors_in


@contextlib.contextmanager
def plain_torch():
    """Every tensor is the CPU tensor that it really is."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        yield


def frozen(tensor):
    """The same memory, whatever becomes of the tensor itself."""
    layout = tensor.storage_offset(), tensor.shape, tensor.stride()
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage(), *layout)


def defer(operator, args, kwargs):
    """Returns the operator's result with nothing computed, and the work that fills it in."""
    result, unwritten = _blank_result(operator, args, kwargs)
    args, kwargs = tree_map_only(torch.Tensor, _as_launched, (args, kwargs))

    def work():
        with plain_torch():
            values = tensors_in(operator(*args, **kwargs))
            for place, target in unwritten.items():
                target.copy_(values[place])

    return result, work


def _as_launched(tensor):
    """A number on the host is copied into the launch."""
    return frozen(tensor) if on_gpu(tensor) or is_pinned(tensor) else tensor.clone()


def _blank_result(operator, args, kwargs):
    """Also gives the new tensors in the result, by their place in it."""
    if not operator._schema.returns:
        return None, {}
    if operator is torch.ops.aten.copy_.default:
        return args[0], {}
    originals = {}

    def shape_only(tensor):
        meta = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")
        originals[id(meta)] = tensor
        return meta

    def blank(meta):
        if id(meta) in originals:
            return originals[id(meta)]
        memory.poison(tensor := torch.empty_strided(meta.shape, meta.stride(), dtype=meta.dtype))
        return tensor

    meta_args, meta_kwargs = tree_map_only(torch.Tensor, shape_only, (args, kwargs))
    if any(parameter.name == "device" for parameter in operator._schema.arguments):
        meta_kwargs["device"] = "meta"
    result = tree_map_only(torch.Tensor, blank, operator(*meta_args, **meta_kwargs))
    given = set(map(id, originals.values()))
    places = enumerate(tensors_in(result))
    return result, {place: frozen(tensor) for place, tensor in places if id(tensor) not in given}
