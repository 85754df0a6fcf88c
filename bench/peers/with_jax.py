"""JAX: the whole loop under one jit, with the state donated."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from arrays import Scheme, State, face_flows
from harness import Solver, measure


def solver(workload: str, first: list[np.ndarray], steps: int, unroll: int) -> Solver:
    scheme = Scheme(jnp, lambda c: jnp.pad(c, 1, mode="edge"))
    flows = tuple(jnp.asarray(flow, jnp.float32) for flow in face_flows(workload, len(first[0])))
    state = tuple(jnp.asarray(field) for field in first)

    def loop(start: State, flows: State) -> State:
        # The barrier keeps XLA from fusing the unrolled steps, which would repeat their arithmetic many times over.
        def step(_: int, now: State) -> State:
            return tuple(jax.lax.optimization_barrier(scheme.step(workload, now, flows)))

        return tuple(jax.lax.fori_loop(0, steps, step, start, unroll=unroll))

    compiled = jax.jit(loop, donate_argnums=0)

    def advance() -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(state, flows))

    return Solver(advance, lambda: [np.asarray(field) for field in state])


# Two steps in a turn of the loop spare it a copy of the state.
measure(partial(solver, unroll=1), partial(solver, unroll=2))
