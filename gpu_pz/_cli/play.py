"""`gpu-pz play`."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from gpu_pz import Env, TimeStep, make
from gpu_pz._cli.arguments import GameOptions, Greedy, parse_options, resolve_env
from gpu_pz._cli.playing.keys import bindings_of
from gpu_pz._cli.playing.match import Match
from gpu_pz.options import one_of, real_number

_SLOWEST, _FASTEST = 0.1, 120


def play(
    game: Annotated[str, typer.Argument(help="An id or a Python file.")],
    checkpoint: Annotated[
        Path | None,
        typer.Option("--with", help="A checkpoint to play the other seats, which are else random."),
    ] = None,
    seat: Annotated[
        str | None, typer.Option(help="The agent that you play; the first by default.")
    ] = None,
    settings: GameOptions = None,
    seed: Annotated[int, typer.Option(help="Seeds the episodes and the others' actions.")] = 0,
    fps: Annotated[
        float | None, typer.Option(help="Steps a second; the game's own by default.")
    ] = None,
    greedy: Greedy = False,
) -> None:
    """Take a seat in a game, by keyboard."""
    how: dict[str, Any] = {"device": "cpu", "autoreset": "disabled"}
    how["options"], policy = parse_options(settings), None
    if checkpoint:
        from gpu_pz.train import Policy

        policy = Policy.load(checkpoint)
    elif greedy:
        raise typer.BadParameter("--greedy needs a checkpoint, given by --with")
    game = resolve_env(game)
    with policy.make_env(1, game, **how) if policy else make(game, **how) as env:
        seat = env.agents[0] if seat is None else one_of("seat", seat, env.agents)
        bindings = bindings_of(env, seat)
        if env.spec.draw is None:
            raise ValueError(f"{env.spec.name} cannot be played: its Spec has no `draw`")
        fps = env.spec.render_fps if fps is None else real_number("--fps", fps, _SLOWEST, _FASTEST)
        match = Match(env, seat, _others(policy, env, seat, seed, greedy), seed)

        from gpu_pz._cli.playing.loop import Loop  # pygame is optional
        from gpu_pz._cli.playing.window import Window

        with closing(Window(env.spec.name)) as window:
            Loop(match, bindings, window, fps).run()


def _others(policy: Any, env: Env, seat: str, seed: int, greedy: bool) -> Callable[[TimeStep], Any]:
    if policy is None:
        return lambda _: env.sample_actions()
    teams = [team for team in env.teams if team in policy.teams]
    if [agent for team in teams for agent in env.teams[team]] == [seat]:
        raise ValueError(f"The checkpoint plays only {seat}, which is your seat. Leave --with out.")
    # Otherwise the partners that it was trained with would keep their seats.
    itself = dict.fromkeys(teams, policy)
    player: Callable[[TimeStep], Any] = policy.player(
        env, opponents=itself, seed=seed, greedy=greedy
    )
    return player
