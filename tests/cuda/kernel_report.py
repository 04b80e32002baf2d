"""Prints what each game's step takes of an H100 and moves through its memory, with no GPU.

python -m tests.cuda.kernel_report [GAME ...]
"""

import sys

from gpu_pz import _nvrtc
from gpu_pz._registry import BUILT_IN
from tests.cuda.tools import driver, games, machine_code, step_traffic


def row(stub, game):
    program = games.program(game)
    built = _nvrtc.compile_source(program.source, machine_code.ARCHITECTURE)
    resources = built.kernels["gpz_step"]
    with stub.skipping_nvrtc():
        step = step_traffic.measure(stub, game)
    return {
        "Game": game,
        "Envs a block": program.tiling.cuda_lanes,
        "Registers": resources.registers,
        "Shared bytes": resources.shared_bytes,
        "Local bytes": resources.stack_bytes,
        "Occupancy": f"{machine_code.occupancy(resources, program.tiling.threads):.0%}",
        "Needed bytes": step.needed // step.num_envs,
        "Moved": step.total("moved") // step.num_envs,
        "Requested": step.total("requested") // step.num_envs,
    }


def main(game_ids):
    stub = driver.install()
    for index, game in enumerate(game_ids):
        cells = row(stub, game)
        for line in [cells.values()] if index else [cells, ["---"] * len(cells), cells.values()]:
            print("|", " | ".join(map(str, line)), "|", flush=True)
    stub.finish()


if __name__ == "__main__":
    main(sys.argv[1:] or BUILT_IN)
