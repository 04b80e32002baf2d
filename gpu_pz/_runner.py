"""Owns a batch's memory and launches its kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_pz._arguments import AUTORESET_MODES, KEEP_SEED, pack_reset, pack_step
from gpu_pz._arrays import NUMPY, Array, Arrays, arrays_for
from gpu_pz._backend import Backend
from gpu_pz._cpu import CpuBackend
from gpu_pz._faults import explain_fault
from gpu_pz._inputs import ACTION_CODES, Input, bring
from gpu_pz._memory import refuse_what_cannot_fit
from gpu_pz._outputs import Outputs, check_writable
from gpu_pz._program import Program
from gpu_pz._schema import total_bytes
from gpu_pz._storage import Storage, check_values
from gpu_pz._timestep import TimeStep, flatten, map_arrays


@dataclass(frozen=True)
class Settings:
    """The arguments of `make` that are not the game's own, checked and resolved."""

    num_envs: int
    device: str
    arrays: str
    autoreset: str
    final_obs: bool
    global_state: bool
    per_env: tuple[str, ...]
    first_env: int
    num_threads: int | None


def _backend(program: Program, settings: Settings, arrays: Arrays) -> Backend:
    if not arrays.on_cuda:
        return CpuBackend(program, arrays, settings.num_envs, settings.num_threads)
    from gpu_pz._cuda import CudaBackend

    return CudaBackend(program, arrays, settings.num_envs)


