"""The opponents' own chance: who of a list plays each episode, and what seeds a policy."""

import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Env, to_numpy
from gpu_pz.wrappers._shared.arrays import Array, library_of, on_device

Keys = NDArray[np.uint64]

# Knuth's 64-bit linear congruential generator. Only its top bits are used.
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407
_TOP_BITS = 31


def mixed(keys: Keys, words: Any) -> Keys:
    """Keys unrelated to these, and to those of other words. It is SplitMix64's output function."""
    keys = keys + (np.array(words, np.uint64, ndmin=1) + 1) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    keys ^= keys >> 31
    return keys


def _word(seed: Any) -> int:
    """A seed may be of any size."""
    if seed < 2**64:
        return int(seed)
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])


def keys_of(batch: Env, seed: Any, first_time: bool) -> tuple[Keys, NDArray[np.bool_]]:
    """From a seed that `batch.reset` has taken: a key for each env, and which envs got one."""
    if seed is None and first_time:
        seed = batch.spec.default_seed
    seed = to_numpy(seed).tolist() if library_of(seed) else seed
    envs = np.arange(batch.num_envs) % (batch.settings.repeat_every or batch.num_envs)
    # As in the game, an env with a seed of its own does not depend on its place.
    listed = isinstance(seed, list | tuple | range)
    seeds, places = (seed, 0) if listed else ([seed], batch.settings.first_env + envs)
    words = [secrets.randbits(64) if one is None else _word(one) for one in seeds]
    given = np.array([first_time or one is not None for one in seeds])
    keys = mixed(mixed(np.array(words, np.uint64), 0), places)
    return keys, np.broadcast_to(given, keys.shape).copy()


class Pool:
    """A stream for each env, on the batch's device, that moves on when an episode ends."""

    def __init__(self, batch: Env, size: int) -> None:
        self._batch, self._size = batch, size
        self._streams = batch.asarray(np.zeros(batch.num_envs, np.int64))

    def drawn(self) -> Array:
        """[N]: the member that plays each env's episode."""
        with on_device(self._batch):
            top = (self._streams >> (64 - _TOP_BITS)) & (2**_TOP_BITS - 1)
            return (top * self._size) >> _TOP_BITS

    def draw_anew(self, envs: Array) -> None:
        with on_device(self._batch):
            self._set_streams(envs, self._streams * _MULTIPLIER + _INCREMENT)

    def seed(self, envs: NDArray[np.bool_], keys: Keys) -> None:
        with on_device(self._batch):
            self._set_streams(*map(self._batch.asarray, (envs, keys.view(np.int64))))

    def _set_streams(self, envs: Array, streams: Array) -> None:
        """None is every env."""
        where = self._batch.xp.where
        self._streams = streams if envs is None else where(envs, streams, self._streams)
