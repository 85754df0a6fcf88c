"""py-pde on the nonlinear workloads: its compiled Euler stepper on all cores, with as many steps as sim took."""

import json
import sys
import time

import h5py
import numpy as np
import pde

EQUATIONS = {
    "porous": {"u": "laplace(u**2)"},
    "keller_segel": {
        "n": "laplace(n) - 3 * (n * laplace(c) + dot(gradient(n), gradient(c)))",
        "c": "laplace(c) + 0.02 * (n - c)",
    },
}
TOLERANCE = 0.02  # of the change over the run; the two differ in their stencils and their splitting


def main() -> None:
    """Reads WORKLOAD REFERENCE.h5 STEPS from the command line, and prints the rate as JSON."""
    pde.config["backend.numba.multithreading"] = "always"
    equations, steps = EQUATIONS[sys.argv[1]], int(sys.argv[3])
    with h5py.File(sys.argv[2]) as reference:
        first, last = (np.array([reference[name][record] for name in equations]) for record in (0, -1))
        duration = float(reference["time"][-1])
    grid = pde.UnitGrid(first[0].shape, periodic=True)
    start = pde.FieldCollection([pde.ScalarField(grid, values) for values in first])
    stepper = pde.EulerSolver(pde.PDE(equations), backend="numba").make_stepper(start, dt=duration / steps)
    seconds = []
    for _ in range(3):
        state = start.copy()
        began = time.perf_counter()
        stepper(state, 0, duration)
        seconds.append(time.perf_counter() - began)
    difference = float(np.abs(state.data - last).max() / np.abs(last - first).max())
    if not difference < TOLERANCE:
        sys.exit(f"the peer differs from sim by {difference}")
    print(json.dumps({"rate": first[0].size * steps / min(seconds), "difference": difference}))


main()
