"""The ids of 2022 play the episodes that were recorded from PettingZoo 1.22.3."""

from pathlib import Path

import numpy as np
import pytest

from tests.originals import mpe_2022
from tests.originals.mpe import CLOSE, drop_in

RECORDING = Path(mpe_2022.__file__).with_suffix(".npz")


def by_agent(env, row):
    shapes = {agent: env.action_space(agent).shape for agent in env.agents}
    parts = np.split(row, np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()]))
    return {a: part.reshape(shapes[a]) for a, part in zip(shapes, parts[:-1], strict=True)}


@pytest.mark.parametrize("continuous", [False, pytest.param(True, marks=pytest.mark.thorough)])
@pytest.mark.parametrize("game", mpe_2022.IDS)
def test_every_observation_reward_and_flag_is_that_of_2022(game, continuous):
    with np.load(RECORDING) as file:
        prefix = f"{game} {continuous} "
        recorded = {key.removeprefix(prefix): file[key] for key in file if key.startswith(prefix)}
    seeds = sorted({int(key.split()[0]) for key in recorded})
    assert seeds
    env = drop_in(game).parallel_env(continuous_actions=continuous)
    for seed in seeds:
        first = mpe_2022.joined(env.reset(seed=seed)[0])
        np.testing.assert_allclose(first, recorded[f"{seed} first"], **CLOSE)
        columns = (recorded[f"{seed} {name}"] for name in ("motion", "actions", "results"))
        for step, (motion, actions, expected) in enumerate(zip(*columns, strict=True)):
            env.batch.state["position"][0, : len(motion)] = motion[:, 0]
            env.batch.state["velocity"][0] = motion[:, 1]
            found = np.concatenate([*map(mpe_2022.joined, env.step(by_agent(env, actions))[:4])])
            np.testing.assert_allclose(found, expected, **CLOSE, err_msg=f"{seed=}, {step=}")
        assert not env.agents
