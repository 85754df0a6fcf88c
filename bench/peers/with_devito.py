"""Devito: one operator with OpenMP and its advanced optimisations. The sides are equations on the halo."""

from typing import Any

import numpy as np
from devito import Eq, Grid, Operator, TimeFunction, configuration
from harness import Solver, measure

configuration["language"] = "openmp"
configuration["log-level"] = "ERROR"


def halo(c: Any, periodic: bool) -> list[Any]:
    (row, column), now, last = c.grid.dimensions, c.grid.stepping_dim, c.grid.shape[0] - 1
    pairs = ((-1, last), (last + 1, 0)) if periodic else ((-1, 0), (last + 1, last))
    return [
        *(Eq(c[now, outside, column], c[now, inside, column]) for outside, inside in pairs),
        *(Eq(c[now, row, outside], c[now, row, inside]) for outside, inside in pairs),
    ]


def solver(workload: str, first: list[np.ndarray], steps: int) -> Solver:
    grid = Grid(shape=first[0].shape, extent=tuple(cells - 1.0 for cells in first[0].shape), dtype=np.float32)
    fields = [TimeFunction(name=f"c{n}", grid=grid, space_order=2) for n in range(len(first))]
    for field, values in zip(fields, first, strict=True):
        field.data[0] = values

    if workload == "heat2d":
        after = [fields[0] + 0.1 * fields[0].laplace]
    else:
        u, v = (c + diffusivity * c.laplace for c, diffusivity in zip(fields, (0.16, 0.08), strict=True))
        after = [u - u * v * v + 0.04 * (1 - u), v + u * v * v - 0.1 * v]
    equations = [side for field in fields for side in halo(field, periodic=workload != "heat2d")]
    equations += [Eq(field.forward, value) for field, value in zip(fields, after, strict=True)]
    operator = Operator(equations, subs=grid.spacing_map, opt="advanced")

    def advance() -> None:
        operator.apply(time_m=0, time_M=steps - 1)

    return Solver(advance, lambda: [np.array(field.data[steps % 2]) for field in fields])


measure(solver)
