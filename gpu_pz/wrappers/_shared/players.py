"""What may play a seat: a function, a model with SB3's `predict`, or a trained Policy."""

import copy
import os
import sys
from typing import Any

from gpu_pz import Env, Team, TimeStep, to_numpy
from gpu_pz._learning.folders import every_checkpoint
from gpu_pz._learning.opponents import mask_names
from gpu_pz.wrappers._shared.arrays import on_device
from gpu_pz.wrappers._shared.slots import Move, Slots

_WHAT_MAY_PLAY = (
    'opponents must be "random", a function from observations to actions, a model with `predict`, '
    "a gpu_pz.train.Policy, a checkpoint's path, a list of those, or a dict by team or agent"
)


class FunctionPlayer:
    def __init__(self, batch: Env, seat: Team, policy: Any, on_host: bool) -> None:
        self._is_model = hasattr(policy, "predict")
        self._call = policy.predict if self._is_model else policy
        if not callable(self._call):
            raise TypeError(f"{_WHAT_MAY_PLAY}, not {policy!r}")
        self._slots = Slots(batch, [seat], "sb3" if self._is_model else "declared")
        self._what = f"The actions that opponents chose for {_name_of(batch, seat)}"
        self._on_host = on_host or self._is_model
        self._mask_names = mask_names(self._call)

    def play(self, timestep: TimeStep) -> list[Move]:
        rows = self._slots.rows(timestep.obs)
        mask = self._slots.action_mask(timestep) if self._mask_names else None
        if self._on_host:
            rows, mask = to_numpy(rows), None if mask is None else to_numpy(mask)
        with on_device(self._slots.batch):
            result = self._call(self._slots.values(rows), **dict.fromkeys(self._mask_names, mask))
        return self._slots.take_actions(self._what, result[0] if self._is_model else result)


class PolicyPlayer:
    """Plays with a copy of the policy's network for the seat's team, once it is seeded."""

    def __init__(self, batch: Env, seat: Team, policy: Any) -> None:
        self._slots, self._team, self._policy = Slots(batch, [seat]), seat.name, policy
        # Both are kept until the game moves, since the step may be refused.
        self._answer: list[Move] | None = None
        self._earlier_memories: dict[str, Any] = {}

    def seed(self, seed: int) -> None:
        """It also forgets every episode."""
        batch = self._slots.batch
        # Nothing is computed for those who play at random, and their actions are not taken.
        others = set(batch.teams[self._team]) - set(self._slots.agents)
        seating = {**dict.fromkeys([*others, *batch.teams], "random"), self._team: self._policy}
        self._player = self._policy.player(batch, opponents=seating, seed=seed)

    def play(self, timestep: TimeStep) -> list[Move]:
        if self._answer is None:
            slots, memories = self._slots, self._player.memories
            self._earlier_memories = {name: own.clone() for name, own in memories.items()}
            joint = slots.batch.asarray(self._player(timestep))
            own = slots.of(slots.action_columns(joint), slots.action_shape[1:])
            self._answer = slots.take_actions("A policy's actions", own)
        return self._answer

    def after_step(self) -> None:
        self._answer, self._earlier_memories = None, {}

    def look_again(self) -> None:
        """Takes back an answer that no step used, and what a GRU remembered in giving it."""
        for name, earlier in self._earlier_memories.items():
            self._player.memories[name].copy_(earlier)
        self.after_step()


# None plays at random.
Player = FunctionPlayer | PolicyPlayer | None


def players_of(batch: Env, seat: Team, given: Any, on_host: bool) -> list[Player]:
    """One for each member of a list, and for each checkpoint of a folder."""
    listed = given if isinstance(given, list | tuple) else [given]
    if not listed:
        raise ValueError(f"The list of opponents for {_name_of(batch, seat)} is empty")
    players: list[Player] = []
    for each in listed:
        if each is None or (isinstance(each, str) and each == "random"):
            players.append(None)
        elif policies := _policies_in(each):
            players += [PolicyPlayer(batch, seat, policy) for policy in policies]
        else:
            players.append(FunctionPlayer(batch, seat, each, on_host))
    return players


def _policies_in(given: Any) -> list[Any]:
    """Torch is imported only for a checkpoint, since whoever has a Policy has imported it."""
    is_path = isinstance(given, str | os.PathLike)
    paths = every_checkpoint(given) if is_path else []
    if is_path and not paths[0].exists():
        raise ValueError(f"{_WHAT_MAY_PLAY}. There is no file or folder {os.fspath(given)!r}.")
    if not is_path and "gpu_pz.train" not in sys.modules:
        return []
    from gpu_pz.train import Policy

    return [copy.deepcopy(given)] if isinstance(given, Policy) else list(map(Policy.load, paths))


def _name_of(batch: Env, seat: Team) -> str:
    whole = list(seat.agents) == batch.teams[seat.name]
    return f"team {seat.name!r}" if whole else ", ".join(map(repr, seat.agents))
