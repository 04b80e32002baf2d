"""AgileRL trains MADDPG on a batch of an MPE game with continuous actions."""

import argparse

import torch
from agilerl.algorithms import MADDPG
from agilerl.components.replay_buffer import ReplayBuffer
from agilerl.training.train_multi_agent_off_policy import train_multi_agent_off_policy
from agilerl.vector.pz_vec_env import PettingZooVecEnv

from gpu_pz.wrappers import BatchedParallelEnv


class Batch(PettingZooVecEnv):
    """AgileRL knows a vector env by this base class. Its own would start a process for each env."""

    def __init__(self, env):
        super().__init__(env.num_envs, env.observation_spaces, env.action_spaces, env.agents)
        self.env = env

    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed, options)

    def step(self, actions):
        return self.env.step(actions)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="simple_speaker_listener_v4")
parser.add_argument("--steps", type=int, default=64_000)
args = parser.parse_args()

torch.manual_seed(0)
env = Batch(BatchedParallelEnv(args.game, num_envs=128, continuous_actions=True))
env.reset(seed=0)
agent = MADDPG(
    [env.single_observation_space(name) for name in env.agents],
    [env.single_action_space(name) for name in env.agents],
    env.agents,
    vect_noise_dim=env.num_envs,
    batch_size=256,
    learn_step=64,
    O_U_noise=False,
    expl_noise=0.4,
    lr_actor=3e-4,
    lr_critic=3e-3,
    gamma=0.9,
)
before = agent.test(env, loop=1)
train_multi_agent_off_policy(
    env,
    args.game,
    "MADDPG",
    [agent],
    ReplayBuffer(100_000),
    max_steps=args.steps,
    evo_steps=env.num_envs * 100,
    verbose=False,
)
after = agent.test(env, loop=1)
print(f"Return of all agents together: {before:.1f} before training, {after:.1f} after")
