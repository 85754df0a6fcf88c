"""A tonne of oil at the surface of arctic20.nc, as a config and as particles in OpenDrift."""

import time
from datetime import timedelta
from pathlib import Path

import numpy as np
from opendrift.models.oceandrift import OceanDrift
from opendrift.readers.reader_netCDF_CF_generic import Reader

X, Y, DIFFUSIVITY, HOURS = -1361235, -1565921, 10, 96
WEST, EAST, SOUTH, NORTH, BIN = -1_381_000, -1_261_000, -1_587_000, -1_447_000, 2500
CROP = f"grid.crop={{ x = [{WEST}, {EAST}], y = [{SOUTH}, {NORTH}] }}"
CONFIG = f"""
flow.layers = "surface"
time.duration = "{HOURS} h"
species.oil = {{ units = "kg/m2", diffusivity = {DIFFUSIVITY} }}
sources = [{{ species = "oil", at = {{ x = {X}, y = {Y} }}, amount = "1 t" }}]
"""


def binned(x: np.ndarray, y: np.ndarray, masses: np.ndarray | None = None) -> np.ndarray:
    """The share of the mass in each square of an eighth of the file's cell."""
    edges = np.arange(WEST, EAST + 1, BIN), np.arange(SOUTH, NORTH + 1, BIN)
    weights = np.ones(x.size) if masses is None else masses.ravel()
    return np.asarray(np.histogram2d(x.ravel(), y.ravel(), edges, weights=weights)[0] / weights.sum())


def by_opendrift(file: Path, count: int, seed: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Returns where the particles end, and the seconds that they took without Python's start-up."""
    start = time.perf_counter()
    reader = Reader(str(file))
    model = OceanDrift(loglevel=50, seed=seed)
    model.add_reader(reader, variables=["x_sea_water_velocity", "y_sea_water_velocity"])
    model.set_config("general:use_auto_landmask", False)
    model.set_config("environment:constant:land_binary_mask", 0)
    model.set_config("environment:constant:horizontal_diffusivity", DIFFUSIVITY)
    model.set_config("drift:advection_scheme", "runge-kutta")
    model.seed_elements(*reader.xy2lonlat(X, Y), number=count, time=reader.start_time)
    model.run(duration=timedelta(hours=HOURS), time_step=3600, time_step_output=3600 * HOURS)
    x, y = reader.lonlat2xy(model.elements.lon, model.elements.lat)
    return x, y, time.perf_counter() - start
