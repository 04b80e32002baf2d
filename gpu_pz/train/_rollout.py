"""Plays the steps that one update learns from."""

import gc

import torch

from gpu_pz import Env, TimeStep
from gpu_pz._timestep import flatten
from gpu_pz.train._player import Player


class Rollout:
    """Buffers that the env and the actors write in place, so their addresses never change.

    Step t reads `before[t]`, plays `actions[t]` and leads to `after[t]`, which is `before[t + 1]`.
    """

    def __init__(self, env: Env, player: Player, steps: int) -> None:
        self._env, self._player = env, player
        self.buffer = env.empty(steps + 1)
        self.before, self.after = self.buffer[:-1], self.buffer[1:]
        self.actions = player.blank_actions(steps)
        self.log_probs = torch.zeros(self.before.acting.shape, device=env.device)
        self._noise = player.blank_noise(steps)
        self._stream: torch.cuda.Stream | None = None
        self.graph: torch.cuda.CUDAGraph | None = None

    def start_from(self, timestep: TimeStep) -> None:
        _copy(timestep, self.buffer[-1])

    def collect(self, generator: torch.Generator) -> None:
        _copy(self.buffer[-1], self.buffer[0])
        self._player.draw_noise(self._noise, generator)
        if self._env.device == "cpu":
            self._play()
        else:
            with torch.cuda.device(self._env.device):
                self._play_as_graph()
        self._env.synchronize()

    def _play(self) -> None:
        for t, actions in enumerate(self.actions):
            noise = [team[t] for team in self._noise]
            self._player.choose(self.buffer[t], noise, actions, self.log_probs[t])
            self._env.step(actions, out=self.buffer[t + 1])

    def _play_as_graph(self) -> None:
        if self._stream is None:
            # The first rollout runs plainly, to load the kernels and warm up the stream to capture.
            self._stream = torch.cuda.Stream()
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._play()
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if self.graph is None:
            gc.collect()  # Freeing an old env's pinned memory during a capture would spoil it.
            graph = torch.cuda.CUDAGraph()
            # NCCL's watchdog thread makes calls that would spoil a capture in the global mode.
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._play()
            self.graph = graph
        self.graph.replay()


def _copy(source: TimeStep, target: TimeStep) -> None:
    targets = flatten(target)
    for name, values in flatten(source).items():
        targets[name].copy_(values)
