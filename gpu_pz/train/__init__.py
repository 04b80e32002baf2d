"""Multi-agent PPO for every environment, with rollouts that stay on the env's device."""

from gpu_pz._extras import needs_extra as _needs_extra

with _needs_extra("train", "Training"):
    from gpu_pz.train._evaluation import evaluate
    from gpu_pz.train._policy import Policy
    from gpu_pz.train._runs import train
    from gpu_pz.train._trainer import Trainer

__all__ = ["Policy", "Trainer", "evaluate", "train"]
