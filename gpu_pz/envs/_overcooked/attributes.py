"""The attributes of Overcooked-AI's OvercookedEnv."""

from gpu_pz import Attribute, Env
from gpu_pz.envs._attributes import absent, time_limit


def attributes(batch: Env) -> dict[str, Attribute]:
    return {
        "horizon": time_limit(batch, "horizon"),
        **absent("state", "Use overcooked_v0.get_state(env) and set_state(env, state)."),
        **absent(
            "start_state_fn",
            "Use the options random_start_pos and rnd_obj_prob_thresh, or "
            "overcooked_v0.set_state(env, state).",
        ),
        **absent(
            "mdp mdp_generator_fn num_mdp variable_mdp",
            "Kitchens come from the option layout=, and next_layout chooses among them.",
        ),
        **absent("mlam mp mlam_params", "Its features are given by observation='features'."),
        **absent("game_stats", "Each step's info has sparse_reward and shaped_reward."),
    }
