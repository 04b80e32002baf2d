"""Stock SB3 trains two chefs, who share a policy, to serve soups in the Cramped Room."""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

import gpu_pz
from gpu_pz.wrappers.sb3 import SB3VecEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--gif", default="overcooked.gif")
args = parser.parse_args()

kitchen = {"layout": "cramped_room", "old_dynamics": True, "observation": "features"}
env = SB3VecEnv("overcooked_v0", num_envs=32, reward_shaping=1.0, **kitchen)
settings = {"n_steps": 64, "batch_size": 1024, "n_epochs": 4, "ent_coef": 0.01}
model = PPO("MlpPolicy", env, 1e-3, seed=0, device="cpu", **settings)
model.learn(args.steps, progress_bar=True)

env.set_attr("reward_shaping", 0.0)  # Only served soups count in the score.
mean, spread = evaluate_policy(model, env, env.num_envs, deterministic=False)
print(f"Return, at 20 a soup: {mean:.1f} ± {spread:.1f}")


def play(timestep):
    return model.predict(timestep.obs[0])[0][None]


stage = gpu_pz.make("overcooked_v0", device="cpu", autoreset="disabled", **kitchen)
gpu_pz.record_episode(stage, args.gif, play, seed=0, max_steps=200)
print(f"Saved {args.gif}")
