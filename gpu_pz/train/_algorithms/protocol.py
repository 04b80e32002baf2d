"""What the training loop asks of an algorithm."""

from collections.abc import Mapping
from typing import Any, Protocol

from torch import Tensor

from gpu_pz.train._collecting.rollout import Rollout
from gpu_pz.train._collecting.seats import Seat
from gpu_pz.train._draws import Draws


class Learner(Protocol):
    """Trains the actor that some teams share, in many runs at once.

    Attributes:
        seats: Those teams as the collector plays them, by name, or by that of its only agent.
        figures: The names of what `update` reports.
        memories: What it keeps of each env between updates, with the envs first. Unlike its
            `state_dict`, these differ between ranks.
    """

    seats: Mapping[str, Seat]
    figures: tuple[str, ...]
    memories: Mapping[str, Tensor]

    def update(self, rollout: Rollout, remaining: Tensor, draws: Draws) -> Tensor:
        """Learns from a rollout, with this share of the run `remaining`. Gives [runs, figures].

        It is captured in a CUDA graph, so it never waits for the host, its shapes never vary, and
        it writes in place whatever must last. No run may see another's numbers.
        """

    def state_dict(self) -> dict[str, Any]:
        """All that must last: the tensors themselves, each with a leading run axis."""
