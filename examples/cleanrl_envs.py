"""A batch for CleanRL's PPO scripts. Put this file beside one, and change one statement.

Where the script assigns a `SyncVectorEnv` to `envs`, write:

    from cleanrl_envs import CleanRLEnvs
    envs = CleanRLEnvs(args.env_id, args.num_envs)

The continuous-action script normalises inside the function that this replaces, so for that one:

    envs = CleanRLEnvs(args.env_id, args.num_envs, args.gamma, continuous_actions=True)

A script that is still written for Gym takes `OldGymEnvs`, and `import gymnasium as gym`:

    from cleanrl_envs import OldGymEnvs
    envs = OldGymEnvs(args.env_id, args.num_envs, args.seed)

Then run it with a game's id, such as `--env-id simple_spread_v4 --num-envs 384`.
"""

import numpy as np
from gymnasium.vector import VectorWrapper

import gpu_pz
from gpu_pz import wrappers


class CleanRLEnvs(VectorWrapper):
    """All agents share the policy, and each counts as one of the script's envs."""

    def __init__(self, game, slots, gamma=None, **options):
        agents = sum(len(team.agents) for team in gpu_pz.spec(game, **options).teams)
        if slots % agents:
            raise ValueError(f"--num-envs must be a multiple of {game}'s {agents} agents")
        # The scripts expect an episode's last step to return the next one's first observation.
        env = wrappers.GpuVectorEnv(
            game, slots // agents, autoreset_mode="same_step", final_obs=False, options=options
        )
        self.bound = np.inf
        if gamma is not None:
            env = wrappers.NormalizeReward(wrappers.NormalizeObservation(env), gamma)
            self.bound = 10
        super().__init__(wrappers.RecordEpisodeStatistics(env))

    def reset(self, *, seed=None, options=None):
        obs, info = self.env.reset(seed=seed, options=options)
        return self.clipped(obs), info

    def step(self, actions):
        obs, reward, terminated, truncated, info = self.env.step(actions)
        # They log from a list with a dict for each episode that ended, as Gymnasium 0.29 gave.
        returns, lengths = info["episode"]["r"], info["episode"]["l"]
        ended = np.flatnonzero(info["_episode"])
        info["final_info"] = [{"episode": {"r": returns[i], "l": lengths[i]}} for i in ended]
        return self.clipped(obs), self.clipped(reward), terminated, truncated, info

    def clipped(self, values):
        return values.clip(-self.bound, self.bound)


class OldGymEnvs(CleanRLEnvs):
    def __init__(self, game, slots, seed, **options):
        super().__init__(game, slots, **options)
        self.seed = seed

    def reset(self):
        seed, self.seed = self.seed, None
        return super().reset(seed=seed)[0]

    def step(self, actions):
        obs, reward, terminated, truncated, info = super().step(actions)
        return obs, reward, terminated | truncated, info["final_info"]
