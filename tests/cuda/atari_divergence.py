"""Prints how many different opcodes a warp of Atari envs has due at once, with no GPU.

python -m tests.cuda.atari_divergence [GAME ...]

The CPU runs the GPU's loop and notes each instruction. A warp is then modelled from those notes.
"""

import dataclasses
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import gpu_pz
from tests.cuda.kernel_report import print_table
from tests.cuda.tools.traffic import WARP

_GAMES = ("pong", "breakout", "space_invaders", "ms_pacman", "seaquest", "qbert", "enduro", "alien")
# Random play first takes the envs apart. Then the last frame of every so many steps is counted.
_STEPS_BEFORE, _FRAMES, _STEPS_BETWEEN = 500, 20, 25
_MOST_INSTRUCTIONS = 25_000
_EDITS = {
    "#ifdef __CUDACC__": "#if 1",
    "  int line_end =": "  w.noted = 0;\n  int line_end =",
    "fetch(w, m, cpu.pc);": """fetch(w, m, cpu.pc);
      w.notes[w.noted++] = line_end / CYCLES_A_LINE << 8 | (bytes & 255);""",
}


def noting(game, folder):
    """The game's Spec, with each instruction's line and opcode in `notes`."""
    spec = gpu_pz.spec("atari_v0", game=game)
    rules = Path(spec.rules)
    shutil.copytree(rules.parent, folder, dirs_exist_ok=True)
    text = (folder / "fetch.cuh").read_text()
    for old, new in _EDITS.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    (folder / "fetch.cuh").write_text(text)
    notes = gpu_pz.Field((_MOST_INSTRUCTIONS,), np.int32, in_place=True)
    state = {**spec.state, "notes": notes, "noted": gpu_pz.Field((), np.int32)}
    return dataclasses.replace(spec, rules=folder / rules.name, state=state)


def frames_of(spec):
    """For each frame, every env's notes."""
    with gpu_pz.make(spec, WARP, device="cpu") as env:
        env.reset(seed=0)
        for steps in [_STEPS_BEFORE, *[_STEPS_BETWEEN] * (_FRAMES - 1)]:
            for _ in range(steps):
                env.step(env.sample_actions())
            pairs = zip(env.state["notes"], env.state["noted"], strict=True)
            yield [notes[:count].astype(np.int64) for notes, count in pairs]


def count(frame, regrouping):
    """The warp's turns, the different opcodes of each added up, and the envs' instructions."""
    due = []
    for notes in frame:
        lines = (notes >> 8) * regrouping
        place_in_line = np.arange(len(notes)) - np.searchsorted(lines, lines)
        due.append((lines * _MOST_INSTRUCTIONS + place_in_line) << 8 | notes & 255)
    different = np.unique(np.concatenate(due))
    return len(np.unique(different >> 8)), len(different), sum(map(len, due))


def row_of(game, folder):
    frames, row = list(frames_of(noting(game, folder))), {"Game": game}
    for name, regrouping in ("In lockstep", False), ("Regrouped", True):
        turns, opcodes, instructions = np.sum([count(frame, regrouping) for frame in frames], 0)
        row[f"{name}: opcodes at once"] = f"{opcodes / turns:.1f}"
        row[f"{name}: envs at work"] = f"{instructions / turns:.0f}"
    return row


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table([row_of(game, Path(folder)) for game in sys.argv[1:] or _GAMES])
