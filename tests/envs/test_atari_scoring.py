"""Given ale-py's RAM after each frame, the scoring gives ale-py's reward, lives and end."""

import random
import re

import ale_py
import numpy as np
import pytest
from ale_py import roms
from gymnasium import spaces

import gpu_pz
from gpu_pz import Field, Spec, Team
from gpu_pz._backends import nvrtc
from gpu_pz.envs._atari.formulas import tabulate, tally_size
from gpu_pz.envs._atari.scoring import _FORMULAS, SCORED, scoring_table
from tests.envs import atari_programs as programs

QUICK = ("breakout", "pong", "qbert", "riverraid", "tennis")
GAMES = [
    pytest.param(game, marks=() if game in QUICK else pytest.mark.thorough)
    for game in sorted(SCORED - {"klax"})
]

RULES = """
#include "atari/scoring.cuh"

void reset(World& w) {
  for (int slot = 0; slot < w.tally.size(); ++slot) w.tally[slot] = 12345;
}

enum Part { PLAY, RESET_BEGINS, RESET_GOES_ON };

// An action is a frame's RAM, and then the part of an episode that the frame is in.
bool step(World& w) {
  for (int at = 0; at < 128; ++at) w.ram[at] = w.extra_ram[at] = w.action[0][at];
  if (w.action[0][128] == RESET_BEGINS) clear_score(w);
  score_frame(w);
  w.outcome[0][0] = w.action[0][128] == PLAY ? reward_of(w, 0) : 0;
  w.outcome[0][1] = lives(w);
  w.outcome[0][2] = game_over(w);
  return false;
}

void observe(const World& w, int agent, Obs obs) {}
"""


def scorer(table):
    team = Team("player", ["player"], spaces.Box(0, 1, (1,)), spaces.MultiDiscrete([256] * 129))
    return Spec(
        name="atari_scoring",
        rules=RULES,
        teams=[team],
        state={
            **dict.fromkeys(("ram", "extra_ram"), Field((128,), np.uint8)),
            "tally": Field((tally_size(1),), np.int32),
        },
        constants={"HAS_EXTRA_RAM": True},
        tables={"scoring": table},
        info={"outcome": Field((3,), np.int32)},
        serial=True,
    )


def outcomes(table, frames):
    """The reward, lives and end that the header gives for each frame."""
    with gpu_pz.make(scorer(table), device="cpu") as env:
        env.reset(seed=0)
        actions = np.frombuffer(b"".join(frames), np.uint8).reshape(-1, 1, 1, 129)
        return np.array(env.rollout(actions.astype(np.int32)).info["outcome"][:, 0, 0])


class Watched:
    """An ale-py, with a record of its frames and of what it reported for them."""

    def __init__(self, path, mode=None):
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale_py.ALEInterface()
        self.ale.setInt("random_seed", 1)
        self.ale.loadROM(str(path))
        self.mode = self.ale.getAvailableModes()[0] if mode is None else mode
        if mode is not None:
            self.ale.setMode(mode)
            self.ale.reset_game()
        self.frames, self.reports = [], {}

    @property
    def ram(self):
        return self.ale.getRAM().tobytes()

    @property
    def over(self):
        return self.ale.game_over(with_truncation=False)

    def set_ram(self, ram):
        for at, byte in enumerate(ram):
            self.ale.setRAM(at, byte)

    def note_reset(self):
        """A reset's own frames cannot be seen, so its last stands for them."""
        self.frames += [self.ram + b"\1"] + [self.ram + b"\2"] * 3
        self.reports[len(self.frames) - 1] = (0, self.ale.lives(), self.over)

    def act(self, action):
        self.reports[len(self.frames)] = (self.ale.act(action), self.ale.lives(), self.over)
        self.frames.append(self.ram + b"\0")

    def check(self, game):
        ours = outcomes(scoring_table(game, self.mode), self.frames)[list(self.reports)]
        np.testing.assert_array_equal(ours, list(self.reports.values()))


# Their mode is chosen by a byte that is gone once they start, or by joystick.
RESTARTED = {
    *("air_raid", "basic_math", "crossbow", "double_dunk", "human_cannonball", "lost_luggage"),
    *("name_this_game", "othello", "pacman", "space_war", "turmoil", "yars_revenge"),
}


