"""Gymnasium's API and PettingZoo's two, each driven through the same few calls."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import gymnasium
import pettingzoo

# What an env shows after a call: by field, and then by agent, or under None if it is nobody's.
Shown = dict[str, Mapping[Any, Any]]

# Causes come before their effects: a wrong flag changes who is left, and so every mask.
FIELDS = (
    *("terminated", "truncated", "agents", "agent_selection", "observation"),
    *("action_mask", "reward", "cumulative_reward", "info", "state"),
)


class Form(ABC):
    """`agents` are the port's, and `has_state` is whether the original has a global state."""

    name: str

    def __init__(self, env: Any, agents: list[str], has_state: bool) -> None:
        self.env, self.agents, self._has_state = env, agents, has_state

    @abstractmethod
    def reset(self, seed: int) -> Shown: ...

    @abstractmethod
    def step(self, actions: Mapping[str, Any]) -> Shown: ...

    def possible_agents(self) -> list[Any]:
        return list(self.env.possible_agents)

    def space(self, name: str, agent: str) -> Any:
        return getattr(self.env, name)(agent)

    def is_over(self) -> bool:
        return not self.env.agents

    def to_act(self) -> list[str]:
        """Those whose actions the next step takes. There are none in an AEC turn of the dead."""
        return list(self.env.agents)

    def _with_the_rest(self, **by_agent: Mapping[Any, Any]) -> Shown:
        shown: Shown = {
            field: {agent: values[agent] for agent in self.agents if agent in values}
            for field, values in by_agent.items()
        }
        shown["agents"] = {None: ", ".join(sorted(map(str, self.env.agents)))}
        if self._has_state and self.env.agents:
            shown["state"] = {None: self.env.state()}
        return shown


class GymnasiumForm(Form):
    name = "Gymnasium"
    _over = False

    def reset(self, seed: int) -> Shown:
        self._over = False
        return self._of_the_agent(("observation", "info"), self.env.reset(seed=seed))

    def step(self, actions: Mapping[str, Any]) -> Shown:
        results = self.env.step(actions[self.agents[0]])
        self._over = bool(results[2] or results[3])
        fields = ("observation", "reward", "terminated", "truncated", "info")
        return self._of_the_agent(fields, results)

    def possible_agents(self) -> list[Any]:
        return self.agents

    def space(self, name: str, agent: str) -> Any:
        return getattr(self.env, name)

    def is_over(self) -> bool:
        return self._over

    def to_act(self) -> list[str]:
        return self.agents

    def _of_the_agent(self, fields: tuple[str, ...], values: tuple[Any, ...]) -> Shown:
        return {f: {self.agents[0]: value} for f, value in zip(fields, values, strict=True)}


class ParallelForm(Form):
    name = "parallel"

    def reset(self, seed: int) -> Shown:
        observations, infos = self.env.reset(seed=seed)
        return self._with_the_rest(observation=observations, info=infos)

    def step(self, actions: Mapping[str, Any]) -> Shown:
        fields = ("observation", "reward", "terminated", "truncated", "info")
        return self._with_the_rest(**dict(zip(fields, self.env.step(actions), strict=True)))


class AECForm(Form):
    name = "AEC"

    def reset(self, seed: int) -> Shown:
        self.env.reset(seed=seed)
        return self._look()

    def step(self, actions: Mapping[str, Any]) -> Shown:
        self.env.step(next(iter(actions.values()), None))
        return self._look()

    def to_act(self) -> list[str]:
        env, agent = self.env, self.env.agent_selection
        return [] if env.terminations[agent] or env.truncations[agent] else [agent]

    def _look(self) -> Shown:
        env = self.env
        shown = self._with_the_rest(
            observation={agent: env.observe(agent) for agent in env.agents},
            reward=env.rewards,
            terminated=env.terminations,
            truncated=env.truncations,
            info=env.infos,
        )
        if env.agents:
            shown["agent_selection"] = {None: env.agent_selection}
            shown["cumulative_reward"] = {env.agent_selection: env.last(observe=False)[1]}
        return shown


def form_of(env: Any) -> type[Form] | None:
    if isinstance(env, gymnasium.Env):
        return GymnasiumForm
    if isinstance(env, pettingzoo.ParallelEnv):
        return ParallelForm
    return AECForm if isinstance(env, pettingzoo.AECEnv) else None
