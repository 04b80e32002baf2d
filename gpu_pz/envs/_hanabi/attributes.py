"""The attributes of PettingZoo's Hanabi, besides those of its AEC form."""

from gpu_pz import Attribute, Env
from gpu_pz.envs._attributes import IN_THE_STATE, absent


def attributes(batch: Env) -> dict[str, Attribute]:
    return {
        **absent("hanabi_env", IN_THE_STATE),
        **absent("_config", "The options that were given are in env.unwrapped.batch.options."),
    }
