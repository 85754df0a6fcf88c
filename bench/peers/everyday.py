"""Two everyday jobs as whole-array expressions, in double precision and with Strang splitting. Arrays are (y, x).

They take the cheapest way that gives sim's answer: reactions take one step that nothing checks, and neither a budget
nor the stability of the step is worked out.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from arrays import Array, State

DAY = 86400


class Job(ABC):
    """`xp` is jax.numpy or torch. `tables` holds the arrays that never change, which each method gets as `known`."""

    diffusivity: float

    def __init__(self, xp: Any, step: float, width: float) -> None:
        self.xp, self.step, self.width = xp, step, width
        self.tables: dict[str, np.ndarray] = {}

    def start(self, first: list[np.ndarray]) -> list[np.ndarray]:
        return first

    def fields(self, state: list[np.ndarray]) -> list[np.ndarray]:
        return state

    @abstractmethod
    def flow(self, known: dict[str, Array], axis: int, time: Array) -> Array:
        """The share of a cell's volume that crosses its lower face in a step."""

    @abstractmethod
    def react(self, state: State, known: dict[str, Array], time: Array, seconds: Array) -> State: ...

    def rise(self, c: Array, known: dict[str, Array], axis: int) -> Array:
        """The difference across each cell's lower face."""
        return c - self.xp.roll(c, 1, axis)

    def in_water(self, c: Array, known: dict[str, Array]) -> Array:
        return c

    def diffuse(self, c: Array, known: dict[str, Array]) -> Array:
        rises = [self.rise(c, known, axis) for axis in (0, 1)]
        gain = sum(self.xp.roll(rise, -1, axis) - rise for axis, rise in enumerate(rises))
        return c + self.diffusivity * self.step / self.width**2 * gain

    def mc_gain(self, c: Array, known: dict[str, Array], axis: int, flow: Array, courant: Array) -> Array:
        xp, behind = self.xp, self.rise(c, known, axis)
        ahead = xp.roll(behind, -1, axis)
        low, high = xp.clip(xp.maximum(behind, ahead), None, 0), xp.clip(xp.minimum(behind, ahead), 0, None)
        half_slope = xp.minimum(xp.maximum((behind + ahead) / 4, low), high)
        below = xp.roll(c, 1, axis) + (1 - courant) * xp.roll(half_slope, 1, axis)
        flux = flow * xp.where(flow >= 0, below, c - (1 - courant) * half_slope)
        return flux - xp.roll(flux, -1, axis)

    def advect(self, state: State, known: dict[str, Array], time: Array, axis: int) -> State:
        """Sweeps along `axis`, and then along the other one."""
        xp, other = self.xp, 1 - axis
        first, second = self.flow(known, axis, time), self.flow(known, other, time)
        inverse = 1 / (1 + first - xp.roll(first, -1, axis))
        courant = abs(second) * xp.where(second >= 0, xp.roll(inverse, 1, other), inverse)
        masses = [self.in_water(c + self.mc_gain(c, known, axis, first, abs(first)), known) for c in state]
        return tuple(self.in_water(m + self.mc_gain(m * inverse, known, other, second, courant), known) for m in masses)

    def transport(self, state: State, known: dict[str, Array], time: Array, mirrored: bool) -> State:
        if mirrored:
            return self.advect(tuple(self.diffuse(c, known) for c in state), known, time, 0)
        return tuple(self.diffuse(c, known) for c in self.advect(state, known, time, 1))

    def take_step(self, state: State, known: dict[str, Array], time: Array, mirrored: bool) -> State:
        """Reacts up to the middle of the step that starts at `time`, and then moves the species."""
        since = self.xp.clip(time - self.step / 2, 0, None)
        middle = time + self.step / 2
        return self.transport(self.react(state, known, since, middle - since), known, middle, mirrored)

    def finish(self, state: State, known: dict[str, Array], time: Array) -> State:
        return self.react(state, known, time - self.step / 2, self.step / 2)


