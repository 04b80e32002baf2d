"""Checks snapshots, and reads and writes them as files.

Format 1 is an `.npz` with no pickle: one array for each snapshot entry, and `gpu_pz.header`, a JSON
object with the format's version, the environment's id, its options and the batch's settings.
"""

import json
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._arrays import to_host
from gpu_pz._spec import Spec
from gpu_pz._storage import Storage, check_values

_FORMAT_VERSION = 1
_HEADER = "gpu_pz.header"
_MOST_HEADER_BYTES = 2**26

Snapshot = dict[str, NDArray[Any]]
PathLike = str | os.PathLike[str]


def checked_snapshot(snapshot: Mapping[str, Any], storage: Storage, spec: Spec) -> Snapshot:
    if not isinstance(snapshot, Mapping):
        raise TypeError(f"A snapshot is a dict from env.snapshot(), not {type(snapshot).__name__}")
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


def write_atomically(path: PathLike, write: Callable[[IO[bytes]], object]) -> None:
    """Whatever happens on the way, `path` holds either its old contents or all of the new."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder, so add a file name")
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def plain_option(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"Cannot save the option {value!r}: give a plain value in Spec.saved_options")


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
            self.settings = {name: self.header["settings"][name] for name in SAVED_SETTINGS}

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


SAVED_SETTINGS = ("num_envs", "autoreset", "final_obs", "global_state", "per_env", "first_env")
# What zipfile, NumPy and json raise for bytes that are not theirs.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(KeyError, TypeError, ValueError, OverflowError, MemoryError, SyntaxError),
)
