"""Plays a port and its original with the same actions, up to their first difference."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces

from gpu_pz._choices import flat_mask, mask_for_sampling
from gpu_pz._env import Env
from gpu_pz._timestep import TimeStep
from gpu_pz.testing._forms import FIELDS, AECForm, Form, Shown
from gpu_pz.testing._likeness import SPACES, Absent, Likeness, in_words, space_difference

Policy = Callable[[Any, str], Any]
Sync = Callable[[Any, Env], object]
_Spaces = dict[str, spaces.Space[Any]]

_DECISION = ("obs", "alive", "acting", "action_mask", "global_state")
_LONGEST_HISTORY = 400  # In characters.
# Before so many, even a narrow miss is more likely a wrong constant than rounding.
_STEPS_TO_DRIFT = 10
# What an advisory mask rules out can still be played, so it is part of the game.
_SHARE_UNMASKED = 0.2
_UNMASKED = (
    "The last actions were not kept to the port's mask, since that only advises. "
    "If the original needs them to be, pass obey_masks=True."
)


@dataclass
class Episode:
    number: int
    seed: int
    actions: list[dict[str, Any]] = field(default_factory=list)
    # How many steps had been taken when an action was last drawn without its mask.
    unmasked_after: int | None = None

    @property
    def just_unmasked(self) -> bool:
        return self.unmasked_after == len(self.actions) - 1

    def fail(self, agent: str | None, complaint: str, advice: str = "") -> NoReturn:
        step = f"step {len(self.actions)}" if self.actions else "the reset"
        whose = "" if agent is None else f", for {agent!r}"
        lines = [
            f"In episode {self.number}, at {step}{whose}: {complaint.rstrip('.')}.",
            self._history(),
            f"To see it again, compare with seed={self.seed} and episodes=1.",
            advice,
        ]
        raise AssertionError("\n".join(filter(None, lines)))

    def _history(self) -> str:
        plain = [{a: _plain(action) for a, action in step.items()} for step in self.actions]
        whole = str([step if len(step) > 1 else next(iter(step.values()), None) for step in plain])
        if len(whole) > _LONGEST_HISTORY:
            return f"The last actions were {plain[-1]}."
        return f"The actions were {whole}." if plain else ""


@dataclass
class SideBySide:
    port: Form
    original: Form
    likeness: Likeness
    policy: Policy | None
    sync: Sync | None
    sync_every_step: bool
    obey_masks: bool

    @property
    def _batch(self) -> Env:
        batch: Env = self.port.env.unwrapped.batch
        return batch

    def check_declarations(self) -> None:
        ours, theirs = self.port.possible_agents(), self.original.possible_agents()
        if ours != theirs:
            raise AssertionError(f"{in_words('possible_agents', ours, theirs)}.")
        for agent in ours:
            for name in SPACES:
                both = self.port.space(name, agent), self.original.space(name, agent)
                if found := space_difference(self.likeness, name, *both):
                    raise AssertionError(f"For {agent!r}: {found}.")

    def play(self, episode: Episode, max_steps: int) -> bool:
        """True if the episode came to its end."""
        port, original = self.port, self.original
        action_spaces = self._seeded_action_spaces(episode.seed)
        theirs = original.reset(episode.seed)
        ours = self._reset_port(episode.seed)
        while True:
            self._check(episode, *_with_masks_apart(ours, theirs, action_spaces))
            if original.is_over() or port.is_over():
                return True
            if len(episode.actions) == max_steps:
                return False
            actions = {
                agent: self._choose(episode, agent, action_spaces[agent], ours, theirs)
                for agent in original.to_act()
            }
            episode.actions.append(actions)
            if self.sync_every_step and actions:
                self._copy_state()
            try:
                # Some envs change the arrays that they are given.
                theirs = original.step(copy.deepcopy(actions))
            except Exception as error:
                if episode.just_unmasked:
                    episode.fail(None, f"the original raises {error!r}", _UNMASKED)
                raise
            try:
                ours = port.step(actions)
            except (TypeError, ValueError) as error:
                episode.fail(None, f"the port refuses what the original takes: {error}")

    def _seeded_action_spaces(self, seed: int) -> _Spaces:
        """Their streams are apart from each other's, and from the envs'."""
        agents, own = self.port.agents, {}
        streams = np.random.SeedSequence(seed).spawn(len(agents))
        for agent, stream in zip(agents, streams, strict=True):
            own[agent] = copy.deepcopy(self.original.space("action_space", agent))
            own[agent].seed(int(stream.generate_state(1)[0]))
        return own

    def _reset_port(self, seed: int) -> Shown:
        """The state is copied within the reset, before the adapter or any wrapper has looked."""
        if self.sync is None:
            return self.port.reset(seed)
        batch, plain_reset = self._batch, self._batch.reset

        def reset_and_copy(**arguments: Any) -> TimeStep:
            out, now = plain_reset(**arguments), self._copy_state()
            for name in _DECISION:
                if (values := getattr(now, name)) is not None:
                    getattr(out, name)[...] = values
            return out

        vars(batch)["reset"] = reset_and_copy
        try:
            return self.port.reset(seed)
        finally:
            del vars(batch)["reset"]

    def _copy_state(self) -> TimeStep:
        assert self.sync is not None
        self.sync(self.original.env.unwrapped, self._batch)
        # Writes to the state are not checked, and a bad index would crash the rules.
        return self._batch.restore(self._batch.snapshot())

    def _choose(
        self, episode: Episode, agent: str, space: spaces.Space[Any], ours: Shown, theirs: Shown
    ) -> Any:
        action = None if self.policy is None else self.policy(theirs["observation"][agent], agent)
        if action is not None:
            return action
        masks = (_mask_of(shown, agent, space) for shown in (theirs, ours))
        mask = next((mask for mask in masks if mask is not None), None)
        if mask is None or isinstance(space, spaces.Box):
            return space.sample()
        may_disobey = self._batch.spec.action_mask == "advisory" and not self.obey_masks
        if may_disobey and not mask.all() and space.np_random.random() < _SHARE_UNMASKED:
            episode.unmasked_after = len(episode.actions)
            return space.sample()
        return space.sample(mask_for_sampling(mask, space))

    def _check(self, episode: Episode, ours: Shown, theirs: Shown) -> None:
        for name in FIELDS:
            of_ours, of_theirs = ours.get(name, {}), theirs.get(name, {})
            for agent in {**of_theirs, **of_ours}:
                both = of_ours.get(agent, Absent()), of_theirs.get(agent, Absent())
                if found := self.likeness.difference(name, *both):
                    episode.fail(agent, found, self._advice(episode, found))

    def _advice(self, episode: Episode, found: str) -> str:
        spec = self._batch.spec
        of_turns = found.startswith(("agent_selection", "observation.action_mask"))
        if of_turns and isinstance(self.port, AECForm) and spec.agents_wait and not spec.board_game:
            return "If the original is one of PettingZoo's board games, set board_game=True."
        if found.startswith("observation") and not episode.actions and not self.sync:
            return "If the port cannot draw its start as the original does, pass a sync function."
        could_drift = len(episode.actions) >= _STEPS_TO_DRIFT and not self.sync_every_step
        if could_drift and self.likeness.missed_narrowly:
            return (
                "This may be rounding. Where it builds up, pass sync and sync_every_step=True, "
                "or else a larger tolerance."
            )
        return _UNMASKED if episode.just_unmasked else ""


def _plain(action: Any) -> Any:
    return action.tolist() if isinstance(action, np.ndarray | np.generic) else action


def _mask_of(shown: Shown, agent: str, space: spaces.Space[Any], *places: str) -> Any:
    """Flat, from the first of these places that has one."""
    for name in places or ("info", "observation"):
        holder = shown[name].get(agent)
        if isinstance(holder, Mapping) and holder.get("action_mask") is not None:
            bits = space.shape if isinstance(space, spaces.MultiBinary) else None
            return flat_mask(holder["action_mask"], bits).astype(np.int8)
    return None


def _with_masks_apart(ours: Shown, theirs: Shown, action_spaces: _Spaces) -> tuple[Shown, Shown]:
    """A mask in the original's info is part of the game, so the port must have it somewhere."""
    masks, our_masks = {}, {}
    for agent, space in action_spaces.items():
        if (mask := _mask_of(theirs, agent, space, "info")) is not None:
            masks[agent] = mask
            if (own := _mask_of(ours, agent, space)) is not None:
                our_masks[agent] = own

    def other_infos(shown: Shown) -> dict[str, Any]:
        infos = {agent: dict(shown["info"].get(agent, {})) for agent in shown["observation"]}
        for agent in masks.keys() & infos.keys():
            infos[agent].pop("action_mask", None)
        return infos

    return (
        {**ours, "action_mask": our_masks, "info": other_infos(ours)},
        {**theirs, "action_mask": masks, "info": other_infos(theirs)},
    )
