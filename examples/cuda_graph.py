"""Captures a torch policy and a step in one CUDA graph. This needs an NVIDIA GPU.

    python examples/cuda_graph.py

Replaying the graph launches the policy's kernels and the step's in one call, with no Python
between them. A graph repeats its kernels on the same addresses, so everything that lasts from one
step to the next is updated in place.
"""

import sys
import time
from collections.abc import Callable

import torch
from torch import nn

import gpu_pz


class Player:
    """Plays a batch with an untrained policy, and counts the episodes that end."""

    def __init__(self, device: str, num_envs: int) -> None:
        self.env = gpu_pz.make("cartpole_v1", num_envs, device=device, arrays="torch")
        self.policy = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 2)).to(device)
        self.ts = self.env.reset(seed=0)
        self.episodes = torch.zeros((), dtype=torch.int64, device=device)

    @torch.no_grad()
    def step(self) -> None:
        logits = self.policy(self.ts.obs)
        # Gumbel noise samples the softmax. `Categorical` would check its input on the host, and
        # nothing may wait for the device during a capture.
        noise = -torch.empty_like(logits).exponential_().log()
        self.env.step((logits + noise).argmax(dim=-1), out=self.ts)
        self.episodes += self.ts.done.sum()


def capture(work: Callable[[], None]) -> Callable[[], None]:
    """Runs `work` three times to warm up, records it once, and returns the call that replays it."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            work()
    torch.cuda.current_stream().wait_stream(side)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def main(num_envs: int = 4096, steps: int = 1000) -> None:
    if not torch.cuda.is_available():
        sys.exit("This example needs an NVIDIA GPU and a CUDA build of torch. See `gpu-pz check`.")
    player = Player("cuda", num_envs)
    for name, step in (("From Python", player.step), ("From a graph", capture(player.step))):
        player.env.synchronize()
        start = time.perf_counter()
        for _ in range(steps):
            step()
        player.env.synchronize()
        print(f"{name}: {num_envs * steps / (time.perf_counter() - start):,.0f} env-steps/s")
    print(f"{player.episodes.item():,} episodes ended")


if __name__ == "__main__":
    main()
