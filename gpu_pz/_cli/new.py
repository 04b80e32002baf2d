"""`gpu-pz new`."""

import importlib.metadata
import keyword
import re
import shlex
import sys
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from gpu_pz._files import user_path
from gpu_pz._registry import is_built_in

_TEMPLATES = Path(__file__).with_name("templates")
_FILES = ("NAME.py", "NAME.cuh", "test_NAME.py")


def _check_name(name: str) -> None:
    """It becomes the name of a module, which must not hide another."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name) or keyword.iskeyword(name):
        raise ValueError(
            f"{name!r} cannot name a Python module. Use up to 100 letters, digits and "
            "underscores, starting with a letter, as in coin_race."
        )
    if is_built_in(name):
        raise ValueError(f"{name} is a built-in environment. Choose another name.")
    installed = importlib.metadata.packages_distributions()
    if name in {"gpu_pz", "conftest", *sys.stdlib_module_names, *installed}:
        raise ValueError(f"{name}.py would clash with Python's module {name}. Choose another name.")


def new(
    name: Annotated[str, typer.Argument(help="Its id and file name. May follow a folder.")],
) -> None:
    """Write a small working environment of your own: NAME.py, NAME.cuh and a test."""
    target = user_path(name.removesuffix(".py"))
    _check_name(target.name)
    paths = {file: target.with_name(file.replace("NAME", target.name)) for file in _FILES}
    for path in paths.values():
        if path.exists() or path.is_symlink():
            raise FileExistsError(f"{path} exists, so nothing was written. Choose another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    for file, path in paths.items():
        template = Template((_TEMPLATES / f"{file}.txt").read_text("utf-8"))
        with path.open("x", encoding="utf-8") as output:
            output.write(template.substitute(name=target.name))
        print(f"Wrote {path}")
    module, _, test = (shlex.quote(str(path)) for path in paths.values())
    print(f"Next:\n  pytest {test}\n  gpu-pz bench {module}")
