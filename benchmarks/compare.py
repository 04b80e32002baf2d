"""Times gpu_pz's public `step` on the CPU beside each peer, on the same work and in one run.

`make bench` runs it in the peers' environment.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import rich
from peers import DRAWN, PEERS, Stepper
from rich.table import Table

import gpu_pz
from gpu_pz._registry import spec_of
from gpu_pz._timing import best_seconds, hardware, random_stepper

OURS = "gpu_pz"


def ours(game: str, num_envs: int) -> Stepper:
    return Stepper(random_stepper(gpu_pz.make(game, num_envs, device="cpu")), num_envs)


def our_rollout(game: str, num_envs: int) -> Stepper:
    """The counterpart of a scan: many steps in one call, with every output kept."""
    env = gpu_pz.make(game, num_envs, device="cpu")
    env.reset(seed=0)
    actions = np.stack([env.sample_actions() for _ in range(DRAWN)])
    return Stepper(lambda: env.rollout(actions), num_envs * DRAWN)


def rates(game: str, num_envs: int, only: list[str] | None, seconds: float) -> dict[str, float]:
    peers = {name: peer for name, peer in PEERS[game].items() if not only or name in only}
    if not spec_of(game, {}).action_mask:
        peers[f"{OURS}, rollout"] = lambda size: our_rollout(game, size)
    result = {}
    for name, build in {OURS: lambda size: ours(game, size), **peers}.items():
        stepper = build(num_envs)
        result[name] = stepper.env_steps / best_seconds(stepper.call, stepper.wait, seconds)
    return result


def table(results: list[dict[str, Any]]) -> Table:
    shown = Table("Game", "Envs", "Simulator", "Env-steps/s", "gpu_pz is", title=hardware("cpu"))
    for result in results:
        for name, rate in result["rates"].items():
            ratio = "" if name.startswith(OURS) else f"{result['rates'][OURS] / rate:,.1f}x"
            shown.add_row(result["game"], f"{result['num_envs']:,}", name, f"{rate:,.0f}", ratio)
        shown.add_section()
    return shown


def plot(results: list[dict[str, Any]], path: Path) -> None:
    from matplotlib.figure import Figure

    games = list(dict.fromkeys(result["game"] for result in results))
    figure = Figure(figsize=(3.7 * len(games), 3.6), layout="constrained")
    panels = figure.subplots(1, len(games), sharey=True, squeeze=False)[0]
    for game, axes in zip(games, panels, strict=True):
        rows = [result for result in results if result["game"] == game]
        for name in rows[0]["rates"]:
            sizes, speeds = [row["num_envs"] for row in rows], [row["rates"][name] for row in rows]
            axes.loglog(sizes, speeds, ".-", label=name, linewidth=3 if name == OURS else 1)
        axes.set(title=game, xlabel="Envs")
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    panels[0].set_ylabel("Env-steps a second, on the CPU")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(PEERS))
    parser.add_argument("-n", "--num-envs", type=int, nargs="+", default=[4096])
    parser.add_argument("--peers", nargs="+", help="only these")
    parser.add_argument("--seconds", type=float, default=2.0, help="how long to time each")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--plot", type=Path, help="draw rate against batch size here")
    arguments = parser.parse_args()

    results = [
        {
            "game": game,
            "num_envs": size,
            "rates": rates(game, size, arguments.peers, arguments.seconds),
        }
        for game in arguments.games
        for size in arguments.num_envs
    ]
    rich.print(table(results))
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=2))
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
