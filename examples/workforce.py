"""A changing cast: a manager decides at each step how many workers are on duty.

    python examples/workforce.py
    gpu-pz bench examples/workforce.py

Shapes never change. Workers who are off duty stay `alive` but are not `acting`, so their actions
are ignored and a learner can mask them out. The rules are in workforce.cuh.
"""

from pathlib import Path

import numpy as np
from gymnasium import spaces

import gpu_pz
from gpu_pz import Field, Param, Spec, Team


def spec(max_workers: int = 4, wage: float = 0.5) -> Spec:
    workers = [f"worker_{i}" for i in range(max_workers)]
    seen = spaces.Box(-1, 1, (4,), np.float32)
    longest_queue = 5 * max_workers
    return Spec(
        name="workforce",
        rules=Path(__file__).with_suffix(".cuh"),
        teams=[
            Team("manager", ["manager"], seen, spaces.Discrete(max_workers + 1)),
            Team("worker", workers, seen, spaces.Discrete(2)),
        ],
        state={
            "on_duty": Field((), np.int32, 0, max_workers),
            "queue": Field((), np.int32, 0, longest_queue),
        },
        constants={"LONGEST_QUEUE": longest_queue},
        params={"wage": Param(wage, low=0), "waiting_cost": Param(0.1, low=0)},
        time_limit=96,
        agents_wait=True,
    )


gpu_pz.register("workforce", spec)


def main() -> None:
    env = gpu_pz.make("workforce", num_envs=1024, arrays="numpy")
    ts = env.reset(seed=0)
    print("hour  workers on duty, on average")
    for hour in range(24):
        actions = env.sample_actions()
        # The manager calls in one worker for each waiting job.
        actions[:, 0] = np.minimum(np.rint(ts.obs[:, 0, 0] * 20), 4)
        ts = env.step(actions)
        on_duty = ts.acting[:, 1:].sum(axis=1).mean()
        print(f"{hour:4}  {on_duty:.1f} {'#' * round(on_duty * 8)}")


if __name__ == "__main__":
    main()
