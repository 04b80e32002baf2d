"""Multi-agent PPO for every environment, with rollouts that stay on the env's device."""

try:
    from gpu_pz.train._evaluation import evaluate
    from gpu_pz.train._policy import Policy
    from gpu_pz.train._runs import train
    from gpu_pz.train._trainer import Trainer
except ModuleNotFoundError as error:
    raise ImportError(f"Training needs {error.name}: install gpu_pz's `train` extra") from error

__all__ = ["Policy", "Trainer", "evaluate", "train"]
