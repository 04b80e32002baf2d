"""The flag `--per-env`."""

from typing import Annotated, Any

import typer

from gpu_pz._cli.values import parse_value

PerEnvFlags = Annotated[
    list[str] | None,
    typer.Option(
        "--per-env",
        metavar="NAME=VALUE,VALUE",
        help="A parameter of the game, and the values that the envs take in turn. May be repeated.",
    ),
]


def parse_per_env(flags: list[str] | None) -> dict[str, Any]:
    per_env = {}
    for flag in flags or ():
        name, equals, text = flag.partition("=")
        if not equals:
            raise typer.BadParameter(f"write {flag!r} as NAME=VALUE,VALUE", param_hint="--per-env")
        # Here every comma parts two values, so 1,000 is not a count.
        is_flat = not text.lstrip().startswith(("[", "("))
        per_env[name] = (
            [parse_value(x.strip()) for x in text.split(",")] if is_flat else parse_value(text)
        )
    return per_env
