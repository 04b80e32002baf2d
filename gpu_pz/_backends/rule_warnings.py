"""The compiler's warnings about an author's own files.

They come from a short compile of their own, which stops where the rules do. So they are the same
for every device and build, and games with no such files pay nothing.
"""

import functools
import re
import warnings
from collections.abc import Collection, Iterator
from typing import Any

from gpu_pz._backends import nvrtc
from gpu_pz._backends.compiler import CompileError, diagnostics
from gpu_pz._codegen.program import Program
from gpu_pz._codegen.rules import TEXT_NAME, source_line

# The rest are matters of style, or fire in branches that a Spec's constants rule out.
_WANTED = {
    *("uninitialized", "maybe-uninitialized", "sometimes-uninitialized", "init-self"),
    *("parentheses", "unused-value", "unused-comparison", "empty-body", "infinite-recursion"),
    *("sequence-point", "unsequenced", "return-local-addr", "return-stack-address"),
    *("deprecated-declarations", "attribute-warning"),
}
# g++ files advice on correct expressions, such as `a && b || c`, under the same option as these.
_WANTED_PARENTHESES = re.compile(r"assignment|comparisons like|chained comparison")
# NVRTC's numbers for: used before it is set, "=" for "==", no effect, and deprecated.
_WANTED_OF_NVRTC = ("549", "187", "174", "1444")

# These are engine/array.cuh's.
_FINDING_MOVES = "#define GPZ_FINDING_MOVES\n"
_MAY_MOVE, _MOVES = "gpz: may move", "gpz: moves"
_READ_ONLY = re.compile(r"this array is read-only[\w ,:]+")
_MOVED = (
    "a variable that is assigned a view of its own kind now views that one, and nothing is copied. "
    "To copy the elements, write `row = copy(other)`"
)

_WARNING = re.compile(r"(.+?):(\d+):(?:\d+:)? warning: (.*) \[-W([\w-]+)=?\]")
_DECLARED = re.compile(r"(.+?):(\d+):(?:\d+:)? note: .*declared here")
_INLINED_FROM = re.compile(r"\s+inlined from .*' at (.+?):(\d+):\d+[,:]")
_NVRTC_WARNING = re.compile(r"^(.+?)\((\d+)\): warning #(\d+)-D: (.*)", re.MULTILINE)

_Found = tuple[str, int, str]
# Python's record of what it has shown, which a module usually holds.
_shown: dict[Any, Any] = {}


def warn_about_rules(program: Program) -> None:
    if not program.own_files:
        return
    try:
        log = diagnostics(_FINDING_MOVES + program.rules_alone)
        found = list(_of_host_compiler(log, program.own_files))
        suspects = [one for one in found if _MAY_MOVE in one[2]]
        found = [one for one in found if _MAY_MOVE not in one[2] and _MOVES not in one[2]]
        if _MAY_MOVE in log:
            found += _moved_views(program, suspects)
    except CompileError as error:
        found = list(_of_nvrtc(program.source, program.own_files, str(error)))
    for file, number, message in dict.fromkeys(map(_without_signature, found)):
        if file == TEXT_NAME:  # Python shows the line of a file by itself.
            message += f"\n  {source_line(program.schema.spec, file, number)}"
        warnings.warn_explicit(message, UserWarning, file, number, "gpu_pz", _shown)


def _without_signature(found: _Found) -> _Found:
    read_only = _READ_ONLY.search(found[2])
    return (*found[:2], read_only[0].strip()) if read_only else found


def _moved_views(program: Program, suspects: list[_Found]) -> list[_Found]:
    """Types do not tell a variable from a World's member, so this takes the whole program."""
    log = diagnostics(_FINDING_MOVES + program.plain_source, folding=True)
    found = [one for one in _of_host_compiler(log, program.own_files) if _MOVES in one[2]]
    if found or not any(_MOVES in one[3] for one in _WARNING.finditer(log)):
        return [(file, number, _MOVED) for file, number, _ in found]
    # clang does not say where a call was inlined.
    return [(file, number, f"here or nearby, {_MOVED}") for file, number, _ in suspects]


def _of_host_compiler(log: str, own_files: Collection[str]) -> Iterator[_Found]:
    """Where an engine's function was inlined, its line is blamed and the author's stands nearby."""
    lines = log.split("\n")
    callers: list[re.Match[str]] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if caller := _INLINED_FROM.match(line):
            callers.append(caller)
        elif re.search(r"(^|: )(In|At) ", line):
            callers = []
        if not (warning := _WARNING.fullmatch(line)) or warning[4] not in _WANTED:
            continue
        if warning[4] == "parentheses" and not _WANTED_PARENTHESES.search(warning[3]):
            continue
        for place in (warning, *callers, _DECLARED.match(following)):
            if place and place[1] in own_files:
                yield place[1], int(place[2]), f"{warning[3]} [-W{warning[4]}]"
                break


def _of_nvrtc(source: str, own_files: Collection[str], host_trouble: str) -> Iterator[_Found]:
    """For a machine with a GPU and no other compiler, or rules that only NVRTC accepts."""
    try:
        log = _nvrtc_log(source)
    except (ImportError, nvrtc.NvrtcError):
        warnings.warn(f"The rules cannot be checked for warnings: {host_trouble}", stacklevel=1)
        return
    for file, number, code, message in _NVRTC_WARNING.findall(log):
        if file in own_files and code in _WANTED_OF_NVRTC:
            yield file, int(number), message


@functools.cache
def _nvrtc_log(source: str) -> str:
    return nvrtc.compile_source(source, max(nvrtc.architectures())).log
