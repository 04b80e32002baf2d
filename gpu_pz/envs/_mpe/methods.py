"""What mpe2's envs offer beyond PettingZoo's API, as mixins for the drop-in modules."""

import copy
from typing import Any

import numpy as np

from gpu_pz import Env, to_numpy
from gpu_pz.envs._mpe.games.collect_treasure import NOTHING
from gpu_pz.envs._mpe.scenario import SPREAD_STAGES, TAG_STAGES
from gpu_pz.options import INT32_MAX, whole_number


class Methods:
    """Gives one env's `benchmark_data` the original's types. A batch keeps its arrays."""

    batch: Env

    def _infos(self, stepped: bool) -> dict[str, dict[str, Any]]:
        infos: dict[str, dict[str, Any]] = super()._infos(stepped)  # type: ignore[misc]
        if not stepped:
            return {agent: {} for agent in infos}
        if self.batch.options.get("benchmark_data"):
            for agent, info in infos.items():
                # A scenario with nothing to report gives an empty dict.
                info["benchmark_data"] = self._as_original(agent, info.get("benchmark_data", {}))
        return infos

    def _as_original(self, agent: str, data: Any) -> Any:
        return data


class AdversaryMethods(Methods):
    def _as_original(self, agent: str, data: Any) -> Any:
        return float(data[0]) if agent == "adversary_0" else tuple(data.tolist())


class CryptoMethods(Methods):
    def _as_original(self, agent: str, data: Any) -> Any:
        return tuple(np.split(data, 2))


class TreasureMethods(Methods):
    """The original respawns treasures with a copy of its generator from before the reset."""

    np_random: np.random.Generator
    _respawns: np.random.Generator | None = None  # A batch has its own streams.

    def step(self, *arguments: Any, **named: Any) -> Any:
        step = super().step  # type: ignore[misc]
        if self._respawns is None:
            return step(*arguments, **named)
        for_resets = self.np_random
        self.batch.generator = self._respawns
        try:
            return step(*arguments, **named)
        finally:
            self.batch.generator = for_resets

    def _begin_episode(self, seed: int | None, options: Any) -> None:
        before = copy.deepcopy(self._generator_for_reset())  # type: ignore[attr-defined]
        super()._begin_episode(seed, options)  # type: ignore[misc]
        self._respawns = before if seed is None else np.random.default_rng(seed)

    def _as_original(self, agent: str, data: Any) -> Any:
        load, lying = data.tolist()
        return None if load == NOTHING else load, lying


class _Curriculum(Methods):
    _last_stage: int
    # As in the original, the stage is counted even where curriculum=False leaves it unused.
    _unused_stage = 0

    @property
    def curriculum_stage(self) -> int:
        """The current stage, from 0. If envs have stages of their own, the lowest."""
        return int(self._stages().min())

    def advance_curriculum(self) -> None:
        """Moves on by a stage, unless this is the last."""
        self._set_stages(self._stages() + 1)

    def set_curriculum_stage(self, stage: int) -> None:
        """Moves to `stage`, or to the nearest that there is."""
        self._set_stages(whole_number("stage", stage, low=-INT32_MAX))

    def _stages(self) -> Any:
        return to_numpy(self.batch.params.get("curriculum_stage", self._unused_stage))

    def _set_stages(self, stages: Any) -> None:
        stages = np.clip(stages, 0, self._last_stage)
        if "curriculum_stage" in self.batch.params:
            self.batch.params["curriculum_stage"] = stages
        else:
            self._unused_stage = int(stages)


class TagMethods(_Curriculum):
    _last_stage = TAG_STAGES - 1


class SpreadMethods(_Curriculum):
    _last_stage = SPREAD_STAGES - 1

    def _as_original(self, agent: str, data: Any) -> Any:
        reward, collisions, total_gap, covered = data.tolist()
        return reward, int(collisions), total_gap, int(covered)
