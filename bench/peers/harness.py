"""What every peer does: start from sim's first record, match its last, and only then be timed."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import h5py
import numpy as np

SPECIES = {"gray_scott": ["u", "v"], "plankton": ["N", "P", "Z"]}
TOLERANCE = 2e-5  # single precision, over some dozens of steps


@dataclass
class Solver:
    advance: Callable[[], None]
    """Takes as many steps as the reference did, and returns when they are done."""
    fields: Callable[[], list[np.ndarray]]


def measure(*ways: Callable[[str, list[np.ndarray], int], Solver]) -> None:
    """Reads WORKLOAD and REFERENCE.h5 from the command line, and prints the rate of the quickest way as JSON."""
    workload, path = sys.argv[1:]
    with h5py.File(path) as reference:
        names = SPECIES.get(workload, ["c"])
        first, last = ([reference[name][record] for name in names] for record in (0, -1))
        steps = round(reference["time"][-1])

    rate = difference = 0.0
    for way in ways:
        solver = way(workload, first, steps)
        solver.advance()
        found = np.max([np.max(np.abs(ours - theirs)) for ours, theirs in zip(last, solver.fields(), strict=True)])
        if not found < TOLERANCE:
            sys.exit(f"{workload}: the peer differs from sim by {found}")
        difference = max(difference, float(found))
        began = time.perf_counter()
        for _ in range(3):
            start = time.perf_counter()
            solver.advance()
            rate = max(rate, first[0].size * steps / (time.perf_counter() - start))
            if time.perf_counter() - began > 5:
                break
    print(json.dumps({"rate": rate, "difference": difference}))
