"""The tools catch planted bugs, and pass the same kernel without them."""

from pathlib import Path

import numpy as np
import pytest

from tests.cuda.tools import build, emulator, sanitizers, traffic

pytestmark = pytest.mark.skipif(bool(build.missing()), reason=build.missing() or "")

BLOCK, SIZE = 64, 100
REVERSED = [*range(BLOCK)[::-1], *range(BLOCK, SIZE)[::-1]]


def toy_launch(source, sizes, *scalars, grid=1, block=32):
    """A launch whose argument is one pointer for each of `sizes`, then some integers."""
    buffers = [emulator.allocate(size) for size in sizes]
    memory = {buffer.ctypes.data: buffer for buffer in buffers}
    args = np.array([*memory, *scalars], np.uint64).tobytes()
    (name,) = build.entry_points(source)
    return emulator.Launch(source, name, grid, block, args, memory), buffers


def planted(bug):
    source = f"#define BUG {bug}\n" + Path(__file__).with_name("planted.cu").read_text()
    launch, buffers = toy_launch(source, [4 * SIZE, 4 * SIZE, 4], SIZE, grid=2, block=BLOCK)
    numbers, out, count = (buffer.view(np.int32) for buffer in buffers)
    numbers[:], count[:] = range(SIZE), 0
    return launch, out, count


def one_warp(body):
    """Runs `body` on one warp with 4 KB at `x`, and returns (accesses, that memory as floats)."""
    source = f"""
        struct Args {{ float* x; }};
        struct alignas(16) Four {{ float values[4]; }};
        extern "C" __global__ void toy(const Args args) {{
          float* x = args.x;
          const int t = threadIdx.x;
          {body}
        }}"""
    launch, (memory,) = toy_launch(source, [4096])
    memory.view(np.float32)[:] = 1e-30
    return launch.run(record=True), memory.view(np.float32)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_correct_kernel_gives_its_answer_in_any_order(reverse):
    for seed in range(5):
        launch, out, count = planted("none")
        launch.run(reverse=reverse, seed=seed)
        assert (out.tolist(), count[0]) == (REVERSED, SIZE)


@pytest.mark.parametrize("bug", ["missing_barrier", "missing_second_barrier", "unwritten_shared"])
def test_shuffled_threads_and_poisoned_shared_memory_change_a_faulty_answer(bug):
    launch, out, _ = planted(bug)
    launch.run()
    assert out.tolist() != REVERSED


def test_reversing_the_blocks_exposes_a_race_between_them():
    launch, out, _ = planted("order_of_blocks")
    launch.run()
    assert out.tolist() == REVERSED
    launch.run(reverse=True)
    assert out.tolist() != REVERSED


@pytest.mark.parametrize(
    ("bug", "report"),
    [
        ("tail_overrun", "block 1, thread 36: store of 4 bytes .* outside"),
        ("tail_overread", "block 1, thread 36: load of 4 bytes .* outside"),
        ("early_return", "block 1, thread 36: returned while others wait"),
    ],
)
def test_the_emulator_names_the_faulty_thread_and_carries_on(bug, report):
    with pytest.raises(emulator.KernelError, match=report):
        planted(bug)[0].run()
    launch, out, _ = planted("none")
    launch.run()
    assert out.tolist() == REVERSED


@pytest.mark.parametrize(
    ("body", "report"),
    [
        ("*reinterpret_cast<Four*>(x + 1) = *reinterpret_cast<Four*>(x + 8);", "misaligned store"),
        ("if (t < 3) __syncthreads();\n else __syncthreads();", "at another barrier"),
    ],
)
def test_the_emulator_refuses_what_a_gpu_would(body, report):
    with pytest.raises(emulator.KernelError, match=report):
        one_warp(body)


def test_subnormals_are_flushed_inside_a_launch_only():
    _, memory = one_warp("x[t] *= 1e-10f;")
    assert memory[0] == 0
    assert memory[32] * np.float32(1e-10) > 0


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x[t] = 1;", traffic.Traffic(used=128, moved=128, requested=128)),
        ("x[t + 1] = 1;", traffic.Traffic(used=128, moved=160, requested=160)),
        ("x[16 * t] = 1;", traffic.Traffic(used=128, moved=1024, requested=1024)),
        (
            "for (int i = 0; i < 32; ++i) x[32 * t + i] = i;",
            traffic.Traffic(used=4096, moved=4096, requested=8 * 4096),
        ),
        (
            "Four* y = reinterpret_cast<Four*>(x); y[t] = y[32];",
            traffic.Traffic(used=512 + 16, moved=512 + 32, requested=512 + 32),
        ),
    ],
    ids=["side by side", "shifted", "strided", "a row a thread", "16 bytes a thread"],
)
def test_sectors_are_counted_as_a_gpu_requests_them(body, expected):
    assert traffic.count(one_warp(body)[0]) == expected


@pytest.mark.thorough
@pytest.mark.parametrize("sanitizer", sanitizers.SANITIZERS)
def test_the_sanitizers_pass_a_correct_kernel(sanitizer):
    sanitizers.replay([planted("none")[0] for _ in range(3)], sanitizer)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("bug", "sanitizer", "report"),
    [
        ("missing_barrier", "tsan", "data race"),
        ("missing_second_barrier", "tsan", "data race"),
        ("plain_counter", "tsan", "data race"),
        ("tail_overrun", "asan+ubsan", "heap-buffer-overflow"),
        ("tail_overread", "asan+ubsan", "heap-buffer-overflow"),
        ("shared_overflow", "asan+ubsan", "index 64 out of bounds"),
        ("early_return", "asan+ubsan", "returned while others wait"),
    ],
)
def test_the_sanitizers_catch_a_planted_bug(bug, sanitizer, report):
    with pytest.raises(emulator.KernelError, match=report):
        sanitizers.replay([planted(bug)[0]], sanitizer)
