"""Running moments for each run."""

import torch
from torch import Tensor, nn

from gpu_pz._statistics import LANES, Tiling
from gpu_pz.train import _ranks
from gpu_pz.train._kernels import cells, launch

# It keeps an input that has hardly varied so far from becoming huge when it does.
LEAST_INPUT_SPREAD = 0.1
# A lane adds at least this many cells, and a run's rows have at most this many parts.
_LEAST_CELLS, _MOST_PARTS = 32, 64


class Moments(nn.Module):
    """Each column's moments over all ranks, and the float32 `centre` and `spread` to scale by.

    Every one is [runs, columns].
    """

    count: Tensor
    mean: Tensor
    var: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(
        self, runs: int, columns: int, least_spread: float = 0.0, device: torch.device | None = None
    ) -> None:
        super().__init__()
        self._least_spread = least_spread
        for name in ("count", "mean", "var"):
            self.register_buffer(
                name, torch.zeros(runs, columns, dtype=torch.float64, device=device)
            )
        self.register_buffer("centre", torch.zeros_like(self.mean, dtype=torch.float32))
        self.register_buffer("spread", torch.ones_like(self.centre))

    def add(self, rows: Tensor, counted: Tensor, among: Tensor | None = None) -> None:
        """Takes in those of the [runs, n, columns] `rows` that are `counted`, in two launches.

        `counted` may end before the rows do. `among` lists the only rows to look at, for each run.
        """
        runs, columns = self.mean.shape
        taken, width = (counted if among is None else among).shape[1], min(columns, LANES)
        part_rows = max(LANES // width * _LEAST_CELLS, -(-taken // _MOST_PARTS))
        parts = -(-taken // part_rows)
        sums = self.mean.new_empty((runs, parts, columns, 3))
        tables = [rows, counted] if among is None else [rows, counted, among]
        launch(
            "sum_runs",
            Tiling(runs * parts * part_rows, columns, part_rows, width),
            [self.mean, sums, *(table.contiguous() for table in tables)],
            *(parts, rows.shape[1], counted.shape[1], taken),
            reads=rows,
        )
        merged = [_ranks.total(sums), self.mean, self.var, self.count, self.centre, self.spread]
        launch("merge_runs", cells(runs, columns), merged, self._least_spread**2, parts)

    def standardised(self, rows: Tensor) -> Tensor:
        return (rows.float() - self.centre[:, None]).div_(self.spread[:, None])
