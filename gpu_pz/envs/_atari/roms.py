"""Finds and reads a game's ROM. The package holds none."""

import importlib.util
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_SIZES = {"2K": 2048, "4K": 4096, "F8": 8192, "E0": 8192, "FE": 8192, "F6": 16384}
_WINDOW = 4096
_SUFFIXES = (".bin", ".a26", ".rom")


def installed_rom(name: str, otherwise: str) -> Path:
    """Without importing ale-py, whose emulator is not needed."""
    package = importlib.util.find_spec("ale_py")
    if not package or not package.origin:
        raise ModuleNotFoundError(
            "Atari games take their ROMs from ale-py. Run `pip install ale-py` (the `atari` "
            f"extra) or, if you have your own {name}.bin, pass {otherwise}.",
            name="ale_py",
        )
    return Path(package.origin).with_name("roms") / f"{name}.bin"


def is_path(game: object) -> bool:
    named_as_file = isinstance(game, str) and game.lower().endswith(_SUFFIXES)
    return named_as_file or isinstance(game, os.PathLike)


def read_rom(path: Path, cartridge: str) -> NDArray[np.uint8]:
    """As the console sees it, so a 2K ROM appears twice."""
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no ROM at {path}. Pass the path of one, or a game's name to use ale-py's."
        )
    size, found = _SIZES[cartridge.removesuffix("+RAM")], path.stat().st_size
    if found != size:
        raise ValueError(
            f"{path} is not a ROM of {path.stem}, which has {size:,} bytes and not {found:,}. "
            "Unpack it if it is an archive, or pass the game's name to use ale-py's."
        )
    return np.resize(np.fromfile(path, np.uint8), max(size, _WINDOW))
