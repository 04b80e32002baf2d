"""The fused perceptrons are sound under the sanitisers, in other compilers and on other vectors."""

import os
import platform
import subprocess
import sys
from unittest import mock

import pytest

from gpu_pz._backends import compiler, native
from gpu_pz.train._fused import library
from tests.cuda.tools import build
from tests.cuda.tools.sanitizers import SANITIZERS
from tests.helpers import finish, start_python
from tests.train.fused_cases import check_all

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.skipif(bool(build.missing()), reason="These need g++ on Linux"),
]

ZIG = [sys.executable, "-m", "ziglang", "c++"]
# An allocation for each piece of an arena, so that the sanitiser sees where each one ends.
GUARDED = (
    "return reinterpret_cast<T*>(address);",
    "return only_counts() ? reinterpret_cast<T*>(address) : (T*)memalign(64, count * sizeof(T));",
)


def exercise(flags=(), edits=()):
    os.environ.pop("LD_PRELOAD", None)  # The compiler need not run under the sanitisers.
    source = 'extern "C" void* memalign(unsigned long, unsigned long);\n' + library.source()
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    built = compiler.load_library(source, more_flags=("-ffp-contract=fast", *flags))
    with mock.patch.object(native, "load", return_value=built):
        check_all(range(36))
    print("finished")


def passes(*arguments, **environment):
    code = f"from tests.train.test_fused_builds import exercise; exercise(*{arguments!r})"
    return finish(start_python(code, **environment)).endswith("finished\n")


def passes_sanitized(*edits):
    runtimes = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libubsan.so")
    ]
    environment = {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": "detect_leaks=0"}
    return passes((*SANITIZERS["asan+ubsan"], "-O0"), edits, CXX="g++", **environment)


@pytest.mark.parametrize("edits", [[], [GUARDED]], ids=["one arena", "guarded pieces"])
def test_the_sanitizers_find_nothing(edits):
    assert passes_sanitized(*edits)


def test_a_planted_overrun_is_found():
    planted = "arena.matrix(padded(network.size(last)), BLOCK)", "arena.matrix(1, BLOCK)"
    with pytest.raises(AssertionError, match="heap-buffer-overflow"):
        passes_sanitized(GUARDED, planted)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="These are x86's instructions")
@pytest.mark.parametrize(
    ("flags", "edits"),
    [
        (["-march=haswell"], []),
        (["-march=x86-64"], []),
        (["-march=x86-64"], [("LANES = 4, REGISTERS = 16", "LANES = 4, REGISTERS = 32")]),
    ],
    ids=["AVX2", "SSE2", "NEON's tiles"],
)
def test_narrower_vectors_give_what_torch_gives(flags, edits):
    assert passes(flags, edits)


def test_clang_gives_what_torch_gives():
    pytest.importorskip("ziglang")
    assert passes(CXX=" ".join(ZIG))


def test_the_build_for_arm_multiplies_and_adds_whole_vectors(tmp_path):
    pytest.importorskip("ziglang")
    (unit := tmp_path / "fused.cpp").write_text(library.source())
    flags = (
        "-target",
        "aarch64-linux-gnu",
        *compiler._FLAGS,
        "-ffp-contract=fast",
        "-O3",
        "-g0",
        "-S",
    )
    subprocess.run([*ZIG, *flags, unit, "-o", tmp_path / "fused.s"], check=True)
    lines = (tmp_path / "fused.s").read_text("latin-1").splitlines()
    assert sum("fmla" in line and ".4s" in line for line in lines) >= 3 * 6 * 4
