"""Plays a game beside PettingZoo's, whose emulator is used only as a black box."""

import importlib

import numpy as np
from ale_py import roms

from tests.envs.atari_programs import ORIGIN, VSYNC, lines, op, store

ROMS = roms.get_rom_path("pong").parent
SWCHA, SWCHB = 0x280, 0x282


def both(game, form="parallel_env", **options):
    """Ours and the original."""
    ours = getattr(importlib.import_module(f"gpu_pz.envs.{game}"), form)(**options)
    original = getattr(importlib.import_module(f"pettingzoo.atari.{game}"), form)
    theirs = original(**{"auto_rom_install_path": ROMS, **options})
    assert ours.possible_agents == theirs.possible_agents
    assert ours.metadata["name"] == theirs.metadata["name"]
    for agent in theirs.possible_agents:
        assert ours.action_space(agent) == theirs.action_space(agent)
    return ours, theirs


def set_ram(ours, theirs, values):
    """`values` are by address."""
    for address, value in values.items():
        ours.unwrapped.batch.state["ram"][0, address - 0x80] = value
        theirs.unwrapped.ale.setRAM(int(address) - 0x80, int(value))


def assert_same(ours, theirs, our_results, their_results, when, observations=True):
    """Of a reset or a step, in the parallel form."""
    ram = ours.batch.state["ram"][0]
    differ = [hex(0x80 + at) for at in np.flatnonzero(ram != theirs.unwrapped.ale.getRAM())]
    assert not differ, f"{when}, RAM differs at {differ}"
    assert ours.agents == theirs.agents, when
    for mine, original in zip(our_results[1:], their_results[1:], strict=True):
        assert mine == dict(original), f"{when}: {our_results[1:]}, not {their_results[1:]}"
    assert our_results[0].keys() == their_results[0].keys(), when
    for agent, seen in their_results[0].items() if observations else ():
        mine = our_results[0][agent]
        assert (mine.shape, mine.dtype) == (seen.shape, seen.dtype)
        assert mine.tobytes() == seen.tobytes(), f"{when}, {agent} sees something else"


def assert_same_play(game, frames, *, seed=1, **options):
    """Compares every frame. Stretches in which actions are held alternate with stretches in which
    they change at every frame. Gives the number of rewards, and of episodes that terminated."""
    ours, theirs = both(game, **options)
    rng, actions, rewards, ends = np.random.default_rng(seed), {}, 0, 0
    for agent in theirs.possible_agents:
        assert ours.observation_space(agent) == theirs.observation_space(agent)
    assert_same(ours, theirs, ours.reset(seed=seed), theirs.reset(seed=seed), "At the start")
    for frame in range(frames):
        for agent in theirs.agents:
            if agent not in actions or frame // 200 % 2 or rng.random() < 0.08:
                actions[agent] = rng.integers(theirs.action_space(agent).n)
        living = {agent: actions[agent] for agent in theirs.agents}
        results = ours.step(living)
        assert_same(ours, theirs, results, theirs.step(living), f"At frame {frame}")
        rewards += any(results[1].values())
        if not theirs.agents:
            ends += all(results[2].values())
            assert_same(ours, theirs, ours.reset(), theirs.reset(), f"After frame {frame}")
    return rewards, ends


def still_rom(ram, size, has_menu=False):
    """A program that changes RAM only as selecting a mode needs: RESET makes it `ram`, and SELECT
    counts every byte up. `has_menu` is for Double Dunk, whose menu the joystick moves through."""

    def unless(branch, code):
        return op(branch, "IMMEDIATE", len(code)) + code

    def for_each_byte(code):
        back = op("BPL", "IMMEDIATE", -len(code) - 3)
        return op("LDX", "IMMEDIATE", 127) + code + op("DEX") + back

    def if_held(port, line, code):
        return op("LDA", "ABSOLUTE", port) + op("AND", "IMMEDIATE", line) + unless("BNE", code)

    table = ORIGIN + 0x400
    copy = for_each_byte(op("LDA", "ABSOLUTE_X", table) + op("STA", "ZERO_PAGE_X", 0x80))
    # Y is whether SELECT was up on the frame before.
    count = unless("BEQ", for_each_byte(op("INC", "ZERO_PAGE_X", 0x80)))
    frame = if_held(SWCHB, 2, op("CPY", "IMMEDIATE", 0) + count + op("LDA", "IMMEDIATE", 0))
    frame += op("TAY") + if_held(SWCHB, 1, copy)
    for line, address in ((0x20, 0xB0), (0x40, 0x80), (0x80, 0x80)) * has_menu:
        frame += if_held(SWCHA, line, op("INC", "ZERO_PAGE", address))
    frame = store(VSYNC, 2) + lines(3) + store(VSYNC, 0) + frame + lines(210)
    code = copy + frame + op("JMP", "ABSOLUTE", ORIGIN + len(copy))
    bank = np.zeros(2048, np.uint8)
    bank[ORIGIN % 2048 :][: len(code)] = code
    bank[table % 2048 :][:128] = ram
    bank[-4:] = [ORIGIN & 255, ORIGIN >> 8] * 2
    return np.resize(bank, size)
