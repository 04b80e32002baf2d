"""Hashes of each built-in game's trajectory. Every device and compiler must give the same ones.

`python -m gpu_pz.testing._hashes [ID ...]` records them anew on the CPU.
"""

import hashlib
import json
import sys
from collections.abc import Iterable
from pathlib import Path

from gpu_pz._make import make
from gpu_pz._registry import BUILT_IN
from gpu_pz._runtime.arrays import Array, to_host
from gpu_pz._timestep import flatten

_FILE = Path(__file__).with_name("hashes.json")
_FORMAT_VERSION = 1
# More than a warp, and a time limit that every env reaches at least once.
_NUM_ENVS, _STEPS, _LONGEST_EPISODE = 33, 120, 100


def trajectory_hash(env_id: str, device: str = "cpu", arrays: str = "numpy") -> str:
    """Covers the sampled actions and every output of a seeded run with the default options."""
    digest = hashlib.sha256()

    def add(values: Iterable[Array]) -> None:
        for array in values:
            digest.update(to_host(array).tobytes())

    with make(env_id, _NUM_ENVS, device=device, arrays=arrays, global_state=True) as env:
        env.params["time_limit"] = to_host(env.params["time_limit"]).clip(max=_LONGEST_EPISODE)
        add(flatten(env.reset(seed=2024)).values())
        for _ in range(_STEPS):
            actions = env.sample_actions()
            add([actions, *flatten(env.step(actions)).values()])
    return digest.hexdigest()[:16]


def recorded_hashes() -> dict[str, str]:
    """The hashes that came with the package, by id."""
    return dict(json.loads(_FILE.read_text("utf-8"))["hashes"])


def _record(env_ids: Iterable[str]) -> None:
    hashes = recorded_hashes()
    for env_id in env_ids:
        before, hashes[env_id] = hashes.get(env_id), trajectory_hash(env_id)
        if before != hashes[env_id]:
            print(f"{env_id}: {before or 'new'} -> {hashes[env_id]}")
    kept = {env_id: hashes[env_id] for env_id in BUILT_IN if env_id in hashes}
    text = json.dumps({"version": _FORMAT_VERSION, "hashes": kept}, indent=2)
    _FILE.write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    _record(sys.argv[1:] or BUILT_IN)
