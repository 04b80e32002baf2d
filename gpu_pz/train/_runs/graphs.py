"""Repeats work on a GPU as one CUDA graph."""

import gc
import weakref
from collections.abc import Callable

import torch


class Replayer:
    """Runs the same work at each call. On CUDA, every call after the first replays a graph.

    A graph would not run a user's Python again, so work that calls any never `captures`.
    """

    def __init__(self, device: str, captures: bool = True) -> None:
        self._device, self._captures = device, captures
        self._stream: torch.cuda.Stream | None = None
        self._graph: torch.cuda.CUDAGraph | None = None
        _REPLAYERS.add(self)

    def __call__(self, work: Callable[[], None]) -> None:
        if self._device == "cpu":
            return work()
        with torch.cuda.device(self._device):
            if not self._captures:
                return work()
            if self._stream is None:
                return self._warm_up(work)
            if self._graph is None:
                self._graph = self._capture(work)
            return self._graph.replay()

    def drop_graph(self) -> None:
        """Frees it and its memory. The next call captures the work anew."""
        self._graph = None

    def _warm_up(self, work: Callable[[], None]) -> None:
        """Loads the kernels, and readies the libraries on the stream that will be captured."""
        self._stream = torch.cuda.Stream()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            work()
        torch.cuda.current_stream().wait_stream(self._stream)

    def _capture(self, work: Callable[[], None]) -> torch.cuda.CUDAGraph:
        gc.collect()  # Freeing an old env's pinned memory during a capture would spoil it.
        graph = torch.cuda.CUDAGraph()
        # NCCL's watchdog thread makes calls that would spoil a capture in the global mode.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            work()
        return graph


_REPLAYERS: weakref.WeakSet[Replayer] = weakref.WeakSet()


def drop_all_graphs() -> None:
    for replayer in _REPLAYERS:
        replayer.drop_graph()
