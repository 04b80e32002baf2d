"""Lists games in PettingZoo's registry, as "gpu_pz/ID". Older versions have no registry."""

import contextlib
import warnings

import pettingzoo

# For each of PettingZoo's kinds: its name in a drop-in module, and its adapter.
_FORMS = {"aec": ("env", "AECEnv"), "parallel": ("parallel_env", "ParallelEnv")}


def register_with_pettingzoo(env_id: str, has_module: bool) -> None:
    """A game with no versioned module in `gpu_pz.envs` gets the plain adapters."""
    register = getattr(pettingzoo, "register", None)
    if register is None:
        return
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    # Here an id may be registered again, and may hold characters that PettingZoo's cannot.
    with warnings.catch_warnings(), contextlib.suppress(PettingZooRegistryError):
        warnings.filterwarnings("ignore", "Overriding environment")
        for kind, (function, adapter) in _FORMS.items():
            if has_module:
                register(kind, f"gpu_pz/{env_id}", f"gpu_pz.envs.{env_id}:{function}")
            else:
                entry_point = f"gpu_pz.wrappers:{adapter}"
                register(kind, f"gpu_pz/{env_id}", entry_point, kwargs={"id_or_spec": env_id})
