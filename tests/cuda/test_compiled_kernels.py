"""NVRTC builds every game for old and new GPUs, into machine code that can run at full speed."""

import dataclasses
import functools
import re

import numpy as np
import pytest
from gymnasium import spaces

from gpu_pz import Team
from gpu_pz._backends import nvrtc
from gpu_pz._codegen.program import Program
from gpu_pz._registry import BUILT_IN
from tests.cuda.tools import games, machine_code
from tests.helpers import thorough_for
from tests.toy_games import nim

pytestmark = pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")
every_game = pytest.mark.parametrize("game", thorough_for(BUILT_IN, "hide_and_seek_v0"))

TOY = """extern "C" __global__ void __launch_bounds__(1024, 2) toy(float* x) {
  %s
}"""


compile_once = functools.cache(nvrtc.compile_source)


def binary(game, architecture=machine_code.ARCHITECTURE):
    if architecture not in nvrtc.architectures():
        pytest.skip(f"this NVRTC does not know sm_{architecture}")
    return compile_once(games.program(game).source, architecture)


@pytest.mark.parametrize(
    "architecture", [90, *(pytest.param(other, marks=pytest.mark.thorough) for other in (75, 120))]
)
@every_game
def test_every_kernel_builds_with_no_spills_and_no_doubles(game, architecture):
    built = binary(game, architecture)
    spills = {name: resources.spilled_bytes for name, resources in built.kernels.items()}
    assert spills == {"gpz_step": 0, "gpz_check": 0, "gpz_sample": 0}
    assert not built.double_instructions


@every_game
def test_no_multiply_and_add_are_fused(game):
    assert not re.findall(r"\b(?:fma|mad)\.[\w.]*f32|\.approx[\w.]*", binary(game).ptx)


@every_game
def test_no_comparison_with_zero_becomes_a_minimum_that_would_order_the_zeros(game):
    assert not re.findall(r"\b(?:min\.ftz\.f32.*0f0{8}|max\.ftz\.f32.*0f80{7})", binary(game).ptx)


@every_game
def test_the_argument_struct_has_the_layout_that_python_packs(game):
    program = games.program(game)
    packed = program.arguments.dtype
    sizes = re.findall(r"\.param \.align 8 \.b8 gpz_\w+_param_0\[(\d+)\]", binary(game).ptx)
    assert sizes == [str(packed.itemsize)] * 3

    # Everything up to the struct, then a claim about each member for NVRTC to judge.
    head = re.match(r".*?struct Args \{.*?\n\};", program.source, re.DOTALL)[0]
    claims = [
        f"static_assert(u64(__INTADDR__(&((Args*)0)->{name})) == {offset});"
        f"static_assert(sizeof(Args::{name}) == {dtype.itemsize});"
        for name, (dtype, offset) in packed.fields.items()
    ]
    nvrtc.compile_source("\n".join([head, *claims, "}"]))


@every_game
def test_a_step_uses_no_local_memory(game):
    assert binary(game).kernels["gpz_step"].stack_bytes == 0


@every_game
def test_a_step_leaves_room_for_enough_warps_to_hide_latency(game):
    resources = binary(game).kernels["gpz_step"]
    assert machine_code.occupancy(resources, games.program(game).tiling.threads) >= 0.25, resources


@machine_code.needs_disassembler
@every_game
def test_observations_are_stored_16_bytes_at_a_time(game):
    opcodes = machine_code.opcodes(binary(game).cubin, "gpz_step")
    # Final observations share their code with the others. Masks and global states have their own.
    spec = games.program(game).schema.spec
    outputs = 1 + (spec.action_mask is not None) + (spec.global_state is not None)
    assert sum(opcode.startswith("STG.E.128") for opcode in opcodes) >= outputs


def test_a_game_whose_rows_are_all_too_long_to_stage_still_builds():
    long = spaces.Box(0, 7, (1000,), np.uint8)
    team = Team("players", ["player_0", "player_1"], long, spaces.Discrete(1000))
    spec = dataclasses.replace(nim(), teams=[team], global_state=long)
    assert "gpz_step" in nvrtc.compile_source(Program(spec).source).kernels


def test_a_double_literal_is_noticed():
    assert nvrtc.compile_source(TOY % "x[0] *= 0.1;").double_instructions
    assert not nvrtc.compile_source(TOY % "x[0] *= 0.1f;").double_instructions


def test_spills_are_noticed():
    loads = "".join(f"const float v{i} = y[{i}];" for i in range(64))
    stores = "".join(f"y[{i}] = v{63 - i};" for i in range(64))
    built = nvrtc.compile_source(TOY % f"volatile float* y = x; {loads} {stores}")
    assert built.kernels["toy"].spilled_bytes > 0


def test_an_error_names_the_authors_file_and_line():
    with pytest.raises(nvrtc.NvrtcError, match=r"rules\.cuh\(12\).*\"y\" is undefined"):
        nvrtc.compile_source(TOY % '\n#line 12 "rules.cuh"\nx[0] = y;')


@pytest.mark.parametrize(
    ("registers", "shared_bytes", "threads", "expected"),
    [(32, 0, 128, 1), (64, 0, 128, 0.5), (96, 0, 128, 20 / 64), (32, 48 * 1024, 128, 0.25)],
)
def test_occupancy_is_set_by_the_scarcest_resource(registers, shared_bytes, threads, expected):
    resources = nvrtc.Resources(registers, shared_bytes, 0, 0)
    assert machine_code.occupancy(resources, threads) == expected
