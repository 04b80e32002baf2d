"""What `gymnasium.make` gives for an Atari id: one env that behaves as ale-py's AtariEnv does."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpu_pz.envs._atari.games import GAMES
from gpu_pz.envs._atari.interface import Interface
from gpu_pz.envs._atari.states import COUNTS
from gpu_pz.options import flag, whole_number
from gpu_pz.wrappers._gymnasium.env import GymnasiumEnv

# Where AtariEnv's differ from those of `atari_v0`, which are AtariVectorEnv's.
_DEFAULTS: dict[str, Any] = {
    "obs_type": "rgb",
    "repeat_action_probability": 0.25,
    "max_num_frames_per_episode": None,
    "noop_max": 0,
    "use_fire_reset": False,
    "reward_clipping": False,
}
_KEYS = {"NOOP": "e", "UP": "w", "DOWN": "s", "LEFT": "a", "RIGHT": "d", "FIRE": " "}


@dataclass(frozen=True, eq=False)
class State:
    """What `clone_state` gives."""

    snapshot: dict[str, Any]
    ending: tuple[bool, bool]
    generator: Any


class AtariEnv(GymnasiumEnv):
    """It takes AtariEnv's arguments, and the other options of `atari_v0` too."""

    metadata = {**GymnasiumEnv.metadata, "render_fps": 30}  # noqa: RUF012

    def __init__(self, game: Any, *, sound_obs: bool = False, **arguments: Any) -> None:
        if flag("sound_obs", sound_obs):
            raise ValueError("sound_obs cannot be True, since the console's sound is not emulated")
        super().__init__("atari_v0", game=game, **(_DEFAULTS | arguments))
        if self.render_mode != "human":
            self.metadata["render_fps"] = AtariEnv.metadata["render_fps"]
        self.ale = Interface(self)

    @property
    def continuous(self) -> bool:
        return bool(self.batch.options.get("continuous"))

    @property
    def _ending(self) -> tuple[bool, bool]:
        """Whether the episode has terminated, and whether it has been truncated."""
        over = self.batch.started and bool(self._out.done.item())
        return over and self._out.terminated.item(), over and self._out.truncated.item()

    @property
    def _frameskip(self) -> int | tuple[int, int]:
        """Gymnasium's AtariPreprocessing reads it."""
        low, high = self.batch.params["frameskip"][0].tolist()
        return low if high <= low + 1 else (low, high)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is None:
            return super().reset(options=options)[0], self._counts()
        # With ale-py's `np_random`, wrappers draw the same no-ops and v4 the same frameskips.
        seeds = np.random.SeedSequence(whole_number("seed", seed, high=2**64 - 1)).generate_state(2)
        observation, _ = super().reset(seed=int(seeds[0]), options=options)
        self._np_random_seed = int(seed)
        return observation, {**self._counts(), "seeds": tuple(seeds)}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, _ = super().step(action)
        return observation, reward, terminated, truncated, self._counts()

    def get_action_meanings(self) -> list[str]:
        options = self.batch.options
        every = self.continuous or options.get("full_action_space", False)
        return GAMES[Path(options["game"]).stem].actions(every)

    def get_keys_to_action(self) -> dict[tuple[str, ...], int]:
        """For `gymnasium.utils.play`."""
        if self.continuous:
            raise AttributeError("There are no keys for continuous actions")
        return {
            tuple(key for part, key in _KEYS.items() if part in meaning): action
            for action, meaning in enumerate(self.get_action_meanings())
        }

    def clone_state(self, include_rng: bool = False) -> State:
        generator = self.np_random.bit_generator.state if include_rng else None
        snapshot = {k: v for k, v in self.batch.snapshot().items() if not k.startswith("params.")}
        return State(snapshot, self._ending, generator)

    def restore_state(self, state: State) -> None:
        """The env keeps its own settings."""
        if not isinstance(state, State):
            raise TypeError(f"state must be from this package's clone_state(), not {state!r}")
        settings = {f"params.{name}": value for name, value in self.batch.params.items()}
        self.batch.restore(state.snapshot | settings)
        self._out.terminated[...], self._out.truncated[...] = state.ending
        self._out.done[...] = any(state.ending)
        if state.generator:
            self.np_random.bit_generator.state = state.generator
        self.batch.generator = self.np_random

    def _counts(self) -> dict[str, Any]:
        return dict(zip(COUNTS, self.batch.state["counts"][0].tolist(), strict=True))
