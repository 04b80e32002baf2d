"""`gpu-pz list`."""

import json
import sys
from typing import Any

import rich
from rich.table import Table
from rich.text import Text

from gpu_pz._cli.arguments import AsJson
from gpu_pz._codegen.schema import Schema
from gpu_pz._registry import NEED_ROMS, default_options, list_envs, spec_of


def _describe(env_id: str) -> dict[str, Any]:
    schema = Schema(spec_of(env_id, {}))
    return {
        "id": env_id,
        "teams": {team.name: len(team.agents) for team in schema.teams},
        "observation_shape": schema.observation.shape,
        "observation_dtype": str(schema.observation.dtype),
        "actions": list(dict.fromkeys(str(team.action_space) for team in schema.teams)),
        "options": default_options(env_id),
    }


def list_games(as_json: AsJson = False) -> None:
    """List the environments. The JSON has their options too."""
    games, left_out = [], {}
    for env_id in list_envs():
        try:
            games.append(_describe(env_id))
        except ModuleNotFoundError as error:
            if env_id not in NEED_ROMS:
                raise
            left_out[env_id] = error
    if left_out:
        first, reason = next(iter(left_out.items()))
        print(f"{first} is left out, with {len(left_out) - 1} others. {reason}", file=sys.stderr)
    if as_json:
        print(json.dumps(games, indent=2))
        return
    table = Table(box=None)
    table.add_column("Id", no_wrap=True)
    for heading in ("Agents", "Observation", "Actions"):
        table.add_column(heading)
    for game in games:
        table.add_row(
            game["id"],
            ", ".join(f"{size} {team}" for team, size in game["teams"].items()),
            f"{'x'.join(map(str, game['observation_shape']))} {game['observation_dtype']}",
            Text(", ".join(game["actions"])),
        )
    rich.print(table)
