"""Joins the engine, the generated code and the rules into the one source that both devices build.

It is flat because CuPy's disk cache does not notice a change in an included header.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gpu_pz._codegen import generate
from gpu_pz._codegen.arguments import Arguments
from gpu_pz._codegen.generate_transfers import transfers
from gpu_pz._codegen.messages import Messages
from gpu_pz._codegen.rules import TEXT_NAME, rules_text
from gpu_pz._codegen.schema import Schema
from gpu_pz._codegen.tiling import choose_tiling
from gpu_pz._spec import Spec
from gpu_pz._variables import debugging

KERNELS = Path(__file__).parents[1] / "raw_kernels"
_FAMILIES = sorted(path for path in KERNELS.iterdir() if path.is_dir() and path.name != "engine")
_RENAMED = {"engine/cast.cuh": "engine/players.cuh"}
_INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')
# Names that begin with __ or GPZ_ are a compiler's or the engine's.
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(?!__|GPZ_)(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_SWITCH = re.compile(r"^(#define GPZ_(?!PRINTS|ASSERTS)\w+) 1$", re.MULTILINE)
_MARKER = re.compile(r'#line 1 (".*")$')
_END_OF_RULES = "// The end of the rules."
_ENGINES_MACROS = {"UNROLLED", "NOT_UNROLLED", "INDEPENDENT"}
_HOOKS = {
    *("reset", "step", "observe", "observe_global", "prepare", "follow_up"),
    *("alive", "acting", "legal", "out_of_time", "background"),
}


@dataclass(frozen=True)
class Variant:
    """Builds of the same rules for special uses.

    Attributes:
        debug: Check every index, and writes to `env.state` and `env.params`. CPU only.
        backwards: Run `each` from its last index to its first. CPU only.
        host_random: Draw from a NumPy generator. One env on the CPU only.
        launch_shape: Arguments for `choose_tiling`.
        sanitisers: Those of a debug build for check_env's child process, which alone can run it.
    """

    debug: bool = field(default_factory=debugging)
    backwards: bool = False
    host_random: bool = False
    launch_shape: Mapping[str, int] = field(default_factory=dict)
    sanitisers: tuple[str, ...] | None = None


class Program:
    """One build of a Spec.

    Attributes:
        source: The whole program.
        own_files: The names of the author's files in it, as a compiler gives them.
        rules_files: Those of the rules and all that they include, whoever wrote them.
        messages: Whether the rules use printf and assert.
    """

    def __init__(
        self, spec: Spec, per_env: Collection[str] = (), variant: Variant | None = None
    ) -> None:
        self.variant = variant or Variant()
        self.schema = Schema(spec, per_env)
        self.tiling = choose_tiling(self.schema, **self.variant.launch_shape)
        self.arguments = Arguments(self.schema)
        self._included: set[Path] = set()
        self.own_files: set[str] = set()
        self.rules_files: set[str] = set()
        self.messages = Messages()
        lines = list(self._inline(KERNELS / "engine" / "kernel.cuh"))
        self.source = "\n".join([*self.messages.switches(), *lines, ""])

    @property
    def plain_source(self) -> str:
        """Alike for every variant."""
        return _SWITCH.sub(r"\1 0", self.source)

    @property
    def rules_alone(self) -> str:
        """The plain source as far as the end of the rules."""
        return self.plain_source.rpartition(_END_OF_RULES)[0] + "}}}\n"

    def _generated(self, part: str) -> list[str]:
        schema = self.schema
        if part == "switches":
            names = ("debug", "backwards", "host_random")
            return [f"#define GPZ_{name.upper()} {getattr(self.variant, name):d}" for name in names]
        if part == "layout":
            return generate.layout(schema, self.tiling, self.arguments)
        if part == "constants":
            return generate.constants(schema.spec.constants)
        return {"world": generate.world, "transfers": transfers}[part](schema, self.tiling)

    def _inline(self, path: Path) -> Iterator[str]:
        path = path.resolve()
        if path in self._included:
            return
        self._included.add(path)
        yield from self._inline_text(path.read_text("utf-8-sig"), self._name_of(path), path.parent)

    def _name_of(self, path: Path) -> str:
        """Relative names keep the built-in games' source, and so their cache, the same anywhere."""
        package = KERNELS.resolve().parent
        if path.is_relative_to(package):
            return path.relative_to(package.parent).as_posix()
        self.own_files.add(path.as_posix())
        return path.as_posix()

    def _inline_text(self, text: str, file: str, folder: Path) -> Iterator[str]:
        yield _line_marker(1, file)
        for number, line in enumerate(text.split("\n"), start=1):
            if include := _INCLUDE.match(line):
                yield from self._expand(include[1], folder, f"{file}:{number}")
                yield _line_marker(number + 1, file)
            else:
                yield "" if line.strip() == "#pragma once" else line

    def _rules(self) -> Iterator[str]:
        if (text := rules_text(self.schema.spec)) is None:
            return self._inline(Path(self.schema.spec.rules))
        self.own_files.add(TEXT_NAME)
        return self._inline_text(text, TEXT_NAME, Path.cwd())

    def _expand(self, name: str, folder: Path, place: str) -> Iterator[str]:
        if name == "generated/rules":
            rules = list(self._rules())
            self.messages = Messages.of("\n".join(rules))
            self.rules_files = {json.loads(m[1]) for line in rules if (m := _MARKER.match(line))}
            confined = _with_macros_confined(rules)
            traced = self.own_files or self.variant.sanitisers is not None
            yield from _as_written(confined) if traced else confined
            yield _END_OF_RULES
        elif name.startswith("generated/"):
            yield f'#line 1 "<{name}>"'
            yield from self._generated(name.removeprefix("generated/"))
        else:
            beside = folder / name
            found = beside if beside.is_file() else packaged_header(name)
            if found is None:
                near = f"in {folder}" if place.startswith(TEXT_NAME) else "beside it"
                raise FileNotFoundError(f"{place}: {name!r} is neither {near} nor in {KERNELS}")
            yield from self._inline(found)


