"""Times gpu_pz's public `step` beside each peer, on the same work and device and in one run.

`make bench` runs it in the peers' environment.
"""

import argparse
import json
import os
from functools import partial
from pathlib import Path
from typing import Any

import rich
from peers import DRAWN, PEERS, RUN_ON_A_GPU, Stepper
from rich.table import Table

import gpu_pz
from gpu_pz.testing._timing import best_seconds, hardware, random_stepper

OURS = "gpu_pz"


def ours(game: str, device: str, num_envs: int) -> Stepper:
    env = gpu_pz.make(game, num_envs, device=device)
    return Stepper(random_stepper(env), num_envs, env.synchronize, device)


def our_rollout(game: str, device: str, num_envs: int) -> Stepper:
    """The counterpart of a scan: many steps in one call, with every output kept."""
    env = gpu_pz.make(game, num_envs, device=device)
    env.reset(seed=0)
    actions = env.xp.stack([env.sample_actions() for _ in range(DRAWN)])
    return Stepper(lambda: env.rollout(actions), num_envs * DRAWN, env.synchronize, device)


def rates(
    game: str, num_envs: int, only: list[str] | None, seconds: float, device: str = "cpu"
) -> dict[str, float]:
    only = only or (list(RUN_ON_A_GPU) if device == "cuda" else None)
    peers = {name: peer for name, peer in PEERS[game].items() if not only or name in only}
    if not gpu_pz.spec(game).action_mask:
        peers[f"{OURS}, rollout"] = partial(our_rollout, game, device)
    result = {}
    for name, build in {OURS: partial(ours, game, device), **peers}.items():
        stepper = build(num_envs)
        if stepper.device != device:
            raise RuntimeError(f"{name} runs on {stepper.device}, so it has no figure for {device}")
        result[name] = stepper.env_steps / best_seconds(stepper.call, stepper.wait, seconds)
    return result


def table(results: list[dict[str, Any]]) -> Table:
    title = results[0]["hardware"]
    shown = Table("Game", "Envs", "Simulator", "Env-steps/s", "gpu_pz is", title=title)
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
    processor = "CPU" if results[0]["device"] == "cpu" else "GPU"
    panels[0].set_ylabel(f"Env-steps a second, on the {processor}")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(PEERS))
    parser.add_argument("-n", "--num-envs", type=int, nargs="+", default=[4096])
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--peers", nargs="+", help="only these")
    parser.add_argument("--seconds", type=float, default=2.0, help="how long to time each")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--plot", type=Path, help="draw rate against batch size here")
    arguments = parser.parse_args()
    device = arguments.device
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    # JAX would take most of the card's memory for itself.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

    results = [
        {
            "game": game,
            "num_envs": size,
            "rates": rates(game, size, arguments.peers, arguments.seconds, device),
            "device": device,
            "hardware": hardware("cuda:0" if device == "cuda" else "cpu"),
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
