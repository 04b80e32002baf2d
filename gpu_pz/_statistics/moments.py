"""The running mean and variance."""

import math

import numpy as np

from gpu_pz._runtime.arrays import NUMPY, Array
from gpu_pz._statistics.launcher import Launcher
from gpu_pz._statistics.program import tiling_in_one_part, tiling_of

# Gymnasium's prior: a variance of one, with the weight of this many samples.
_FIRST_COUNT = 1e-4
_DOUBLE = np.dtype(np.float64)


class RunningMoments:
    """`mean`, `var` and `count`, as float64 arrays. Any numbers can be assigned to them.

    An update replaces the arrays, so that one read earlier keeps its values. With `in_place` it
    writes over them. A CUDA graph needs that, so a capture turns it on.
    """

    mean: Array
    var: Array
    count: Array
    in_place = False

    def __init__(self, launcher: Launcher, shape: tuple[int, ...]) -> None:
        self.mean = launcher.full(shape, 0, "float64")
        self.var = launcher.full(shape, 1, "float64")
        self.count = launcher.full((), _FIRST_COUNT, "float64")

    def update(
        self,
        rows: Array,
        counted: Array = None,
        *,
        launcher: Launcher | None = None,
    ) -> None:
        """Adds all rows, or those where `counted` is true, in two launches."""
        launcher = (launcher or Launcher("numpy", "cpu")).beside(rows)
        element, shape = launcher.element_of(rows), _shape(rows)
        if len(_shape(self.mean)) >= len(shape):
            raise ValueError(
                f"update takes many rows of shape {tuple(_shape(self.mean))}, not {tuple(shape)}"
            )
        arrays = [launcher.take("rows", rows, shape, element)]
        if counted is not None:
            arrays.append(launcher.take("counted", counted, shape[:1], "bool"))
        absorb(self, launcher, "sum_rows", element, shape, arrays)


def absorb(
    moments: RunningMoments,
    launcher: Launcher,
    kernel: str,
    element: str,
    shape: tuple[int, ...],
    arrays: list[Array],
    *numbers: float,
) -> list[Array]:
    """An update whose rows come from `kernel`, which takes a `Summing` and then the arguments.

    Returns the new mean, variance and count, as a kernel reads them.
    """
    row, empty = shape[1:], launcher.arrays.empty
    tiling = tiling_of(shape[0], math.prod(row))
    old = [
        *take_moments(moments, launcher, row),
        launcher.take("count", moments.count, (), "float64"),
    ]
    sums, old_count = empty((tiling.parts, tiling.columns, 3), _DOUBLE), empty((), _DOUBLE)
    launcher.launch(kernel, element, tiling, [*old, sums, old_count, *arrays], *numbers)
    new = (
        old if moments.in_place else [empty(row, _DOUBLE), empty(row, _DOUBLE), empty((), _DOUBLE)]
    )
    if moments.in_place:
        launcher.arrays.mark_written(new)
    merging = tiling_in_one_part(len(sums), tiling.columns)
    launcher.launch("merge_sums", element, merging, [*old, sums, old_count, *new])
    # Where there is no axis, NumPy's own arithmetic would give a number.
    held = [a if a.ndim else a[()] for a in new] if launcher.arrays is NUMPY else new
    moments.mean, moments.var, moments.count = held
    return new


def take_moments(
    moments: RunningMoments, launcher: Launcher, shape: tuple[int, ...]
) -> list[Array]:
    """The mean and the variance, as a kernel reads them. Another library's moments will do."""
    mean = launcher.take("The running mean", moments.mean, shape, "float64")
    var = launcher.take("The running variance", moments.var, shape, "float64")
    if launcher.arrays.on_cuda and isinstance(moments, RunningMoments):
        # Frozen values that were assigned from the host are uploaded once, and not at each step.
        moments.mean, moments.var = mean, var
        moments.in_place |= launcher.is_capturing
    return [mean, var]


def standardise(
    moments: RunningMoments,
    launcher: Launcher,
    epsilon: float,
    first: Array,
    second: Array = None,
    *,
    overwrite: bool = False,
) -> list[Array]:
    """`(rows - mean) / sqrt(var + epsilon)` as float32, for one array or two alike in one launch.

    With `overwrite`, the results may take the place of the rows.
    """
    launcher = launcher.beside(first)
    element, shape = launcher.element_of(first), _shape(first)
    if second is not None and (
        (launcher.element_of(second), _shape(second)) != (element, shape)
        or _has_grad(first)
        or _has_grad(second)
    ):
        return [standardise(moments, launcher, epsilon, rows)[0] for rows in (first, second)]
    leading = max(len(shape) - max(len(_shape(moments.mean)), len(_shape(moments.var))), 0)
    mean, var = take_moments(moments, launcher, shape[leading:])
    if _has_grad(first):  # A kernel would cut the tensor off from its gradient.
        return [((first - mean) * (var + epsilon).rsqrt()).float()]

    def table(rows: Array, purpose: str) -> list[Array]:
        rows = launcher.take("Observations", rows, shape, element)
        if overwrite and element == "float32":
            launcher.arrays.mark_written([rows])
            return [rows, rows]
        return [rows, launcher.empty(purpose, shape, "float32")]

    tables = table(first, "first") + ([] if second is None else table(second, "second"))
    tiling = tiling_of(math.prod(shape[:leading]), math.prod(shape[leading:]))
    launcher.launch("standardise", element, tiling, [mean, var, *tables], epsilon)
    return tables[1::2]


def _shape(values: Array) -> tuple[int, ...]:
    """`np.shape` alone takes several times as long."""
    return values.shape if hasattr(values, "shape") else np.shape(values)


def _has_grad(array: Array) -> bool:
    return getattr(array, "requires_grad", False)
