"""The attributes of JaxMARL's SMAX, besides those that are parameters here."""

import math

from gpu_pz import Attribute, Env
from gpu_pz.envs._attributes import absent, fixed, option, options, time_limit

_SPACES = "See observation_space and action_space."


def attributes(batch: Env) -> dict[str, Attribute]:
    constants = batch.spec.constants
    return {
        "max_steps": time_limit(batch, "max_steps", extra_steps=1),
        "num_allies": option(constants["NUM_ALLIES"], "num_allies"),
        "num_enemies": option(constants["NUM_ENEMIES"], "num_enemies"),
        "num_agents": option(len(batch.agents), "num_allies"),
        "unit_type_bits": option(constants["NUM_TYPES"], "unit_type_names"),
        "obs_size": fixed(math.prod(batch.observation_space(batch.agents[0]).shape)),
        "state_size": fixed(math.prod(batch.global_state_space.shape)),
        **options(batch, "observation_type action_type unit_type_names unit_type_shorthands"),
        **absent("attack_mode", "Use enemy_attacks_at_random."),
        **absent("scenario", "The units' types are in start_types."),
        **absent("agent_ids teams", "See env.unwrapped.batch.agents and .teams."),
        **absent("num_movement_actions num_ally_actions num_enemy_actions", _SPACES),
        **absent("continuous_action_dims own_features unit_features", _SPACES),
        **absent("num_sections max_units_per_section", _SPACES),
        **absent("position_generator", "Use smacv2_position_generation."),
        **absent("unit_type_generator", "Use smacv2_unit_type_generation."),
    }
