"""Prints what each game's step takes of an H100, and how busy it keeps a block, with no GPU.

python -m tests.cuda.kernel_report [GAME ...]
"""

import sys

from gpu_pz._registry import BUILT_IN
from tests.cuda.tools import driver, games, machine_code, step_traffic, step_work
from tests.cuda.tools.ptx.phases import PHASES

# A phase with less of the step's time than this is left out.
_NOTICEABLE = 0.01


def memory_row(game, work, traffic):
    tiling, resources = games.program(game).tiling, work.resources
    return {
        "Game": game,
        "Envs a block": tiling.cuda_lanes,
        "Registers": resources.registers,
        "Shared bytes": resources.shared_bytes,
        "Local bytes": resources.stack_bytes,
        "Occupancy": f"{machine_code.occupancy(resources, tiling.threads):.0%}",
        "Needed bytes": traffic.needed // traffic.num_envs,
        "Moved": traffic.total("moved") // traffic.num_envs,
        "Requested": traffic.total("requested") // traffic.num_envs,
    }


def work_row(game, work):
    step = work.phases["step"]

    def cell(phase):
        time = phase.longest / step.longest if phase else 0
        return f"{phase.busy:.0%} of {time:.0%}" if time >= _NOTICEABLE else ""

    return {
        "Game": game,
        "Thread-instructions": step.threads // work.num_envs,
        "Warp-instructions": step.warps // work.num_envs,
        "Busy": f"{step.busy:.0%}",
        **{name.capitalize(): cell(work.phases.get(name)) for name in PHASES},
    }


def print_table(rows):
    for line in [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]:
        cells = (f"{cell:,}" if isinstance(cell, int) else cell for cell in line)
        print("|", " | ".join(cells), "|")


def main(game_ids):
    stub = driver.install()
    memory, instructions = [], []
    for game in game_ids:
        with stub.skipping_nvrtc():
            traffic = step_traffic.measure(stub, game)
            work = step_work.measure(stub, games.spec(game), games.program(game).tiling.cuda_lanes)
        memory.append(memory_row(game, work, traffic))
        instructions.append(work_row(game, work))
    stub.finish()
    print_table(memory)
    print("\nA phase shows the share of a block's threads that work, and its share of the time.\n")
    print_table(instructions)


if __name__ == "__main__":
    main(sys.argv[1:] or [*BUILT_IN, games.LARGE_TAG])
