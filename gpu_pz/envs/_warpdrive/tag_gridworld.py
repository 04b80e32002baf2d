"""WarpDrive's tag on a grid."""

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from gpu_pz import Field, Param, Spec, Values
from gpu_pz.envs._rules import RULES
from gpu_pz.envs._warpdrive import attributes, options
from gpu_pz.options import flag, step_limit, whole_number

_MOST_TAGGERS = 4000
# A squared distance must fit in 32 bits.
_LONGEST_GRID = 30_000
_KEYS = (": stay", "right: go right", "left: go left", "up: go up", "down: go down")


def _draw(values: Values) -> NDArray[np.uint8]:
    from gpu_pz.envs._warpdrive.drawing import draw_gridworld

    return draw_gridworld(values)


def spec(
    num_taggers: int = 10,
    grid_length: int = 10,
    episode_length: int | None = 100,
    starting_location_x: ArrayLike | None = None,
    starting_location_y: ArrayLike | None = None,
    seed: int | None = None,
    wall_hit_penalty: float = 0.1,
    tag_reward_for_tagger: float = 10.0,
    tag_penalty_for_runner: float = 2.0,
    step_cost_for_tagger: float = 0.01,
    use_full_observation: bool = True,
    env_backend: None = None,
) -> Spec:
    """Taggers chase one runner over a grid."""
    options.refuse_backend(env_backend)
    num_agents = whole_number("num_taggers", num_taggers, 1, _MOST_TAGGERS) + 1
    grid_length = whole_number("grid_length", grid_length, 1, _LONGEST_GRID)
    full = flag("use_full_observation", use_full_observation)
    starts = options.starting_locations(starting_location_x, starting_location_y, num_agents)
    for axis, cells in zip("xy", starts.values(), strict=True):
        if len(off_grid := np.setdiff1d(cells, np.arange(grid_length + 1))):
            raise ValueError(
                f"starting_location_{axis} must hold whole numbers from 0 to {grid_length}, "
                f"not {off_grid[0]:g}"
            )
    observations = spaces.Box(0, 1, (4 * num_agents + 1 if full else 6,), np.float32)
    return Spec(
        name="tag_gridworld_v0",
        rules=RULES / "warpdrive" / "tag_gridworld.cuh",
        teams=options.teams(num_agents - 1, 1, observations, spaces.Discrete(5)),
        state=dict.fromkeys(["loc_x", "loc_y"], Field((num_agents,), np.int32, 0, _LONGEST_GRID)),
        constants={"FULL_OBSERVATION": full, "LOCATIONS_GIVEN": starting_location_x is not None},
        params={
            "grid_length": Param(grid_length, 1, _LONGEST_GRID),
            **options.bounded(
                wall_hit_penalty=wall_hit_penalty,
                tag_reward_for_tagger=tag_reward_for_tagger,
                tag_penalty_for_runner=tag_penalty_for_runner,
                step_cost_for_tagger=step_cost_for_tagger,
            ),
        },
        tables={name: cells.astype(np.int32) for name, cells in starts.items()},
        time_limit=step_limit("episode_length", episode_length),
        last_step="terminated",
        finite_horizon=True,
        default_seed=options.first_seed(seed),
        attributes=attributes.gridworld,
        draw=_draw,
        render_fps=5,
        keys={key: action for action, key in enumerate(_KEYS)},
        training={"total_steps": 1_000_000, "num_envs": 128, "gamma": 0.95},
    )
