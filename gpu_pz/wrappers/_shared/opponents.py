"""Plays the agents that an adapter does not expose."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_pz import Env, TimeStep, to_numpy
from gpu_pz.wrappers._shared.arrays import Array, on_device
from gpu_pz.wrappers._shared.players import Player, PolicyPlayer, players_of
from gpu_pz.wrappers._shared.pools import Pool, keys_of, mixed
from gpu_pz.wrappers._shared.seats import Seat
from gpu_pz.wrappers._shared.slots import Slots, join_actions


class Opponents:
    """Every member of a pool answers for every env, so that no step waits for the device."""

    def __init__(self, batch: Env, seats: Sequence[Seat], on_host: bool) -> None:
        self._batch = batch
        self._players: list[Player] = []
        self._pools: list[tuple[Pool, list[Player]]] = []
        self._policies: list[PolicyPlayer] = []
        self._any_random = False
        for seat, given in seats:
            members = players_of(batch, seat, given, on_host)
            if len(members) > 1:
                self._pools.append((Pool(batch, len(members)), members))
            else:
                self._players += members
            self._policies += [each for each in members if isinstance(each, PolicyPlayer)]
            self._any_random |= None in members
        # The batch may be started by its own `reset` or `restore`.
        self._seed(None, None, first_time=True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_pools": [], "_policies": [], **state})

    def joint_actions(self, timestep: TimeStep, learners: Slots, actions: Any) -> Array:
        """The whole batch's actions: the learners', and the opponents' answer to `timestep`."""
        moves = learners.take_actions("actions", actions)
        for player in filter(None, self._players):
            moves += player.play(timestep)
        for pool, members in self._pools:
            drawn = pool.drawn()
            for index, member in enumerate(members):
                if member:
                    with on_device(self._batch):
                        envs = drawn == index
                    moves += [move._replace(envs=envs) for move in member.play(timestep)]
        return join_actions(self._batch, moves, self._any_random)

    def look_again(self) -> None:
        for policy in self._policies:
            policy.look_again()

    def after_step(self, timestep: TimeStep) -> None:
        for policy in self._policies:
            policy.after_step()
        for pool, _ in self._pools:
            pool.draw_anew(timestep.done)

    def after_reset(self, seed: Any, envs: Array, first_time: bool) -> None:
        """`envs` is the reset's mask, or None."""
        self.look_again()
        for pool, _ in self._pools:
            pool.draw_anew(envs)
        if seed is not None or first_time:
            self._seed(seed, envs, first_time)

    def _seed(self, seed: Any, envs: Array, first_time: bool) -> None:
        if not (self._pools or self._policies):
            return
        keys, given = keys_of(self._batch, seed, first_time)
        if envs is not None:
            given &= to_numpy(envs)
        for index, (pool, _) in enumerate(self._pools):
            pool.seed(given, mixed(keys, index))
        # A policy has one generator for all envs.
        if given.all():
            key = np.bitwise_xor.reduce(mixed(keys, np.arange(len(keys))), keepdims=True)
            for index, policy in enumerate(self._policies):
                policy.seed(mixed(key, index).item() >> 2)
