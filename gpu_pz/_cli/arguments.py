"""Arguments that several subcommands take."""

import ast
from typing import Annotated, Any

import typer

Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
GameOptions = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An option of the game. May be repeated."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_options(settings: list[str] | None) -> dict[str, Any]:
    """A value is a Python literal if it reads as one, and otherwise text."""
    options = {}
    for setting in settings or ():
        name, equals, text = setting.partition("=")
        if not equals:
            raise typer.BadParameter(f"write {setting!r} as NAME=VALUE", param_hint="--set")
        try:
            options[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            options[name] = _WORDS.get(text.lower(), text)
    return options
