"""Checks snapshots, and reads and writes them as files.

Format 1 is an `.npz` with no pickle: one array for each snapshot entry, and `gpu_pz.header`, a JSON
object with the format's version, the environment's id, its options and the batch's settings.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._files import PathLike, plain_option, write_atomically
from gpu_pz._runtime.arrays import to_host
from gpu_pz._runtime.storage import Storage, check_values
from gpu_pz._spec import Param, Spec

_FORMAT_VERSION = 1
_HEADER = "gpu_pz.header"
_MOST_HEADER_BYTES = 2**26

Snapshot = dict[str, NDArray[Any]]


def checked_snapshot(snapshot: Mapping[str, Any], storage: Storage, spec: Spec) -> Snapshot:
    if not isinstance(snapshot, Mapping):
        raise TypeError(f"A snapshot is a dict from env.snapshot(), not {type(snapshot).__name__}")
    snapshot = {**_added_later(storage, spec), **snapshot}
    if differing := snapshot.keys() ^ storage.items.keys():
        raise ValueError(
            f"The snapshot is not of this {spec.name}: they differ in {sorted(map(str, differing))}"
        )
    arrays = {key: to_host(snapshot[key]) for key in storage.items}
    for key, item in storage.items.items():
        found = (arrays[key].shape, str(arrays[key].dtype))
        wanted = (storage.shape(key), str(item.field.dtype))
        if found != wanted:
            raise ValueError(
                f"The snapshot's {key} is {found}, but this env's is {wanted}. "
                "Make the env with the same num_envs, per_env and options."
            )
        check_values(item, arrays[key])
    if spec.check_reset_options:
        options = {name: arrays[f"reset_options.{name}"].item() for name in spec.reset_options}
        spec.check_reset_options(options)
    if spec.check_state:
        spec.check_state({name: arrays[name] for name in spec.state})
    return arrays


def _added_later(storage: Storage, spec: Spec) -> Snapshot:
    """The first values of the parameters that an earlier release's snapshot lacks."""
    later = [name for name, p in spec.params.items() if isinstance(p, Param) and p.added_later]
    keys = [f"params.{name}" for name in later]
    return {key: np.broadcast_to(storage.items[key].initial, storage.shape(key)) for key in keys}


def save_snapshot(path: PathLike, header: Mapping[str, Any], snapshot: Snapshot) -> None:
    text = json.dumps({"version": _FORMAT_VERSION, **header}, default=plain_option)
    entries = {_HEADER: np.frombuffer(text.encode(), np.uint8), **snapshot}

    def write(file: IO[bytes]) -> None:
        # np.savez would take a field named "file" for its own argument.
        with zipfile.ZipFile(file, "w") as archive:
            for key, values in entries.items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, values, allow_pickle=False)

    write_atomically(path, write)


class SnapshotFile:
    def __init__(self, path: PathLike, file: IO[bytes]) -> None:
        self._path = path
        with self._reading():
            self._archive = zipfile.ZipFile(file)
            self.header = json.loads(self._read(_HEADER, _MOST_HEADER_BYTES).tobytes())
            version = int(self.header["version"])
        if version > _FORMAT_VERSION:
            raise ValueError(
                f"{path} is in format {version}, from a newer gpu_pz; this one reads format "
                f"{_FORMAT_VERSION}. Upgrade gpu_pz."
            )
        with self._reading():
            self.env_id = str(self.header["id"])
            self.options = dict(self.header["options"])
            # Release 0.1.0 had no `repeat_every`.
            settings: dict[str, Any] = {"repeat_every": None, **self.header["settings"]}
            self.settings = {name: settings[name] for name in SAVED_SETTINGS}

    def snapshot(self, storage: Storage) -> Snapshot:
        keys = [name.removesuffix(".npy") for name in self._archive.namelist()]
        # No entry may be larger than the env's own, so a small file cannot unpack to a huge one.
        largest = max(8 * int(np.prod(storage.shape(key))) for key in storage.items)
        with self._reading():
            return {key: self._read(key, largest) for key in keys if key != _HEADER}

    def _read(self, key: str, most_bytes: int) -> NDArray[Any]:
        entry = self._archive.getinfo(f"{key}.npy")
        if entry.file_size > most_bytes + 4096:
            raise ValueError(f"its {key} takes {entry.file_size:,} bytes, over {most_bytes:,}")
        with self._archive.open(entry) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise ValueError(
                f"{self._path} is not a gpu_pz snapshot, or is cut off or damaged: {error}"
            ) from error


SAVED_SETTINGS = (
    *("num_envs", "autoreset", "final_obs", "global_state", "per_env"),
    *("first_env", "repeat_every"),
)
# What zipfile, NumPy and json raise for bytes that are not theirs.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(KeyError, TypeError, ValueError, OverflowError, MemoryError, SyntaxError),
)
