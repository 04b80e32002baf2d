"""Turns a scenario into a Spec, with the options that all scenarios take."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import MethodType

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Spec, Team
from gpu_pz.envs._mpe.attributes import attributes
from gpu_pz.envs._mpe.keys import MOVES, keys
from gpu_pz.envs._mpe.picture import picture
from gpu_pz.envs._mpe.scenario import ADVERSARIES, Agents, Bodies, Scenario
from gpu_pz.envs._rules import RULES
from gpu_pz.options import flag, step_limit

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

_FOR_VALUES = {"total_steps": 3_000_000, "num_envs": 64, "hidden": (128, 64), "learning_rate": 4e-3}
_FOR_VALUES |= {"gamma": 0.8, "gae_lambda": 0.8, "target_rate": 0.05}
_TRAINING = {"rollout_steps": 25, "gamma": 0.95, "vdn": _FOR_VALUES}


def version(env_id: str, spec: Callable[..., Spec]) -> Callable[..., Spec]:
    """Binds a game's `spec` to an id. Unlike a partial, a method shows its options in `help`."""
    return MethodType(spec, env_id)


def build(
    env_id: str,
    scenario: Scenario,
    max_cycles: int | None,
    continuous_actions: bool,
    dynamic_rescaling: bool,
    benchmark_data: bool,
) -> Spec:
    continuous = flag("continuous_actions", continuous_actions)
    benchmark = scenario.benchmark if flag("benchmark_data", benchmark_data) else None
    can_succeed = flag("terminate_on_success", scenario.terminate_on_success)
    time_limit_first = can_succeed and env_id in _TIME_LIMIT_FIRST
    return Spec(
        name=env_id,
        rules=RULES / "mpe" / f"{env_id.rpartition('_v')[0]}.cuh",
        teams=[_team(agents, scenario.words, continuous) for agents in scenario.agents],
        state=_state(scenario),
        scratch=scenario.scratch,
        constants={
            **_body_constants(scenario),
            **scenario.sight.constants,
            **scenario.constants,
            "CURRICULUM": "curriculum_stage" in scenario.params,
            "TERMINATE_ON_SUCCESS": can_succeed,
            "BENCHMARK_DATA": benchmark is not None,
            "RULES_OF_2022": env_id in _RULES_OF_2022,
        },
        params={**scenario.params, **scenario.sight.params},
        info={"benchmark_data": benchmark} if benchmark else {},
        time_limit=step_limit("max_cycles", max_cycles),
        last_step="truncated" if time_limit_first else "terminated",
        attributes=partial(attributes, scenario),
        draw=partial(picture, scenario, flag("dynamic_rescaling", dynamic_rescaling)),
        keys={agents.team: keys(agents, scenario.words, continuous) for agents in scenario.agents},
        training=_TRAINING,
    )


def _count(kinds: Iterable[Bodies]) -> int:
    return sum(kind.count for kind in kinds)


def _team(agents: Agents, words: int, continuous: bool) -> Team:
    parts = [len(MOVES)] * agents.moves + [words] * agents.speaks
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
