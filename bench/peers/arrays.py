"""The workloads as whole-array expressions, which JAX and torch.compile fuse. Arrays are (z, y, x), and dx = dt = 1."""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
State = tuple[Array, ...]


def face_flows(workload: str, cells: int) -> list[np.ndarray]:
    """The volume through each cell's lower face in a step, for the axes in the order x, y, z."""
    if workload == "plankton":
        wave = np.sin(2 * np.pi * np.arange(cells + 1) / 1024)
        corners = 48 * np.outer(wave, wave)
        return [np.diff(corners, axis=0)[:, :-1], -np.diff(corners, axis=1)[:-1]]
    if workload == "plume3d":
        angle = 2 * np.pi / 256 * (np.arange(cells) + 0.5)
        z, y, x = np.meshgrid(angle, angle, angle, indexing="ij", sparse=True)
        return [0.15 * (np.sin(a) + np.cos(b)) for a, b in ((z, y), (x, z), (y, x))]
    return []


class Scheme:
    """`xp` is jax.numpy or torch, and `pad_edge` repeats the outermost cells once along every axis."""

    def __init__(self, xp: Any, pad_edge: Callable[[Array], Array]) -> None:
        self.xp, self.pad_edge = xp, pad_edge

    def laplacian(self, c: Array, walls: bool = False) -> Array:
        if walls:
            padded, inner = self.pad_edge(c), [slice(1, -1)] * c.ndim
            shifts = (slice(None, -2), slice(2, None))
            around = [padded[(*inner[:axis], by, *inner[axis + 1 :])] for axis in range(c.ndim) for by in shifts]
        else:
            around = [self.xp.roll(c, by, axis) for axis in range(c.ndim) for by in (-1, 1)]
        return sum(around[1:], around[0]) - 2 * c.ndim * c

    def mc_flux(self, c: Array, flow: Array, courant: Array, axis: int) -> Array:
        xp, forward = self.xp, flow >= 0
        far, below, above = xp.roll(c, 2, axis), xp.roll(c, 1, axis), xp.roll(c, -1, axis)
        donor = xp.where(forward, below, c)
        behind, ahead = donor - xp.where(forward, far, above), xp.where(forward, c, below) - donor
        low, high = xp.clip(xp.maximum(behind, ahead), None, 0), xp.clip(xp.minimum(behind, ahead), 0, None)
        return flow * (donor + (1 - courant) * xp.minimum(xp.maximum((behind + ahead) / 4, low), high))

    def advect(self, state: State, flows: State) -> State:
        """A sweep along each axis. A pseudo-volume keeps them consistent, where one sweep alone has divergence."""
        xp = self.xp
        held: Array = None
        for number, flow in enumerate(flows):
            axis = -1 - number
            courant = abs(flow) if held is None else abs(flow) / xp.where(flow >= 0, xp.roll(held, 1, axis), held)
            fluxes = [self.mc_flux(c, flow, courant, axis) for c in state]
            state = tuple(
                (c if held is None else c * held) + flux - xp.roll(flux, -1, axis)
                for c, flux in zip(state, fluxes, strict=True)
            )
            if flow.shape[axis] > 1 and number + 1 < len(flows):
                held = (1 if held is None else held) + flow - xp.roll(flow, -1, axis)
                state = tuple(mass / held for mass in state)
        return state

    def step(self, workload: str, state: State, flows: State) -> State:
        if workload in ("heat2d", "heat3d"):
            return (state[0] + 0.1 * self.laplacian(state[0], walls=True),)
        if workload == "gray_scott":
            u, v = (c + diffusivity * self.laplacian(c) for c, diffusivity in zip(state, (0.16, 0.08), strict=True))
            return u - u * v * v + 0.04 * (1 - u), v + u * v * v - 0.1 * v
        state = tuple(c + 0.1 * self.laplacian(c) for c in self.advect(state, flows))
        if workload == "plume3d":
            return (0.999 * state[0],)
        n, p, z = state
        uptake, grazing = 2 * n * p / (1 + n), 1.5 * z * (1 - self.xp.exp(-p))
        return (
            n + 0.01 * (-uptake + 0.1 * p + 0.2 * z + 0.3 * grazing),
            p + 0.01 * (uptake - 0.1 * p - grazing),
            z + 0.01 * (0.7 * grazing - 0.2 * z),
        )
