"""Sample pickles, and what each object does next.

    python tests/stored/pickles.py tests/stored/pickles_NAME.tar.xz

writes this release's samples. No real path is stored: the package's is rewritten to lie under
/gone, and the tests' own to start from the repository's root.
A NAME that ends in "cloudpickle" gets a few samples as Ray and SB3 would write them.
"""

import copyreg
import functools
import hashlib
import importlib
import io
import json
import pickle
import pkgutil
import sys
import tarfile
import tempfile
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
import torch

import gpu_pz
from gpu_pz import envs, train, wrappers
from gpu_pz.wrappers.sb3 import DevicePPO, SB3VecEnv
from gpu_pz.wrappers.torchrl import TorchRLEnv

ROOT = Path(__file__).resolve().parents[2]
IDS = sorted(name for _, name, _ in pkgutil.iter_modules(envs.__path__) if name[-3:-1] == "_v")
# Past the end of an MPE episode, so that the random streams show.
STEPS = 30
KITCHEN = "XXPXX\nO1 2O\nX   X\nXDXSX"
BRIEF = {"total_steps": 256, "num_envs": 8, "rollout_steps": 8, "hidden": (4,), "device": "cpu"}
# CartPole has gained these, so the futures of earlier releases do not show them.
LATER_PARAMS = (
    "x_threshold",
    "theta_threshold_radians",
    "fixed_total_mass",
    "fixed_polemass_length",
)
# The speaker says the colour that it sees.
LISTENER = {"team": "listener", "opponents": functools.partial(np.argmax, axis=1), "device": "cpu"}


def seeded_action(space, step):
    space.seed(step)
    return space.sample()


def first_legal(space, observation, info, step):
    mask = observation["action_mask"] if isinstance(observation, dict) else info.get("action_mask")
    return seeded_action(space, step) if mask is None else np.flatnonzero(mask)[-1]


def first_params(params):
    return {name: params[name] for name in params if name not in LATER_PARAMS}


def play_native(env, steps):
    timesteps = [env.step(env.sample_actions()) for _ in range(steps)]
    return [list(map(play_timestep, timesteps)), first_params(env.params), dict(env.state)]


def play_timestep(step, steps=0):
    names = "obs alive acting action_mask global_state reward terminated truncated done final_obs"
    return [getattr(step, name) for name in [*names.split(), "episode_return", "info"]]


def play_aec(env, steps):
    seen = []
    for step in range(steps * len(env.possible_agents[:4])):
        if not env.agents:
            env.reset()
        observation, _, terminated, truncated, info = last = env.last()
        space = env.action_space(env.agent_selection)
        env.step(None if terminated or truncated else first_legal(space, observation, info, step))
        seen.append(last)
    return seen


def play_parallel(env, steps):
    return [
        env.step({agent: seeded_action(env.action_space(agent), step) for agent in env.agents})
        if env.agents
        else env.reset()
        for step in range(steps)
    ]


def play_batched(env, steps):
    def actions():
        return dict(zip(env.agents, env.batch.sample_actions().swapaxes(0, 1), strict=True))

    return [(env.step(actions()), env.state()) for _ in range(steps)]


def play_gymnasium(env, steps):
    results = []
    for step in range(steps):
        results.append(env.step(seeded_action(env.action_space, step)))
        if any(results[-1][2:4]):
            results.append(env.reset())
    return results


def play_vector(env, steps):
    return [env.step(seeded_action(env.action_space, step)) for step in range(steps)]


def play_wrapped(env, steps):
    results = [result[:4] for result in play_vector(env, steps)]
    moments = env.env.env.obs_rms, env.env.return_rms
    return [results, list(env.return_queue), [(m.mean, m.var, m.count) for m in moments]]


def play_sb3(env, steps):
    def actions(step):
        return np.array([seeded_action(env.action_space, step + i) for i in range(env.num_envs)])

    return [env.step(actions(step))[:3] for step in range(steps)]


def play_torchrl(env, steps):
    results = []
    for _ in range(steps):
        results.append(env.step(env.rand_action())["next"].to_dict())
        if results[-1]["done"].all():
            env.reset()
    return results


def play_policy(policy, steps):
    env = policy.make_env(2, device="cpu")
    rows = env.reset(seed=0).obs[0]
    pairs = [(a, rows[i, : env.observation_space(a).shape[0]]) for i, a in enumerate(env.agents)]
    return [policy.act(agent, seen) for agent, seen in pairs for _ in range(steps)]


