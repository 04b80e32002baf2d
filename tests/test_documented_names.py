"""The manual documents each public name, as that name of its owner."""

import ast
import dataclasses
import importlib.util
import inspect
import pkgutil
import re
import symtable
from pathlib import Path

import pytest

import gpu_pz
from tests.helpers import ROOT

CLASSES = ("Attribute", "Env", "TimeStep", "Spec", "Field", "Param", "Team", "drawing.Canvas")
OF_EVERY_DROP_IN = ("env", "parallel_env", "raw_env")
# Their libraries are in the environment of `make test-trainers` alone.
TESTED_APART = ("gpu_pz.wrappers.benchmarl",)
# What a page calls an owner. Elsewhere, `env` may be anybody's.
SHORT_NAMES = {
    "api.md": {"env": "Env", "canvas": "Canvas"}
    | {module: f"gpu_pz.{module}" for module in ("drawing", "options")}
}


def public_names(name):
    """A module's `__all__`, or else what it defines. What it merely imports is another module's."""
    if name in TESTED_APART:
        source = Path(importlib.util.find_spec(name).origin).read_text("utf-8")
        return ast.literal_eval(re.search(r"^__all__ = (\[.*?\])", source, re.M | re.S)[1])
    module = importlib.import_module(name)
    if hasattr(module, "__all__"):
        return module.__all__
    symbols = symtable.symtable(inspect.getsource(module), module.__name__, "exec").get_symbols()
    defined = [symbol.get_name() for symbol in symbols if symbol.is_assigned()]
    return [name for name in defined if not name.startswith("_")]


def leading_names(text):
    """The dotted name that each code span starts with."""
    spans = re.findall(r"`([^`]+)`", text)
    return [found[0] for span in spans if (found := re.match(r"\w+(\.\w+)*", span))]


def documented(page, short_names):
    """A name counts as `owner.name` in prose, or in a table's column that its owner heads.

    So does a field in its class's signature. An example only uses a name, so it does not count.
    """
    prose = re.sub(r"^```.*?^```", "", page, flags=re.DOTALL | re.MULTILINE)
    names = leading_names(prose)
    for kind, parameters in re.findall(r"`gpu_pz\.([A-Z]\w+)\((.*?)\)`", prose):
        names += [f"{kind}.{name}" for name in re.findall(r"(?:^|, )(\w+)", parameters)]
    for table in re.findall(r"(?:^\|.*\n?)+", prose, re.MULTILINE):
        rows = [re.split(r"(?<!\\)\|", row) for row in table.splitlines()]
        for heading, *cells in zip(*rows, strict=False):
            members = leading_names(" ".join(cells))
            names += [f"{owner}.{name}" for owner in leading_names(heading) for name in members]
    parts = (name.partition(".") for name in names)
    return {short_names.get(first, first) + dot + rest for first, dot, rest in parts}


def test_every_public_name_is_in_the_manual():
    manual = set()
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        manual |= documented(page.read_text("utf-8"), SHORT_NAMES.get(page.name, {}))
    names = set()
    modules = [found.name for found in pkgutil.walk_packages(gpu_pz.__path__, "gpu_pz.")]
    for module in ["gpu_pz", *modules]:
        if "._" not in module:
            # The drop-in modules are documented together, and each by its id.
            owner = re.sub(r"(?<=^gpu_pz\.envs\.)\w+_v\d+$", "ID", module)
            for name in public_names(module):
                names.add(f"{owner if name in OF_EVERY_DROP_IN else module}.{name}")
            if owner != module:
                names.add(module.rpartition(".")[2])
    for kind in (pkgutil.resolve_name(f"gpu_pz.{name}") for name in CLASSES):
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
        members = [*vars(kind), *(field.name for field in fields)]
        names |= {f"{kind.__name__}.{name}" for name in members if not name.startswith("_")}
    assert not sorted(names - manual)


@pytest.mark.parametrize(
    ("page", "counts"),
    [
        ("Call `Env.save(path)`.", True),
        ("Call `env.save`.", True),
        ("| `Env` | Does |\n|---|---|\n| `load`, `save(path)` | It. |", True),
        ("`gpu_pz.Env(size, save=())`", True),
        ("`gpu_pz.Env(size=save)`", False),
        ("An Env can save, as Env.save does.", False),
        ("An `Env` has `save`.", False),
        ("Call `Trainer.save(path)` or `env.saved`.", False),
        ("| `Trainer` | Does |\n|---|---|\n| `save(path)` | As an `Env`. |", False),
        ("| `Env` | Does |\n|---|---|\n| `load` | Undoes `save`. |", False),
        ("```python\nenv.save(path)  # `env.save`\n```", False),
    ],
)
def test_a_word_counts_only_as_a_name_of_its_owner(page, counts):
    assert ("Env.save" in documented(page, {"env": "Env"})) is counts
