"""skrl recognises the envs, and sees through its wrappers what they give directly."""

import gymnasium
import numpy as np
import pytest
import torch

from gpu_pz.envs import hanabi_v5, overcooked_v0, simple_tag_v4

wrap_env = pytest.importorskip("skrl.envs.wrappers.torch").wrap_env


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("num_envs", [None, 1, 3])
def test_a_parallel_env_is_recognised_and_stepped(num_envs, continuous):
    def build():
        return simple_tag_v4.parallel_env(
            num_envs=num_envs, device="cpu", continuous_actions=continuous
        )

    wrapped, direct, rows = wrap_env(build(), verbose=False), build(), num_envs or 1
    wrapped.reset()
    direct.reset()
    direct.batch.state["position"] = wrapped.batch.state["position"]
    right = torch.eye(5)[[2] * rows] if continuous else torch.full((rows, 1), 2)
    seen = wrapped.step(dict.fromkeys(wrapped.agents, right))
    expected = direct.step(dict.fromkeys(direct.agents, (right if num_envs else right[0]).numpy()))
    for ours, theirs in zip(seen[:4], expected[:4], strict=True):
        for agent in direct.agents:
            np.testing.assert_array_equal(ours[agent].cpu(), np.reshape(theirs[agent], (rows, -1)))
    assert wrapped.state()["agent_0"].shape == (rows, 62)


@pytest.mark.parametrize("module", [hanabi_v5, overcooked_v0])
def test_other_families_are_recognised(module):
    assert type(wrap_env(module.parallel_env(), verbose=False)).__name__ == "PettingZooWrapper"


@pytest.mark.parametrize("num_envs", [None, 3])
def test_a_gymnasium_env_is_recognised_and_stepped(num_envs):
    game = "gpu_pz/CartPole-v1"
    env = gymnasium.make_vec(game, num_envs, device="cpu") if num_envs else gymnasium.make(game)
    wrapped, rows = wrap_env(env, verbose=False), num_envs or 1
    before, _ = wrapped.reset()
    after, reward, *_ = wrapped.step(torch.ones(rows, 1, dtype=torch.int32))
    assert (after[:, 1] > before[:, 1]).all()
    assert reward.tolist() == [[1]] * rows
