"""The part of a Spec that is the console's, whatever the number of players."""

import functools
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Field, Param, Spec
from gpu_pz.envs._atari import chips, controls, formulas, orders, processor, roms, screens, states
from gpu_pz.envs._atari.games import Game
from gpu_pz.envs._atari.palettes import palette
from gpu_pz.envs._atari.stacking import Stack
from gpu_pz.envs._atari.trial import try_rom
from gpu_pz.options import flag, one_of, whole_number

_OBS_TYPES = ("stack", "rgb", "grayscale", "ram")
_MOST_FRAMESKIP = 64
_TRAINING = {
    "algorithm": "vtrace",
    "total_steps": 2_400_000,
    "num_envs": 32,
    "rollout_steps": 4,
    "minibatches": 4,
    "hidden": (512,),
    "learning_rate": 0.0005,
    "gae_lambda": 0.9,
}


@dataclass(frozen=True, kw_only=True)
class Console:
    """A console with a game in it. `variant` tells its snapshots from those of any other."""

    setup: Game
    rom: Path
    rom_is_own: bool
    variant: str
    players: int
    actions: list[str]
    obs_type: str
    stack: Stack
    frameskip: int | tuple[int, int]
    exact_resets: bool | None
    difficulty: int = 0
    continuous: bool = False
    training_options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if one_of("obs_type", self.obs_type, _OBS_TYPES) != "stack":
            self.stack.refuse_options(self.obs_type)

    def observation_space(self, grey_axes: tuple[int, ...] = ()) -> spaces.Box:
        screen = (self.setup.height, chips.WIDTH)
        shapes = {
            "stack": self.stack.shape,
            "rgb": (*screen, 3),
            "grayscale": (*screen, *grey_axes),
            "ram": (128,),
        }
        return spaces.Box(0, 255, shapes[self.obs_type], np.uint8)

    def spec(
        self,
        *,
        state: Mapping[str, Field],
        params: Mapping[str, Any],
        tables: Mapping[str, Any],
        **others: Any,
    ) -> Spec:
        """The arguments are what the rules have beside the console."""
        setup, stack, is_stack = self.setup, self.stack, self.obs_type == "stack"
        key = zlib.crc32(self.variant.encode())
        scheme = setup.cartridge.removesuffix("+RAM")
        screen_words = screens.words(self.players)
        machine = chips.state(setup.has_extra_ram) | screens.state(screen_words)
        machine["tally"] = Field((formulas.tally_size(self.players),), np.int32, persistent=True)
        copied = (sum(part.size for part in machine.values() if not part.in_place),)
        frames = _frameskip_range(self.frameskip)
        return Spec(
            constants={
                **chips.constants(scheme, setup.has_extra_ram),
                **orders.CONSTANTS,
                **{f"AS_{kind.upper()}": number for number, kind in enumerate(_OBS_TYPES)},
                "OBS_TYPE": _OBS_TYPES.index(self.obs_type),
                **stack.constants(),
                "CONTINUOUS": self.continuous,
                "PAINTS_EVERY_FRAME": not is_stack,
            },
            state={
                **machine,
                "kept_start": Field(copied, np.int32, in_place=True, persistent=True),
                "console_resets": Field((), np.uint32, persistent=True),
                "never_started": Field((), bool),
                "game_key": Field((), np.uint32, persistent=True),
                **state,
                **stack.state(is_stack),
            },
            scratch={
                **screens.scratch(),
                **stack.scratch(is_stack, screen_words),
                "before_step": Field(copied, np.int32, in_place=True),
                "adds_image": Field((), bool),
            },
            params={
                "exact_resets": _exact_resets(self.exact_resets),
                "frameskip": Param(frames, 1, [_MOST_FRAMESKIP, _MOST_FRAMESKIP + 1]),
                "maxpool": stack.maxpool,
                **params,
            },
            tables={
                "rom": roms.read_rom(self.rom, setup.cartridge),
                "opcodes": processor.opcode_table(),
                "console": self._wiring(),
                "key": np.array([key], np.uint32),
                "inputs": np.resize([orders.input_of(action) for action in self.actions], 18),
                "palette": palette(setup.is_pal),
                **screens.tables(),
                **stack.tables(),
                **tables,
            },
            serial=True,
            follow_up=is_stack,
            draw=functools.partial(screens.draw, setup),
            render_fps=max(60 // frames[0], 1),
            keys=None if self.continuous else controls.keys(self.actions),
            check_state=functools.partial(states.check, machine, scheme, key),
            cautions=functools.partial(try_rom, self.rom) if self.rom_is_own else None,
            training=self._training(),
            **others,
        )

    def _training(self) -> dict[str, Any]:
        """Convolutions take neither RAM nor a stack in colour, which has four axes."""
        is_picture = len(self.observation_space().shape) in (2, 3)
        network = "centred_conv" if is_picture else "mlp"
        return {**_TRAINING, "network": network, "options": self.training_options}

    def _wiring(self) -> NDArray[np.int32]:
        setup = self.setup
        values = {
            "HEIGHT": setup.height,
            "ROW_WORDS": screens.words(self.players) // setup.height,
            "FIRST_LINE": setup.first_line,
            "LAST_LINE": orders.PAL_LINES if setup.is_pal else orders.NTSC_LINES,
            "IS_PAL": setup.is_pal,
            "BLANKS_EDGE": setup.blanks_edge,
            "DIFFICULTY": self.difficulty,
            "MOST_RESISTANCE": setup.paddle_ohms,
            "FOUR_PADDLES": setup.four_paddles,
            "SWAPPED": setup.swapped,
        }
        return np.array([values[place] for place in chips.CONSOLE], np.int32)


def _exact_resets(given: bool | None) -> Param:
    """A whole reset holds a batch up, and one env keeps no other waiting."""
    return Param(False, single=True) if given is None else Param(flag("exact_resets", given))


def _frameskip_range(frameskip: Any) -> list[int]:
    """From the first number, and below the second."""
    if not isinstance(frameskip, tuple | list):
        frames = whole_number("frameskip", frameskip, 1, _MOST_FRAMESKIP)
        return [frames, frames + 1]
    if len(frameskip) != 2:
        raise ValueError(f"frameskip must be a number or a pair, not {frameskip!r}")
    low = whole_number("frameskip[0]", frameskip[0], 1, _MOST_FRAMESKIP)
    return [low, whole_number("frameskip[1]", frameskip[1], low + 1, _MOST_FRAMESKIP + 1)]