def play_results(results, steps):
    [run] = results.runs
    means = [estimate.mean for estimate in results.returns.values()]
    return [means, run.evaluation.length.mean, run.history, play_policy(run.policy, steps)]


def play_trainer(trainer, steps):
    return next(iter(trainer))


def play_spec(spec, steps):
    return play_native(native(spec), steps)


def play_env_spec(spec, steps):
    one, many = gymnasium.make(spec), gymnasium.make_vec(spec, 2, device="cpu")
    return [play_gymnasium(started(one), steps), play_vector(started(many), steps)]


def play_maker(maker, steps):
    return play_batched(started(maker()), steps)


def play_model(model, steps):
    observations = np.linspace(-1, 1, 4 * steps, dtype=np.float32).reshape(-1, 4)
    values = model.policy.predict_values(torch.from_numpy(observations)).detach()
    model.set_env(SB3VecEnv("cartpole_v1", 2, device="cpu"))
    return [values, model.learn(8, reset_num_timesteps=False).num_timesteps]


def started(env):
    env.reset(seed=1)
    return env


def native(game, **arguments):
    return started(gpu_pz.make(game, 2, device="cpu", **arguments))


def module(env_id):
    return importlib.import_module(f"gpu_pz.envs.{env_id}")


def toy(name):
    from tests import toy_games

    return getattr(toy_games, name)()


def tuned_cartpole():
    env = gpu_pz.make(
        "cartpole_v1", 2, device="cpu", per_env=["length"], autoreset="next_step", first_env=5
    )
    env.params["length"], env.params["time_limit"] = [0.25, 1.0], 9
    env.reset(seed=1, options={"low": 0.0, "high": 0.1})
    return env


def kitchen_from_a_file():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "own.layout")
        path.write_text(KITCHEN)
        return native("overcooked_v0", layout=[path, "cramped_room"], horizon=20)


def wrapped():
    env = wrappers.GpuVectorEnv("cartpole_v1", 2, device="cpu")
    env = wrappers.NormalizeReward(wrappers.NormalizeObservation(env))
    return started(wrappers.RecordEpisodeStatistics(env))


def sb3():
    env = SB3VecEnv("simple_speaker_listener_v4", 2, **LISTENER)
    env.seed(1)
    env.reset()
    return env


def torchrl():
    env = TorchRLEnv("simple_tag_v4", 2, device="cpu")
    env.set_seed(1)
    env.reset()
    return env


def among_a_pool():
    remembering = train.Trainer("simple_tag_v4", network="gru", policies="agent", **BRIEF).policy
    pool = {"adversary_1": [remembering, "random"]}
    env = wrappers.GpuVectorEnv("simple_tag_v4", 2, team="agent", opponents=pool, device="cpu")
    return started(env)


def replaying():
    settings = {"algorithm": "qmix", "replay_steps": 64, "batch_size": 16, "minibatches": 1}
    return train.Trainer("cartpole_v1", **BRIEF | settings | {"total_steps": 512})


def play_pool(env, steps):
    return [result[:4] for result in play_vector(env, steps)]


def results(game, **options):
    return train.train(game, options=options, episodes=2, progress=False, **BRIEF)


def model():
    env = SB3VecEnv("cartpole_v1", 2, device="cpu")
    return DevicePPO("MlpPolicy", env, n_steps=4, policy_kwargs={"net_arch": [4]}, seed=0).learn(8)