def still_rom(game, start):
    """A program that leaves RAM alone, but for letting ale-py choose a mode.

    It answers SELECT with the RAM that the game starts with, and if ale-py is not content with
    that, by counting in every byte.
    """
    restart_switch = 0x01 if game in RESTARTED else 0x08  # RESET, or a switch that is never on.
    ignored_directions = 0x00 if game in ("double_dunk", "video_cube") else 0xFF
    one_player = "A900 85E6" if game == "pacman" else ""
    program = bytes.fromhex(
        "A902 8500 8502 8502 A900 8500"  # A frame of VSYNC alone.
        "AD8202 2902 F017"  # On SELECT, go to `count`.
        f"AD8202 29{restart_switch:02X} D004 A000 F013"  # On a restart, go to `fill` with Y = 0.
        f"AD8002 09{ignored_directions:02X} C9FF D003 4C00F0"  # With no joystick, begin again.
        "C8 C0FB D002 A000"  # count: Y goes round a prime, so any press meets every value.
        "A27F 98 38 E91E B003 BD00F1"  # fill: each byte is Y - 30, or its start if Y < 30.
        f"9580 CA 10F2 {one_player} 4C00F0"
    )
    return (program.ljust(256) + start).ljust(4092) + bytes.fromhex("00F0 00F0")


class Fuzzer:
    """Draws RAM that favours the numbers which a game's formulas mention beside each byte."""

    def __init__(self, game, start):
        self.random = random.Random(0)
        self.game, self.start = game, start
        self.likely = {}
        for address, rest in re.findall(r"\bx(\w\w)\b(?=(.*))", _FORMULAS[game]):
            at = int(address, 16) - 0x80
            clause = re.split(r";| and | or | if | else ", rest)[0]
            numbers = [int(number, 0) & 255 for number in re.findall(r"\b\d\w*", clause)]
            self.likely.setdefault(at, [0, 0, 1, 255, start[at]]).extend(numbers * 3)

    def byte(self, at, last):
        likely = self.random.choice(self.likely[at])
        near = self.random.choice((likely, last)) + self.random.choice((-1, 1))
        small, wild = self.random.randrange(16), self.random.randrange(256)
        return self.random.choice((likely,) * 5 + (near & 255,) * 2 + (small, wild, wild))

    def after(self, last):
        ram = bytearray(self.random.choice((self.start, self.random.randbytes(128))))
        change = self.random.choice((0.3, 1))
        for at in self.likely:
            ram[at] = self.byte(at, last[at]) if self.random.random() < change else last[at]
        if self.random.random() < 0.5:
            self.arrange(ram, last)
        return bytes(ram)

    def arrange(self, ram, last):
        """Sets up what chance would not, such as a top score or a finished board."""
        choice, some = self.random.choice, self.random.randrange
        match self.game:
            case "kaboom":
                ram[0x23:0x26] = b"\x99\x99" + bytes([choice((0x98, 0x99))])
            case "pitfall2":
                ram[0x47:0x4A] = b"\x19\x90" + bytes([some(2)])
            case "double_dunk":
                ram[0x76], ram[0x77] = choice(((0x23, 0), (0x24, 0), (0, 0x24)))
            case "hangman":
                ram[0x6B], ram[0x6C], ram[0x71] = last[0x6B], last[0x6C], choice((0, 1, 254, 255))
            case "tennis":
                ram[0x47], ram[0x48] = some(4, 8), some(4, 8)
            case "backgammon":
                ram[:28] = bytes(28)
                for sign, home in ((-1, 0), (1, 14)):
                    points = choice(([home], [home], range(28), [0, 14], [some(28)]))
                    for _ in range(choice((14, 15, 15, 15, 16))):
                        at = choice(points)
                        ram[at] = (ram[at] + sign) & 255
            case "tic_tac_toe_3d":
                ram[0x19:0x5B] = bytes([8] * 66)
                ram[choice((0x19, 0x1A, 0x59, 0x5A))] = 0
            case "video_checkers":
                ram[:36] = bytes(36)
                for kinds in ((0x10, 0x20), (0x90, 0xA0)):
                    ram[9 * some(4) + choice((0, 0, 7, 7, some(9)))] = choice(kinds)
            case "video_cube":
                ram[0x20:0x56] = b"".join(bytes([some(2)] * 9) for _ in range(6))
                ram[0x20 + 9 * some(6) + choice((0, 1, 7, 8))] = some(6)


