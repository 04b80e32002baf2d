"""Distributions of actions.

Those of torch.distributions wait for the host to validate their arguments. These never wait, and
take their noise as an argument. Zero noise is greedy. An action here is a row of columns, even if
there is only one. It is always one that the env accepts, whatever has become of the network, since
a run that has diverged shares its batch with the others.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from gymnasium import spaces
from torch import Tensor, nn

from gpu_pz._choices import counts_of
from gpu_pz.train._draws import Draws
from gpu_pz.train._kernels import cells, launch


class Outputs(NamedTuple):
    """What a network gives a head: [runs, n, outputs], [runs, 1, extras] and any action mask.

    `features` are those that the network made them of.
    """

    rows: Tensor
    extras: Tensor
    legal: Tensor | None = None
    features: Tensor | None = None


class Choices(nn.Module):
    """A categorical distribution for each column."""

    action_dtype = torch.int32
    size_table: Tensor

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.sizes = list(sizes)
        self.columns, self.outputs, self.extras = len(sizes), sum(sizes), 0
        self.register_buffer("size_table", torch.tensor(sizes, dtype=torch.int32), persistent=False)

    def draw_noise(self, noise: Tensor, generator: torch.Generator) -> None:
        """Gumbel noise, kept finite."""
        noise.uniform_(generator=generator).clamp_(1e-20, 1 - 2**-24).log_().neg_().log_().neg_()

    def fill_noise(self, noise: Tensor, draws: Draws) -> None:
        """For a rollout, from each run's own stream."""
        draws.fill(noise, gaussian=False)

    def sample(self, given: Outputs, noise: Tensor) -> Tensor:
        scores = given.rows + noise
        if given.legal is not None:
            scores = scores.nan_to_num_().where(given.legal, -math.inf)
        return torch.stack([column.argmax(-1) for column in scores.split(self.sizes, -1)], -1)

    def sample_into(
        self,
        logits: Tensor,
        legal: Tensor | None,
        noise: Tensor,
        actions: Tensor,
        log_probs: Tensor,
    ) -> None:
        """`sample` and `log_prob` in one launch, for the views that `Actor.act` is given."""
        tensors = [logits.mT.contiguous(), noise.contiguous(), self.size_table, actions, log_probs]
        agents, all_agents = log_probs.shape[1], log_probs.stride(0)
        widths = actions.stride(1), 0 if legal is None else legal.stride(1)
        tensors += [] if legal is None else [legal]
        numbers = self.columns, self.outputs, agents, all_agents, *widths
        launch("choose", cells(*logits.shape[:2]), tensors, *numbers)

    def log_prob(self, given: Outputs, actions: Tensor) -> Tensor:
        return self._chosen(self._log_probs(given), actions)

    def log_prob_and_entropy(self, given: Outputs, actions: Tensor) -> tuple[Tensor, Tensor]:
        columns = self._log_probs(given)
        entropy = -torch.stack([(column.exp() * column).sum(1) for column in columns]).sum(0)
        return self._chosen(columns, actions), entropy

    def within_bounds(self, actions: Tensor) -> Tensor:
        return actions

    def own_masks(self, masks: Tensor | None) -> Tensor | None:
        """Its columns of the game's action masks."""
        return None if masks is None else masks[..., : self.outputs]

    def _log_probs(self, given: Outputs) -> list[Tensor]:
        # With the choices before the rows, the CPU's vector instructions run along the long axis.
        logits = given.rows.mT
        if given.legal is not None:
            # Finite, so that a probability of zero times its logarithm is zero.
            logits = logits.where(given.legal.mT, -1e30)
        return [column.log_softmax(1) for column in logits.split(self.sizes, 1)]

    def _chosen(self, columns: Sequence[Tensor], actions: Tensor) -> Tensor:
        picks = actions.long().mT.split(1, 1)
        chosen = [column.gather(1, pick) for column, pick in zip(columns, picks, strict=True)]
        return torch.cat(chosen, 1).sum(1)