class Bloom(Job):
    diffusivity = 1

    def __init__(self, xp: Any, first: np.ndarray, step: float) -> None:
        super().__init__(xp, step, 200e3 / len(first))
        wavenumber = 2 * np.pi / 100e3
        angle = wavenumber * self.width * np.arange(len(first) + 1)
        size = 0.2 / wavenumber * step / self.width**2
        # The streamfunction is a sum of two products, so the flow needs no array with two axes.
        for n, (x, y) in enumerate([(np.sin(angle), np.sin(angle)), (np.cos(angle / 2), np.cos(angle + 1))]):
            self.tables |= {f"rows_1{n}": size * np.diff(y)[:, None], f"columns_1{n}": x[:-1]}
            self.tables |= {f"rows_0{n}": -size * y[:-1, None], f"columns_0{n}": np.diff(x)}

    def flow(self, known: dict[str, Array], axis: int, time: Array) -> Array:
        swell = self.xp.sin(2 * np.pi * (time + DAY) / (8 * DAY))
        steady = known[f"rows_{axis}0"] * known[f"columns_{axis}0"]
        return steady + swell * known[f"rows_{axis}1"] * known[f"columns_{axis}1"]

    def react(self, state: State, known: dict[str, Array], time: Array, seconds: Array) -> State:
        def euler(n: Array, p: Array, z: Array) -> State:
            days, uptake, grazing = seconds / DAY, 1.5 * n * p / (1 + n), 1.5 * z * (1 - self.xp.exp(-p))
            return (
                n + days * (-uptake + 0.1 * p + 0.2 * z + 0.3 * grazing),
                p + days * (uptake - 0.1 * p - grazing),
                z + days * (0.7 * grazing - 0.2 * z),
            )

        return tuple((old + new) / 2 for old, new in zip(state, euler(*euler(*state)), strict=True))  # Heun


class TidalBay(Job):
    """The state is the two species and their maxima. Land holds zeros, and so does a margin beyond the open sides."""

    diffusivity = 0.2
    margin = 16

    def __init__(self, xp: Any, first: np.ndarray, step: float) -> None:
        super().__init__(xp, step, 24e3 / first.shape[1])
        self.water = np.isfinite(first)
        water = np.pad(self.water, (0, self.margin))
        y, x = np.meshgrid(*(self.width * np.arange(count) for count in water.shape), indexing="ij", sparse=True)

        coast = 1200 + 2600 * np.exp(-(((x - 10000) / 1800) ** 2)) + 500 * np.sin(x / 2500)
        from_island = np.maximum(np.hypot(x - 16500, y - 5000), 900)
        streamline = np.maximum(y - coast, 0) * 12000 / (12000 - coast)
        past_island = (1 - (900 / from_island) ** 2) ** np.minimum(1, streamline / 1500)
        psi = 3900 + (streamline - 3900) * past_island
        # No water enters land if the streamfunction is the same at all the corners of a piece of it.
        land = np.pad(~self.water, (0, self.margin))
        touches_land = np.any([np.roll(land, by, (0, 1)) for by in ((0, 0), (0, 1), (1, 0), (1, 1))], axis=0)
        psi = step / self.width**2 * np.where(touches_land, np.where(from_island < 1200, 3900, 0), psi)

        self.tables["water"] = water
        for axis, sign, along in ((0, -1, y - 3200), (1, 1, x - 5000)):
            beside = np.roll(water, 1, axis)
            self.tables[f"open_{axis}"] = water & beside
            self.tables[f"flow_{axis}"] = np.where(water | beside, sign * (np.roll(psi, -1, 1 - axis) - psi), 0)
            self.tables[f"outfall_{axis}"] = np.maximum(0, 1 - np.abs(along / self.width + 0.5)) / self.width

    def start(self, first: list[np.ndarray]) -> list[np.ndarray]:
        return [np.pad(np.nan_to_num(field), (0, self.margin)) for field in first * 2]

    def fields(self, state: list[np.ndarray]) -> list[np.ndarray]:
        return [np.where(self.water, c[: -self.margin, : -self.margin], np.nan) for c in state[:2]]

    def flow(self, known: dict[str, Array], axis: int, time: Array) -> Array:
        return (0.12 + 0.2 * self.xp.sin(2 * np.pi * (time + 9000) / 44712)) * known[f"flow_{axis}"]

    def rise(self, c: Array, known: dict[str, Array], axis: int) -> Array:
        return self.xp.where(known[f"open_{axis}"], super().rise(c, known, axis), 0)

    def in_water(self, c: Array, known: dict[str, Array]) -> Array:
        return self.xp.where(known["water"], c, 0)

    def transport(self, state: State, known: dict[str, Array], time: Array, mirrored: bool) -> State:
        moved = super().transport(state[:2], known, time, mirrored)
        return (*moved, *(self.xp.maximum(c, most) for c, most in zip(moved, state[2:], strict=True)))

    def react(self, state: State, known: dict[str, Array], time: Array, seconds: Array) -> State:
        sunlight = self.xp.clip(self.xp.sin(2 * np.pi * (3 * 3600 + time + seconds / 2) / DAY), 0, None)
        survives = self.xp.exp(-(0.4 + 1.5 * sunlight) / DAY * seconds)
        outfall = seconds * known["outfall_0"] * known["outfall_1"]
        return (state[0] + 2000 / 3600 * outfall, survives * state[1] + 5e8 * outfall, *state[2:])


JOBS = {"bloom": Bloom, "tidal_bay": TidalBay}
