"""An author's names become source code, so they may be nothing but identifiers."""

import re
from typing import Any

_IDENTIFIER = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*")
# Those of C++17, which both devices build.
_KEYWORDS = re.compile(
    """alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char16_t
    |char32_t|class|compl|const|const_cast|constexpr|continue|decltype|default|delete|do|double
    |dynamic_cast|else|enum|explicit|export|extern|false|float|for|friend|goto|if|inline|int|long
    |mutable|namespace|new|noexcept|not|not_eq|nullptr|operator|or|or_eq|private|protected|public
    |register|reinterpret_cast|return|short|signed|sizeof|static|static_assert|static_cast|struct
    |switch|template|this|thread_local|throw|true|try|typedef|typeid|typename|union|unsigned|using
    |virtual|void|volatile|wchar_t|while|xor|xor_eq""",
    re.VERBOSE,
)


def is_name(name: Any) -> bool:
    return isinstance(name, str) and bool(_IDENTIFIER.fullmatch(name) and not _is_keyword(name))


def check_name(name: Any, what: str) -> str:
    if isinstance(name, str) and _is_keyword(name):
        raise ValueError(f"{name!r} cannot name a {what}, since it is a keyword of C++")
    if not is_name(name):
        raise ValueError(
            f"{name!r} cannot name a {what}: use letters, digits and single underscores"
        )
    return str(name)


def _is_keyword(name: str) -> bool:
    return bool(_KEYWORDS.fullmatch(name))
