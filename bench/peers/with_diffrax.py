"""diffrax: a stiff solver under vmap, on the mechanism of smog.toml. Prints the seconds and errors of each as JSON."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import numpy as np

sys.path.append(str(Path(__file__).resolve().parent.parent))
from mechanism import Mechanism

jax.config.update("jax_enable_x64", True)


def solver(mechanism: Mechanism, name: str, tolerance: float) -> Any:
    """One call for the whole span, which spares it the stops at the steps of sim."""
    term = diffrax.ODETerm(lambda _t, c, _args: jnp.stack(mechanism.rates(c)))
    control = diffrax.PIDController(rtol=tolerance, atol=1e-6 * tolerance, pcoeff=0.3, icoeff=0.4)
    method = getattr(diffrax, name)()

    def cell(start: jax.Array) -> jax.Array:
        return diffrax.diffeqsolve(
            term, method, 0.0, mechanism.duration, None, start, stepsize_controller=control, max_steps=2000, throw=False
        ).ys[0]

    return jax.jit(jax.vmap(cell))


def main() -> None:
    config, arrays, name, text = sys.argv[1:]
    tolerance = float(text)
    mechanism = Mechanism(Path(config))
    with np.load(arrays) as stored:
        first, exact = jnp.asarray(stored["first"]), stored["exact"]
    solve = solver(mechanism, name, tolerance).lower(first).compile()
    start = time.perf_counter()
    last = solve(first).block_until_ready()
    seconds = time.perf_counter() - start
    error = mechanism.error(np.asarray(last[: len(exact)]), exact)
    print(json.dumps({"tolerance": tolerance, "seconds": seconds, "error": error}))


main()
