"""Multi-agent learners for every environment, with rollouts that stay on the env's device."""

from gpu_pz._extras import needs_extra as _needs_extra
from gpu_pz._moved import make_portable as _make_portable

with _needs_extra("train", "Training"):
    from gpu_pz.train._policy import Policy
    from gpu_pz.train._runs.cross_play import cross_play
    from gpu_pz.train._runs.evaluation import evaluate
    from gpu_pz.train._runs.experiment import train
    from gpu_pz.train._runs.trainer import Trainer

_make_portable(__name__)

__all__ = ["Policy", "Trainer", "cross_play", "evaluate", "train"]
