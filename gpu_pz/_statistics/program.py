"""The one source of the statistics' kernels, and how their work is shared among blocks."""

import functools
import struct
from collections.abc import Callable

import numpy as np

from gpu_pz._codegen.program import KERNELS
from gpu_pz._spec import C_TYPES

LANES = 256
# The dtypes that a kernel reads as they are. Flags are bytes, or g++ would not vectorise.
ELEMENTS = {**{str(dtype): name for dtype, name in C_TYPES.items()}, "bool": "u8"}
ELEMENTS["float64"] = "double"

# The kernels that are compiled together, by their header. After the tiling, each one's `Args` has
# so many pointers, and then these numbers: d for a double and q for a whole one.
_FAMILIES = {
    "moments": {"sum_rows": (7, ""), "merge_sums": (8, ""), "standardise": (6, "d")},
    "returns": {"sum_returns": (13, "d"), "scale_rewards": (10, "ddq"), "restart_returns": (6, "")},
    "episodes": {"report_episodes": (11, "ddd"), "keep_episodes": (9, "q")},
    "runs": {
        "draw_noise": (3, "qqq"),
        "draw_order": (3, "qqq"),
        "sum_runs": (5, "qqqq"),
        "merge_runs": (6, "dq"),
        "adam_step": (8, ""),
    },
    "heads": {
        "add_bias": (2, "qqqq"),
        "choose": (6, "qqqqqq"),
        "policy_slopes": (12, "qqq"),
        "value_slopes": (7, "qq"),
    },
}
# The other headers that a family needs.
_NEEDS = {"runs": ("maths", "random", "statistics/adam"), "heads": ("maths",)}
ARGUMENTS = {name: layout for family in _FAMILIES.values() for name, layout in family.items()}

# A lane takes at least this many cells, so that setting a block up is a small part of its work.
_LEAST_CELLS = 32
# Enough to fill a large GPU twice.
_MOST_BLOCKS = 2048

_ENTRY = """
static_assert(sizeof(gpz::{name}::Args) == sizeof(gpz::Tiling) + {size}, "packed otherwise");
#ifdef __CUDACC__
extern "C" __global__ void __launch_bounds__(gpz::LANES) gpz_{name}(const gpz::{name}::Args args) {{
  gpz::{name}::run(args, gpz::Patch(args.tiling, blockIdx.x));
}}
#else
extern "C" void gpz_{name}(const void* args, gpz::i64 begin, gpz::i64 end, int worker) {{
  gpz::run_blocks<gpz::{name}::Args, gpz::{name}::run>(args, begin, end, worker);
}}
#endif"""


@functools.cache
def source(kernel: str, element: str) -> str:
    """For rows of this dtype. `Real` is a float wherever one holds them exactly."""
    (family,) = (name for name, kernels in _FAMILIES.items() if kernel in kernels)

    def header(name: str) -> str:
        text = (KERNELS / "engine" / f"{name}.cuh").read_text("utf-8")
        return f'#line 1 "gpu_pz/raw_kernels/engine/{name}.cuh"\n{text}'

    lines = [
        "namespace gpz {",
        header("base"),
        f"constexpr int LANES = {LANES};",
        f"using Element = {ELEMENTS[element]};",
        f"using Real = {'float' if np.can_cast(element, np.float32) else 'double'};",
        *("#ifndef __CUDACC__", header("cpu_subnormals"), "#endif"),
        *map(header, ("statistics/blocks", "statistics/sums", *_NEEDS.get(family, ()))),
        header(f"statistics/{family}"),
        "}",
    ]
    for name, (pointers, numbers) in _FAMILIES[family].items():
        lines.append(_ENTRY.format(name=name, size=8 * (pointers + len(numbers))))
    return "\n".join(lines) + "\n"


@functools.cache
def packer(kernel: str, given: int) -> Callable[..., bytes]:
    """Packs the first `given` pointers and the numbers. The other pointers are null."""
    pointers, numbers = ARGUMENTS[kernel]
    return struct.Struct(f"{given}P{8 * (pointers - given)}x{numbers}").pack


class Tiling:
    """As in `blocks.cuh`. It depends on the shape alone, and so then does the order of sums."""

    def __init__(self, rows: int, columns: int, part_rows: int, width: int) -> None:
        self.columns, self.cells = columns, rows * columns
        self.parts = max(1, -(-rows // part_rows))
        self.blocks = self.parts * -(-columns // width)
        self.packed = struct.pack("5q", rows, columns, part_rows, width, self.parts)


@functools.lru_cache(maxsize=256)
def tiling_of(rows: int, columns: int = 1) -> Tiling:
    width = max(1, min(columns, LANES))
    depth, most_parts = LANES // width, max(1, _MOST_BLOCKS * width // max(columns, 1))
    part_rows = depth * max(_LEAST_CELLS, -(-rows // (depth * most_parts)))
    return Tiling(rows, columns, part_rows, width)


@functools.lru_cache(maxsize=256)
def tiling_in_one_part(rows: int, columns: int) -> Tiling:
    """Each block has whole columns, and the longer they are, the fewer."""
    return Tiling(rows, columns, rows, max(1, min(columns, LANES, LANES * _LEAST_CELLS // rows)))
