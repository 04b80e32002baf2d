"""The values of the setting `network`."""

from collections.abc import Sequence

from gpu_pz.train._networks.fronted import Fronted
from gpu_pz.train._networks.fronts import Convolutions, Front
from gpu_pz.train._networks.network import Network
from gpu_pz.train._networks.own_module import (
    AbsentModule,
    Builder,
    OwnModule,
    is_name_of_a_function,
)
from gpu_pz.train._networks.perceptron import Perceptron
from gpu_pz.train._networks.recurrent import Recurrent

Kind = str | Builder
NAMES = ("mlp", "gru", "conv", "conv_gru", "centred_conv")
WITH_MEMORY = ("gru", "conv_gru")
_WITHOUT_CONVOLUTIONS = {"conv": "mlp", "conv_gru": "gru", "centred_conv": "mlp"}


def network_of(
    kind: Kind,
    runs: int,
    sizes: Sequence[int],
    extras: int = 0,
    shape: Sequence[int] = (),
    front_sizes: Sequence[int] = (),
    channels_last: bool = False,
) -> Network:
    """`shape` is that of its inputs, and shows where their channels are unless `channels_last`.

    `front_sizes` stand in for a function that is only named.
    """
    front: Front | None = None
    if callable(kind):
        front = OwnModule(kind, shape or sizes[:1])
    elif is_name_of_a_function(kind):
        front = AbsentModule(kind, *front_sizes)
    elif kind in _WITHOUT_CONVOLUTIONS:
        front = Convolutions(shape or sizes[:1], channels_last, kind == "centred_conv")
    if kind in WITH_MEMORY:
        return Recurrent(runs, sizes, extras, front)
    return Fronted(runs, sizes, extras, front) if front else Perceptron(runs, sizes, extras)


def has_convolutions(kind: Kind) -> bool:
    return not callable(kind) and kind in _WITHOUT_CONVOLUTIONS


def is_own_module(kind: Kind) -> bool:
    return callable(kind) or is_name_of_a_function(kind)


def for_global_state(kind: Kind, shape: Sequence[int]) -> Kind:
    """A state may be a vector where the observations are not. A user's module is for those."""
    if callable(kind):
        return "mlp"
    return _WITHOUT_CONVOLUTIONS.get(kind, kind) if len(shape) not in (2, 3) else kind
