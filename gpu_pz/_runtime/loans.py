"""Watches the tensors of state and parameters that a caller has been given views of.

Through any view, torch can move a tensor's memory: sending it to another process does. And
autograd, which may have saved a view, cannot see what a kernel writes.
"""

import threading
from dataclasses import dataclass

from gpu_pz._runtime.arrays import Array, Arrays


@dataclass
class _Loan:
    tensor: Array
    address: int
    size: int
    # On the CPU, the memory that the tensor began in. A running kernel may still be using it.
    first_home: Array
    # Its version after the last kernel wrote it, if another thread may have been moving it then.
    version: int | None = None


class Loans:
    """`moved` is set when an address changes, for whoever remembers addresses to clear."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._loans: dict[str, _Loan] = {}
        self._first_homes: dict[str, Array] = {}
        self._written: list[_Loan] = []
        self.outstanding = self.moved = False

    def lendable(self, key: str, tensor: Array) -> Array:
        """On the CPU, a tensor that only borrows its memory, so torch cannot free or resize it."""
        if self._arrays.on_cuda:
            return tensor
        self._first_homes[key] = tensor
        return self._arrays.xp.from_numpy(tensor.numpy())

    def lend(self, key: str, tensor: Array, kernels_write: bool) -> None:
        if key not in self._loans:
            loan = _Loan(tensor, tensor.data_ptr(), tensor.nbytes, self._first_homes.get(key))
            self._loans[key], self.outstanding = loan, True
            if kernels_write:
                self._written.append(loan)

    def follow_moves(self) -> None:
        for key, loan in self._loans.items():
            if loan.tensor.data_ptr() != loan.address:
                self._follow(key, loan)

    def follow_move(self, key: str) -> None:
        if (loan := self._loans.get(key)) and loan.tensor.data_ptr() != loan.address:
            self._follow(key, loan)

    def mark_written(self) -> None:
        """Comes before each kernel that changes the state."""
        self._arrays.mark_written([loan.tensor for loan in self._written])
        may_race = not self._arrays.on_cuda and threading.active_count() > 1
        for loan in self._written:
            loan.version = loan.tensor._version if may_race else None

    def _follow(self, key: str, loan: _Loan) -> None:
        if loan.tensor.untyped_storage().nbytes() < loan.size:
            raise RuntimeError(f"This env's {key} is lost: the storage of a view of it was shrunk")
        if loan.first_home is not None and loan.tensor._version == loan.version:
            # A queue moves it on another thread, whose copy may be from before or during a step.
            loan.tensor.copy_(loan.first_home)
        loan.address, loan.first_home, self.moved = loan.tensor.data_ptr(), None, True
