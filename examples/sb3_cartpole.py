"""Stock SB3 learns CartPole on 64 envs, and is scored on Gymnasium's own."""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import gpu_pz
from gpu_pz.wrappers.sb3 import SB3VecEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=200_000)
parser.add_argument("--gif", default="cartpole.gif")
args = parser.parse_args()

env = SB3VecEnv("cartpole_v1", num_envs=64)
model = PPO("MlpPolicy", env, 1e-3, n_steps=32, batch_size=512, n_epochs=4, seed=0, device="cpu")
model.learn(args.steps, progress_bar=True)

mean, spread = evaluate_policy(model, make_vec_env("CartPole-v1", 20, seed=1), 20)
print(f"Return on Gymnasium's CartPole: {mean:.1f} ± {spread:.1f}")


def play(timestep):
    return model.predict(timestep.obs[0], deterministic=True)[0][None]


stage = gpu_pz.make("cartpole_v1", device="cpu", autoreset="disabled")
gpu_pz.record_episode(stage, args.gif, play, seed=0)
print(f"Saved {args.gif}")
