"""Problems 1 and 3 of the MT3DMS manual, by sim and by MODFLOW 6 on the same grids, against their exact solutions."""

import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import flopy
import h5py
import numpy as np
from scipy.integrate import quad_vec
from scipy.special import erfc, erfcx

HERE = Path(__file__).resolve().parent


@dataclass
class Problem:
    """In metres and days, as MODFLOW gets it."""

    name: str
    config: str
    velocity: float
    porosity: float
    days: float
    points: list[tuple[float, float]]
    thickness: float = 1
    transverse: float = 0
    retardation: float = 1
    decay: float = 0
    well: float = 0  # g/day at the origin; without one, the inlet is held at 1
    settings: list[str] = field(default_factory=list)
    longitudinal: float = 10

    def exact(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Wexler (1992), equations 60 and 76."""
        v = self.velocity / self.retardation
        along, across = self.longitudinal * v, self.transverse * v
        if self.well:

            def pulse(age: float) -> np.ndarray:
                return np.asarray(np.exp(-((x - v * age) ** 2) / (4 * along * age) - y**2 / (4 * across * age)) / age)

            strength = self.well / (4 * np.pi * self.porosity * self.thickness * np.sqrt(along * across))
            return np.asarray(strength * quad_vec(pulse, 1e-6, self.days, epsrel=1e-8)[0])
        u, spread = np.sqrt(v**2 + 4 * self.decay * along), 2 * np.sqrt(along * self.days)
        behind = (x + u * self.days) / spread
        ahead = np.exp(x * (v - u) / (2 * along)) * erfc((x - u * self.days) / spread)
        return np.asarray((ahead + np.exp(x * (v + u) / (2 * along) - behind**2) * erfcx(behind)) / 2)


PROBLEMS = [
    Problem("problem 1", "mt3dms_1.toml", 0.24, 0.25, 2000, [(400, 0), (500, 0), (600, 0)]),
    Problem(
        "problem 1, sorbing and decaying",
        "mt3dms_1.toml",
        0.24,
        0.25,
        2000,
        [(50, 0), (100, 0), (150, 0)],
        retardation=5,
        decay=0.002,
        settings=["species.c.retardation=5", "species.c.rate=-0.002 / day * c"],
    ),
    Problem(
        "problem 3",
        "mt3dms_3.toml",
        1 / 3,
        0.3,
        365,
        [(50, 0), (100, 0), (150, 0), (50, 20), (100, 40)],
        thickness=10,
        transverse=3,
        well=1000,
    ),
]


def quickest(work: Callable[[], object]) -> float:
    """The wall time of the quickest of three runs."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def write_modflow(problem: Problem, x: np.ndarray, y: np.ndarray, courant: float, folder: Path) -> None:
    """Writes a steady flow model and a transport model that reads its flows, so that only the second need be timed."""
    size, rows, columns = x[1] - x[0], len(y), len(x)
    grid = {"nrow": rows, "ncol": columns, "delr": size, "delc": size, "top": problem.thickness, "botm": 0}

    flow = flopy.mf6.MFSimulation(sim_ws=folder / "flow", verbosity_level=0)
    flopy.mf6.ModflowTdis(flow, perioddata=[(problem.days, 1, 1)])
    flopy.mf6.ModflowIms(flow, outer_dvclose=1e-9, inner_dvclose=1e-10, inner_maximum=1000)
    water = flopy.mf6.ModflowGwf(flow, modelname="flow", save_flows=True)
    flopy.mf6.ModflowGwfdis(water, **grid)
    flopy.mf6.ModflowGwfic(water)
    flopy.mf6.ModflowGwfnpf(water, k=1, save_specific_discharge=True, save_saturation=True)
    rise = problem.velocity * problem.porosity * (x[-1] - x[0])
    heads = [((0, row, column), 100 + rise * (column == 0)) for row in range(rows) for column in (0, columns - 1)]
    flopy.mf6.ModflowGwfchd(water, stress_period_data=heads)
    flopy.mf6.ModflowGwfoc(
        water, head_filerecord="flow.hds", budget_filerecord="flow.bud", saverecord=[("HEAD", "ALL"), ("BUDGET", "ALL")]
    )
    flow.write_simulation(silent=True)

    transport = flopy.mf6.MFSimulation(sim_ws=folder / "transport", verbosity_level=0)
    steps = round(problem.days * problem.velocity / problem.retardation / (courant * size))
    flopy.mf6.ModflowTdis(transport, perioddata=[(problem.days, steps, 1)])
    flopy.mf6.ModflowIms(
        transport, linear_acceleration="bicgstab", outer_dvclose=1e-5, inner_dvclose=1e-6, outer_maximum=100
    )
    solute = flopy.mf6.ModflowGwt(transport, modelname="solute")
    flopy.mf6.ModflowGwtdis(solute, **grid)
    flopy.mf6.ModflowGwtic(solute, strt=0)
    flopy.mf6.ModflowGwtadv(solute, scheme="central")  # its most accurate and quickest where dispersion is resolved
    flopy.mf6.ModflowGwtdsp(solute, xt3d_off=True, alh=problem.longitudinal, ath1=problem.transverse)
    reactions = {
        "first_order_decay": True,
        "decay": problem.decay,
        "decay_sorbed": problem.decay,
        "sorption": "linear",
        "bulk_density": 1,
        "distcoef": (problem.retardation - 1) * problem.porosity,
    }
    flopy.mf6.ModflowGwtmst(solute, porosity=problem.porosity, **(reactions if problem.decay else {}))
    flopy.mf6.ModflowGwtfmi(solute, packagedata=[("GWFHEAD", "../flow/flow.hds"), ("GWFBUDGET", "../flow/flow.bud")])
    flopy.mf6.ModflowGwtssm(solute)
    if problem.well:
        flopy.mf6.ModflowGwtsrc(solute, stress_period_data=[((0, np.argmin(abs(y)), np.argmin(abs(x))), problem.well)])
    else:
        flopy.mf6.ModflowGwtcnc(solute, stress_period_data=[((0, 0, 0), 1)])
    flopy.mf6.ModflowGwtoc(solute, concentration_filerecord="c.ucn", saverecord=[("CONCENTRATION", "LAST")])
    transport.write_simulation(silent=True)


@dataclass
class Outcome:
    label: str
    x: np.ndarray
    along_axis: np.ndarray
    exact: np.ndarray
    at_points: float  # the largest relative error in the cells of the points
    anywhere: float  # the largest error, over the largest value
    seconds: float


def judge(label: str, problem: Problem, x: np.ndarray, y: np.ndarray, c: np.ndarray, seconds: float) -> Outcome:
    """The exact solution is infinite at a well, so 20 m are left out."""
    xs, ys = np.meshgrid(x, y)
    counts = np.hypot(xs, ys) > (20 if problem.well else -1)
    exact = np.full(xs.shape, np.nan)
    exact[counts] = problem.exact(xs[counts], ys[counts])
    c, row = c.reshape(exact.shape), np.argmin(abs(y))
    cells = [(np.argmin(abs(y - b)), np.argmin(abs(x - a))) for a, b in problem.points]
    at_points = max(abs(c[cell] / exact[cell] - 1) for cell in cells)
    return Outcome(label, x, c[row], exact[row], at_points, np.nanmax(abs(c - exact)) / np.nanmax(exact), seconds)


def compare(problem: Problem, sim: Path, mf6: str, folder: Path) -> Iterator[Outcome]:
    result = folder / "result.h5"
    command: list[str | Path] = [
        sim,
        "--config",
        HERE / problem.config,
        "--device",
        "cpu",
        "--output",
        result,
        "--overwrite",
        "--quiet",
    ]
    command += [word for setting in [*problem.settings, "run.threads=1"] for word in ("--set", setting)]
    ways = {"sim": [], "sim with `ppm` at `courant` 0.3": ["--advection", "ppm", "--set", "time.courant=0.3"]}
    for label, more in ways.items():
        seconds = quickest(partial(subprocess.run, [*command, *more], check=True, capture_output=True))
        with h5py.File(result) as file:
            x, y = file["x"][:], file["y"][:] if "y" in file else np.zeros(1)
            yield judge(label, problem, x, y, file["c"][-1], seconds)

    centres = x if problem.well else x - x[0]  # MODFLOW holds the inlet's value at the centre of a cell
    for courant in (1, 0.1):
        write_modflow(problem, x, y, courant, folder)
        subprocess.run([mf6], cwd=folder / "flow", check=True, capture_output=True)
        seconds = quickest(lambda: subprocess.run([mf6], cwd=folder / "transport", check=True, capture_output=True))
        c = flopy.utils.HeadFile(folder / "transport/c.ucn", text="concentration").get_data()
        yield judge(f"MODFLOW 6 at Courant {courant}", problem, centres, y, c, seconds)
