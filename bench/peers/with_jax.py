"""JAX: the whole loop under one jit, with the state donated."""

import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from arrays import Array, Scheme, State, face_flows
from everyday import JOBS
from harness import Solver, measure, time_step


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


def everyday_solver(workload: str, first: list[np.ndarray], steps: int) -> Solver:
    jax.config.update("jax_enable_x64", True)
    job = JOBS[workload](jnp, first[0], time_step())
    tables = {name: jnp.asarray(table) for name, table in job.tables.items()}
    state = tuple(jnp.asarray(field) for field in job.start(first))

    def loop(start: State, known: dict[str, Array]) -> State:
        def pair(n: Array, now: State) -> State:
            for second in (0, 1):
                time = (2.0 * n + second) * job.step
                now = tuple(jax.lax.optimization_barrier(job.take_step(now, known, time, mirrored=not second)))
            return now

        return job.finish(jax.lax.fori_loop(0, steps // 2, pair, start), known, jnp.asarray(steps * job.step))

    compiled = jax.jit(loop, donate_argnums=0)

    def advance() -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(state, tables))

    return Solver(advance, lambda: job.fields([np.asarray(field) for field in state]))


if sys.argv[1] in JOBS:
    measure(everyday_solver)
else:  # two steps in a turn of the loop spare it a copy of the state
    measure(partial(solver, unroll=1), partial(solver, unroll=2))
