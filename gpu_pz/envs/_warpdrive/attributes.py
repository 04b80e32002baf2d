"""The attributes of WarpDrive's two games of tag, besides those that are parameters here."""

import math

import numpy as np

from gpu_pz import Attribute, Env, to_numpy
from gpu_pz.envs._attributes import IN_THE_STATE, absent, fixed, option, options, steps, time_limit

_ROLES = "Taggers come first. Each team's agents are in env.unwrapped.batch.teams."
_STARTS = "Starts are options. The places that agents have now are in env.unwrapped.batch.state."
_REWARDS = "Rewards are set by the names in env.unwrapped.batch.params."


def gridworld(batch: Env) -> dict[str, Attribute]:
    return {
        **_common(batch),
        **absent("step_actions", "The five moves are part of the compiled rules."),
        **absent("reward_penalty reward_tag", _REWARDS),
    }


def continuous(batch: Env) -> dict[str, Attribute]:
    def side() -> np.ndarray:
        return to_numpy(batch.params["grid_length"])

    return {
        **_common(batch),
        **options(batch, "num_runners num_other_agents_observed"),
        **options(batch, "min_acceleration max_acceleration num_acceleration_levels"),
        **options(batch, "min_turn max_turn num_turn_levels"),
        **{
            f"{what}_actions": fixed(
                np.array([batch.spec.tables[f"{what}_actions"]]),
                f"Make a new env with min_{what}=, max_{what}= and num_{what}_levels=.",
            )
            for what in ("acceleration", "turn")
        },
        "grid_diagonal": Attribute(lambda: side() * math.sqrt(2), advice="Set grid_length."),
        "distance_margin_for_reward": Attribute(
            lambda: side() * to_numpy(batch.params["tagging_distance"]),
            advice="Set tagging_distance, which is its share of grid_length.",
        ),
        **absent("skill_levels", "Use skill_level_tagger and skill_level_runner."),
        **absent("step_rewards edge_hit_reward_penalty", _REWARDS),
        **absent("starting_directions starting_speeds starting_accelerations", _STARTS),
        **absent("still_in_the_game", IN_THE_STATE),
        **absent("runners_at_reset", _ROLES),
    }


def _common(batch: Env) -> dict[str, Attribute]:
    return {
        "episode_length": time_limit(batch, "episode_length"),
        "timestep": steps(batch),
        "num_agents": option(len(batch.agents), "num_taggers"),
        **options(batch, "num_taggers use_full_observation"),
        **absent("global_state", IN_THE_STATE),
        **absent("agent_type taggers runners", _ROLES),
        **absent("starting_location_x starting_location_y", _STARTS),
        **absent("env_backend", "The device is env.unwrapped.batch.device."),
    }
