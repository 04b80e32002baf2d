"""A Spec's rules, which are a file or text, and the lines of them that messages show."""

import os
import re
from pathlib import Path

from gpu_pz._spec import Spec

TEXT_NAME = "<rules>"
"""Stands where a file's name would, for rules that are given as text."""

_DIAGNOSTIC = re.compile(rf"{TEXT_NAME}:(\d+):\d+: (?:fatal error|error|warning|note):")


def rules_text(spec: Spec) -> str | None:
    """None if the rules are a file."""
    rules = spec.rules
    if not isinstance(rules, str) or os.path.isfile(rules):
        return None
    if "\n" in rules:
        return rules.removeprefix("\ufeff").replace("\r\n", "\n")
    if re.search(r"[{;]|#\s*include", rules) and not rules.endswith(".cuh"):
        raise ValueError(
            f"The rules of {spec.name} look like source, but a string of one line is taken for a "
            f"path, and there is no file {rules[:60]!r}. Add a line break to it."
        )
    return None


def source_line(spec: Spec, file: str, number: int) -> str:
    """Empty if there is no such line to show."""
    try:
        text = (rules_text(spec) or "") if file == TEXT_NAME else Path(file).read_text("utf-8-sig")
        return text.split("\n")[number - 1].strip()
    except (OSError, IndexError, UnicodeError):
        return ""


def quote(spec: Spec, file: str, number: int) -> str:
    """A line's place, and under that its text."""
    return f"{file}:{number}\n    {source_line(spec, file, number)}".rstrip()


def with_lines_shown(spec: Spec, log: str) -> str:
    """g++ reads a line from its file in order to show it, and text has no file."""
    lines, shown = log.split("\n"), []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        shown.append(line)
        if found := _DIAGNOSTIC.match(line):
            text = source_line(spec, TEXT_NAME, int(found[1]))
            if text not in following:
                shown.append(f"{found[1]:>5} | {text}")
    if TEXT_NAME in log and "missing terminating" in log:
        shown.append('If the rules have a \\n in a string, write them as a raw string: r"""...""".')
    return "\n".join(shown)
