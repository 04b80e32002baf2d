"""The attributes of mpe2's envs, and their `world`."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Attribute, Env, to_numpy
from gpu_pz.envs._attributes import (
    IN_THE_STATE,
    OWN_PICTURE,
    absent,
    fixed,
    options,
    parameter,
    steps,
    time_limit,
)
from gpu_pz.envs._mpe.scenario import ADVERSARIES, Agents, Bodies, Scenario

Members = dict[str, Any]

# As in mpe_physics.cuh.
_PHYSICS = {"dim_p": 2, "dt": 0.1, "damping": 0.25, "contact_force": 100.0, "contact_margin": 1e-3}
_EVERY_BODY = {"mass": 1.0, "initial_mass": 1.0, "density": 25.0}
_EVERY_AGENT = {
    "blind": False,
    "u_range": 1.0,
    **dict.fromkeys(["u_noise", "c_noise", "action_callback"]),
}
_NO_SCENARIO = (
    "The rules are compiled. Positions are in env.unwrapped.world, and what can be changed while "
    "running is in env.unwrapped.batch.params."
)


def attributes(scenario: Scenario, batch: Env) -> dict[str, Attribute]:
    if "local_ratio" in batch.params:
        local_ratio = parameter(batch, "local_ratio")
    else:
        local_ratio = fixed(scenario.fixed_local_ratio, "This game has no shared reward to weigh.")
    return {
        "world": Attribute(functools.cache(lambda: _world(scenario, batch)), advice=_NO_SCENARIO),
        "local_ratio": local_ratio,
        "max_cycles": time_limit(batch, "max_cycles"),
        "steps": steps(batch),
        **options(batch, "continuous_actions dynamic_rescaling benchmark_data"),
        **absent("scenario", _NO_SCENARIO),
        **absent("current_actions", "Actions are given to step(), and are not kept."),
        **absent("width height max_size original_cam_range", OWN_PICTURE),
    }


def _world(scenario: Scenario, batch: Env) -> Members:
    channels = scenario.words or scenario.unused_channels
    teams = [team for team in scenario.agents for _ in range(team.count)]
    agents = [
        _agent(batch, team, index, name, channels)
        for index, (team, name) in enumerate(zip(teams, batch.agents, strict=True))
    ]
    landmarks: list[Members] = []
    groups = {}
    for kind in scenario.landmarks:
        first = len(agents) + len(landmarks)
        bodies = [_body(batch, kind, first + i, f"{kind.prefix}{i}") for i in range(kind.count)]
        landmarks += bodies
        if kind.group:
            groups[kind.group] = bodies
    if "goal" in batch.spec.state:
        for index, agent in enumerate(agents):
            agent.update(_goals(batch, scenario, index, agents, landmarks))
    world = {
        "agents": agents,
        "landmarks": landmarks,
        "entities": agents + landmarks,
        "policy_agents": agents,
        "scripted_agents": [],
        **groups,
        **all_fixed({**_PHYSICS, "dim_c": channels, "num_agents": len(agents)}),
        **absent("dim_color", OWN_PICTURE),
        **absent("step collaborative", _NO_SCENARIO),
    }
    if scenario.extend_world:
        scenario.extend_world(batch, world)
    return world


def _body(batch: Env, kind: Bodies, index: int, name: str) -> Members:
    still = fixed(np.zeros((1, 2)), "A landmark does not move by itself. Set its p_pos.")
    own = {"name": name, "size": kind.radius, "collide": kind.solid, "movable": False}
    return {
        "state": {"p_pos": _row(batch, "position", index, "episode"), "p_vel": still},
        **all_fixed({**_EVERY_BODY, **own, "accel": None, "max_speed": None, "boundary": False}),
        **absent("color", OWN_PICTURE),
        **absent("index", "Use its place in world.landmarks."),
    }


def _agent(batch: Env, team: Agents, index: int, name: str, channels: int) -> Members:
    agent = _body(batch, team, index, name)
    del agent["boundary"], agent["index"]
    silence = fixed(np.zeros((1, channels)), f"{name} does not speak.")
    agent["state"]["p_vel"] = _row(batch, "velocity", index, "step")
    agent["state"]["c"] = _row(batch, "speech", index, "step") if team.speaks else silence
    own = {
        "movable": team.moves,
        "silent": not team.speaks,
        "adversary": team.team in (*ADVERSARIES, "eve"),
        "leader": team.team == "leadadversary",
    }
    agent |= all_fixed(_EVERY_AGENT | own)
    agent |= absent("action", "Actions are given to step(), and are not kept.")
    if "key" in batch.spec.state:
        agent |= absent("goal_a key speaker", IN_THE_STATE)
    if "good_accel" in batch.params:
        agent |= {what: _motor(batch, team, what) for what in ("accel", "max_speed")}
    return agent


def _row(batch: Env, field: str, index: int, live_for: str) -> Attribute:
    """mpe2 adds to a position in place, and replaces a velocity or speech at each step."""

    def write(rows: NDArray[Any]) -> None:
        values = to_numpy(batch.state[field]).astype(np.float64)
        if rows.shape[1:] != values.shape[2:] or rows.dtype.kind not in "biuf":
            raise ValueError(f"A {field} is {values.shape[2]} numbers, not {rows.tolist()[0]!r}")
        values[:, index] = rows
        batch.state[field] = values

    return Attribute(lambda: to_numpy(batch.state[field][:, index]), write, live_for=live_for)


def _motor(batch: Env, team: Agents, what: str) -> Attribute:
    """A side shares these, so only its sole member can change them."""
    adversaries = int(batch.spec.constants["NUM_ADVERSARIES"])
    is_prey = team.team not in ADVERSARIES
    name = f"{'good' if is_prey else 'adversary'}_{what}"
    advice = f"Set env.unwrapped.{name}, which holds for its whole side."
    if is_prey and "prey_pace" in batch.spec.state:
        return Attribute(
            lambda: to_numpy(batch.params[name]) * to_numpy(batch.state["prey_pace"]), advice=advice
        )
    shared = parameter(batch, name)
    members = len(batch.agents) - adversaries if is_prey else adversaries
    return shared if members == 1 else Attribute(shared.read, advice=advice)


def _goals(
    batch: Env, scenario: Scenario, index: int, agents: list[Members], landmarks: list[Members]
) -> Members:
    advice = 'A goal is an index in env.unwrapped.batch.state["goal"].'
    if batch.num_envs > 1:
        return absent("goal_a goal_b", advice)

    def goal_of(agent: int) -> Attribute:
        def read() -> Members:
            goals = to_numpy(batch.state["goal"])[0]
            return landmarks[int(goals[agent] if goals.ndim else goals)]

        return Attribute(read, advice=advice)

    if not scenario.words:
        return {"goal_a": goal_of(index)}
    if index >= int(batch.spec.constants["NUM_SPEAKERS"]):
        return dict.fromkeys(["goal_a", "goal_b"], fixed(None, advice))
    # A speaker wants the other agent, its goal_a, to reach its goal_b.
    other = 1 - index
    return {"goal_a": fixed(agents[other], advice), "goal_b": goal_of(other)}


def all_fixed(values: dict[str, Any]) -> dict[str, Attribute]:
    return {name: fixed(value) for name, value in values.items()}
