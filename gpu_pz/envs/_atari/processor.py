"""The 6502's documented instructions, as the table that processor.cuh decodes them by."""

import numpy as np
from numpy.typing import NDArray

# Each mode with its length in bytes. A branch's offset is an immediate operand.
_MODES = {
    "IMPLIED": 1,
    "IMMEDIATE": 2,
    "ZERO_PAGE": 2,
    "ZERO_PAGE_X": 2,
    "ZERO_PAGE_Y": 2,
    "ABSOLUTE": 3,
    "ABSOLUTE_X": 3,
    "ABSOLUTE_Y": 3,
    "INDIRECT_X": 2,
    "INDIRECT_Y": 2,
    "INDIRECT": 3,
    "PULLED": 1,
    "VECTORED": 1,
}

# An operation's opcode and cycles in each of the first ten modes.
_READS = """
LDA  .     A9:2  A5:3  B5:4  .     AD:4  BD:4  B9:4  A1:6  B1:5
LDX  .     A2:2  A6:3  .     B6:4  AE:4  .     BE:4  .     .
LDY  .     A0:2  A4:3  B4:4  .     AC:4  BC:4  .     .     .
AND  .     29:2  25:3  35:4  .     2D:4  3D:4  39:4  21:6  31:5
ORA  .     09:2  05:3  15:4  .     0D:4  1D:4  19:4  01:6  11:5
EOR  .     49:2  45:3  55:4  .     4D:4  5D:4  59:4  41:6  51:5
ADC  .     69:2  65:3  75:4  .     6D:4  7D:4  79:4  61:6  71:5
SBC  .     E9:2  E5:3  F5:4  .     ED:4  FD:4  F9:4  E1:6  F1:5
CMP  .     C9:2  C5:3  D5:4  .     CD:4  DD:4  D9:4  C1:6  D1:5
CPX  .     E0:2  E4:3  .     .     EC:4  .     .     .     .
CPY  .     C0:2  C4:3  .     .     CC:4  .     .     .     .
BIT  .     .     24:3  .     .     2C:4  .     .     .     .
"""
_MODIFIES = """
ASL  .     .     06:5  16:6  .     0E:6  1E:7  .     .     .
ROL  .     .     26:5  36:6  .     2E:6  3E:7  .     .     .
LSR  .     .     46:5  56:6  .     4E:6  5E:7  .     .     .
ROR  .     .     66:5  76:6  .     6E:6  7E:7  .     .     .
DEC  .     .     C6:5  D6:6  .     CE:6  DE:7  .     .     .
INC  .     .     E6:5  F6:6  .     EE:6  FE:7  .     .     .
"""
_STORES_AND_JUMPS = """
STA  .     .     85:3  95:4  .     8D:4  9D:5  99:5  81:6  91:6
STX  .     .     86:3  .     96:4  8E:4  .     .     .     .
STY  .     .     84:3  94:4  .     8C:4  .     .     .     .
JMP  .     .     .     .     .     4C:3  .     .     .     .
JSR  .     .     .     .     .     20:6  .     .     .     .
"""
_IN_ONE_MODE = {
    "IMPLIED": """
        TAX AA:2  TAY A8:2  TXA 8A:2  TYA 98:2  TSX BA:2  TXS 9A:2
        INX E8:2  INY C8:2  DEX CA:2  DEY 88:2
        ASL_A 0A:2  ROL_A 2A:2  LSR_A 4A:2  ROR_A 6A:2
        PHA 48:3  PHP 08:3  NOP EA:2
        CLC 18:2  SEC 38:2  CLD D8:2  SED F8:2  CLI 58:2  SEI 78:2  CLV B8:2
    """,
    "IMMEDIATE": "BPL 10:2  BMI 30:2  BVC 50:2  BVS 70:2  BCC 90:2  BCS B0:2  BNE D0:2  BEQ F0:2",
    "INDIRECT": "JMP 6C:5",
    # PLA is a load from the stack.
    "PULLED": "LDA 68:4  PLP 28:4  RTS 60:6  RTI 40:6",
    "VECTORED": "BRK 00:7",
}
# The bytes that these read. Any other that reads takes one.
_LONG_READS = {"RTS": 2, "RTI": 3, "BRK": 2}


def _instructions() -> list[tuple[str, str, str, int]]:
    """Each one's operation, mode, opcode and cycles, and the bytes of its operand in memory."""
    found = []
    for sheet in (_READS, _MODIFIES, _STORES_AND_JUMPS):
        for operation, *cells in map(str.split, sheet.strip().splitlines()):
            for mode, cell in zip(_MODES, cells, strict=False):
                reads = sheet is not _STORES_AND_JUMPS and mode != "IMMEDIATE"
                found += [(operation, mode, cell, int(reads))] * (cell != ".")
    for mode, text in _IN_ONE_MODE.items():
        words = text.split()
        for operation, cell in zip(words[::2], words[1::2], strict=True):
            found.append((operation, mode, cell, _LONG_READS.get(operation, int(mode == "PULLED"))))
    return found


INSTRUCTIONS = _instructions()
_OPERATIONS = list(dict.fromkeys(operation for operation, *_ in INSTRUCTIONS))
CONSTANTS = {
    **{name: number for names in (_MODES, _OPERATIONS) for number, name in enumerate(names)},
    "LAST_PURE_READ": _OPERATIONS.index("BIT"),
}


def opcode_table() -> NDArray[np.uint32]:
    """An undocumented opcode, which no game runs, does nothing."""
    table = np.zeros(256, np.uint32)
    for operation, mode, cell, reads in INSTRUCTIONS:
        opcode, cycles = (int(number, 16) for number in cell.split(":"))
        what = CONSTANTS[mode] | CONSTANTS[operation] << 8
        table[opcode] = what | cycles << 16 | _MODES[mode] << 19 | reads << 21 | opcode << 23
    return np.where(table, table, table[0xEA])
