"""One env's episodes, as one seat sees them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Env, TimeStep, to_numpy
from gpu_pz._choices import counts_of

# Among the values that `Spec.draw` gets: the person's place on the agent axis.
_SEAT = "play.seat"


class Match:
    """`others` gives the batch's actions, of which the seat's is replaced.

    Attributes:
        score: The game's own for the seat's team, or else the seat's return, so far.
        lone_move: If one other agent made the last step alone, its name and its action.
    """

    def __init__(self, env: Env, seat: str, others: Callable[[TimeStep], Any], seed: int) -> None:
        self.env, self.seat, self._others = env, seat, others
        self._place = env.agents.index(seat)
        self.team = next(team for team, agents in env.teams.items() if seat in agents)
        self.score_name = env.spec.score.name if env.spec.score else "return"
        self.episode = 0
        self.begin(seed)

    def begin(self, seed: int | None = None) -> None:
        self._last = self.env.reset(seed=seed)
        self.episode += 1
        self.score = 0.0
        self.lone_move: tuple[str, Any] | None = None

    @property
    def steps(self) -> int:
        return int(self._last.episode_length[0])

    @property
    def is_over(self) -> bool:
        return bool(self._last.done[0])

    @property
    def has_turn(self) -> bool:
        return not self.is_over and bool(self._last.acting[0, self._place])

    def allows(self, action: Any) -> bool:
        space = self.env.action_space(self.seat)
        if self._last.action_mask is None or isinstance(space, spaces.Box):
            return True
        sizes = counts_of(space).ravel()
        starts = np.cumsum(sizes) - sizes
        return bool(
            self._last.action_mask[0, self._place, starts + np.ravel(action).astype(int)].all()
        )

    def step(self, action: Any = None) -> None:
        """`action` is the seat's, if it has the turn."""
        actions = np.array(to_numpy(self._others(self._last)))
        if action is not None:
            own = actions.reshape(len(self.env.agents), -1)[self._place]
            own[: np.size(action)] = np.ravel(action)
        movers = np.flatnonzero(self._last.acting[0])
        alone = len(movers) == 1 and movers[0] != self._place
        self.lone_move = self._move_of(movers[0], actions) if alone else None
        self._last = self.env.step(actions)
        self.score += self._gain()

    def picture(self) -> NDArray[np.uint8]:
        assert self.env.spec.draw
        values = self.env._runner().storage.read_world(0)
        return self.env.spec.draw({**values, _SEAT: np.array(self._place)})

    def _move_of(self, place: int, actions: NDArray[Any]) -> tuple[str, Any]:
        """Without the padding that other teams' actions call for."""
        agent = self.env.agents[place]
        shape = self.env.action_space(agent).shape or ()
        return agent, actions[0, place].ravel()[: math.prod(shape)].reshape(shape)[()]

    def _gain(self) -> float:
        score, reward = self.env.spec.score, self._last.reward
        if score is None:
            return float(reward[0, self._place])
        values = reward if score.info is None else self._last.info[score.info]
        own = values[0, self.env.team_slice(self.team)]
        return float(own.sum() if score.summed else own.mean())
