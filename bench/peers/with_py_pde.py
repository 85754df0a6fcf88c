"""py-pde: its compiled Laplacian on all cores, inside a Numba loop that updates the fields in place."""

from typing import Any

import numba
import numpy as np
import pde
from harness import Solver, measure

pde.config["backend.numba.multithreading"] = "always"


def solver(workload: str, first: list[np.ndarray], steps: int) -> Solver:
    periodic = workload == "gray_scott"
    grid = pde.UnitGrid(first[0].shape, periodic=periodic)
    laplace = grid.make_operator("laplace", bc="auto_periodic_neumann", backend="numba", dtype=np.float32)
    fields, changes = np.array(first), np.empty_like(first)
    diffusivities = np.array([0.16, 0.08] if periodic else [0.1], np.float32)
    feed, loss, one = np.float32(0.04), np.float32(0.1), np.float32(1)

    @numba.njit(parallel=True, fastmath=True)
    def update(c: Any, change: Any) -> None:
        for row in numba.prange(c.shape[1]):
            for column in range(c.shape[2]):
                u = c[0, row, column] + diffusivities[0] * change[0, row, column]
                if periodic:
                    v = c[1, row, column] + diffusivities[1] * change[1, row, column]
                    c[1, row, column] = v + u * v * v - loss * v
                    u += feed * (one - u) - u * v * v
                c[0, row, column] = u

    def advance() -> None:
        for _ in range(steps):
            for field, change in zip(fields, changes, strict=True):
                laplace(field, out=change)
            update(fields, changes)

    return Solver(advance, lambda: list(fields))


measure(solver)
