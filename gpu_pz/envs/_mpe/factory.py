"""Turns a scenario into a factory of Specs, with the options that all scenarios take."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Spec, Team
from gpu_pz._checks import flag, step_limit
from gpu_pz.envs._mpe.scenario import ADVERSARIES, Agents, Bodies, Scenario
from gpu_pz.envs._mpe.scene import Picture
from gpu_pz.envs._mpe.sight import Sight

_KERNELS = Path(__file__).parents[2] / "raw_kernels"
_NUM_MOVES = 5
# PettingZoo's releases up to 1.22.
_RULES_OF_2022 = (
    *("simple_v2", "simple_adversary_v2", "simple_crypto_v2", "simple_push_v2"),
    *("simple_reference_v2", "simple_speaker_listener_v3", "simple_spread_v2"),
    *("simple_tag_v2", "simple_world_comm_v2"),
)
# Before mpe2 1.2, a success on the last step was reported as a truncation.
_TIME_LIMIT_FIRST = (
    *("simple_formation_v1", "simple_line_v1", "simple_spread_v2", "simple_spread_v3"),
    *("simple_tag_v2", "simple_tag_v3"),
)


class Factory:
    """Makes the Spec of `env_id`.

    Its options are those of `describe`, those of `spec` and, if `describe` takes a `sight`, those
    of `Sight`.
    """

    def __init__(self, env_id: str, describe: Callable[..., Scenario]) -> None:
        self._env_id, self._describe, self.__doc__ = env_id, describe, describe.__doc__
        self._own = _options_of(describe)
        self._sighted = self._own.pop("sight", None) is not None
        self._of_sight = _options_of(Sight) if self._sighted else {}
        self._common = _options_of(self.spec, skip=2)
        every = {**self._own, **self._common, **self._of_sight}
        self.__signature__ = inspect.Signature(list(every.values()))

    def __call__(self, **options: Any) -> Spec:
        self.__signature__.bind(**options)

        def given(names: Iterable[str]) -> dict[str, Any]:
            return {name: options[name] for name in names if name in options}

        sight = Sight(**given(self._of_sight))
        scenario = self._describe(*[sight] * self._sighted, **given(self._own))
        return self.spec(scenario, sight, **given(self._common))

    def spec(
        self,
        scenario: Scenario,
        sight: Sight,
        max_cycles: int | None = 25,
        continuous_actions: bool = False,
        dynamic_rescaling: bool = True,
        benchmark_data: bool = False,
    ) -> Spec:
        continuous = flag("continuous_actions", continuous_actions)
        benchmark = scenario.benchmark if flag("benchmark_data", benchmark_data) else None
        can_succeed = flag("terminate_on_success", scenario.terminate_on_success)
        time_limit_first = can_succeed and self._env_id in _TIME_LIMIT_FIRST
        return Spec(
            name=self._env_id,
            rules=_KERNELS / f"{self._env_id.rpartition('_v')[0]}.cuh",
            teams=[_team(agents, scenario.words, continuous) for agents in scenario.agents],
            state=_state(scenario),
            scratch=scenario.scratch,
            constants={
                **_body_constants(scenario),
                **sight.constants,
                **scenario.constants,
                "CURRICULUM": "curriculum_stage" in scenario.params,
                "TERMINATE_ON_SUCCESS": can_succeed,
                "BENCHMARK_DATA": benchmark is not None,
                "RULES_OF_2022": self._env_id in _RULES_OF_2022,
            },
            params={**scenario.params, **sight.params},
            info={"benchmark_data": benchmark} if benchmark else {},
            time_limit=step_limit("max_cycles", max_cycles),
            last_step="truncated" if time_limit_first else "terminated",
            draw=Picture(scenario, flag("dynamic_rescaling", dynamic_rescaling)),
            training={"rollout_steps": 25, "gamma": 0.95},
        )


def _options_of(function: Callable[..., Any], skip: int = 0) -> dict[str, inspect.Parameter]:
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    return {option.name: option.replace(kind=option.KEYWORD_ONLY) for option in parameters}


def _count(kinds: Iterable[Bodies]) -> int:
    return sum(kind.count for kind in kinds)


def _team(agents: Agents, words: int, continuous: bool) -> Team:
    parts = [_NUM_MOVES] * agents.moves + [words] * agents.speaks
    return Team(
        agents.team,
        [f"{agents.team}_{i}" for i in range(agents.count)],
        spaces.Box(-np.inf, np.inf, (agents.observation_size,), np.float32),
        spaces.Box(0, 1, (sum(parts),)) if continuous else spaces.Discrete(np.prod(parts)),
    )


def _state(scenario: Scenario) -> Mapping[str, Field]:
    num_agents = _count(scenario.agents)
    speakers = _count(agents for agents in scenario.agents if agents.speaks)
    return {
        "position": Field((num_agents + _count(scenario.landmarks), 2)),
        "velocity": Field((num_agents, 2)),
        **({"speech": Field((speakers, scenario.words), low=0, high=1)} if speakers else {}),
        **scenario.state,
    }


def _body_constants(scenario: Scenario) -> dict[str, int | float]:
    teams, landmarks = scenario.agents, scenario.landmarks
    return {
        "NUM_ADVERSARIES": _count(agents for agents in teams if agents.team in ADVERSARIES),
        "NUM_LANDMARKS": _count(landmarks),
        "NUM_SOLID": _count(kind for kind in (*teams, *landmarks) if kind.solid),
        "FIRST_MOVER": _count(agents for agents in teams if not agents.moves),
        "NUM_SPEAKERS": _count(agents for agents in teams if agents.speaks),
        "NUM_WORDS": scenario.words,
        "ADVERSARY_RADIUS": teams[0].radius,
        "AGENT_RADIUS": teams[-1].radius,
        "LANDMARK_RADIUS": landmarks[0].radius,
    }
