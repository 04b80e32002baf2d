"""A user's own module, as the front of a network."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from gpu_pz.train._networks.fronts import Front
from gpu_pz.train._networks.moments import Moments

Builder = Callable[[tuple[int, ...]], nn.Module]

_PREFIX = "function "


def name_of(network: Any) -> Any:
    """What a file holds in place of a function, since opening one runs no code."""
    if not callable(network):
        return network
    if isinstance(network, partial):
        # Its numbers tell it from others in a sweep. Other values may print differently each time.
        given = [("", own) for own in network.args]
        given += [(f"{name}=", own) for name, own in sorted(network.keywords.items())]
        numbers = [f"{name}{own}" for name, own in given if isinstance(own, int | float)]
        return name_of(network.func) + (f"({', '.join(numbers)})" if numbers else "")
    return _PREFIX + getattr(network, "__name__", type(network).__name__)


def is_name_of_a_function(network: Any) -> bool:
    return isinstance(network, str) and network.startswith(_PREFIX)


def missing(name: str, call: str) -> ValueError:
    return ValueError(
        f"The network is built by the {name}, which a checkpoint does not hold. "
        f"Give it again, as in {call}."
    )


class OwnModule(Front):
    """One module serves all runs, with each one's parameters put in place of its own."""

    def __init__(self, build: Builder, shape: Sequence[int]) -> None:
        self._build, self._shape = build, tuple(shape)
        self._module, self.outputs = self._built(seed=0)
        self._slots = _numbers_of(self._module)
        self._lengths = [slot.numel() for slot in self._slots.values()]
        self.size = sum(self._lengths)

    def first_parameters(self, generator: torch.Generator) -> Tensor:
        module, _ = self._built(int(torch.randint(2**62, (), generator=generator)))
        numbers = [own.detach().flatten() for own in _numbers_of(module).values()]
        return torch.cat([torch.zeros(0), *numbers])

    def encode(self, rows: Tensor, parameters: Tensor, moments: Moments) -> Tensor:
        self._module.to(rows.device)
        # A copy, since the module may write to them.
        observations = rows.to(torch.float32, copy=True).unflatten(2, self._shape)
        if len(parameters) == 1:
            return self._of_one_run(parameters[0], observations[0])[None]
        outputs: Tensor = torch.vmap(self._of_one_run)(parameters, observations)
        return outputs

    def _of_one_run(self, parameters: Tensor, observations: Tensor) -> Tensor:
        pieces = zip(self._slots.items(), parameters.split(self._lengths), strict=True)
        # Adam leaves alone whatever never has a gradient.
        state = {
            name: (piece if slot.requires_grad else piece.detach()).view(slot.shape)
            for (name, slot), piece in pieces
        }
        outputs: Tensor = torch.func.functional_call(self._module, state, observations)
        return outputs

    def _built(self, seed: int) -> tuple[nn.Module, int]:
        """And the number of its outputs. The caller's random numbers are left as they were."""
        name = name_of(self._build)
        with torch.random.fork_rng(devices=()), torch.inference_mode(False):
            torch.default_generator.manual_seed(seed)
            module = self._build(self._shape)
            if not isinstance(module, nn.Module):
                raise TypeError(f"The {name} must return a torch.nn.Module, not {module!r}")
            for part in module.modules():
                if _acts_otherwise_in_training(part):
                    raise ValueError(
                        f"The {name} builds a {type(part).__name__}, but a policy must act as it "
                        "learns, each observation by itself. Leave it out, or use LayerNorm."
                    )
            with torch.no_grad():  # This also gives lazy layers their sizes.
                outputs = module.cpu().eval()(torch.zeros(2, *self._shape, dtype=torch.float32))
        if not isinstance(outputs, Tensor) or outputs.ndim != 2 or len(outputs) != 2:
            found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
            raise ValueError(
                f"The module of the {name} must turn observations of shape {(2, *self._shape)} "
                f"into a tensor of shape (2, features), not {found}"
            )
        return module, outputs.shape[1]


class AbsentModule(Front):
    """Keeps the place of a module whose function was not given, so that its weights still open."""

    def __init__(self, name: str, size: int, outputs: int) -> None:
        self._error = missing(name, "Policy.load(path, network=...)")
        self.size, self.outputs = size, outputs

    def first_parameters(self, generator: torch.Generator) -> Tensor:
        raise self._error

    def encode(self, rows: Tensor, parameters: Tensor, moments: Moments) -> Tensor:
        raise self._error


def _acts_otherwise_in_training(module: nn.Module) -> bool:
    """There its rows would also depend on their neighbours, or on chance."""
    if isinstance(module, nn.modules.dropout._DropoutNd):
        return module.p > 0  # A transformer's layers hold these even with dropout=0.
    return isinstance(module, nn.modules.batchnorm._BatchNorm)


def _numbers_of(module: nn.Module) -> dict[str, Tensor]:
    """Buffers too, since they may have been drawn at random."""
    named = [*module.named_parameters(), *module.named_buffers()]
    return {name: own for name, own in named if own.is_floating_point()}
