"""Turns a game's scoring formulas into the table that raw_kernels/atari/scoring.cuh works through.

Formulas are assignments in Python's syntax, over 32-bit ints, made in order after each frame.

- `xB8` is the byte of RAM at that address, and `x10B6` is one of the cartridge's RAM.
- `mode` is the number of the game's mode.
- Any other name is remembered from frame to frame, so until it is assigned it has its last value.
- `score = ...` also makes `reward` the change in the score. `reward` is 0 as each frame begins.
- Further players have `score2` and `reward2` and so on, and `out` has a bit for each who is out.
- `bcd(xB8, xB9)` reads two decimal digits from each byte, highest first. A digit may be above 9.
- `digits(x84, x83)` reads one from the low half of each byte, where 10 is a blank and counts as 0.
- `decimal(d >> 3 for d in (x83, x85))` reads digits that are stored in any other way.
- `count(0, x9A, xD9)` is how many of the bytes from one address to another have that value.
- `pieces(-1, x80, x9B)` adds up the sizes of the signed bytes there that have that sign.
"""

import ast
import re
import textwrap
from collections.abc import Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

_OUTCOMES = ("reward", "score", "lives", "over", "lives_when_over")
_MOST_ROWS = 128
_MOST_SAVED = 3
_MOST_REMEMBERED = 5

# These two are in the order of scoring.cuh's.
_Do = IntEnum(
    "_Do",
    "STOP LOAD SAVE STORE SCORE SKIP SKIP_IF SKIP_UNLESS ADD SUBTRACT MULTIPLY DIVIDE REMAINDER"
    " MASK SHIFT MIN MAX EQUAL UNEQUAL LESS AT_MOST GREATER AT_LEAST BCD DIGIT COUNT PIECES",
    start=0,
)
_From = IntEnum("_From", "NUMBER RAM TALLY SAVED", start=0)

_OPERATORS = {
    ast.Add: "ADD",
    ast.Sub: "SUBTRACT",
    ast.Mult: "MULTIPLY",
    ast.FloorDiv: "DIVIDE",
    ast.Mod: "REMAINDER",
    ast.BitAnd: "MASK",
    ast.RShift: "SHIFT",
    ast.Eq: "EQUAL",
    ast.NotEq: "UNEQUAL",
    ast.Lt: "LESS",
    ast.LtE: "AT_MOST",
    ast.Gt: "GREATER",
    ast.GtE: "AT_LEAST",
}

_Row = tuple[int, int, int]


def by_game(text: str) -> dict[str, str]:
    """The formulas that are indented under each game's name."""
    found = re.findall(r"^(\w+)\n((?: .*\n)+)", text, re.MULTILINE)
    return {game: textwrap.dedent(formulas) for game, formulas in found}


def tally_size(players: int) -> int:
    return len(_outcomes(players)) + _MOST_REMEMBERED


def _outcomes(players: int) -> list[str]:
    """In the order of scoring.cuh's."""
    further = [f"{name}{n}" for n in range(2, players + 1) for name in ("reward", "score")]
    return [*_OUTCOMES, *["out"] * (players > 1), *further]


def tabulate(
    formulas: str, at_first: Mapping[str, int], mode: int, players: int = 1
) -> NDArray[np.int32]:
    """A row for each tally with its first value, and then the formulas as a row an operation."""
    writer, size = _Writer(formulas, mode, players), tally_size(players)
    rows = [_row("LOAD", at_first.get(name, 0)) for name in writer.names]
    rows += [_row("LOAD")] * (size - len(rows))
    rows += writer.statements(writer.body)
    if len(writer.names) > size or len(rows) >= _MOST_ROWS:
        raise ValueError(f"These formulas do not fit the table: {formulas}")
    return np.array(rows + [_row("STOP")] * (_MOST_ROWS - len(rows)), np.int32)


def _row(operation: str, operand: int = 0, source: str = "NUMBER") -> _Row:
    return _Do[operation], _From[source], operand


def _place(address: str) -> int:
    if not re.fullmatch("x(10)?[89A-F][0-9A-F]", address):
        raise ValueError(f"Not an address in RAM: {address}")
    return int(address[1:], 16) - 0x80


