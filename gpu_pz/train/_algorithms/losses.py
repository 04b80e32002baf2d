"""Losses over the rows of a rollout, and their gradients.

A loss holds contiguous tables of [runs, n, ...]. A minibatch is some `rows` of them, [runs, m],
with `weights` that add up to 1 in each run, or to 0. A row of weight zero may hold any numbers
that are finite. A loss with a `history` takes whole sequences, in the order that `History` has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gpu_pz.train import _fused
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.network import History, Network
from gpu_pz.train._unsigned import moved


class Pass(NamedTuple):
    """What a network gave for some rows, and the `parts` that it can be differentiated by."""

    parts: Sequence[Tensor]
    given: Any

    @classmethod
    def through(cls, network: Network, forward: Callable[[Sequence[Tensor]], Any]) -> "Pass":
        parts = [part.requires_grad_() for part in map(Tensor.detach, network.parts())]
        with torch.enable_grad():
            return cls(parts, forward(parts))


class Loss(ABC):
    network: Network
    history: History | None
    # Its native form, where there is one for this loss and network.
    fused: _fused.Loss | None = None

    @abstractmethod
    def forward(self, parts: Sequence[Tensor], rows: Tensor) -> Any:
        """What the network gives, with these `parts` as its parameters."""

    @abstractmethod
    def terms(self, given: Any, rows: Tensor, weights: Tensor) -> Tensor:
        """[runs, terms, m]. The first term is minimised."""

    def gradient(
        self, rows: Tensor, weights: Tensor, out: Tensor, made: Pass | None = None
    ) -> Tensor:
        """Writes the gradient, [runs, P], and gives the weighted sum of each term.

        A pass over these rows that is already `made` saves another.
        """
        if self.fused:
            return self.fused.gradient(rows, weights, out)
        parts, given = made or Pass.through(self.network, lambda own: self.forward(own, rows))
        with torch.enable_grad():
            sums = (self.terms(given, rows, weights) * weights[:, None]).sum(2)
            slopes = torch.autograd.grad(sums[:, 0].sum(), parts, materialize_grads=True)
        # In torch 2.9, the zeros that stand for an unused part require a gradient themselves.
        torch.cat([slope.detach().flatten(1) for slope in slopes], 1, out=out)
        return sums.detach()

    def _history_of(self, rows: Tensor, size: int) -> History | None:
        """Of a minibatch from `size` rows."""
        if self.history is None:
            return None
        start, flags = self.history.start, (self.history.fresh, self.history.seen)
        sequences = start.shape[1]
        firsts = rows[:, : rows.shape[1] * sequences // size] % sequences
        return History(take(start, firsts), *(x if x is None else take(x, rows) for x in flags))


@dataclass
class PolicyLoss(Loss):
    """PPO's clipped objective (Schulman et al., 2017). Its terms are the loss, entropy and KL."""

    actor: Actor
    observations: Tensor
    legal: Tensor | None
    actions: Tensor
    old_log_probs: Tensor
    advantages: Tensor
    clip: Tensor  # [runs]
    entropy_bonus: Tensor  # [runs]
    history: History | None = None

    def __post_init__(self) -> None:
        self.network = self.actor.network
        if _fused.serves(self.network):
            tables = (
                self.observations,
                self.legal,
                self.actions,
                self.old_log_probs,
                self.advantages,
            )
            self.fused = _fused.Loss.of_policy(
                self.network, self.actor.head, *tables, self.clip, self.entropy_bonus
            )

    def forward(self, parts: Sequence[Tensor], rows: Tensor) -> Any:
        legal = None if self.legal is None else take(self.legal, rows)
        history = self._history_of(rows, self.advantages.shape[1])
        return self.actor(take(self.observations, rows), legal, parts, history)

    def terms(self, given: Any, rows: Tensor, weights: Tensor) -> Tensor:
        log_prob, entropy = self.actor.head.log_prob_and_entropy(given, take(self.actions, rows))
        log_ratio = (log_prob - take(self.old_log_probs, rows)).where(weights > 0, 0.0)
        ratio, advantage, clip = log_ratio.exp(), take(self.advantages, rows), self.clip[:, None]
        gain = torch.min(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
        loss = -gain - self.entropy_bonus[:, None] * entropy
        return torch.stack([loss, entropy.detach(), (ratio - 1 - log_ratio).detach()], 1)


@dataclass
class ValueLoss(Loss):
    """The squared error of the outputs that are `counted`, over the number of all outputs."""

    network: Network
    inputs: Tensor
    targets: Tensor
    counted: Tensor
    history: History | None = None

    def __post_init__(self) -> None:
        if _fused.serves(self.network):
            self.fused = _fused.Loss.of_values(
                self.network, self.inputs, self.targets, self.counted
            )

    def forward(self, parts: Sequence[Tensor], rows: Tensor) -> Any:
        history = self._history_of(rows, self.targets.shape[1])
        features = self.network.features(take(self.inputs, rows), history, parts)
        return self.network(features, parts)

    def terms(self, given: Any, rows: Tensor, weights: Tensor) -> Tensor:
        errors = given - take(self.targets, rows)
        return errors.where(take(self.counted, rows), 0.0).square().mean(2)[:, None]


def take(table: Tensor, rows: Tensor) -> Tensor:
    """Each run's own rows of a table that is [runs, n] or [runs, n, width]."""
    places = rows if table.ndim == 2 else rows[..., None].expand(-1, -1, table.shape[2])
    return moved(table, lambda own: own.gather(1, places))
