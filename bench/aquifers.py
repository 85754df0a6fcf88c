"""Two aquifers whose saved flows go both to sim and to the transport model of MODFLOW 6, on cells that are cut finer.

Arrays are in MODFLOW's order: layers from the top, and rows from the north.
"""

import struct
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import flopy
import numpy as np
from flopy import mf6

DAY = 86400
# A cell and its neighbours, in the order in which MODFLOW lists the flows between them.
NEIGHBOURS = [(0, 0, 0), (-1, 0, 0), (0, -1, 0), (0, 0, -1), (0, 0, 1), (0, 1, 0), (1, 0, 0)]


def coarsened(masses: np.ndarray, parts: int) -> np.ndarray:
    layers, rows, columns = masses.shape
    return np.asarray(masses.reshape(layers, rows // parts, parts, columns // parts, parts).sum(axis=(2, 4)))


class RefinedFlow:
    """Writes a saved flow on finer cells, as sim takes it: the flow along an axis is linear within a cell."""

    def __init__(self, folder: Path, parts: int) -> None:
        self.parts = parts
        self.links = mf6.utils.MfGrdFile(str(next(folder.glob("*.grb"))))
        self.grid = self.links.modelgrid
        self.budget = flopy.utils.CellBudgetFile(next(folder.glob("*.cbc")), precision="double")
        self.heads = flopy.utils.HeadFile(next(folder.glob("*.hds"))).get_alldata()
        self.active = self.fine(self.grid.idomain.reshape(self.grid.shape) > 0)
        self.along, self.across = (np.repeat(widths, parts) / parts for widths in (self.grid.delr, self.grid.delc))

    def fine(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(np.repeat(values, self.parts, axis=-1), self.parts, axis=-2)

    def saturation(self, heads: np.ndarray) -> np.ndarray:
        return np.where(self.active, self.fine(np.clip((heads - self.grid.botm) / self.grid.cell_thickness, 0, 1)), 0)

    def water(self, heads: np.ndarray) -> np.ndarray:
        """The saturated volume of each cell."""
        return np.asarray(
            self.saturation(heads) * self.fine(self.grid.cell_thickness) * np.outer(self.across, self.along)
        )

    def faces(self, step: int) -> Iterator[np.ndarray]:
        """The flows downwards, southwards and eastwards, through all the faces across each axis."""
        shape, flows = self.grid.shape, self.budget.get_data(text="FLOW-JA-FACE")[step].ravel()
        cells = np.repeat(np.arange(self.links.nodes), np.diff(self.links.ia))
        for axis, stride in enumerate([shape[1] * shape[2], shape[2], 1]):
            first, is_across = np.zeros(self.links.nodes), self.links.ja == cells - stride
            first[cells[is_across]] = flows[is_across]
            coarse = np.pad(first.reshape(shape), [(0, int(each == axis)) for each in range(3)])
            if axis == 0:
                yield self.fine(coarse) / self.parts**2
                continue
            places = np.arange(shape[axis] * self.parts + 1) / self.parts
            weights = np.maximum(0, 1 - np.abs(np.subtract.outer(places, np.arange(shape[axis] + 1))))
            linear = np.moveaxis(np.tensordot(weights, coarse, (1, axis)), 0, axis)
            yield np.repeat(linear, self.parts, axis=3 - axis) / self.parts

    def records(self, step: int, heads: np.ndarray, injected: float) -> Iterator[tuple[str, np.ndarray, list[str]]]:
        """Gives the name and the values of each record of a budget. A list has its cell and auxiliary columns too."""
        names = [name.decode().strip() for name in self.budget.get_unique_record_names()]
        for name in (name for name in names if name.startswith("STO")):
            yield name, self.fine(self.budget.get_data(text=name)[step].reshape(self.grid.shape)) / self.parts**2, []
        down, south, east = self.faces(step)
        inward = [0 * down[1:], down[:-1], south[:, :-1], east[:, :, :-1], -east[:, :, 1:], -south[:, 1:], -down[1:]]
        beside = np.pad(self.active, 1)
        is_linked = [self.active & np.roll(beside, np.negative(way), (0, 1, 2))[1:-1, 1:-1, 1:-1] for way in NEIGHBOURS]
        yield "FLOW-JA-FACE", np.stack(inward, axis=-1)[np.stack(is_linked, axis=-1)], []

        cells, water = np.flatnonzero(self.active), np.maximum(self.water(heads), 1e-9)
        speeds = [
            (east[:, :, 1:] + east[:, :, :-1]) / 2 * self.along / water,
            -(south[:, 1:] + south[:, :-1]) / 2 * self.across[:, np.newaxis] / water,
            -(down[1:] + down[:-1]) / 2 / np.outer(self.across, self.along),
        ]
        yield "DATA-SPDIS", np.c_[cells, 0 * cells, *(speed[self.active] for speed in speeds)], ["qx", "qy", "qz"]
        yield "DATA-SAT", np.c_[cells, 0 * cells, self.saturation(heads)[self.active]], ["sat"]
        for name in (name for name in names if not name.startswith(("STO", "FLOW", "DATA"))):
            entries, flows = self.budget.get_data(text=name)[step], np.zeros(self.links.nodes)
            np.add.at(flows, entries["node"] - 1, entries["q"])
            flows = self.fine(flows.reshape(self.grid.shape)).ravel() / self.parts**2
            cells = np.flatnonzero(flows)
            yield name, np.c_[cells, flows[cells], np.full(len(cells), injected * (name == "WEL"))], ["C"]

    def write_step(
        self, folder: Path, clock: tuple[int, int, float, float, float], step: int, heads: np.ndarray, injected: float
    ) -> None:
        """`clock` has the step and its period, its length, and the time in the period and in all."""
        layers, rows, columns = self.active.shape
        with (folder / "flow.cbc").open("ab") as file:
            for name, values, others in self.records(step, heads, injected):
                shape = (values.size, 1, -1) if values.ndim == 1 else (columns, rows, -layers)
                method = 6 if others else 1
                file.write(struct.pack("<2i16s4i3d", *clock[:2], name.rjust(16).encode(), *shape, method, *clock[2:]))
                if not others:
                    file.write(values.tobytes())
                    continue
                labels = "".join(other.ljust(16) if other == "C" else other.rjust(16) for other in others)
                file.write(("M".ljust(16) * 3 + name.ljust(16)).encode() + struct.pack("<i", len(others) + 1))
                entries = np.zeros(len(values), [("cells", "<i4", 2), ("values", "<f8", (len(others) + 1,))])
                entries["cells"], entries["values"] = values[:, :1] + 1, values[:, 1:]
                file.write(labels.encode() + struct.pack("<i", len(values)) + entries.tobytes())
        with (folder / "flow.hds").open("ab") as file:
            for layer, values in enumerate(self.fine(heads)):
                header = (*clock[:2], *clock[3:], b"HEAD".ljust(16), columns, rows, layer + 1)
                file.write(struct.pack("<2i2d16s3i", *header) + values.tobytes())


class Case:
    folder: Path
    config: str
    width: float
    porosity: float
    dispersivities: tuple[float, float, float]  # longitudinal, transverse and vertical

    def write_flows(self, flow: RefinedFlow, folder: Path) -> list[tuple[float, int, int]]:
        """Returns the periods of the transport model."""
        raise NotImplementedError

    def add_sources(self, model: Any, parts: int) -> None:
        raise NotImplementedError

    def by_modflow(self, program: str, scratch: Path, parts: int) -> tuple[np.ndarray, float]:
        """Returns the grams in each cell, and the seconds of the transport model alone."""
        flow, folder = RefinedFlow(self.folder, parts), scratch / f"{self.folder.name} {parts}"
        folder.mkdir()
        periods = self.write_flows(flow, folder)
        run = mf6.MFSimulation(sim_ws=folder, verbosity_level=0)
        mf6.ModflowTdis(run, nper=len(periods), perioddata=periods)
        mf6.ModflowIms(
            run,
            linear_acceleration="bicgstab",
            outer_dvclose=1e-3,
            inner_dvclose=1e-4,
            outer_maximum=100,
            inner_maximum=200,
        )
        model = mf6.ModflowGwt(run, modelname="solute")
        shape = dict(zip(("nlay", "nrow", "ncol"), flow.active.shape, strict=True))
        levels = {"top": flow.fine(flow.grid.top), "botm": flow.fine(flow.grid.botm)}
        mf6.ModflowGwtdis(model, **shape, **levels, delr=flow.along, delc=flow.across, idomain=flow.active.astype(int))
        mf6.ModflowGwtic(model, strt=0)
        mf6.ModflowGwtmst(model, porosity=self.porosity)
        mf6.ModflowGwtadv(model, scheme="tvd")
        along, across, vertical = self.dispersivities
        mf6.ModflowGwtdsp(model, alh=along, alv=along, ath1=across, ath2=vertical, atv=vertical)
        mf6.ModflowGwtssm(model, sources=[("WEL", "AUX", "C")])
        mf6.ModflowGwtfmi(model, packagedata=[("GWFHEAD", "flow.hds"), ("GWFBUDGET", "flow.cbc")])
        self.add_sources(model, parts)
        mf6.ModflowGwtoc(model, concentration_filerecord="c.ucn", saverecord=[("CONCENTRATION", "LAST")])
        run.write_simulation(silent=True)
        start = time.perf_counter()
        subprocess.run([program], cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        c = flopy.utils.HeadFile(folder / "c.ucn", text="concentration").get_data()
        return np.where(flow.active, c, 0) * self.porosity * flow.water(flow.heads[-1]), seconds


class Freyberg(Case):
    """10 g/s enter row 8 and column 7 of a steady flow."""

    width, porosity, dispersivities = 250, 0.1, (100, 10, 10)
    duration = 7305 * DAY

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = f"""
            flow.file = "{folder}/*"
            grid.porosity = {self.porosity}
            time.duration = {self.duration}
            diffusion.dispersivity = {{ longitudinal = 100, transverse = 10 }}
            species.c.units = "mg/L"
            sources = [{{ species = "c", region = "abs(x - 1625) < 125 and abs(y - 8125) < 125", rate = "10 g/s" }}]
        """

    def write_flows(self, flow: RefinedFlow, folder: Path) -> list[tuple[float, int, int]]:
        flow.write_step(folder, (1, 1, self.duration, self.duration, self.duration), 0, flow.heads[0], 0)
        return [(self.duration, 20 * flow.parts, 1)]

    def add_sources(self, model: Any, parts: int) -> None:
        cells = [(0, 7 * parts + row, 6 * parts + column) for row, column in np.ndindex(parts, parts)]
        mf6.ModflowGwtsrc(model, stress_period_data=[(cell, 10 / parts**2) for cell in cells])


class ThreeLayers(Case):
    """A well injects 100 mg/L under the water table, which a well in the lowest layer and the recharge move."""

    width, porosity, dispersivities = 50, 0.2, (20, 2, 0.2)
    first_head, injected = 20.0, 100

    def __init__(self, program: str, folder: Path) -> None:
        self.folder = folder
        self.config = f"""
            flow = {{ file = "{folder}/flow.*", concentration.WEL.c = {self.injected} }}
            grid.porosity = {self.porosity}
            time.duration = "900 days"
            diffusion.dispersivity = {{ longitudinal = 20, transverse = 2, vertical = 0.2 }}
            species.c.units = "mg/L"
        """
        run = mf6.MFSimulation(sim_ws=folder, verbosity_level=0)
        mf6.ModflowTdis(run, nper=3, perioddata=[(300 * DAY, 5, 1)] * 3)
        mf6.ModflowIms(run, outer_dvclose=1e-9, inner_dvclose=1e-11, rcloserecord=1e-11, outer_maximum=200)
        model = mf6.ModflowGwf(run, modelname="flow", save_flows=True)
        rows, columns = np.mgrid[:12, :16]
        bottoms = [12 + (rows + columns) / 10, 5 + columns / 10, rows / 5 - 10]
        mf6.ModflowGwfdis(model, nlay=3, nrow=12, ncol=16, delr=self.width, delc=self.width, top=30, botm=bottoms)
        mf6.ModflowGwfic(model, strt=self.first_head)
        mf6.ModflowGwfnpf(model, icelltype=[1, 0, 0], k=np.array([8, 2, 12]) / DAY, k33=np.array([1, 0.2, 1]) / DAY)
        mf6.ModflowGwfsto(model, iconvert=[1, 0, 0], ss=0, sy=self.porosity, transient={0: True})
        mf6.ModflowGwfghb(model, stress_period_data=[((0, row, 0), 21, 200 / DAY) for row in range(12)])
        mf6.ModflowGwfriv(model, stress_period_data=[((0, row, 15), 18, 300 / DAY, 16) for row in range(12)])
        pumping = {n: [((0, 5, 3), 100 / DAY), ((2, 6, 11), -rate / DAY)] for n, rate in enumerate((200, 900, 100))}
        mf6.ModflowGwfwel(model, stress_period_data=pumping)
        mf6.ModflowGwfrcha(model, recharge={n: rate / DAY for n, rate in enumerate((3e-4, 1e-5, 1.5e-3))})
        saved = [("HEAD", "ALL"), ("BUDGET", "ALL")]
        mf6.ModflowGwfoc(model, head_filerecord="flow.hds", budget_filerecord="flow.cbc", saverecord=saved)
        run.write_simulation(silent=True)
        subprocess.run([program], cwd=folder, check=True, capture_output=True)

    def write_flows(self, flow: RefinedFlow, folder: Path) -> list[tuple[float, int, int]]:
        """Each step of the flow becomes a period of several steps, in which the heads are linear."""
        count, length = flow.parts, 60 * DAY
        for period, last in enumerate(flow.heads):
            first = flow.heads[period - 1] if period > 0 else self.first_head
            for step in range(1, count + 1):
                clock = step, period + 1, length / count, length * step / count, length * (period + step / count)
                flow.write_step(folder, clock, period, first + (last - first) * step / count, self.injected)
        return [(length, count, 1)] * len(flow.heads)

    def add_sources(self, model: Any, parts: int) -> None:
        """The injection is in the flow."""
