"""The actor and the critic. Every tensor in their `state_dict` has a leading run axis."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gpu_pz.train import _fused
from gpu_pz.train._first_format import upgraded_network
from gpu_pz.train._networks.heads import Choices, Gaussian, Outputs, head_for
from gpu_pz.train._networks.kinds import Kind, network_of
from gpu_pz.train._networks.moments import Moments
from gpu_pz.train._networks.network import History
from gpu_pz.train._networks.one_hot import Category, OneHot
from gpu_pz.train._networks.own_module import Builder, OwnModule, name_of
from gpu_pz.train._networks.perceptron import Perceptron

# Of one run's activations at a time, where there are too many rows to value at once.
_MOST_CELLS = 2**26


class Actor(nn.Module):
    """Turns observations into a distribution of actions. `layout` builds its like again.

    Its network takes what `one_hot` makes of observations.
    """

    def __init__(
        self,
        inputs: int,
        hidden: Sequence[int],
        actions: Mapping[str, Any],
        runs: int = 1,
        network: Kind = "mlp",
        shape: Sequence[int] = (),
        front_sizes: Sequence[int] = (),
        categories: Sequence[Category] = (),
    ) -> None:
        super().__init__()
        self.layout: dict[str, Any] = {"inputs": inputs, "hidden": hidden, "actions": actions}
        self.layout |= {"network": network, "shape": tuple(shape)}
        self.head = head_for(actions)
        self.one_hot = OneHot(shape or (inputs,), categories, network)
        if self.one_hot.categories:
            self.layout["categories"] = self.one_hot.categories
        sizes, shape = [self.one_hot.size, *hidden, self.head.outputs], self.one_hot.shape
        self.network = network_of(
            network, runs, sizes, self.head.extras, shape, front_sizes, self.one_hot.channels_last
        )
        if front := self.network.front:
            self.layout["front_sizes"] = front.size, front.outputs
        self.network.parts()[-1].fill_(Gaussian.FIRST_LOG_STD)

    @classmethod
    def of(cls, layout: Mapping[str, Any], state: Mapping[str, Tensor]) -> "Actor":
        """With a copy of a `state_dict`, on its device."""
        flat = state["network.flat"]
        actor = cls(**layout, runs=len(flat)).to(flat.device)
        actor.load_state_dict(state)
        return actor

    def plain_layout(self) -> dict[str, Any]:
        return {**self.layout, "network": name_of(self.layout["network"])}

    def build_with(self, function: Builder) -> None:
        """In place of one that is only named."""
        front = OwnModule(function, self.layout["shape"])
        if (found := (front.size, front.outputs)) != (wanted := self.layout["front_sizes"]):
            raise ValueError(
                f"The {name_of(function)} builds a module of {found[0]:,} parameters and "
                f"{found[1]:,} outputs, but the policy's had {wanted[0]:,} and {wanted[1]:,}"
            )
        self.network.front, self.layout["network"] = front, function

    def of_runs(self, runs: Sequence[int]) -> "Actor":
        """A copy with only these."""
        state = self.state_dict().items()
        return self.of(self.layout, {k: torch.stack([v[run] for run in runs]) for k, v in state})

    def forward(
        self,
        observations: Tensor,
        legal: Tensor | None,
        parts: Sequence[Tensor] | None = None,
        history: History | None = None,
    ) -> Outputs:
        """Takes [runs, n, width], after `one_hot`. A row is cut, or padded with zeros, to fit."""
        parts, inputs = parts or self.network.parts(), self.network.inputs
        if observations.shape[-1] < inputs:
            observations = functional.pad(observations, (0, inputs - observations.shape[-1]))
        features = self.network.features(observations[..., :inputs], history, parts)
        return Outputs(
            self.network(features, parts), parts[-1], self.head.own_masks(legal), features
        )

    def decide(
        self,
        observations: Tensor,
        legal: Tensor | None,
        memory: Tensor | None,
        acting: Tensor | None = None,
    ) -> Outputs:
        """For one step of the env's rows. It moves on the `memory` of those `acting`, in place."""
        given: Outputs
        observations = self.one_hot(observations)
        if memory is None:
            given = self(observations, legal)
        else:
            given = self(observations, legal, history=History(memory, seen=acting))
            assert given.features is not None
            memory.copy_(given.features)
        return given

    def blank_memory(self, *leading: int) -> Tensor | None:
        """That of an episode's start, or None for a network that has none."""
        width = self.network.memory_width
        return self.network.flat.new_zeros((*leading, width)) if width else None

    def act(
        self,
        observations: Tensor,
        legal: Tensor | None,
        noise: Tensor,
        actions: Tensor,
        log_probs: Tensor | None = None,
        memory: Tensor | None = None,
        acting: Tensor | None = None,
    ) -> None:
        """Fills `actions` and `log_probs`. A `memory` must be contiguous.

        All are views of [envs, agents, ...], where each run has an equal stretch of the envs.
        """

        def by_run(array: Tensor) -> Tensor:
            return array.reshape(self.network.runs, -1, array.shape[-1])

        given = self.decide(
            by_run(observations),
            None if legal is None else by_run(legal),
            None if memory is None else by_run(memory),
            None if memory is None or acting is None else acting.reshape(self.network.runs, -1),
        )
        if actions.is_cuda and log_probs is not None and isinstance(self.head, Choices):
            return self.head.sample_into(given.rows, legal, noise, actions, log_probs)
        chosen = self.head.sample(given, by_run(noise))
        actions.copy_(chosen.reshape(actions.shape))
        if log_probs is not None:
            log_probs.copy_(self.head.log_prob(given, chosen).reshape(log_probs.shape))

    def over_steps(
        self,
        observations: Tensor,
        wanted: Tensor | None,
        legal: Tensor | None,
        noise: Tensor,
        actions: Tensor,
        log_probs: Tensor | None,
        memory: Tensor | None = None,
    ) -> Callable[[int], None]:
        """A function that calls `act` on one step of these arrays, which have time first.

        It may write nothing for agents that are not `wanted`. Use it before any tensor can move.
        """
        arrays = legal, noise, actions, log_probs
        if _fused.serves(self.network):
            return self._fused_over_steps(self.network, observations, wanted, *arrays)

        def act(t: int) -> None:
            masks, logs, acting = (x if x is None else x[t] for x in (legal, log_probs, wanted))
            self.act(observations[t], masks, noise[t], actions[t], logs, memory, acting)

        return act

    def _fused_over_steps(
        self, network: Perceptron, observations: Tensor, *others: Any
    ) -> Callable[[int], None]:
        if not self.one_hot.categories:
            return _fused.acting(network, self.head, observations, *others)
        now = network.flat.new_empty((*observations.shape[1:3], network.inputs))
        act = _fused.acting(network, self.head, now.expand(len(observations), -1, -1, -1), *others)

        def encode_and_act(t: int) -> None:
            now.copy_(self.one_hot(observations[t]))
            act(t)

        return encode_and_act

    def fingerprint(self) -> str:
        parts = (part.numpy(force=True).tobytes() for part in self.state_dict().values())
        return f"weights {hashlib.sha256(b''.join(parts)).hexdigest()[:12]}"

    def __getstate__(self) -> dict[str, Any]:
        return {"layout": self.layout, "state": dict(self.state_dict())}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if "state" not in saved:  # Release 0.1.0 pickled the whole module.
            super().__setstate__(saved)
            self.first_state = self.state_dict()  # A Trainer's optimiser follows its order.
            saved = {"layout": self.layout, "state": upgraded_network(self.first_state)}
        vars(self).update(vars(self.of(saved["layout"], saved["state"])))


class Critic(nn.Module):
    """Predicts returns. Its network learns them standardised, so rewards can have any scale."""

    def __init__(
        self,
        shape: Sequence[int],
        hidden: Sequence[int],
        outputs: int,
        runs: int = 1,
        network: Kind = "mlp",
        channels_last: bool = False,
    ) -> None:
        super().__init__()
        sizes = [math.prod(shape), *hidden, outputs]
        self.network = network_of(network, runs, sizes, shape=shape, channels_last=channels_last)
        self.returns = Moments(runs, 1, least_spread=1e-3)

    def values(self, rows: Tensor, wanted: Tensor) -> Tensor:
        """Of its network's features. Like `wanted` they are [runs, n, outputs], and 0 elsewhere."""
        if _fused.serves(self.network):
            return _fused.values(self.network, self.returns, rows, wanted)
        chunks = rows.split(_MOST_CELLS // max(self.network.sizes) + 1, 1)
        return self.as_values(torch.cat([self.network(chunk) for chunk in chunks], 1), wanted)

    def as_values(self, outputs: Tensor, wanted: Tensor) -> Tensor:
        values = outputs * self.returns.spread[:, None] + self.returns.centre[:, None]
        return values.where(wanted, 0.0)