def played(game, frames, mode=None):
    """Real play, in stretches that hold an action and stretches that change it every frame."""
    watched = Watched(roms.get_rom_path(game), mode)
    watched.note_reset()
    actions, draws = watched.ale.getMinimalActionSet(), random.Random(0)
    for frame in range(frames):
        if frame % 20 == 0 or frame % 200 >= 100:
            action = draws.choice(actions)
        watched.act(action)
        if watched.over:
            watched.ale.reset_game()
            watched.note_reset()
    return watched


def fuzzed(game, start, folder, mode=None):
    """Short episodes of made-up RAM, which reach the wins and wraps that random play does not."""
    path = folder / f"{game}.bin"
    path.write_bytes(still_rom(game, start))
    watched, fuzzer = Watched(path, mode), Fuzzer(game, start)
    for episode in range(600 if game == "video_checkers" else 100):  # It has many squares to try.
        for ram in (fuzzer.after(start), start)[episode % 2 :]:
            watched.set_ram(ram)
            watched.ale.reset_game()
            if watched.ram == ram:  # Or else choosing the mode played frames that we did not see.
                break
        watched.note_reset()
        frames = 0
        while frames < 20 and not watched.over:
            watched.set_ram(fuzzer.after(watched.ram))
            watched.act(0)
            frames += 1
        for _ in range(60 if episode < 10 else 0):  # Some games end when nothing happens.
            if not watched.over:
                watched.act(0)
    return watched


@pytest.mark.parametrize("game", GAMES)
def test_played_and_made_up_frames_are_scored_as_in_ale(game, tmp_path):
    real = played(game, 3500 if game in QUICK else 400)
    real.check(game)
    fuzzed(game, real.frames[0][:128], tmp_path).check(game)


def test_klax_is_scored_from_its_cartridges_ram(tmp_path):
    """The program copies the console's RAM there, since only that can be set."""
    copy = programs.op("LDA", "ZERO_PAGE_X", 0x7F) + programs.op("STA", "ABSOLUTE_X", 0xEFFF)
    rom = programs.rom(programs.repeat(128, copy), 16384, extra_ram=True)
    rom.tofile(path := tmp_path / "klax.bin")
    watched, draws, ends = Watched(path), random.Random(0), 0
    watched.note_reset()
    for _ in range(300):
        ram = bytearray(draws.randbytes(128))
        ram[0x32:0x4D] = draws.choices((1, 3, 4, 7, 8, 11, 15, 0x12), k=27)
        ram[draws.choice((0x32, 0x33, 0x40, 0x4B, 0x4C))] = draws.randrange(16)
        ram[0x1D], ram[0x28] = draws.choice((0x98,) * 9 + (0x99,)), draws.choice((3, 4))
        ram[0x69], ram[0x6E] = draws.randrange(4), draws.randrange(4)
        watched.set_ram(ram)
        watched.act(0)
        if watched.over:
            ends += 1
            watched.ale.reset_game()
            watched.note_reset()
    assert 50 < ends < 250
    watched.check("klax")


@pytest.mark.thorough
def test_reversed_checkers_pays_for_losing_every_piece(tmp_path):
    real = played("video_checkers", 10, mode=11)
    fuzzed("video_checkers", real.frames[0][:128], tmp_path, mode=11).check("video_checkers")


@pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")
def test_nvrtc_needs_no_doubles_and_no_local_memory():
    with gpu_pz.make(scorer(scoring_table("pong", 0)), device="cpu") as env:
        built = nvrtc.compile_source(env.kernel.source, 90)
    assert not built.double_instructions
    assert ".local" not in built.ptx


def test_every_table_has_one_shape():
    tables = [scoring_table(game, 0) for game in SCORED]
    assert len({(table.shape, table.dtype) for table in tables}) == 1


@pytest.mark.parametrize(
    ("formulas", "complaint"),
    [
        ("score += 1", "Not a formula"),
        ("score = sum(x80)", "Not a formula"),
        ("score = x7F", "Not an address"),
        ("score = 1 + (1 + (1 + (1 + (1 + x80))))", "Nested too deeply"),
        ("a = 1; b = 1; c = 1; e = 1; f = 1; g = 1", "do not fit"),
        ("score = x80" + " + x80" * 200, "do not fit"),
    ],
)
def test_formulas_that_the_header_cannot_work_out_are_refused(formulas, complaint):
    with pytest.raises(ValueError, match=complaint):
        tabulate(formulas, {}, 0)
