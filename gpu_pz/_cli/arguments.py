"""Arguments that several subcommands take."""

import functools
import importlib.util
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gpu_pz._cli.values import parse_count, parse_value
from gpu_pz._files import user_path
from gpu_pz._registry import registered_by
from gpu_pz.options import one_of


def count_option(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, parser=parse_count, metavar="COUNT")


Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
GameOptions = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An option of the game. May be repeated."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
OpponentFlags = Annotated[
    list[str] | None,
    typer.Option(
        "--opponent",
        metavar="TEAM=WHO",
        help="Hand a team or an agent to `random` or to a checkpoint. With a folder of several, or "
        "commas between them, each episode draws one. May be repeated.",
    ),
]
OtherEnv = Annotated[
    str | None,
    typer.Option("--env", help="An id or a Python file, in place of the checkpoint's game."),
]
Episodes = Annotated[int, count_option(help="How many episodes to score on.")]
Greedy = Annotated[bool, typer.Option("--greedy", help="Take the likeliest actions.")]


def _pairs(settings: list[str] | None, flag: str) -> dict[str, str]:
    pairs = {}
    for setting in settings or ():
        name, equals, pairs[name] = setting.partition("=")
        if not equals:
            raise typer.BadParameter(f"write {setting!r} as NAME=VALUE", param_hint=flag)
    return pairs


def parse_opponents(settings: list[str] | None) -> dict[str, Any]:
    """Commas part a list, unless the whole is a path: a sweep's folders have them."""
    opponents: dict[str, Any] = {}
    for name, text in _pairs(settings, "--opponent").items():
        is_list = "," in text and not os.path.exists(user_path(text))
        opponents[name] = (
            [part.strip() for part in text.split(",") if part.strip()] if is_list else text
        )
    return opponents


def parse_options(settings: list[str] | None, flag: str = "--set") -> dict[str, Any]:
    return {name: parse_value(text) for name, text in _pairs(settings, flag).items()}


def resolve_env(text: str) -> str:
    """The id that an ENV argument means: an id, `FILE.py`, or `FILE.py:ID` if it has several."""
    file, _, chosen = text.rpartition(":") if ".py:" in text else (text, "", "")
    if not file.endswith(".py"):
        return text
    ids = _run_file(user_path(file).resolve())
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
