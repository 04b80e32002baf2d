"""Records episodes of PettingZoo 1.22.3's MPE, which cannot be installed beside a current release.

python -m venv /tmp/old
/tmp/old/bin/pip install pettingzoo==1.22.3 "gymnasium<0.28" "numpy<2" pygame
/tmp/old/bin/python -m tests.originals.mpe_2022 tests/originals/mpe_2022.npz [SEED ...]
"""

import importlib
import itertools
import sys

import numpy as np

from tests.originals.mpe import choose_actions

IDS = (
    *("simple_v2", "simple_adversary_v2", "simple_crypto_v2", "simple_push_v2"),
    *("simple_reference_v2", "simple_speaker_listener_v3", "simple_spread_v2"),
    *("simple_tag_v2", "simple_world_comm_v2"),
)


def joined(by_agent):
    return np.concatenate([np.ravel(value) for value in by_agent.values()])


def record(env, seed):
    """Pile-ups magnify rounding, so each step starts from a state that float32 can hold."""
    rng, rows = np.random.default_rng(seed), []
    first = joined(env.reset(seed=seed))
    while env.agents:
        states = [agent.state for agent in env.unwrapped.world.agents]
        motion = np.float32([(state.p_pos, state.p_vel) for state in states])
        for state, pair in zip(states, motion, strict=True):
            state.p_pos, state.p_vel = pair.astype(float)
        actions = choose_actions(env, rng)
        results = np.concatenate([*map(joined, env.step(actions)[:4])])
        rows.append((motion, joined(actions), results))
    columns = zip(("motion", "actions", "results"), zip(*rows, strict=True), strict=True)
    return {"first": first, **{name: np.float32(column) for name, column in columns}}


if __name__ == "__main__":
    arrays = {}
    for game, continuous, seed in itertools.product(IDS, (False, True), sys.argv[2:] or "0"):
        module = importlib.import_module(f"pettingzoo.mpe.{game}")
        episode = record(module.parallel_env(continuous_actions=continuous), int(seed))
        arrays.update({f"{game} {continuous} {seed} {key}": x for key, x in episode.items()})
    np.savez_compressed(sys.argv[1], **arrays)
