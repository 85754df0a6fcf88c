"""PyTorch: one step under torch.compile, with static shapes."""

import numpy as np
import torch
from arrays import Array, Scheme, face_flows
from harness import Solver, measure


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


measure(solver)
