"""What torch's CUDA operators refuse, and which of them make the host wait."""

import torch

from .placement import CPU, device_of, is_pinned, on_gpu, tensors_in

_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
# Beside the pointwise operators, those that take a 0-d tensor on the CPU as a number.
_TAKE_HOST_SCALARS = ("fill", "masked_fill", "index_fill", "index_put", "_foreach_", "_fused_")


def name_of(operator):
    return operator.overloadpacket.__name__


def written_by(operator, args, kwargs):
    """The tensors that an operator changes."""
    parameters = operator._schema.arguments
    given = dict(zip((parameter.name for parameter in parameters), args, strict=False)) | kwargs
    return tensors_in([given.get(each.name) for each in parameters if each.is_write])


def device_for(operator, args, kwargs):
    """The one device that an operator runs on, or None if it takes no tensor."""
    name, tensors = name_of(operator), tensors_in((args, kwargs))
    if name == "copy_":
        return next((device_of(tensor) for tensor in tensors if on_gpu(tensor)), CPU)
    if len(devices := set(map(device_of, tensors))) < 2:
        return next(iter(devices), None)

    if name in _INDEXING:
        home = device_of(args[0])
        if {device_of(index) for index in tensors_in(args[1])} - {CPU, home}:
            raise RuntimeError(
                "indices should be either on cpu or on the same device as the indexed tensor "
                f"({home})"
            )
        tensors = tensors_in((args[0], args[2:]))
    if torch.Tag.pointwise in operator.tags or name.startswith(_TAKE_HOST_SCALARS):
        tensors = [tensor for tensor in tensors if tensor.ndim or on_gpu(tensor)]
        tensors += written_by(operator, args, kwargs)
    if len(devices := set(map(device_of, tensors))) > 1:
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices, "
            f"{' and '.join(sorted(map(str, devices)))}, in {name}"
        )
    return devices.pop()


def check_generator(generator, device):
    if generator.device.type != device.type:
        raise RuntimeError(
            f"Expected a '{device.type}' device type for generator but found "
            f"'{generator.device.type}'"
        )


def cause_of_wait(operator, args, kwargs):
    """Why an operator on a GPU makes the host wait, or None."""
    name = name_of(operator)
    if name == "copy_":
        return _wait_in_copy(*args, **kwargs)
    if name in _INDEXING:
        return _wait_in_indexing(tensors_in(args[1]), *args[2:])
    if torch.Tag.data_dependent_output in operator.tags:
        return f"reading a value ({name})"
    if torch.Tag.dynamic_output_shape in operator.tags and kwargs.get("output_size") is None:
        return f"a shape that depends on values ({name})"
    return None


def _wait_in_copy(destination, source, non_blocking=False):
    for end, cause in ((destination, "a download"), (source, "an upload")):
        if not on_gpu(end) and not (non_blocking and is_pinned(end)):
            return cause
    return None


def _wait_in_indexing(indices, values=None, accumulate=False, unsafe=False):
    masks = [index for index in indices if index.dtype in (torch.bool, torch.uint8)]
    host_values = values is not None and not on_gpu(values)
    if not all(map(on_gpu, indices)):
        return "an upload of indices"
    if len(masks) == len(indices) == 1 and host_values and not accumulate:
        return None  # Torch turns this into masked_fill_.
    if masks:
        return "indexing with a mask"
    return "an upload" if host_values else None
