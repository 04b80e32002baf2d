"""The console's chips, with programs of our own: against their data sheets, and beside ale-py."""

import dataclasses

import numpy as np
import pytest

import gpu_pz
from gpu_pz.envs._atari.palettes import colour_numbers
from gpu_pz.envs._atari.processor import INSTRUCTIONS
from tests.envs import atari_programs as programs
from tests.envs.atari_programs import RESULTS, idle, lines, move, op, repeat, store
from tests.helpers import quick_only
from tests.originals.atari import original

AS_LOADED = {"noop_max": 0, "use_fire_reset": False}
COLUP0, COLUPF, NUSIZ0, CTRLPF, PF1, RESP0, GRP0, HMP0, HMOVE = 6, 8, 4, 10, 14, 16, 27, 32, 42
CARTRIDGES = {"4K": ("seaquest", 4096), "F8": ("phoenix", 8192), "F6": ("solaris", 16384)}
CARTRIDGES |= {"E0": ("montezuma_revenge", 8192), "FE": ("robotank", 8192)}
CARTRIDGES |= {"F8+RAM": ("elevator_action", 8192)}


@pytest.fixture
def load(tmp_path):
    def load(rom, game="seaquest", num_envs=1, frameskip=1):
        rom.tofile(path := tmp_path / f"{game}.bin")
        spec = gpu_pz.spec("atari_v0", game=path, frameskip=frameskip, **AS_LOADED)
        # `make` would try the ROM, and refuse one that draws no whole picture.
        spec = dataclasses.replace(spec, cautions=None)
        env = gpu_pz.make(spec, num_envs, device="cpu", autoreset="disabled")
        env.reset(seed=0)
        return env, path

    return load


def screen_of(env, height=210):
    return colour_numbers(env.state["screens"][0], env.state["chips"][0], height)


def results_of(env, count):
    return env.state["ram"][0, RESULTS[0] - 128 :][:count].tolist()


def assert_as_in_ale(env, path, steps=3, frameskip=1):
    ale = original(path)
    for step in range(steps):
        np.testing.assert_array_equal(env.state["ram"][0], ale.getRAM(), f"RAM at step {step}")
        np.testing.assert_array_equal(screen_of(env), ale.getScreen(), f"screen at step {step}")
        env.step([[0]])
        for _ in range(frameskip):
            ale.act(0)


def test_there_are_151_instructions_with_an_opcode_each():
    assert len({cell[:2] for _, _, cell, _ in INSTRUCTIONS}) == len(INSTRUCTIONS) == 151


def test_sums_in_binary_and_decimal_set_the_flags_of_the_data_sheet(load):
    code = []
    for index, (mode, carry, name, a, b) in enumerate(
        [
            ("CLD", "CLC", "ADC", 0x7F, 0x01),
            ("CLD", "SEC", "SBC", 0x00, 0x01),
            ("SED", "SEC", "ADC", 0x58, 0x46),
            ("SED", "SEC", "SBC", 0x12, 0x21),
        ]
    ):
        code += op(mode) + op(carry) + op("LDA", "IMMEDIATE", a) + op(name, "IMMEDIATE", b)
        code += op("PHP") + op("STA", "ZERO_PAGE", RESULTS[index]) + op("LDA", "PULLED")
        code += op("AND", "IMMEDIATE", 0xC3 if mode == "CLD" else 1)
        code += op("STA", "ZERO_PAGE", RESULTS[4 + index])
    env, _ = load(programs.rom(code + lines(250)))
    assert results_of(env, 8) == [0x80, 0xFF, 0x05, 0x91, 0xC0, 0x80, 1, 0]


def test_the_timer_counts_each_instructions_cycles(load):
    costs = {
        2: op("NOP"),
        4: op("LDA", "ABSOLUTE_X", 0xF0FE),
        5: op("LDA", "ABSOLUTE_X", 0xF0FF),
        6: op("INC", "ZERO_PAGE_X", 0xF0),
        7: op("PHA") + op("LDA", "PULLED"),
    }
    code = op("LDX", "IMMEDIATE", 1)
    for place, timed in zip(RESULTS, [[], *costs.values()], strict=False):
        code += store(0x294, 100) + timed + move(0x284, place)
    nothing, *others = results_of(load(programs.rom(code + lines(250)))[0], 6)
    assert [nothing - left for left in others] == list(costs)


def test_a_playfield_and_a_moved_player_are_drawn_and_collide(load):
    code = store(COLUPF, 0x20) + store(COLUP0, 0x44) + store(NUSIZ0, 1) + store(CTRLPF, 1)
    code += lines(40) + idle(27) + op("STA", "ZERO_PAGE", RESP0) + store(HMP0, 0x30)
    code += lines(1) + op("STA", "ZERO_PAGE", HMOVE) + store(PF1, 0x81) + store(GRP0, 0xC1)
    code += lines(5) + move(0x02, RESULTS[0]) + store(PF1, 0) + store(GRP0, 0)
    env, _ = load(programs.rom(code + lines(200)))
    row = screen_of(env)[10]
    # The reset is at cycle 34, which is pixel 34. A player lands 5 later, and then moves 3 left.
    assert np.flatnonzero(row == 0x44).tolist() == [36, 37, 43, 52, 53, 59]
    blocks = [*range(16, 20), *range(44, 48)]
    assert np.flatnonzero(row == 0x20).tolist() == [*blocks, *(159 - x for x in blocks[::-1])]
    assert results_of(env, 1) == [0x02]
    code[code.index(0x30)] = 0x20
    assert results_of(load(programs.rom(code + lines(200)))[0], 1) == [0x82]


