"""Pieces of C++ text."""

from collections.abc import Iterable

from gpu_pz._spec import Field


def block(head: str, lines: Iterable[str], tail: str = "}") -> list[str]:
    return [f"{head} {{", *(f"  {line}" for line in lines), tail]


def array_type(element: str, pitch: str, field: Field) -> str:
    return f"Array<{', '.join([element, pitch, *map(str, field.shape)])}>"


class Members:
    """A struct's members that are views: an `Array`, or a reference where there is no shape."""

    def __init__(self, fault: str) -> None:
        self._fault = fault
        self.declarations: list[str] = []
        self.initialisers: list[str] = []

    def add(
        self, name: str, element: str, field: Field, start: str, pitch: str, traits: str
    ) -> None:
        if field.shape:
            self.declarations.append(f"{array_type(element, pitch, field)} {name};")
            self.initialisers.append(f'{name}({start}, {{"{name}", {self._fault}}}, {traits})')
        else:
            self.declarations.append(f"{element}& {name};")
            self.initialisers.append(f"{name}(*({start}))")

    def constructor(self, head: str) -> list[str]:
        lines = (f"    {',' if i else ':'} {line}" for i, line in enumerate(self.initialisers))
        return [head, *lines, "{}"]
