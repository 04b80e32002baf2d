"""Plays the teams that an adapter does not expose."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from gpu_pz._arrays import Array, to_host
from gpu_pz._checks import one_of
from gpu_pz._env import Env
from gpu_pz._spec import Team
from gpu_pz._timestep import TimeStep
from gpu_pz.wrappers._slots import Move, Slots, join_actions


class _Player:
    """One team's policy: a function of its observations, or a model with SB3's `predict`."""

    def __init__(self, batch: Env, team: Team, policy: Any, on_host: bool) -> None:
        self._is_model = hasattr(policy, "predict")
        self._call = policy.predict if self._is_model else policy
        if not callable(self._call):
            raise TypeError(
                'opponents must be "random", a function from observations to actions, a model '
                f"with `predict`, or a dict of those by team, not {policy!r}"
            )
        self._slots = Slots(batch, [team])
        self._what = f"The actions that opponents chose for team {team.name!r}"
        self._on_host = on_host or self._is_model
        parameters = inspect.signature(self._call).parameters
        self._mask_names = [name for name in ("action_mask", "action_masks") if name in parameters]

    def play(self, timestep: TimeStep) -> Move:
        obs = self._slots.observations(timestep.obs)
        mask = self._slots.action_mask(timestep) if self._mask_names else None
        if self._on_host:
            obs, mask = to_host(obs), None if mask is None else to_host(mask)
        result = self._call(obs, **dict.fromkeys(self._mask_names, mask))
        return self._slots.take_actions(self._what, result[0] if self._is_model else result)


class Opponents:
    def __init__(self, batch: Env, teams: Sequence[Team], policies: Any, on_host: bool) -> None:
        names = [team.name for team in teams]
        if not isinstance(policies, Mapping):
            policies = dict.fromkeys(names, policies)
        for name in policies:
            one_of("opposing team", name, names)
        self._batch = batch
        self._players = [
            _Player(batch, team, policies[team.name], on_host)
            for team in teams
            if policies.get(team.name) not in (None, "random")
        ]
        self._any_random = len(self._players) < len(teams)

    def joint_actions(self, timestep: TimeStep, learners: Slots, actions: Any) -> Array:
        """The whole batch's actions: the learners', and the opponents' answer to `timestep`."""
        moves = [learners.take_actions("actions", actions)]
        moves += [player.play(timestep) for player in self._players]
        return join_actions(self._batch, moves, self._any_random)
