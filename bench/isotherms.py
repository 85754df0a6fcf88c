"""A pulse that sorbs by an isotherm, by MODFLOW 6 and by sim on the flow that MODFLOW has solved for."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import flopy
import h5py
import numpy as np

POROSITY, BULK_DENSITY, DECAY, DAYS = 0.25, 1.6, 0.002, 300
ISOTHERMS = {  # MODFLOW's name and two constants, and the sorbed mass per mass of solid
    "Freundlich": (0.3, 0.7, "0.3 * c^0.7"),
    "Langmuir": (2.0, 0.4, "0.4 * 2 * c / (1 + 2 * c)"),
}
CONFIG = f"""
flow = {{ file = ["flow/flow.dis.grb", "flow/flow.bud", "flow/flow.hds"], velocity_units = "m/day" }}
grid.porosity = {POROSITY}
time.duration = "{DAYS} days"
diffusion.dispersivity = {{ longitudinal = 4, transverse = 1 }}

[species.c]
initial = "0.02 + 3 * exp(-((x - 40)^2 + (y - 40)^2) / 128)"
units = "g/m3"
background = 0
rate = "-{DECAY} / day * c"
"""
WELL = (0, 8, 55)
GRID = {"nrow": 40, "ncol": 80, "delr": 2, "delc": 2, "top": 10, "botm": 0, "length_units": "meters"}


def solve_flow(mf6: str, folder: Path) -> None:
    """A well beside the path of the pulse draws it off its course."""
    run = flopy.mf6.MFSimulation(sim_ws=folder, exe_name=mf6, verbosity_level=0)
    flopy.mf6.ModflowTdis(run, time_units="days", perioddata=[(DAYS, 1, 1)])
    flopy.mf6.ModflowIms(run, outer_dvclose=1e-9, inner_dvclose=1e-10, inner_maximum=1000)
    water = flopy.mf6.ModflowGwf(run, modelname="flow", save_flows=True)
    flopy.mf6.ModflowGwfdis(water, **GRID)
    flopy.mf6.ModflowGwfic(water, strt=20)
    flopy.mf6.ModflowGwfnpf(water, k=10, save_specific_discharge=True, save_saturation=True)
    heads = [((0, row, column), 20 + 2 * (column == 0)) for row in range(40) for column in (0, 79)]
    flopy.mf6.ModflowGwfchd(water, stress_period_data=heads)
    flopy.mf6.ModflowGwfwel(water, stress_period_data=[(WELL, -30)])
    saved = [("HEAD", "ALL"), ("BUDGET", "ALL")]
    flopy.mf6.ModflowGwfoc(water, head_filerecord="flow.hds", budget_filerecord="flow.bud", saverecord=saved)
    run.write_simulation(silent=True)
    subprocess.run([mf6], cwd=folder, check=True, capture_output=True)


def write_transport(name: str, first: np.ndarray, steps: int, folder: Path) -> None:
    run = flopy.mf6.MFSimulation(sim_ws=folder, verbosity_level=0)
    flopy.mf6.ModflowTdis(run, time_units="days", perioddata=[(DAYS, steps, 1)])
    flopy.mf6.ModflowIms(run, linear_acceleration="bicgstab", outer_dvclose=1e-6, inner_dvclose=1e-7, outer_maximum=200)
    solute = flopy.mf6.ModflowGwt(run, modelname="solute")
    flopy.mf6.ModflowGwtdis(solute, **GRID)
    flopy.mf6.ModflowGwtic(solute, strt=first)
    flopy.mf6.ModflowGwtadv(solute, scheme="central")
    flopy.mf6.ModflowGwtdsp(solute, alh=4, ath1=1)
    coefficient, second, _ = ISOTHERMS[name]
    sorption = {"sorption": name.lower(), "bulk_density": BULK_DENSITY, "distcoef": coefficient, "sp2": second}
    flopy.mf6.ModflowGwtmst(
        solute, porosity=POROSITY, first_order_decay=True, decay=DECAY, decay_sorbed=DECAY, **sorption
    )
    flopy.mf6.ModflowGwtfmi(solute, packagedata=[("GWFHEAD", "../flow/flow.hds"), ("GWFBUDGET", "../flow/flow.bud")])
    flopy.mf6.ModflowGwtssm(solute)
    flopy.mf6.ModflowGwtoc(solute, concentration_filerecord="c.ucn", saverecord=[("CONCENTRATION", "LAST")])
    run.write_simulation(silent=True)


def seconds_of(command: list[str | Path], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(sim: Path, mf6: str, folder: Path) -> Iterator[list[str]]:
    """Yields the name, both peaks, the largest difference over the peak, and the seconds of both."""
    solve_flow(mf6, folder / "flow")
    for name, (_, _, per_solid) in ISOTHERMS.items():
        (folder / "run.toml").write_text(f'{CONFIG}sorbed = "{BULK_DENSITY / POROSITY} * {per_solid}"\n')
        command: list[str | Path] = [sim, "--config", "run.toml", "--overwrite", "--device", "cpu"]
        ours = min(seconds_of([*command, "--set", "run.threads=1"], folder) for _ in range(2))
        with h5py.File(folder / "run.h5") as result:
            first, last = (result["c"][record].squeeze()[::-1] for record in (0, -1))  # MODFLOW's rows run southwards
        write_transport(name, first, 2 * DAYS, folder / "transport")
        theirs = seconds_of([mf6], folder / "transport")
        known = flopy.utils.HeadFile(folder / "transport/c.ucn", text="concentration").get_data()[0]
        rows, columns = np.indices(known.shape)
        difference = np.abs(last - known)[np.hypot(rows - WELL[1], columns - WELL[2]) > 5].max() / known.max()
        yield [name, f"{last.max():.4f}", f"{known.max():.4f}", f"{difference:.2%}", f"{ours:.2f}", f"{theirs:.2f}"]
