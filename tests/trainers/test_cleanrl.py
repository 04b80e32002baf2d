"""CleanRL's own scripts learn from a batch, with just the edits that the example lists."""

import ast
import importlib.metadata
import re
from pathlib import Path

import numpy as np
import pytest
import torch

EXAMPLE = Path(__file__).parents[2] / "examples" / "cleanrl_envs.py"


# What any Atari env needs of a script that was written for Gym.
FOR_GYMNASIUM = {
    "import gym\n": "import gymnasium as gym\n",
    "GrayScaleObservation": "GrayscaleObservation",
    "FrameStack(": "FrameStackObservation(",
    "env.seed(seed)": "",
    "envs.reset()": "envs.reset(seed=args.seed)[0]",
    "done, info = envs": "done, _, info = envs",
    "in info:": "in ():",
}


def source_of(script):
    package = importlib.metadata.distribution("cleanrl")
    return Path(package.locate_file(f"cleanrl/{script}")).read_text()


def edited(script, marker, folder):
    """With the line of the example's docstring that holds `marker` in place of its own `envs`."""
    source = source_of(script)
    (old,) = (
        ast.get_source_segment(source, node)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Assign) and "SyncVectorEnv" in ast.unparse(node.value)
    )
    advice = ast.get_docstring(ast.parse(EXAMPLE.read_text()))
    ((new, kind),) = (
        found for found in re.findall(r"(envs = (\w+)\(.*)", advice) if marker in found[0]
    )
    source = source.replace(old, f"from cleanrl_envs import {kind}; {new}")
    path = folder / script
    path.write_text(source.replace("import gym\n", "import gymnasium as gym\n"))
    return path


@pytest.mark.parametrize(
    ("script", "marker", "game", "gain"),
    [
        ("ppo.py", "OldGymEnvs", "cartpole_v1", 50),
        ("ppo_continuous_action.py", "continuous_actions", "simple_v3", 10),
    ],
)
def test_a_ppo_script_learns(script, marker, game, gain, run_script, tmp_path, capsys):
    sizes = ("--num-envs", 192, "--num-steps", 50, "--total-timesteps", 200_000)
    learning = ("--learning-rate", 2e-3, "--num-minibatches", 8, "--update-epochs", 4)
    names = run_script(edited(script, marker, tmp_path), "--env-id", game, *sizes, *learning)
    returns = np.array(re.findall(r"episodic_return=(\S+)", capsys.readouterr().out), float)
    assert names["envs"].num_envs == 192
    tenth = len(returns) // 10
    assert returns[-tenth:].mean() > returns[:tenth].mean() + gain


def test_the_atari_script_learns_the_same_weights_as_with_ale_pys_id(run_script, tmp_path):
    source, path = source_of("ppo_atari.py"), tmp_path / "ppo_atari.py"
    for old, new in FOR_GYMNASIUM.items():
        source = source.replace(old, new)
    path.write_text(source)
    sizes = ("--num-envs", 2, "--num-steps", 100, "--total-timesteps", 400, "--update-epochs", 1)
    theirs, ours = (
        run_script(path, "--env-id", f"{prefix}BreakoutNoFrameskip-v4", *sizes)
        for prefix in ("ale_py:", "gpu_pz:gpu_pz/")
    )
    assert ours["dones"].any()
    assert ours["obs"].equal(theirs["obs"])
    weights = (names["agent"].state_dict() for names in (ours, theirs))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_the_logged_returns_are_the_games_own_and_slots_must_fill_whole_envs(run_script):
    envs = run_script(EXAMPLE)["CleanRLEnvs"]
    raw, normalised = (envs("simple_spread_v4", 6, gamma) for gamma in (None, 0.99))
    raw.reset(seed=0)
    normalised.reset(seed=0)
    total = 0
    for step in range(25):
        total += raw.step(np.ones(6, int))[1]
        logged = normalised.step(np.ones(6, int))[-1]["final_info"]
        assert len(logged) == 6 * (step == 24)
    assert [info["episode"]["r"] for info in logged] == pytest.approx(total)
    with pytest.raises(ValueError, match="multiple of simple_spread_v4's 3 agents"):
        envs("simple_spread_v4", 4)
