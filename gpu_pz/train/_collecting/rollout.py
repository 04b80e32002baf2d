"""Plays the steps that one update learns from."""

import torch
from torch import Tensor

from gpu_pz import Env, TimeStep
from gpu_pz.train._collecting.finals import Finals
from gpu_pz.train._collecting.player import Player, begins_episode, blank_actions
from gpu_pz.train._draws import Draws
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.network import History
from gpu_pz.train._unsigned import moved

# Some of the agent axis: a stretch of it, or the indices.
Agents = slice | Tensor


class Rollout:
    """Buffers that the env and the actors write in place, so their addresses never change.

    Step t reads `before[t]`, plays `actions[t]` and leads to `after[t]`, which is `before[t + 1]`.
    Each run has an equal stretch of the envs.
    """

    def __init__(self, env: Env, player: Player, steps: int, runs: int) -> None:
        self._env, self._player, self._runs = env, player, runs
        self.finals = Finals(env, steps)
        self.buffer = self.finals.buffer
        self.before, self.after = self.buffer[:-1], self.buffer[1:]
        self.actions = blank_actions(env, steps)
        self.log_probs = torch.zeros_like(self.before.acting, dtype=torch.float32)
        self._noise = player.blank_noise(steps)
        self._memories = [
            (post.actor, post.memory, post.memory.clone())
            for post in player.posts
            if post.memory is not None
        ]
        self._steps = [(self.buffer[t], self.actions[t], self.buffer[t + 1]) for t in range(steps)]

    def start_from(self, timestep: TimeStep) -> None:
        _copy_decision(timestep, self.buffer[-1])

    def collect(self, draws: Draws) -> None:
        _copy_decision(self.buffer[-1], self.buffer[0])
        for _, memory, first in self._memories:
            first.copy_(memory)
        self._player.draw_noise(self._noise, draws)
        seen = self.before.obs, self.before.acting, self.before.action_mask
        choose = self._player.over_steps(*seen, self._noise, self.actions, self.log_probs)
        for t, (before, actions, after) in enumerate(self._steps):
            self._player.begin_episodes(before, self._noise, t)
            choose(t)
            self._env.step(actions, out=after)
            self.finals.keep(t, after)

    def by_run(self, array: Tensor, agents: Agents | None = None) -> Tensor:
        """One of its arrays as [runs, T, envs, ...], with only these `agents` if it has any."""
        array = array if agents is None else moved(array, lambda own: own[:, :, agents])
        return array.unflatten(1, (self._runs, -1)).transpose(0, 1)

    def rows(self, array: Tensor, agents: Agents | None = None, width: int | None = None) -> Tensor:
        """A contiguous [runs, n, width], with a row for each step of each env or agent."""
        leading = 3 if agents is None else 4
        flat = self.by_run(array, agents).unsqueeze(-1).flatten(leading)
        return flat[..., :width].contiguous().flatten(1, leading - 1)

    def first_memory(self, actor: Actor) -> Tensor:
        """[envs, its agents, width], as it was before step 0."""
        return torch.cat([first for own, _, first in self._memories if own is actor], 1)

    def history(self, start: Tensor, seen: Tensor | None = None) -> History:
        """For rows of the whole buffer, from a memory that is [envs, rows of an env, width]."""
        fresh = begins_episode(self.buffer, start.device)[..., None].expand(-1, -1, start.shape[1])
        by_run = start.reshape(self._runs, -1, start.shape[2])
        return History(by_run, self.rows(fresh, slice(None))[..., 0], seen)


def _copy_decision(source: TimeStep, target: TimeStep) -> None:
    for name in ("obs", "alive", "acting", "action_mask", "global_state", "done", "episode_length"):
        if (values := getattr(source, name)) is not None:
            getattr(target, name).copy_(values)