class _Writer:
    def __init__(self, formulas: str, mode: int, players: int) -> None:
        self.body = ast.parse(formulas).body
        self.mode = mode
        self.saved = 0
        self.place: ast.expr | None = None
        assigned = [
            node.id
            for statement in self.body
            for node in ast.walk(statement)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id != "d"
        ]
        self.names = list(dict.fromkeys([*_outcomes(players), *assigned]))

    def statements(self, body: list[ast.stmt]) -> list[_Row]:
        return [row for statement in body for row in self.statement(statement)]

    def statement(self, node: ast.stmt) -> list[_Row]:
        match node:
            case ast.Assign([ast.Name(name)], value):
                operation = "SCORE" if re.fullmatch("score[234]?", name) else "STORE"
                return [*self.value(value), _row(operation, self.names.index(name))]
            case ast.If(test, body, otherwise):
                return self.choice(test, self.statements(body), self.statements(otherwise))
        raise ValueError(f"Not a formula: {ast.unparse(node)}")

    def choice(self, test: ast.expr, then: list[_Row], otherwise: list[_Row]) -> list[_Row]:
        if otherwise:
            then = [*then, _row("SKIP", len(otherwise))]
        return [*self.value(test), _row("SKIP_UNLESS", len(then)), *then, *otherwise]

    def value(self, node: ast.expr) -> list[_Row]:
        """Rows that leave the expression's value in hand."""
        if operand := self.operand(node):
            return [_row("LOAD", *operand)]
        match node:
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self.value(left) + self.apply(_OPERATORS[type(operator)], right)
            case ast.UnaryOp(ast.USub(), inner):
                return [*self.value(inner), _row("MULTIPLY", -1)]
            case ast.UnaryOp(ast.Not(), inner):
                return [*self.value(inner), _row("EQUAL", 0)]
            case ast.IfExp(test, then, otherwise):
                return self.choice(test, self.value(then), self.value(otherwise))
            case ast.BoolOp(operator, [*earlier, last]):
                skip = "SKIP_IF" if isinstance(operator, ast.Or) else "SKIP_UNLESS"
                rows = self.value(last)
                for term in reversed(earlier):
                    rows = [*self.value(term), _row(skip, len(rows)), *rows]
                return rows
            case ast.Call(ast.Name("min" | "max" as name), [left, right]):
                return self.value(left) + self.apply(name.upper(), right)
            case ast.Call(ast.Name("bcd" | "digits" as name), places):
                append = "BCD" if name == "bcd" else "DIGIT"
                return [_row("LOAD"), *(row for at in places for row in self.apply(append, at))]
            case ast.Call(ast.Name("count" | "pieces" as name), [kind, ast.Name(a), ast.Name(b)]):
                return [*self.value(kind), _row(name.upper(), _place(a) << 16 | _place(b))]
            case ast.Call(
                ast.Name("decimal"),
                [ast.GeneratorExp(digit, [ast.comprehension(ast.Name("d"), ast.Tuple(places))])],
            ):
                rows = [_row("LOAD")]
                for self.place in places:
                    rows += [_row("MULTIPLY", 10), *self.apply("ADD", digit)]
                return rows
        raise ValueError(f"Not a formula: {ast.unparse(node)}")

    def apply(self, operation: str, right: ast.expr) -> list[_Row]:
        """Rows that combine the value in hand with another."""
        if operand := self.operand(right):
            return [_row(operation, *operand)]
        if self.saved == _MOST_SAVED:
            raise ValueError(f"Nested too deeply: {ast.unparse(right)}")
        self.saved += 1
        rows = self.value(right)
        self.saved -= 1
        return [_row("SAVE"), *rows, _row(operation, source="SAVED")]

    def operand(self, node: ast.expr) -> tuple[int, str] | None:
        """The expression as a row's operand and source, if it is that simple."""
        match node:
            case ast.Constant(int(number)):
                return number, "NUMBER"
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return -number, "NUMBER"
            case ast.Name("d") if self.place:
                return self.operand(self.place)
            case ast.Name("mode"):
                return self.mode, "NUMBER"
            case ast.Name(name) if name.startswith("x"):
                return _place(name), "RAM"
            case ast.Name(name):
                return self.names.index(name), "TALLY"
        return None
