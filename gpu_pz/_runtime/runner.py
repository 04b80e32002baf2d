"""Owns a batch's memory and launches its kernels."""

import ctypes
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from gpu_pz._backends.backend import Backend
from gpu_pz._backends.cpu import CpuBackend
from gpu_pz._codegen.arguments import AUTORESET_MODES, KEEP_SEED, pack_reset, pack_step
from gpu_pz._codegen.program import Program
from gpu_pz._codegen.schema import total_bytes
from gpu_pz._runtime.arrays import NUMPY, Array, Arrays, arrays_for
from gpu_pz._runtime.downloads import Download
from gpu_pz._runtime.faults import explain_fault
from gpu_pz._runtime.inputs import ACTION_CODES, Input, bring
from gpu_pz._runtime.memory import SoleResult, refuse_what_cannot_fit, shortage
from gpu_pz._runtime.outputs import Outputs, check_writable
from gpu_pz._runtime.overwrites import Overwrites
from gpu_pz._runtime.storage import Storage, check_values
from gpu_pz._timestep import TimeStep

if TYPE_CHECKING:
    from gpu_pz._backends.cuda import CudaBackend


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
    repeat_every: int | None = None


def _backend(program: Program, settings: Settings, arrays: Arrays) -> Backend:
    if not arrays.on_cuda:
        return CpuBackend(program, arrays, settings.num_envs, settings.num_threads)
    from gpu_pz._backends.cuda import CudaBackend

    return CudaBackend(program, arrays, settings.num_envs)


_HostNormal = ctypes.CFUNCTYPE(ctypes.c_double)


