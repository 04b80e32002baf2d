"""Joins the engine, the generated code and the rules into the one source that both devices build.

It is flat because CuPy's disk cache does not notice a change in an included header.
"""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gpu_pz import _generate
from gpu_pz._arguments import Arguments
from gpu_pz._schema import Schema
from gpu_pz._spec import Spec
from gpu_pz._tiling import choose_tiling

KERNELS = Path(__file__).parent / "raw_kernels"
_INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


@dataclass(frozen=True)
class Variant:
    """Builds of the same rules for special uses.

    Attributes:
        debug: Check every index, and writes to `env.state` and `env.params`. CPU only.
        backwards: Run `each` from its last index to its first. CPU only.
        host_random: Draw from a NumPy generator. One env on the CPU only.
        launch_shape: Arguments for `choose_tiling`.
    """

    debug: bool = field(default_factory=lambda: os.environ.get("GPU_PZ_DEBUG", "0") not in "0")
    backwards: bool = False
    host_random: bool = False
    launch_shape: Mapping[str, int] = field(default_factory=dict)


class Program:
    def __init__(
        self, spec: Spec, per_env: Collection[str] = (), variant: Variant | None = None
    ) -> None:
        self.variant = variant or Variant()
        self.schema = Schema(spec, per_env)
        self.tiling = choose_tiling(self.schema, **self.variant.launch_shape)
        self.arguments = Arguments(self.schema)
        self._included: set[Path] = set()
        self.source = "\n".join(self._inline(KERNELS / "engine" / "kernel.cuh")) + "\n"

    def _generated(self, part: str) -> list[str]:
        schema = self.schema
        if part == "switches":
            names = ("debug", "backwards", "host_random")
            return [f"#define GPZ_{name.upper()} {getattr(self.variant, name):d}" for name in names]
        if part == "layout":
            return _generate.layout(schema, self.tiling, self.arguments)
        if part == "constants":
            return _generate.constants(schema.spec.constants)
        return {"world": _generate.world, "transfers": _generate.transfers}[part](schema)

    def _inline(self, path: Path) -> Iterator[str]:
        path = path.resolve()
        if path in self._included:
            return
        self._included.add(path)
        yield _line_marker(1, path)
        for number, line in enumerate(path.read_text("utf-8-sig").split("\n"), start=1):
            if include := _INCLUDE.match(line):
                yield from self._expand(include[1], path, number)
                yield _line_marker(number + 1, path)
            else:
                yield "" if line.strip() == "#pragma once" else line

    def _expand(self, name: str, includer: Path, number: int) -> Iterator[str]:
        if name == "generated/rules":
            yield from self._inline(Path(self.schema.spec.rules))
        elif name.startswith("generated/"):
            yield f'#line 1 "<{name}>"'
            yield from self._generated(name.removeprefix("generated/"))
        else:
            found = [path for path in (includer.parent / name, KERNELS / name) if path.is_file()]
            if not found:
                raise FileNotFoundError(
                    f"{includer}:{number}: {name!r} is neither beside it nor in {KERNELS}"
                )
            yield from self._inline(found[0])


def _line_marker(number: int, path: Path) -> str:
    """Makes the compiler's errors name the author's file and line."""
    # Relative names keep the built-in games' source, and so their cache entries, the same anywhere.
    package = KERNELS.resolve().parent
    shown = path.relative_to(package.parent) if path.is_relative_to(package) else path
    return f"#line {number} {json.dumps(shown.as_posix(), ensure_ascii=False)}"
