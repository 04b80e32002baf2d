"""skrl trains MAPPO on a batch of simple_spread."""

import argparse

from skrl.envs.wrappers.torch import wrap_env
from skrl.utils.runner.torch import Runner

from gpu_pz.wrappers import BatchedParallelEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=640_000)
parser.add_argument("--out", default="runs")
args = parser.parse_args()

game = BatchedParallelEnv("simple_spread_v4", num_envs=256)
env = wrap_env(game, wrapper="pettingzoo")


def network(kind, source, output):
    layers = {"name": "net", "input": source, "layers": [64, 64], "activations": "tanh"}
    return {"class": kind, "network": [layers], "output": output}


settings = {
    "seed": 0,
    "models": {
        "separate": True,
        "policy": network("CategoricalMixin", "OBSERVATIONS", "ACTIONS"),
        "value": network("DeterministicMixin", "STATES", "ONE"),
    },
    "memory": {"class": "RandomMemory", "memory_size": 25},
    "agent": {
        "class": "MAPPO",
        "rollouts": 25,
        "learning_epochs": 4,
        "mini_batches": 4,
        "discount_factor": 0.9,
        "learning_rate": 2e-3,
        # skrl 2.1 refuses its own default for this.
        "learning_rate_scheduler_kwargs": {agent: {} for agent in game.agents},
        "value_preprocessor": "RunningStandardScaler",
        "experiment": {"directory": args.out},
    },
    "trainer": {
        "class": "SequentialTrainer",
        "timesteps": args.steps // game.num_envs,
        "close_environment_at_exit": False,
    },
}
runner = Runner(env, settings)


def mean_return():
    """Of an agent, over one episode in each env."""
    observations, _ = env.reset()
    for _ in range(game.max_cycles):
        actions, _ = runner.agent.act(observations, env.state(), timestep=0, timesteps=0)
        observations, *_, infos = env.step(actions)
    return float(infos["agent_0"]["episode_return"].mean())


before = mean_return()
runner.run()
after = mean_return()
print(f"Return of an agent: {before:.1f} before training, {after:.1f} after")
