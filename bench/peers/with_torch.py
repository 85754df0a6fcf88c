"""PyTorch: one step under torch.compile, with static shapes."""

import sys

import numpy as np
import torch
from arrays import Array, Scheme, face_flows
from everyday import JOBS
from harness import Solver, measure, time_step


def pad_edge(c: Array) -> Array:
    return torch.nn.functional.pad(c[None], (1, 1) * c.ndim, mode="replicate")[0]


def solver(workload: str, first: list[np.ndarray], steps: int) -> Solver:
    scheme = Scheme(torch, pad_edge)
    flows = tuple(torch.tensor(flow, dtype=torch.float32).cuda() for flow in face_flows(workload, len(first[0])))
    state = tuple(torch.tensor(field).cuda() for field in first)
    step = torch.compile(
        lambda now, flows: scheme.step(workload, now, flows),
        fullgraph=True,
        dynamic=False,
        mode="max-autotune-no-cudagraphs",
    )

    def advance() -> None:
        nonlocal state
        with torch.no_grad():
            for _ in range(steps):
                state = step(state, flows)
        torch.cuda.synchronize()

    return Solver(advance, lambda: [field.cpu().numpy() for field in state])


def everyday_solver(workload: str, first: list[np.ndarray], steps: int) -> Solver:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    job = JOBS[workload](torch, first[0], time_step())
    known = {name: torch.tensor(table, device=device) for name, table in job.tables.items()}
    state = tuple(torch.tensor(field, device=device) for field in job.start(first))
    times = job.step * torch.arange(steps + 1, dtype=torch.float64, device=device)
    step, finish = (
        torch.compile(part, fullgraph=True, dynamic=False, mode="max-autotune-no-cudagraphs")
        for part in (job.take_step, job.finish)
    )

    def advance() -> None:
        nonlocal state
        with torch.no_grad():
            for n in range(steps):
                state = step(state, known, times[n], n % 2 == 0)
            state = finish(state, known, times[steps])
        state[0][0, 0].item()  # waits for the device

    return Solver(advance, lambda: job.fields([field.cpu().numpy() for field in state]))


measure(everyday_solver if sys.argv[1] in JOBS else solver)
