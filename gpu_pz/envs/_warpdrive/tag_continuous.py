"""WarpDrive's continuous tag."""

import functools
import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from gpu_pz import Field, Spec, Values
from gpu_pz.envs._rules import RULES
from gpu_pz.envs._warpdrive import attributes, options
from gpu_pz.options import flag, real_number, step_limit, whole_number

# Neighbours are stored as 16-bit indices.
_MOST_OF_A_KIND = 30_000
_MOST_NEIGHBOURS = 256
# One env's full observations then take a gigabyte.
_MOST_FULLY_OBSERVED = 6000
_MOST_LEVELS = 10_000
_VALUES_AN_AGENT = 7


def _levels(what: str, low: Any, high: Any, count: Any) -> NDArray[np.float32]:
    """What each action adds. Action 0 adds nothing."""
    first = np.float32(real_number(f"min_{what}", low))
    last = np.float32(real_number(f"max_{what}", high))
    count = whole_number(f"num_{what}_levels", count, high=_MOST_LEVELS)
    if count < 2:
        return np.array([0, *[first] * count], np.float32)
    # NumPy 2's linspace, spelled out: NumPy 1's works in float64, and would give another game.
    step = (last - first) / np.float32(count - 1)
    return np.array([0, *(np.arange(count - 1, dtype=np.float32) * step + first), last], np.float32)


def _keys(accelerations: NDArray[np.float32], turns: NDArray[np.float32]) -> dict[str, Any]:
    """Each arrow is the level nearest a third of the strongest that way, if there is any."""
    keys = {": carry on": [0, 0]}
    for name, part, sign in [
        ("up: speed up", 0, 1),
        ("down: slow down", 0, -1),
        ("left: turn left", 1, 1),
        ("right: turn right", 1, -1),
    ]:
        levels = sign * (accelerations, turns)[part]
        if levels.max() > 0:
            keys[name] = [0, 0]
            keys[name][part] = int(
                np.where(levels > 0, abs(levels - levels.max() / 3), np.inf).argmin()
            )
    return keys


def _draw(values: Values, num_taggers: int) -> NDArray[np.uint8]:
    from gpu_pz.envs._warpdrive.drawing import draw_continuous

    return draw_continuous(values, num_taggers)


def spec(
    num_taggers: int = 1,
    num_runners: int = 10,
    grid_length: float = 10.0,
    episode_length: int | None = 100,
    starting_location_x: ArrayLike | None = None,
    starting_location_y: ArrayLike | None = None,
    starting_directions: ArrayLike | None = None,
    seed: int | None = None,
    max_speed: float = 1.0,
    skill_level_runner: float = 1.0,
    skill_level_tagger: float = 1.0,
    max_acceleration: float = 1.0,
    min_acceleration: float = -1.0,
    max_turn: float = math.pi / 2,
    min_turn: float = -math.pi / 2,
    num_acceleration_levels: int = 10,
    num_turn_levels: int = 10,
    edge_hit_penalty: float = 0.0,
    use_full_observation: bool = True,
    num_other_agents_observed: int = 2,
    tagging_distance: float = 0.01,
    tag_reward_for_tagger: float = 1.0,
    step_penalty_for_tagger: float = 0.0,
    tag_penalty_for_runner: float = -1.0,
    step_reward_for_runner: float = 0.0,
    end_of_game_reward_for_runner: float = 1.0,
    runner_exits_game_after_tagged: bool = True,
    env_backend: None = None,
) -> Spec:
    """Taggers chase runners around a square, and tagged runners leave."""
    options.refuse_backend(env_backend)
    num_taggers = whole_number("num_taggers", num_taggers, 1, _MOST_OF_A_KIND)
    num_runners = whole_number("num_runners", num_runners, 1, _MOST_OF_A_KIND)
    num_agents = num_taggers + num_runners
    full = flag("use_full_observation", use_full_observation)
    if full and num_agents > _MOST_FULLY_OBSERVED:
        raise ValueError(
            f"Full observations allow at most {_MOST_FULLY_OBSERVED:,} agents, not {num_agents:,}. "
            "Pass use_full_observation=False."
        )
    most_observed = num_agents if full else min(num_agents, _MOST_NEIGHBOURS)
    nearest = whole_number("num_other_agents_observed", num_other_agents_observed, 0, most_observed)
    length = _VALUES_AN_AGENT * (num_agents - 1 if full else nearest) + 1
    accelerations = _levels(
        "acceleration", min_acceleration, max_acceleration, num_acceleration_levels
    )
    turns = _levels("turn", min_turn, max_turn, num_turn_levels)
    motion = ["loc_x", "loc_y", "speed", "acceleration", "direction"]
    return Spec(
        name="tag_continuous_v0",
        rules=RULES / "warpdrive" / "tag_continuous.cuh",
        teams=options.teams(
            num_taggers,
            num_runners,
            spaces.Box(-np.inf, np.inf, (length,), np.float32),
            spaces.MultiDiscrete([len(accelerations), len(turns)]),
        ),
        state={
            **dict.fromkeys(motion, Field((num_agents,))),
            "still_in_the_game": Field(
                (num_agents,), bool, low=np.arange(num_agents) < num_taggers
            ),
            "just_tagged": Field((num_agents,), bool),
        },
        scratch={
            "grid": Field((2 * num_agents + 2,), np.int32),
            "neighbours": Field((1, 1) if full else (num_agents, max(nearest, 1)), np.uint16),
            "tags": Field((num_taggers,), np.int32),
            "runners_left": Field((), np.int32),
        },
        constants={
            "NUM_TAGGERS": num_taggers,
            "FULL_OBSERVATION": full,
            "LOCATIONS_GIVEN": starting_location_x is not None,
            "DIRECTIONS_GIVEN": starting_directions is not None,
        },
        params={
            **options.bounded(1e-6, 1e15, grid_length=grid_length),
            **options.bounded(0, 1, tagging_distance=tagging_distance),
            **options.bounded(
                low=0,
                max_speed=max_speed,
                skill_level_runner=skill_level_runner,
                skill_level_tagger=skill_level_tagger,
                tag_reward_for_tagger=tag_reward_for_tagger,
                step_reward_for_runner=step_reward_for_runner,
                end_of_game_reward_for_runner=end_of_game_reward_for_runner,
            ),
            **options.bounded(
                high=0,
                edge_hit_penalty=edge_hit_penalty,
                step_penalty_for_tagger=step_penalty_for_tagger,
                tag_penalty_for_runner=tag_penalty_for_runner,
            ),
            "runner_exits_game_after_tagged": flag(
                "runner_exits_game_after_tagged", runner_exits_game_after_tagged
            ),
        },
        tables={
            "acceleration_actions": accelerations,
            "turn_actions": turns,
            **options.starting_locations(starting_location_x, starting_location_y, num_agents),
            "start_direction": options.one_for_each_agent(
                "starting_directions", starting_directions, num_agents
            ),
        },
        time_limit=step_limit("episode_length", episode_length),
        last_step="terminated",
        finite_horizon=True,
        agents_leave=True,
        cooperative=True,
        default_seed=options.first_seed(seed),
        attributes=attributes.continuous,
        draw=functools.partial(_draw, num_taggers=num_taggers),
        keys=_keys(accelerations, turns),
        training={
            "num_envs": 64,
            "rollout_steps": 100,
            "epochs": 1,
            "minibatches": 16,
            "entropy_bonus": 0.003,
            "gamma": 0.95,
        },
    )
