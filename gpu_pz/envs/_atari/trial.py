"""Tries a ROM of the user's own, to refuse one that cannot be the game before it is played."""

import dataclasses
from pathlib import Path

import numpy as np

from gpu_pz import Env, make, make_single, to_numpy
from gpu_pz.envs._atari.chips import CHIPS

# Maze Craze draws no picture while it builds its maze, which takes tens of frames.
_FRAMES, _FEWEST_STEPS = 300, 30
_CYCLES_A_LINE = 76
# A television takes 262 lines or 312.
_FEWEST_LINES = 200


def try_rom(path: Path, env: Env) -> tuple[str, ...]:
    """As a Spec's `cautions`. It plays one more env of the same build, so nothing is compiled."""
    spec = dataclasses.replace(env.spec, cautions=None, time_limit=None)
    per_env = env.settings.per_env
    if env.generator is None:
        trial = make(spec, device=env.device, arrays="numpy", autoreset="disabled", per_env=per_env)
    else:
        trial = make_single(spec, per_env=per_env)
    with trial:
        fault = _fault_of(trial)
    if fault:
        raise ValueError(
            f"{path} is not a ROM of {path.stem}, since it {fault}. Use a plain dump of "
            "that game's cartridge, or give no path to use ale-py's."
        )
    return ()


def _fault_of(env: Env) -> str | None:
    env.reset(seed=0)
    if to_numpy(env.state["never_started"]).item():
        return "never reaches the game's mode"
    frameskip = int(to_numpy(env.params["frameskip"]).flat[0])
    for _ in range(max(_FRAMES // frameskip, _FEWEST_STEPS)):
        if _drew_a_frame(dict(zip(CHIPS, to_numpy(env.state["chips"])[0], strict=True))):
            return None
        env.step(np.zeros(env.action_shape, np.int32))
    return "jams, or draws nothing that a television could show"


def _drew_a_frame(chips: dict[str, int]) -> bool:
    """One that the program ended itself, and that was not cut off."""
    in_time = _FEWEST_LINES * _CYCLES_A_LINE <= chips["CYCLE"] < chips["CYCLES_ALLOWED"]
    return in_time and not chips["FRAME_UNFINISHED"]
