"""How many choices a space has, and action masks in Gymnasium's forms and in the engine's.

The engine's mask is flat, with an entry for each choice of each element, and so two for a bit.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz._runtime.arrays import Array, to_host


def counts_of(space: Any) -> NDArray[Any]:
    """Of a Discrete, MultiDiscrete or MultiBinary, in its shape."""
    if isinstance(space, spaces.MultiBinary):
        return np.full(space.shape, 2)
    return np.asarray(space.n if isinstance(space, spaces.Discrete) else space.nvec)


def mask_for_sampling(mask: NDArray[Any], space: spaces.Space[Any]) -> Any:
    """A copy of a flat mask, in the form that `space.sample` takes."""
    mask = mask.astype(np.int8)
    if isinstance(space, spaces.MultiDiscrete):
        parts: list[Any] = np.split(mask, space.nvec.cumsum()[:-1])
        for length in space.shape[:0:-1]:
            parts = [tuple(parts[at : at + length]) for at in range(0, len(parts), length)]
        return tuple(parts)
    if isinstance(space, spaces.MultiBinary):
        return allowed_bits(mask).reshape(space.shape)
    return mask


def allowed_bits(masks: Array) -> Array:
    """Masks with two entries a bit, as MultiBinary's `sample` has them: 0, 1, or 2 for either."""
    may_be_0, may_be_1 = masks[..., 0::2], masks[..., 1::2]
    return may_be_1 + may_be_1 * may_be_0


def flat_mask(mask: Any, shape_of_bits: tuple[int, ...] | None) -> NDArray[np.bool_]:
    """From either form. There is a `shape_of_bits` only if the space is a MultiBinary."""
    values = _joined(mask)
    if values.shape == shape_of_bits:
        values = np.stack([values != 1, values != 0], -1).ravel()
    return values.astype(bool)


def _joined(mask: Any) -> NDArray[Any]:
    is_in_parts = isinstance(mask, tuple) and mask
    return np.hstack([_joined(part) for part in mask]) if is_in_parts else to_host(mask)
