"""Arguments that several subcommands take."""

import ast
import functools
import importlib.util
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gpu_pz._checks import one_of
from gpu_pz._registry import registered_by

Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
GameOptions = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An option of the game. May be repeated."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Opponents = Annotated[
    list[str] | None,
    typer.Option(
        "--opponent",
        metavar="TEAM=WHO",
        help="Hand a team to `random` or to a checkpoint. May be repeated.",
    ),
]
OtherEnv = Annotated[
    str | None,
    typer.Option("--env", help="An id or a Python file, in place of the checkpoint's game."),
]
Episodes = Annotated[int, typer.Option(help="How many episodes to score on.")]
Greedy = Annotated[bool, typer.Option("--greedy", help="Take the likeliest actions.")]

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def _pairs(settings: list[str] | None, flag: str) -> dict[str, str]:
    pairs = {}
    for setting in settings or ():
        name, equals, pairs[name] = setting.partition("=")
        if not equals:
            raise typer.BadParameter(f"write {setting!r} as NAME=VALUE", param_hint=flag)
    return pairs


def parse_opponents(settings: list[str] | None) -> dict[str, str]:
    return _pairs(settings, "--opponent")


def parse_options(settings: list[str] | None, flag: str = "--set") -> dict[str, Any]:
    """A value is a Python literal if it reads as one, and otherwise text."""
    options = {}
    for name, text in _pairs(settings, flag).items():
        try:
            options[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            options[name] = _WORDS.get(text.lower(), text)
    return options


def resolve_env(text: str) -> str:
    """The id that an ENV argument means: an id, `FILE.py`, or `FILE.py:ID` if it has several."""
    file, _, chosen = text.rpartition(":") if ".py:" in text else (text, "", "")
    if not file.endswith(".py"):
        return text
    ids = _run_file(Path(file).expanduser().resolve())
    if not ids:
        raise ValueError(f"{file} registers no environment. End it with gpu_pz.register(id, spec).")
    if len(ids) > 1 and not chosen:
        raise ValueError(f"{file} registers {', '.join(ids)}. Choose one, as in {file}:{ids[0]}")
    return one_of(f"environment in {file}:", chosen or ids[0], ids)


@functools.cache
def _run_file(path: Path) -> list[str]:
    """Imports a user's module, which may import its neighbours, and gives the ids it registers."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}")
    sys.path.append(str(path.parent))
    # The file's own name could be that of a module already in use.
    found = importlib.util.spec_from_file_location(f"_gpu_pz_user_{path.stem}", path)
    assert found
    assert found.loader
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    return registered_by(functools.partial(found.loader.exec_module, module))
