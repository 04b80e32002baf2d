"""Finds whether rules use the engine's printf and assert (engine/messages.cuh)."""

import re
from dataclasses import dataclass

_NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]*|[^'\\\n])'""")
_HEADERS = {"printf": r"cstdio|stdio\.h", "assert": r"cassert|assert\.h"}


@dataclass(frozen=True)
class Messages:
    """What the engine supplies. It never supplies a name that the rules declare for themselves."""

    prints: bool = False
    asserts: bool = False
    needs_cudas_assert: bool = False

    @classmethod
    def of(cls, rules: str) -> "Messages":
        if "printf" not in rules and "assert" not in rules:
            return cls()
        code = _NOT_CODE.sub(" ", rules)
        prints, asserts = (
            _is_called(name, code) and not _is_their_own(name, code)
            for name in ("printf", "assert")
        )
        # Rules may have made one for the CPU alone.
        for_the_cpu = _is_their_own("assert", code) and bool(re.search(r"#\s*if", code))
        return cls(prints, asserts, for_the_cpu)

    def switches(self) -> list[str]:
        return [
            f"#define GPZ_PRINTS {self.prints:d}",
            f"#define GPZ_ASSERTS {self.asserts:d}",
            *([] if self.needs_cudas_assert else ["#undef assert"]),
        ]


def _is_called(name: str, code: str) -> bool:
    return bool(re.search(rf"\b{name}\s*\(|#\s*define\s+\w+[ \t]+{name}\b", code))


def _is_their_own(name: str, code: str) -> bool:
    signs = (
        rf"#\s*include\s*<(?:{_HEADERS[name]})>",
        rf"#\s*define\s+{name}\b",
        rf"^(?![ \t]*#).*?\b(?!(?:else|do|return)\b)\w+[ \t]*[ \t&*>][ \t]*{name}\s*[(={{]",
        rf"\b(?:void|bool|int|auto)\s+{name}\s*\(",
        rf"(?:\.|->|::)\s*{name}\s*\(",
    )
    return any(re.search(sign, code, re.MULTILINE) for sign in signs)
