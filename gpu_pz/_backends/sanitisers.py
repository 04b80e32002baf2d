"""The flags of a build in which the compiler checks the rules as they run.

It calls engine/sanitiser.cpp and needs no runtime of the compiler's.
"""

from collections.abc import Collection

from gpu_pz._backends.compiler import Build, find_compiler
from gpu_pz._codegen.program import KERNELS

ARITHMETIC, ARRAYS, LOOPS = ALL = ("arithmetic", "local arrays", "loops and recursion")
# The marks for the stack at an address lie this far past an eighth of it.
SHADOW_OFFSET = 0x71_0000_0000

# Shifting a negative number is left out: both devices and C++20 agree on it.
_ARITHMETIC = "integer-divide-by-zero,signed-integer-overflow,shift-exponent,float-cast-overflow"
_ALWAYS = ("-gdwarf-4", "-g1", "-gz=none", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls")


def _each(prefix: str, *options: str) -> list[str]:
    return [part for option in options for part in (prefix, option)]


def _past_the_driver(names: str) -> list[str]:
    """clang's and zig's drivers would ask for a runtime, or refuse."""
    return _each("-Xclang", f"-fsanitize={names}", f"-fsanitize-recover={names}")


# "kernel-address" is AddressSanitizer for programs that bring their own handlers.
_GCC = {
    ARITHMETIC: [f"-fsanitize={_ARITHMETIC}"],
    ARRAYS: [
        *("-fsanitize=bounds-strict,kernel-address", f"-fasan-shadow-offset={SHADOW_OFFSET:#x}"),
        *_each("--param", "asan-stack=1", "asan-globals=1"),
        *_each("--param", "asan-instrumentation-with-call-threshold=0"),
    ],
    LOOPS: ["-fsanitize-coverage=trace-pc"],
}
_CLANG = {
    ARITHMETIC: _past_the_driver(_ARITHMETIC),
    ARRAYS: [
        *_past_the_driver("array-bounds,kernel-address"),
        *_each("-mllvm", f"-asan-mapping-offset={SHADOW_OFFSET:#x}", "-asan-stack=1"),
        *_each("-mllvm", "-asan-instrumentation-with-call-threshold=0"),
    ],
    LOOPS: _each(
        "-Xclang", *(f"-fsanitize-coverage-{part}" for part in ("type=3", "trace-pc", "no-prune"))
    ),
}


def sanitised(source: str, checks: Collection[str]) -> Build:
    known = _GCC if find_compiler().is_gcc() else _CLANG
    flags = (*_ALWAYS, *(flag for check in checks for flag in known[check]))
    handlers = (KERNELS / "engine" / "sanitiser.cpp").read_text("utf-8")
    return Build(source, True, flags, f"#define SHADOW_OFFSET {SHADOW_OFFSET}ull\n{handlers}")