# By file name: what makes the object, and what plays it.
SAMPLES = {
    **{f"{id}.pkl": (lambda id=id: native(id), play_native) for id in IDS},
    **{f"{id}.env.pkl": (lambda id=id: started(module(id).env()), play_aec) for id in IDS},
    "tuned_cartpole.pkl": (tuned_cartpole, play_native),
    "torch_arrays.pkl": (lambda: native("cartpole_v1", arrays="torch"), play_native),
    "kitchen_from_a_file.pkl": (kitchen_from_a_file, play_native),
    "smax_3m.pkl": (lambda: native("smax_v0", map_name="3m", heuristic_enemy=True), play_native),
    "own_game.pkl": (lambda: native(toy("survivors")), play_native),
    "own_spec.pkl": (lambda: toy("nim"), play_spec),
    "timestep.pkl": (lambda: gpu_pz.make("smax_v0", device="cpu").reset(seed=1), play_timestep),
    "params.pkl": (lambda: tuned_cartpole().params, lambda params, steps: first_params(params)),
    "module_parallel.pkl": (lambda: started(module("simple_tag_v4").parallel_env()), play_parallel),
    "module_batched.pkl": (
        lambda: started(module("hanabi_v5").parallel_env(num_envs=2, device="cpu")),
        play_batched,
    ),
    "aec.pkl": (lambda: started(wrappers.AECEnv("simple_tag_v4")), play_aec),
    "parallel.pkl": (lambda: started(wrappers.ParallelEnv("simple_tag_v4")), play_parallel),
    "batched.pkl": (
        lambda: started(wrappers.BatchedParallelEnv("simple_tag_v4", 2, device="cpu")),
        play_batched,
    ),
    "maker.pkl": (
        lambda: functools.partial(wrappers.BatchedParallelEnv, "simple_v3", 2, device="cpu"),
        play_maker,
    ),
    "gymnasium.pkl": (lambda: started(gymnasium.make("gpu_pz/CartPole-v1")), play_gymnasium),
    "gymnasium_spec.pkl": (lambda: gymnasium.spec("gpu_pz/CartPole-v1"), play_env_spec),
    "vector.pkl": (
        lambda: started(gymnasium.make_vec("gpu_pz/SimpleSpeakerListener-v4", 2, device="cpu")),
        play_vector,
    ),
    "vector_of_a_team.pkl": (
        lambda: started(wrappers.GpuVectorEnv("simple_speaker_listener_v4", 2, **LISTENER)),
        play_vector,
    ),
    "vector_wrappers.pkl": (wrapped, play_wrapped),
    "sb3.pkl": (sb3, play_sb3),
    "torchrl.pkl": (torchrl, play_torchrl),
    "policy.pkl": (
        lambda: results("simple_v3", continuous_actions=True).runs[0].policy,
        play_policy,
    ),
    "results.pkl": (lambda: results("simple_tag_v4"), play_results),
    # Only torch's own pickler keeps the rollout's tensors as views of one another.
    "trainer.pt": (lambda: train.Trainer("cartpole_v1", **BRIEF), play_trainer),
    "replaying_trainer.pt": (replaying, play_trainer),
    "vector_among_a_pool.pkl": (among_a_pool, play_pool),
    "device_ppo.zip": (model, play_model),
}
# Their Specs hold bound methods, which cloudpickle writes in its own way.
WITH_METHODS = ("hanabi_v5.pkl", "hanabi_v5.env.pkl", "overcooked_v0.pkl")
# These end in NumPy's or torch's arithmetic, whose last bits depend on the machine.
INEXACT = (play_pool, play_wrapped, play_policy, play_results, play_trainer, play_model)


def under_way(name):
    build, play = SAMPLES[name]
    value = build()
    if play is not play_model:
        play(value, 3)
    return value


def numbers(value):
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | tuple):
        return np.concatenate([np.zeros(0), *map(numbers, value)])
    return np.asarray([] if value is None else value).astype(np.float64).ravel()


def future(name, value):
    """A hash of all that it gives next or, where that is inexact, the numbers themselves."""
    play = SAMPLES[name][1]
    given = numbers(play(value, STEPS))
    return given.tolist() if play in INEXACT else hashlib.sha256(given.tobytes()).hexdigest()


def dumps(name, value):
    file = io.BytesIO()
    if name.endswith(".zip"):
        value.save(file)
    else:
        (torch.save if name.endswith(".pt") else pickle.dump)(value, file)
    return file.getvalue()


def loads(name, data):
    if name.endswith(".zip"):
        return DevicePPO.load(io.BytesIO(data), device="cpu")
    if name.endswith(".pt"):
        return torch.load(io.BytesIO(data), weights_only=False)
    return pickle.loads(data)


def made_up(path):
    package = Path(gpu_pz.__file__).parent
    if path.is_relative_to(package):
        return Path, (f"/gone/site-packages/gpu_pz/{path.relative_to(package)}",)
    return Path, (str(path.relative_to(ROOT)),)


def write(target):
    sys.path.insert(0, str(ROOT))
    copyreg.pickle(type(ROOT), made_up)
    files, futures = {}, {}
    by_cloudpickle = target.endswith("cloudpickle.tar.xz")
    for name in WITH_METHODS if by_cloudpickle else SAMPLES:
        value = under_way(name)
        files[name] = cloudpickle.dumps(value) if by_cloudpickle else dumps(name, value)
        futures[name] = future(name, value)
    files["futures.json"] = json.dumps(futures).encode()
    with tarfile.open(target, "x:xz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


if __name__ == "__main__":
    write(sys.argv[1])
