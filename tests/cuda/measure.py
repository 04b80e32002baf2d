"""The jobs of `make gpu-check` that are not tests or `gpu-pz` commands. Each prints lines of JSON.

python -m tests.cuda.measure bandwidth BYTES
python -m tests.cuda.measure large_tag AGENTS ENVS
python -m tests.cuda.measure sweep GAME SECONDS SIZE...
python -m tests.cuda.measure tour GAME...
"""

import itertools
import json
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks import large_worlds
from gpu_pz._codegen.schema import Schema
from gpu_pz._codegen.tiling import choose_tiling
from gpu_pz.testing._timing import best_seconds, measure
from tests.cuda.tools import games

HEADLINE_GAMES = ("cartpole_v1", "simple_tag_v4", "overcooked_v0")


def launch_shapes(spec):
    """Each distinct shape worth trying, as arguments for `choose_tiling`. The engine's is first."""
    schema = Schema(spec)
    shapes = {choose_tiling(schema): {}}
    for threads, lanes in itertools.product((64, 128, 256), (16, 32, 64, 128, 256)):
        shape = {"threads": threads, "lanes": lanes}
        shapes.setdefault(choose_tiling(schema, **shape), shape)
    return list(shapes.values())


def bandwidth(size):
    """A device-to-device copy's bytes a second, counting each as read and as written."""
    import cupy

    source, destination = (cupy.zeros(int(size), "u1") for _ in range(2))
    seconds = best_seconds(
        lambda: destination.data.copy_from_device_async(source.data, source.nbytes),
        cupy.cuda.Device().synchronize,
    )
    yield {"bytes": source.nbytes, "bytes_per_second": 2 * source.nbytes / seconds}


def large_tag(num_agents, num_envs):
    yield large_worlds.measure(int(num_agents), int(num_envs), "cuda")


def sweep(game, seconds, *sizes):
    def make(shape, size=1):
        return games.make_with_shape(shape, game, int(size))

    shapes = launch_shapes(games.spec(game))
    with ThreadPoolExecutor() as pool:
        # Compiles them side by side.
        tilings = [env._program.tiling for env in pool.map(make, shapes)]
    for size, (shape, tiling) in itertools.product(sizes, zip(shapes, tilings, strict=True)):
        with make(shape, size) as env:
            timing = measure(env, float(seconds), reuse_outputs=True)
        yield {
            "threads": tiling.threads,
            "lanes": tiling.cuda_lanes,
            "default": not shape,
            **timing,
        }


def tour(*game_ids):
    """Work for compute-sanitizer to watch: a whole tile and a part of one, through every call."""
    import cupy

    # In a pool, an overrun would land in memory that CuPy owns, and go unseen.
    cupy.cuda.set_allocator(None)
    for game in game_ids:
        size = games.program(game).tiling.cuda_lanes + 1
        with games.make(game, size, device="cuda", final_obs=True, global_state=True) as env:
            yield {"env": game, "calls": len(list(games.tour(env)))}


if __name__ == "__main__":
    commands = {"bandwidth": bandwidth, "large_tag": large_tag, "sweep": sweep, "tour": tour}
    for row in commands[sys.argv[1]](*sys.argv[2:]):
        print(json.dumps(row), flush=True)