class Runner:
    def __init__(self, program: Program, settings: Settings) -> None:
        schema, num_envs = program.schema, settings.num_envs
        self._schema, self._num_envs, self._debug = schema, num_envs, program.variant.debug
        # NumPy cannot live on a GPU, so there CuPy holds the memory and results are copied.
        self._downloads = settings.arrays == "numpy" and settings.device != "cpu"
        self._device = arrays_for("cupy" if self._downloads else settings.arrays, settings.device)
        self.arrays = NUMPY if self._downloads else self._device

        fields = schema.outputs(settings.final_obs, settings.global_state)
        self._step_bytes = num_envs * total_bytes(fields.values())
        state_bytes = num_envs * total_bytes([item.field for item in schema.stored if item.per_env])
        refuse_what_cannot_fit(f"{num_envs:,} envs", state_bytes + self._step_bytes, self._device)

        self.backend = _backend(program, settings, self._device)
        self.storage = Storage(program, self._device, num_envs)
        self._outputs = Outputs(fields, num_envs, self._device, program.arguments)
        self._host_outputs = Outputs(fields, num_envs, NUMPY, program.arguments)
        self._no_outputs = program.arguments.output_packer(()).pack()
        self._action_shape = (num_envs, len(schema.agents), *schema.actions.field.shape)
        self._pack_fixed = program.arguments.pack_fixed
        self._fixed_values = {
            "num_envs": num_envs,
            "first_env": settings.first_env,
            "stride": self.storage.stride,
            "autoreset": AUTORESET_MODES.index(settings.autoreset),
            **self.backend.addresses,
            **self.storage.addresses(),
        }
        self.draw_from(np.random.default_rng() if program.variant.host_random else None)
        self.backend.synchronize()

    def draw_from(self, generator: np.random.Generator | None) -> None:
        """Gives a `host_random` build its source of random numbers."""
        self._generator = generator
        address = generator.bit_generator.ctypes.bit_generator.value if generator else 0
        self._fixed = self._pack_fixed({**self._fixed_values, "host_random": address})

    def empty(self, steps: int | None) -> TimeStep:
        self._make_room(steps)
        return (self._host_outputs if self._downloads else self._outputs).allocate(steps)[0]

    def reset(self, seed: Any, mask: Input | None, out: TimeStep | None) -> TimeStep:
        seeds = None if isinstance(seed, int) else self._device.upload(seed)
        call = pack_reset(
            mask.address if mask else 0,
            0 if seeds is None else self._device.address(seeds),
            seed if seeds is None else KEEP_SEED,
        )
        return self._run(self.backend.step, call, mask, out, None)

    def take_mask(self, mask: Any) -> Input:
        given = bring("The values of mask", mask, (self._num_envs,), self._device)
        if given.dtype_name != "bool":
            raise TypeError(f"mask must be an array of bools, not of {given.dtype_name}")
        return given

    def check_out(self, out: TimeStep | None, given: Input | None) -> None:
        """Raises what a reset would, before anything is changed for it."""
        self.raise_fault()
        if out is not None and self._downloads:
            self._host_outputs.accept(out)
        elif out is not None:
            self._accept(out, None, given)

    def step(self, actions: Any, out: TimeStep | None) -> TimeStep:
        given = bring("actions", actions, self._action_shape, self._device)
        launch = self.backend.checked_step if given.from_host else self.backend.step
        call = pack_step(given.address, ACTION_CODES[given.dtype_name], 1)
        return self._run(launch, call, given, out, None)

    def rollout(self, actions: Any, out: TimeStep | None) -> TimeStep:
        shape = tuple(actions.shape) if hasattr(actions, "shape") else np.shape(actions)
        if shape[1:] != self._action_shape or not shape[0]:
            wanted = ", ".join(map(str, self._action_shape))
            raise ValueError(f"A rollout's actions must have shape (T, {wanted}), not {shape}")
        steps = shape[0]
        given = bring("actions", actions, shape, self._device)
        if out is None:
            self._make_room(steps)
        call = pack_step(given.address, ACTION_CODES[given.dtype_name], steps)
        if not given.from_host:
            return self._run(self.backend.step, call, given, out, steps)

        # Whether an action is read or legal depends on the steps before it, so it cannot be checked
        # beforehand. The state is put back instead.
        def launch(packed: bytes) -> int:
            before = self.storage.backup()
            self.backend.step(packed)
            self.backend.synchronize()
            if self.backend.fault[0]:
                self.storage.put_back(before)
            return int(self.backend.fault[0])

        return self._run(launch, call, given, out, steps)

    def sample_actions(self, out: Array) -> Array:
        field, device = self._schema.actions.field, self._device
        if out is not None:
            check_writable("out", out, self.arrays, self._action_shape, field)
        fresh = out is None or self._downloads
        actions = device.empty(self._action_shape, field.dtype) if fresh else out
        call = pack_step(device.address(actions), 0, 0)
        self._launch(self.backend.sample, call + self._no_outputs)
        if not self._downloads:
            return actions
        if out is None:
            return device.download(actions)
        out[...] = device.download(actions)
        return out

    def pack(self, actions: Array, out: TimeStep) -> tuple[Any, ...]:
        given = bring("actions", actions, self._action_shape, self._device)
        if given.array is not actions:
            raise ValueError(f"pack takes no copy, so actions must be a contiguous {self._device}")
        call = pack_step(given.address, ACTION_CODES[given.dtype_name], 1)
        return self.backend.arguments(call + self._accept(out, None, given) + self._fixed)

    def raise_fault(self) -> None:
        """Raises a fault that a kernel has recorded, once."""
        if self.backend.fault[0]:
            self.backend.synchronize()
            error = explain_fault(self.backend.fault.tolist(), self._schema, self._num_envs)
            self.backend.clear_fault()
            raise error

    def _make_room(self, steps: int | None) -> None:
        if steps:
            what = f"{steps:,} steps of {self._num_envs:,} envs"
            refuse_what_cannot_fit(what, steps * self._step_bytes, self._device)

    def _accept(self, out: TimeStep, steps: int | None, given: Input | None) -> bytes:
        destination = self._outputs.accept(out, steps)
        if given and destination.overlaps(given.address, given.array.nbytes):
            raise ValueError("out may not overlap the actions or the mask")
        return destination.packed

    def _launch(self, launch: Callable[[bytes], int], call_and_outputs: bytes) -> None:
        if self.backend.fault.item(0):
            self.raise_fault()
        if self._debug:
            self._check_callers_writes()
        if launch(call_and_outputs + self._fixed):
            self.raise_fault()

    def _run(
        self,
        launch: Callable[[bytes], int],
        call: bytes,
        given: Input | None,
        out: TimeStep | None,
        steps: int | None,
    ) -> TimeStep:
        if out is not None and not self._downloads:
            result, outputs = out, self._accept(out, steps, given)
        else:
            if out is not None:
                self._host_outputs.accept(out, steps)
            result, outputs = self._outputs.allocate(steps)
        if given and given.foreign:
            from gpu_pz._cuda import order_streams

            order_streams(given.foreign, self._device)
            self._launch(launch, call + outputs)
            # Or the other library could reuse the memory while the kernel still reads it.
            order_streams(self._device, given.foreign)
        else:
            self._launch(launch, call + outputs)
        return self._download(result, out) if self._downloads else result

    def _download(self, result: TimeStep, out: TimeStep | None) -> TimeStep:
        on_host = map_arrays(self._device.download, result)
        if out is None:
            return on_host
        targets = flatten(out)
        for name, values in flatten(on_host).items():
            targets[name][...] = values
        return out

    def _check_callers_writes(self) -> None:
        # Until the first reset the state is all zeros, which its bounds need not allow.
        started = self.storage.read("engine.episode").all()
        for key, item in self.storage.items.items():
            if started or item.group != "state":
                check_values(item, self.storage.read(key))