@pytest.mark.parametrize("seeds", quick_only({"few": [range(6)], "many": [range(6, 120)]}, "few"))
@pytest.mark.parametrize(
    "kind",
    ["arithmetic", "timers", "counted_delays", "picture", "colour_changes", "pointers_in_the_tia"],
)
def test_random_programs_run_as_in_ale(load, kind, seeds):
    for seed in seeds:
        assert_as_in_ale(*load(programs.rom(getattr(programs, kind)(seed))))


@pytest.mark.parametrize("changes", [10, 12, 18])
def test_a_row_of_a_tall_screen_keeps_ten_changes_and_spoils_no_other(load, changes):
    code = store(programs.VBLANK, 0) + lines(60)
    code += op("LDA", "IMMEDIATE", 0x24) + op("LDX", "IMMEDIATE", 0x86)
    code += op("STA", "ZERO_PAGE", programs.WSYNC) + idle(21)
    for change in range(changes):
        code += op(("STA", "STX")[change % 2], "ZERO_PAGE", programs.COLUBK)
    env, path = load(programs.rom(code + lines(250)), "laser_gates")
    ours, theirs = screen_of(env, 250), original(path).getScreen()
    (row,) = np.flatnonzero(np.diff(theirs).any(axis=1))
    edges = np.flatnonzero(np.diff(theirs[row])) + 1
    assert len(edges) == changes
    theirs[row, edges[9] :] = theirs[row, edges[9]]
    np.testing.assert_array_equal(ours, theirs)


def test_the_rest_of_a_row_shows_through_frames_that_stop_within_it(load):
    for seed in range(3):
        assert_as_in_ale(*load(programs.rom(programs.frames_that_stop_within_a_row(seed))), 40)


def test_jumps_returns_and_interrupts_run_as_in_ale(load):
    env, path = load(programs.jumps())
    assert_as_in_ale(env, path)
    assert all(results_of(env, 5))


@pytest.mark.parametrize(("way", "pushed"), [("JMP", 0), ("JSR", 2), ("BRK", 3)])
def test_code_in_the_tia_reads_what_a_jump_left_on_the_bus(load, way, pushed):
    env, path = load(programs.jump_into_the_tia(way))
    assert results_of(env, 1) == [0xFF - pushed]
    assert_as_in_ale(env, path)


def test_a_stack_in_the_tia_works_as_in_ale(load):
    assert_as_in_ale(*load(programs.rom(programs.stack_in_the_tia())))


@pytest.mark.parametrize("frameskip", [1, 3, 4, 7])
@pytest.mark.parametrize("stalls", [False, True], ids=["short", "unfinished"])
def test_older_rows_show_through_a_frame_that_stops_early(load, stalls, frameskip):
    env, path = load(programs.rom(programs.ragged_frames(stalls)), frameskip=frameskip)
    assert_as_in_ale(env, path, 60, frameskip)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("cartridge", "hotspots"),
    [("F8", (0xFFF8, 0xFFF9)), ("F8+RAM", (0xFFF8, 0xFFF9)), ("F6", range(0xFFF6, 0xFFFA))],
)
def test_banks_switch_as_in_ale(load, cartridge, hotspots):
    game, size = CARTRIDGES[cartridge]
    for seed in range(3):
        rom = programs.rom(programs.banks(hotspots, seed), size, extra_ram="RAM" in cartridge)
        env, path = load(rom, game)
        assert_as_in_ale(env, path, steps=1)
        assert len(set(results_of(env, 40))) > 4


@pytest.mark.thorough
def test_a_wait_for_the_timer_ends_where_its_branch_switches_the_bank(load):
    """The branch's offset lies on the first bank's hotspot, and that bank returns at once."""
    poll, start = op("LDA", "ABSOLUTE", 0x284), 0xFFF4
    code = op("BIT", "ABSOLUTE", 0xFFF9) + store(0x296, 100) + op("JSR", "ABSOLUTE", start)
    rom = programs.rom(code + move(0x284, RESULTS[0]) + lines(250), 8192)
    endings = op("RTS", "PULLED"), op("BNE", "IMMEDIATE")
    for bank, ending in zip(rom.reshape(2, -1), endings, strict=True):
        bank[start % 4096 :][:5] = [*poll, *ending, -5 & 255]
    env, path = load(rom, "phoenix")
    assert results_of(env, 1) == [99]
    assert_as_in_ale(env, path, steps=1)


@pytest.mark.parametrize("cartridge", quick_only({name: [name] for name in CARTRIDGES}))
def test_random_bytes_neither_hang_nor_leave_their_env(load, cartridge, debug_build):
    """The debug build checks every index."""
    game, size = CARTRIDGES[cartridge]
    for seed in range(4):
        rom = np.random.default_rng(seed).integers(256, size=size).astype(np.uint8)
        env, _ = load(rom, game, frameskip=4)
        for _ in range(3):
            assert env.step(env.sample_actions()).obs.shape == (1, 1, 4, 84, 84)


def test_a_program_that_never_ends_a_frame_is_handed_back_after_25000_instructions(load):
    count = op("INC", "ZERO_PAGE", RESULTS[0])
    env, _ = load(programs.rom(repeat(1, []) + count + op("JMP", "ABSOLUTE", programs.ORIGIN + 29)))
    (before,) = results_of(env, 1)
    env.step([[0]])
    assert results_of(env, 1) == [(before + 12_500) % 256]