class Runner:
    def __init__(self, program: Program, settings: Settings) -> None:
        schema, num_envs = program.schema, settings.num_envs
        self._schema, self._num_envs, self._debug = schema, num_envs, program.variant.debug
        self._asserts, self._failed_an_assert = program.messages.asserts, False
        # NumPy cannot live on a GPU, so there CuPy holds the memory and results are copied.
        self._downloads = settings.arrays == "numpy" and settings.device != "cpu"
        self._device = arrays_for("cupy" if self._downloads else settings.arrays, settings.device)
        self._returns_early = self._device.on_cuda and not self._downloads
        self.arrays = NUMPY if self._downloads else self._device

        fields = schema.outputs(settings.final_obs, settings.global_state)
        self._step_bytes = num_envs * total_bytes(fields.values())
        state_bytes = num_envs * total_bytes([item.field for item in schema.stored if item.per_env])
        if self._device.on_cuda:
            tiling = program.tiling
            state_bytes += tiling.blocks(num_envs) * tiling.workspace_bytes(tiling.cuda_lanes)
        what, result = f"{num_envs:,} envs", self._step_bytes
        refuse_what_cannot_fit(what, state_bytes + result, self._device)
        # A download has a block on each side.
        beside_results = result if self._downloads else state_bytes
        refuse_what_cannot_fit(what, beside_results + result, self.arrays)
        # A loop holds the last result while it makes the next, unless it passes `out`.
        lack = shortage(f"Two results of {what}", beside_results + 2 * result, self.arrays)
        self._sole = SoleResult(lack) if lack else None

        self.backend = _backend(program, settings, self._device)
        self.storage = Storage(program, self._device, num_envs)
        self._loans, self._has_autograd = self.storage.loans, settings.arrays == "torch"
        self._overwrites = Overwrites(self._device)
        self.backend.keep(self.storage)
        self._outputs = Outputs(fields, num_envs, self._device, program.arguments)
        self._host_outputs = Outputs(fields, num_envs, NUMPY, program.arguments)
        (self._host_outputs if self._downloads else self._outputs).sole = self._sole
        self._step_download = self._new_download(None) if self._downloads else None
        self._no_outputs = program.arguments.output_packer(()).pack()
        self._action_shape = (num_envs, len(schema.agents), *schema.actions.field.shape)
        self._pack_fixed = program.arguments.pack_fixed
        self._fixed_values = {
            "num_envs": num_envs,
            "first_env": settings.first_env,
            "repeat_every": settings.repeat_every or 0,
            "stride": self.storage.stride,
            "autoreset": AUTORESET_MODES.index(settings.autoreset),
            **self.backend.addresses,
            **self.storage.addresses(),
        }
        seed = schema.spec.default_seed
        self.draw_from(np.random.default_rng(seed) if program.variant.host_random else None)
        self.backend.synchronize()

    def draw_from(self, generator: np.random.Generator | None) -> None:
        """Gives a `host_random` build its source of random numbers."""
        self.generator = generator
        address = generator.bit_generator.ctypes.bit_generator.value if generator else 0
        # NumPy's ziggurat cannot be matched without its tables, so the rules call back for it.
        self._normal = _HostNormal(generator.standard_normal) if generator else None
        normal = ctypes.cast(self._normal, ctypes.c_void_p).value if self._normal else 0
        self._set_fixed({"host_random": address, "host_normal": normal or 0})

    def empty(self, steps: int | None) -> TimeStep:
        self._make_room(steps)
        return (self._host_outputs if self._downloads else self._outputs).allocate(steps)[0]

    def reset(
        self, seed: Any, mask: Input | None, out: TimeStep | None, first_time: bool
    ) -> TimeStep:
        # The state that a failed assert leaves may fail it again, and no reset would get past that.
        afresh = mask is None and (first_time or self._failed_an_assert)
        self._failed_an_assert &= not afresh
        upload = self._device.send if self._downloads else self._device.upload
        seeds = None if isinstance(seed, int) else upload(seed)
        call = pack_reset(
            mask.address if mask else 0,
            0 if seeds is None else self._device.address(seeds),
            seed if seeds is None else KEEP_SEED,
            afresh,
        )
        return self._run(self.backend.step, call, mask, out, None)

    def observe(self) -> TimeStep:
        """A reset of no env."""
        nobody = self.take_mask(np.zeros(self._num_envs, bool))
        call = pack_reset(nobody.address, 0, KEEP_SEED, False)
        return self._run(self.backend.step, call, nobody, None, None, changes_state=False)

    def take_mask(self, mask: Any) -> Input:
        given = bring("The values of mask", mask, (self._num_envs,), self._device, self._downloads)
        if given.dtype_name != "bool":
            raise TypeError(f"mask must be an array of bools, not of {given.dtype_name}")
        return given

    def check_out(self, out: TimeStep | None, given: Input | None) -> None:
        """Raises what a reset would, before anything is changed for it."""
        self.raise_fault()
        if out is None:
            if self._sole:
                self._sole.refuse_another()
        elif self._downloads:
            self._host_outputs.accept(out)
        else:
            self._accept(out, None, given)

    def step(self, actions: Any, out: TimeStep | None) -> TimeStep:
        given = bring("actions", actions, self._action_shape, self._device, will_wait=True)
        call = pack_step(given.address, ACTION_CODES[given.dtype_name], 1)
        if not given.from_host:
            return self._run(self.backend.step, call, given, out, None)
        result = self._run(self.backend.checked_step, call, given, out, None)
        if self._returns_early:
            self._finish()
        return result

    def rollout(self, actions: Any, out: TimeStep | None) -> TimeStep:
        shape = tuple(actions.shape) if hasattr(actions, "shape") else np.shape(actions)
        if shape[1:] != self._action_shape or not shape[0]:
            wanted = ", ".join(map(str, self._action_shape))
            raise ValueError(f"A rollout's actions must have shape (T, {wanted}), not {shape}")
        steps = shape[0]
        given = bring("actions", actions, shape, self._device, will_wait=True)
        if out is None or self._downloads:
            self._make_room(steps)
        call = pack_step(given.address, ACTION_CODES[given.dtype_name], steps)
        if not given.from_host:
            return self._run(self.backend.step, call, given, out, steps)

        # Whether an action is read or legal depends on the steps before it, so it cannot be checked
        # beforehand. The state is put back instead.
        before = self.storage.backup()
        try:
            result = self._run(self.backend.step, call, given, out, steps)
            if self._returns_early:
                self._finish()
        except Exception:
            self.storage.put_back(before)
            raise
        return result

    def sample_actions(self, out: Array) -> Array:
        field, device = self._schema.actions.field, self._device
        if out is not None:
            check_writable("out", out, self.arrays, self._action_shape, field)
            self.arrays.mark_written([out])
        fresh = out is None or self._downloads
        actions = device.empty(self._action_shape, field.dtype) if fresh else out
        call = pack_step(device.address(actions), 0, 0)
        self._launch(self.backend.sample, call + self._no_outputs, None, changes_state=False)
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
        outputs = self._accept(out, None, given)
        self._follow_loans(changes_state=True)
        return self.backend.arguments(call + outputs + self._fixed)

    def raise_fault(self) -> None:
        """Raises a fault that a kernel has recorded, once."""
        if self.backend.fault[0]:
            self.backend.synchronize()
            error = explain_fault(self.backend.fault.tolist(), self._schema, self._num_envs)
            self.backend.clear_fault()
            self._failed_an_assert |= isinstance(error, AssertionError)
            raise error

    def close(self) -> None:
        # Some libraries close an env when it is dropped, which can happen at any time.
        if not self.backend.is_capturing():
            self.backend.synchronize()
            self.raise_fault()

    def _set_fixed(self, values: Mapping[str, int]) -> None:
        self._fixed_values.update(values)
        self._fixed = self._pack_fixed(self._fixed_values)

    def _finish(self) -> None:
        self._device.wait()
        self.raise_fault()

    def _make_room(self, steps: int | None) -> None:
        if steps:
            what = f"{steps:,} steps of {self._num_envs:,} envs"
            refuse_what_cannot_fit(what, steps * self._step_bytes, self._device)
            if self._downloads:
                refuse_what_cannot_fit(what, steps * self._step_bytes, NUMPY)

    def _accept(self, out: TimeStep, steps: int | None, given: Input | None) -> bytes:
        destination = self._outputs.accept(out, steps)
        if given and destination.overlaps(given.address, given.array.nbytes):
            raise ValueError("out may not overlap the actions or the mask")
        if self._has_autograd:
            self._overwrites.note(destination)
        return destination.packed

    def _follow_loans(self, changes_state: bool) -> None:
        self._loans.follow_moves()
        if self._loans.moved:
            self._set_fixed(self.storage.addresses())
            self._loans.moved = False
        if changes_state:
            self._loans.mark_written()

    def _launch(
        self,
        launch: Callable[[bytes], int],
        call_and_outputs: bytes,
        given: Input | None,
        changes_state: bool = True,
    ) -> None:
        if self.backend.fault.item(0):
            self.raise_fault()
        if self._debug:
            self._check_callers_writes()
        if self._loans.outstanding:
            self._follow_loans(changes_state)
        if given and given.foreign:
            from gpu_pz._backends.cuda import order_streams

            order_streams(given.foreign, self._device)
            launch(call_and_outputs + self._fixed)
            # Or the other library could reuse the memory while the kernel still reads it.
            order_streams(self._device, given.foreign)
        elif launch(call_and_outputs + self._fixed):
            self.raise_fault()

    def _run(
        self,
        launch: Callable[[bytes], int],
        call: bytes,
        given: Input | None,
        out: TimeStep | None,
        steps: int | None,
        changes_state: bool = True,
    ) -> TimeStep:
        if self._downloads:
            return self._run_and_download(launch, call, given, out, steps)
        if out is None:
            out, outputs = self._outputs.allocate(steps)
            if self._device.pool_forgets_a_graph():
                self.backend.keep(out)
        else:
            outputs = self._accept(out, steps, given)
        self._launch(launch, call + outputs, given, changes_state)
        return out

    def _run_and_download(
        self,
        launch: Callable[[bytes], int],
        call: bytes,
        given: Input | None,
        out: TimeStep | None,
        steps: int | None,
    ) -> TimeStep:
        if out is None:
            out, _ = self._host_outputs.allocate(steps)
        else:
            self._host_outputs.accept(out, steps)
        download = (steps is None and self._step_download) or self._new_download(steps)
        self._launch(launch, call + download.packed, given)
        download.fetch()
        if (given and given.from_host) or self._asserts:
            self.raise_fault()
        download.copy_to(out)
        return out

    def _new_download(self, steps: int | None) -> Download:
        return Download(self._host_outputs, steps, cast("CudaBackend", self.backend))

    def _check_callers_writes(self) -> None:
        # Until the first reset the state is all zeros, which its bounds need not allow.
        started = self.storage.read("engine.episode").all()
        for key, item in self.storage.items.items():
            if started or item.group != "state":
                check_values(item, self.storage.read(key))
