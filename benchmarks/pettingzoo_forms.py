"""simple_tag behind PettingZoo: one env against mpe2, and a batch against the native step.

python benchmarks/pettingzoo_forms.py [--device cuda] [--json]
"""

import json
from collections.abc import Callable
from typing import Any

import mpe2.simple_tag_v4
import rich
import typer
from rich.table import Table

from gpu_pz._cli.arguments import AsJson, Device
from gpu_pz._timing import best_seconds
from gpu_pz.envs import simple_tag_v4

STEPS = 25
NUM_ENVS = 4096
Episode = Callable[[], None]


def repeated(step: Callable[[Any], object], actions: Any) -> Episode:
    def episode() -> None:
        for _ in range(STEPS):
            step(actions)

    return episode


def parallel_episode(module: Any) -> Episode:
    env = module.parallel_env(max_cycles=STEPS)
    steps = repeated(env.step, {a: env.action_space(a).sample() for a in env.possible_agents})

    def episode() -> None:
        env.reset()
        steps()

    return episode


def aec_episode(module: Any) -> Episode:
    env = module.env(max_cycles=STEPS)

    def episode() -> None:
        env.reset()
        for _ in env.agent_iter():
            _, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else 1)

    return episode


def compare(
    form: str, ours: Episode, against: str, theirs: Episode, wait: Callable[[], None] = lambda: None
) -> dict[str, Any]:
    """The two take turns, so that a busy spell slows both."""
    rounds = [[best_seconds(side, wait, 0.2) for side in (ours, theirs)] for _ in range(5)]
    own, other = (min(times) / STEPS * 1e6 for times in zip(*rounds, strict=True))
    return {"form": form, "microseconds": own, "against": against, "ratio": other / own}


def compare_batch(device: str, arrays: str) -> dict[str, Any]:
    env = simple_tag_v4.parallel_env(num_envs=NUM_ENVS, device=device, arrays=arrays)
    env.reset(seed=0)
    actions = env.batch.sample_actions()
    # A policy gives each agent an array of its own, not a view.
    by_agent = {agent: actions[:, index] + 0 for index, agent in enumerate(env.agents)}
    ours, native = repeated(env.step, by_agent), repeated(env.batch.step, actions)
    return compare(
        f"{NUM_ENVS:,}, {arrays} on {env.device}", ours, "native", native, env.batch.synchronize
    )


def main(device: Device = "cpu", as_json: AsJson = False) -> None:
    results = [
        compare(form, episode(simple_tag_v4), "mpe2", episode(mpe2.simple_tag_v4))
        for form, episode in (
            ("One env, parallel", parallel_episode),
            ("One env, AEC", aec_episode),
        )
    ]
    own_arrays = "cupy" if device.startswith("cuda") else "numpy"
    results += [compare_batch(device, arrays) for arrays in (own_arrays, "torch")]
    if as_json:
        print(json.dumps(results, indent=2))
        return
    table = Table("Form", "µs a step", "Against", "Times its rate", box=None)
    for row in results:
        table.add_row(
            row["form"], f"{row['microseconds']:.1f}", row["against"], f"{row['ratio']:.2f}"
        )
    rich.print(table)


if __name__ == "__main__":
    typer.run(main)
