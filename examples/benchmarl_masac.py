"""BenchMARL trains MASAC, or MADDPG, on a batch of an MPE game with continuous actions."""

import argparse
from pathlib import Path

import torch
from benchmarl.algorithms import MaddpgConfig, MasacConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig

from gpu_pz.wrappers.benchmarl import BenchMARLTask

ALGORITHMS = {"masac": MasacConfig, "maddpg": MaddpgConfig}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--algorithm", choices=ALGORITHMS, default="masac")
parser.add_argument("--game", default="simple_spread_v4")
parser.add_argument("--steps", type=int, default=64_000)
parser.add_argument("--out", type=Path, default="runs")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

config = ExperimentConfig.get_from_yaml()
config.off_policy_n_envs_per_worker = 128  # The size of the batch.
config.off_policy_collected_frames_per_batch = 128 * 25
config.off_policy_n_optimizer_steps, config.off_policy_memory_size = 100, 100_000
config.lr, config.gamma, config.polyak_tau = 1e-3, 0.9, 0.02
config.max_n_frames = args.steps
config.evaluation_interval, config.evaluation_episodes = 128 * 25, 128
config.loggers, config.render, config.save_folder = ["csv"], False, str(args.out)

model = MlpConfig.get_from_yaml()
# With the default of tanh, MADDPG's actions can sink to their lower bound and stay there.
model.num_cells, model.activation_class = [64, 64], torch.nn.ReLU

algorithm = ALGORITHMS[args.algorithm].get_from_yaml()
task = BenchMARLTask(args.game, {"continuous_actions": True})
experiment = Experiment(task, algorithm, model, 0, config)
experiment.run()
print(f"Return of an agent: {experiment.mean_return:.1f}")
