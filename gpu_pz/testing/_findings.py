"""Which of the sanitisers work here, and what their findings mean to an author."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from itertools import takewhile

from gpu_pz._backends import sanitisers
from gpu_pz._backends.compiler import Build, CompileError, Compiler, find_compiler
from gpu_pz._backends.cpu import build_of
from gpu_pz._backends.sanitisers import ARITHMETIC, ARRAYS, LOOPS
from gpu_pz._codegen.program import Program
from gpu_pz._codegen.rules import quote
from gpu_pz.testing._child import ChildDied, from_child
from gpu_pz.testing._line_table import Line, LineTable
from gpu_pz.testing._watch import Finding, Watch

_PLANTED = """
#pragma clang optimize off
#pragma GCC optimize("O0")
int deeper(int n) { return deeper(n + 1) + 1; }
int element(const int* row, int index) { return row[index]; }
extern "C" int go_wrong(int how) {
  int row[4] = {};
  return how == 0 ? 1 / how : how == 1 ? element(row, 4) : deeper(0);
}
"""
_PLANTED_FINDINGS = {
    ARITHMETIC: Finding.ZERO_DIVISOR,
    ARRAYS: Finding.BAD_READ,
    LOOPS: Finding.TOO_DEEP,
}
_MEANINGS = {
    Finding.ZERO_DIVISOR: (ARITHMETIC, "divide an integer by zero"),
    Finding.OVERFLOW: (ARITHMETIC, "overflow a signed integer of type {type}"),
    Finding.BAD_QUOTIENT: (ARITHMETIC, "overflow type {type}, dividing its least value by -1,"),
    Finding.BAD_SHIFT: (ARITHMETIC, "shift a value of type {type} by {value} places"),
    Finding.BAD_CAST: (ARITHMETIC, "convert a float that type {type} cannot hold"),
    Finding.BAD_INDEX: (ARRAYS, "use index {value}, out of bounds for an array of type {type},"),
    Finding.BAD_READ: (ARRAYS, "read out of bounds of a local array"),
    Finding.BAD_WRITE: (ARRAYS, "write out of bounds of a local array"),
    Finding.TOO_DEEP: (LOOPS, "overflow the stack, as endless recursion does,"),
    Finding.OVERDUE: (LOOPS, "seem to loop for ever"),
}
_ADVICE = {
    Finding.OVERFLOW: "Unsigned integers wrap round, and i64 holds more.",
    Finding.BAD_CAST: "The devices disagree on the result. Clamp it first, or use to_int.",
    Finding.OVERDUE: "One call took over {timeout:g} s. If it is only slow, raise the timeout.",
}
_MOST_LINES = 4


class RulesFault(Exception):
    """`check` is the one that it fails, if that is not the one under way."""

    def __init__(self, complaint: str, check: str | None = None) -> None:
        super().__init__(complaint)
        self.check = check


def sanitiser_obstacles() -> dict[str, str | None]:
    """For each sanitiser, why it cannot be used, if it cannot."""
    return dict(_obstacles(find_compiler()))


@functools.cache
def _obstacles(compiler: Compiler) -> dict[str, str | None]:
    """Each must catch a planted fault. One build serves, unless one of them spoils it."""
    return {
        check: _obstacle(check, sanitisers.ALL) and _obstacle(check, (check,))
        for check in sanitisers.ALL
    }


def _obstacle(check: str, enabled: tuple[str, ...]) -> str | None:
    build, watch = sanitisers.sanitised(_PLANTED, enabled), Watch.shared()
    try:
        build.code()
        with contextlib.suppress(ChildDied):
            list(from_child(_go_wrong(build, watch, enabled, check), watch, 60, echo=False))
    except (CompileError, OSError) as error:
        return f"the compiler's sanitiser cannot be used. {' '.join(str(error).split()):.300}"
    caught = watch.finding == _PLANTED_FINDINGS[check]
    return None if caught else "the compiler's sanitiser misses a planted fault."


def _go_wrong(build: Build, watch: Watch, enabled: tuple[str, ...], check: str) -> Iterator[int]:
    watch.take_over_the_stack(shadowed=ARRAYS in enabled)
    library = build.load()
    watch.attach(library)
    yield library.go_wrong(list(_PLANTED_FINDINGS).index(check))


def explain_death(watch: Watch, cause: str, program: Program, timeout: float) -> RulesFault:
    """`program` is the sanitised one."""
    finding = Finding(watch.finding)
    check, deed = _MEANINGS.get(finding, (None, f"crash ({cause})"))
    deed = deed.format(type=watch.type.decode(errors="replace"), value=watch.value)
    place = place_in_rules(watch, program) or "a line that is not known."
    lines = [f"At step {watch.step}, the rules {deed} at {place}"]
    if finding in _ADVICE:
        lines.append(_ADVICE[finding].format(timeout=timeout))
    if not watch.library_start and not finding:
        lines.append("The sanitised build did not. Look for a local that is read before it is set.")
    elif not finding:
        lines.append("Look for a pointer that leads outside its array.")
    return RulesFault("\n".join(lines), check)


def place_in_rules(watch: Watch, program: Program) -> str:
    """Where the sanitised build stopped, if that is known."""
    table = LineTable(build_of(program).code() if watch.library_start else b"")

    def lines(places: Iterable[int]) -> list[Line]:
        # A place is where a call returns to.
        found = (table.line_at(at - watch.library_start - 1) for at in takewhile(bool, places))
        return _of_the_rules(filter(None, found), program)

    callers = lines(watch.callers)
    if watch.finding == Finding.TOO_DEEP:
        callers.sort(key=callers[:].count, reverse=True)
    if loop := lines(watch.loop):
        callers[:1] = [min(loop)]
    named = _of_the_rules([(os.fsdecode(watch.file), watch.line)], program)
    found = [*named, *callers] or lines([watch.last_place])
    quoted = [quote(program.schema.spec, *line) for line in dict.fromkeys(found)]
    return "\ncalled from ".join(quoted[:_MOST_LINES])


def _of_the_rules(lines: Iterable[Line], program: Program) -> list[Line]:
    """The author's own, or else a built-in game's. A compiler may have shortened a file's name."""
    files = program.own_files or program.rules_files
    return [
        (file, number)
        for name, number in lines
        for file in files
        if name and (file == name or file.endswith(f"/{name}") or name.endswith(f"/{file}"))
    ]
