"""What an Env needs of a device."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._runtime.arrays import Arrays

FAULT_WORDS = 5


class Backend(ABC):
    """Runs one program's kernels over one batch. `packed` is always a whole argument struct.

    Attributes:
        arrays: What allocates memory on the device.
        fault: The fault record, which the host can read at any time without waiting.
        addresses: The members of the argument struct that the backend supplies.
        function: The step kernel, called as `function(grid, block, arguments(packed))`.
        step: Steps or resets. Returns non-zero if it already knows of a fault.
        checked_step: As `step`, but one bad action stops every env from stepping.
        sample: Writes random actions.
    """

    arrays: Arrays
    fault: NDArray[np.int64]
    addresses: dict[str, int]
    function: Any
    grid: tuple[int]
    block: tuple[int]
    step: Callable[[bytes], int]
    checked_step: Callable[[bytes], int]
    sample: Callable[[bytes], int]

    @abstractmethod
    def arguments(self, packed: bytes) -> tuple[Any, ...]: ...

    def keep(self, memory: object) -> None:  # noqa: B027 (only a GPU has anything to do)
        """Holds memory that the kernels use until the last of them has run."""

    def is_capturing(self) -> bool:
        """Whether a wait would spoil a graph that the caller is capturing."""
        return False

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def clear_fault(self) -> None: ...
