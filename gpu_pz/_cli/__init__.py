"""The `gpu-pz` command. Each subcommand has a module of its own."""

import sys

import typer
from rich.console import Console

from gpu_pz._cli import bench, check, crossplay, evaluate, listing, new, play, render, train

app = typer.Typer(
    help="Thousands of RL games per CUDA launch.", no_args_is_help=True, add_completion=False
)
app.command("list")(listing.list_games)
app.command("bench")(bench.bench)
app.command("new")(new.new)
app.command("check")(check.check)
app.command("train")(train.train)
app.command("eval")(evaluate.evaluate)
app.command("crossplay")(crossplay.crossplay)
app.command("render")(render.render)
app.command("play")(play.play)


def main() -> None:
    try:
        app(prog_name="gpu-pz")
    except (ValueError, TypeError, RuntimeError, OSError, MemoryError, ImportError) as error:
        Console(stderr=True).print(f"Error: {error}", style="red", markup=False, soft_wrap=True)
        sys.exit(1)