class ActionValues(Choices):
    """Its outputs are values, and it takes the best. With several columns, their values add up.

    Attributes:
        epsilon: [runs]. How often it plays at random in a rollout. Only its learner sets this, so
            a copy never does.
    """

    # Gumbel noise of this scale drowns any value, and picks evenly among the legal actions.
    _DROWNING = 1e15
    epsilon: Tensor | None = None

    def draw_noise(self, noise: Tensor, generator: torch.Generator) -> None:
        noise.zero_()

    def fill_noise(self, noise: Tensor, draws: Draws) -> None:
        if self.epsilon is None:
            return
        dice = noise.new_empty((*noise.shape[:3], 1))
        for each in (noise, dice):
            draws.fill(each, gaussian=False)
        uniform = dice.neg_().exp_().neg_().exp_().view(len(dice), len(self.epsilon), -1)
        noise *= (uniform < self.epsilon[:, None]).view(dice.shape) * self._DROWNING

    def value(self, values: Tensor, actions: Tensor) -> Tensor:
        """Takes [runs, n, outputs] and [runs, n, columns]."""
        return self._chosen(values.mT.split(self.sizes, 1), actions)


class Gaussian(nn.Module):
    """Independent normals, in units of half of each bounded column's range. The env clips.

    Its extras are the logarithms of their deviations.
    """

    FIRST_LOG_STD = -0.5
    action_dtype = torch.float32
    low: Tensor
    high: Tensor
    centre: Tensor
    unit: Tensor

    def __init__(self, low: Sequence[float], high: Sequence[float]) -> None:
        super().__init__()
        self.columns = self.outputs = self.extras = len(low)
        lows, highs = (torch.tensor(bound, dtype=torch.float32) for bound in (low, high))
        half = (highs - lows) / 2
        bounded = half.isfinite() & (half > 0)
        centre = (lows + half).where(bounded, torch.zeros_like(lows).clamp(lows, highs))
        fixed = {"low": lows, "high": highs, "centre": centre, "unit": half.where(bounded, 1.0)}
        for name, values in fixed.items():
            self.register_buffer(name, values, persistent=False)

    def draw_noise(self, noise: Tensor, generator: torch.Generator) -> None:
        noise.normal_(generator=generator)

    def fill_noise(self, noise: Tensor, draws: Draws) -> None:
        draws.fill(noise, gaussian=True)

    def sample(self, given: Outputs, noise: Tensor) -> Tensor:
        return (self.centre + self.unit * (given.rows + given.extras.exp() * noise)).nan_to_num_()

    def log_prob(self, given: Outputs, actions: Tensor) -> Tensor:
        noise = ((actions - self.centre) / self.unit - given.rows) / given.extras.exp()
        return -0.5 * noise.square().sum(-1) - self._log_normaliser(given)

    def log_prob_and_entropy(self, given: Outputs, actions: Tensor) -> tuple[Tensor, Tensor]:
        entropy = self._log_normaliser(given) + self.columns / 2
        return self.log_prob(given, actions), entropy.expand(given.rows.shape[:-1])

    def within_bounds(self, actions: Tensor) -> Tensor:
        return actions.clamp(self.low, self.high)

    def own_masks(self, masks: Tensor | None) -> Tensor | None:
        """The game's are for its other teams."""
        return None

    def _log_normaliser(self, given: Outputs) -> Tensor:
        return (given.extras + self.unit.log() + 0.5 * math.log(2 * math.pi)).sum(-1)


def describe(space: spaces.Space[Any]) -> dict[str, Any]:
    """An action space as plain values, for a checkpoint."""
    shape = list(space.shape or ())
    if isinstance(space, spaces.Box):
        low, high = (bound.ravel().tolist() for bound in (space.low, space.high))
        return {"shape": shape, "low": low, "high": high}
    choices = {"shape": shape, "sizes": counts_of(space).ravel().tolist()}
    return {**choices, "binary": True} if isinstance(space, spaces.MultiBinary) else choices


def head_for(actions: Mapping[str, Any]) -> Choices | Gaussian:
    if "sizes" in actions:
        return (ActionValues if actions.get("valued") else Choices)(actions["sizes"])
    return Gaussian(actions["low"], actions["high"])