def _with_macros_confined(rules: list[str]) -> list[str]:
    """The rules' macros end with them, so that none can replace a name in the engine after them.

    One that chooses which function is a hook stays, and so do those that it uses.
    """
    macros = _DEFINE.findall("\n".join(rules))
    ending, staying = {name for name, _ in macros} - _ENGINES_MACROS, _HOOKS
    while staying := ending & staying:
        ending -= staying
        bodies = " ".join(body for name, body in macros if name in staying)
        staying = set(re.findall(r"\w+", bodies))
    return [*rules, *(f"#undef {name}" for name in sorted(ending))]


def _as_written(rules: list[str]) -> list[str]:
    """In a debug build the rules keep their functions and locals, and the engine stays quick."""

    def pragmas(of_clang: str, *of_gcc: str) -> list[str]:
        gcc = (f"#pragma GCC {pragma}" for pragma in of_gcc)
        clang = f"#pragma clang {of_clang}"
        return ["#if GPZ_DEBUG && defined(__clang__)", clang, "#elif GPZ_DEBUG", *gcc, "#endif"]

    before = pragmas("optimize off", "push_options", 'optimize("O0", "fp-contract=off")')
    return [*before, *rules, *pragmas("optimize on", "pop_options")]


def packaged_header(name: str) -> Path | None:
    """One of the package's headers. A game's can be named without the folder of its family."""
    paths = (folder / _RENAMED.get(name, name) for folder in (KERNELS, *_FAMILIES))
    return next((path for path in paths if path.is_file()), None)


def _line_marker(number: int, file: str) -> str:
    """Makes the compiler's errors name the author's file and line."""
    return f"#line {number} {json.dumps(file, ensure_ascii=False)}"
