"""Finds the source line of an address in a library, from its DWARF 4 line table.

A machine whose only compiler is the `ziglang` wheel has no addr2line.
"""

import io
import itertools
import os
import struct
from collections.abc import Iterator

Line = tuple[str, int]

_END_SEQUENCE, _SET_ADDRESS = 1, 2
_COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _CONST_ADD_PC, _FIXED_ADVANCE_PC = 1, 2, 3, 4, 8, 9


class LineTable:
    """It is empty unless the library is an ELF file."""

    def __init__(self, library: bytes) -> None:
        self._spans: list[tuple[int, int, Line]] = []
        section = _Reader(_section(library, b".debug_line"))
        while length := section.number(4):
            rows = _rows(_Reader(section.read(length)))
            for (start, line), (end, _) in itertools.pairwise(rows):
                if line and line[1]:
                    self._spans.append((start, end, line))

    def line_at(self, address: int) -> Line | None:
        return next((line for start, end, line in self._spans if start <= address < end), None)


class _Reader(io.BytesIO):
    def number(self, size: int = 1, signed: bool = False) -> int:
        return int.from_bytes(self.read(size), "little", signed=signed)

    def leb128(self, signed: bool = False) -> int:
        value, shift, byte = 0, 0, 128
        while byte & 128:
            byte = self.number()
            value, shift = value | (byte & 127) << shift, shift + 7
        return value - (1 << shift) if signed and byte & 64 else value

    def text(self) -> str:
        return os.fsdecode(bytes(iter(self.number, 0)))


def _section(library: bytes, name: bytes) -> bytes:
    if not library.startswith(b"\x7fELF\x02\x01"):
        return b""
    first, size, count, of_names = struct.unpack_from("<Q10xHHH", library, 40)
    headers = [struct.unpack_from("<I20xQQ", library, first + i * size) for i in range(count)]
    for name_at, start, length in headers:
        if library.startswith(name + b"\0", headers[of_names][1] + name_at):
            return library[start : start + length]
    return b""


def _rows(unit: _Reader) -> Iterator[tuple[int, Line | None]]:
    """Each address at which a line's code starts, or at which code ends."""
    version = unit.number(2)
    if version > 4:
        return
    program = unit.number(4) + unit.tell()
    stride = unit.number()
    unit.read(2 if version == 4 else 1)
    line_base, line_range, first_special = unit.number(signed=True), unit.number(), unit.number()
    operands = unit.read(first_special - 1)
    folders, files = ["", *iter(unit.text, "")], [""]
    for name in iter(unit.text, ""):
        folder, _, _ = unit.leb128(), unit.leb128(), unit.leb128()
        files.append(os.path.join(folders[folder], name))
    end = unit.seek(0, io.SEEK_END)
    unit.seek(program)
    address, file, line = 0, 1, 1
    while unit.tell() < end:
        opcode = unit.number()
        if opcode >= first_special:
            steps, lines = divmod(opcode - first_special, line_range)
            address, line = address + steps * stride, line + line_base + lines
            yield address, (files[file], line)
        elif opcode == 0:
            extended = unit.read(unit.leb128())
            if extended[0] == _SET_ADDRESS:
                address = int.from_bytes(extended[1:], "little")
            elif extended[0] == _END_SEQUENCE:
                yield address, None
                address, file, line = 0, 1, 1
        elif opcode == _COPY:
            yield address, (files[file], line)
        elif opcode == _ADVANCE_PC:
            address += unit.leb128() * stride
        elif opcode == _ADVANCE_LINE:
            line += unit.leb128(signed=True)
        elif opcode == _SET_FILE:
            file = unit.leb128()
        elif opcode == _CONST_ADD_PC:
            address += (255 - first_special) // line_range * stride
        elif opcode == _FIXED_ADVANCE_PC:
            address += unit.number(2)
        else:
            for _ in range(operands[opcode - 1]):
                unit.leb128()
