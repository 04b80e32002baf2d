"""The options of partial observation, and the sizes that follow from them."""

from gpu_pz import Param
from gpu_pz.options import one_of, real_number, whole_number

_MOST_NEIGHBORS = 3000


class Sight:
    """The counterpart of mpe_sight.cuh. A limit of 0 neighbours means any number."""

    def __init__(
        self,
        num_agent_neighbors: int | None = None,
        num_landmark_neighbors: int | None = None,
        radius: float | None = None,
        knn_mode: str = "compact",
    ) -> None:
        self._agents = _neighbors("num_agent_neighbors", num_agent_neighbors)
        self._landmarks = _neighbors("num_landmark_neighbors", num_landmark_neighbors)
        masked = one_of("knn_mode", knn_mode, ("compact", "masked")) == "masked"
        limited = radius is not None
        self.params = {}
        if radius is not None:
            if real_number("radius", radius) <= 0:
                raise ValueError(f"radius must be above 0, or None for no limit, not {radius}")
            self.params["radius"] = Param(float(radius), low=0)
        self.compact_agents = not masked and (limited or self._agents > 0)
        self.compact_landmarks = not masked and (limited or self._landmarks > 0)
        self.constants = {
            "AGENT_NEIGHBORS": self._agents,
            "LANDMARK_NEIGHBORS": self._landmarks,
            "LIMITED_RANGE": limited,
            "MASKED": masked,
        }

    def agent_slots(self, num_agents: int) -> int:
        return self._agents if self.compact_agents and self._agents else max(num_agents - 1, 0)

    def landmark_slots(self, num_landmarks: int) -> int:
        return self._landmarks if self.compact_landmarks and self._landmarks else num_landmarks

    def velocity_slots(self, num_agents: int, other_prey: int) -> int:
        return self.agent_slots(num_agents) if self.compact_agents else max(other_prey, 0)


def _neighbors(name: str, value: int | None) -> int:
    return 0 if value is None else whole_number(name, value, 1, _MOST_NEIGHBORS)
