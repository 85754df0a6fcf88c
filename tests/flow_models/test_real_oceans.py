"""Releases in the real output of ocean models, beside particles that this file moves through the same currents."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
from conftest import figure
from scipy.interpolate import RegularGridInterpolator

PATCH = """
parameters = { x0 = 0, y0 = 0, radius = 1 }
species.one = { units = "psu", initial = 1, background = 1 }
[species.c]
units = "psu"
background = 0
initial = "exp(-((x - x0)^2 + (y - y0)^2) / radius^2)"
"""


def between(times, rows, columns, values):
    """Returns a function of the time and of places in columns and rows. It is linear, and zero on land."""
    values = np.ma.filled(values, 0.0)
    if len(times) == 1:
        times, values = [0, 1e9], [values[0]] * 2
    table = RegularGridInterpolator((times, rows, columns), values, bounds_error=False, fill_value=0)
    return lambda time, places: table(np.c_[np.full(len(places), time), places[:, ::-1]])


def of_roms(file):
    """The top layer, in cells a second. The first inner point is cell 0."""
    times = file["ocean_time" if "ocean_time" in file.variables else "time"][:]
    speeds = []
    for name, metric, shift in ("u", "pm", (0, 0.5)), ("v", "pn", (0.5, 0)):
        values = file[name][:, -1]
        rows, columns = (np.arange(count) + half - 0.5 for count, half in zip(values.shape[1:], shift, strict=True))
        speeds.append(between(times - times[0], rows, columns, values * file[metric][: len(rows), : len(columns)]))
    return speeds


def of_arctic20(file):
    """The surface, in cells a second. A metre of the map is longer than one on the ground, away from 60 degrees."""
    scale = (1 + np.sin(np.radians(60))) / (1 + np.sin(np.radians(file["latitude"][:]))) / 20000
    rows, columns = (np.arange(count) + 0.5 for count in scale.shape)
    return [between(file["time"][:] - file["time"][0], rows, columns, file[name][:, 0] * scale) for name in "uv"]


def of_nemo(file):
    """The top layer of the gyre, whose cells are 106 km wide, in cells a second."""
    speeds = []
    for name, shift in ("u", (0.5, 1)), ("v", (1, 0.5)):
        with netCDF4.Dataset(next(Path(file.filepath()).parent.glob(f"*grid_{name.upper()}.nc"))) as own:
            values = own[f"{name}oce"][:, 0] / 106e3
        speeds.append(between([0], np.arange(22) + shift[0], np.arange(32) + shift[1], values))
    return speeds


def carried(speeds, places, duration, steps=96):
    """Moves particles by the midpoint rule."""
    step = duration / steps
    for time in step * np.arange(steps):
        middle = places + step / 2 * np.transpose([speed(time, places) for speed in speeds])
        places = places + step * np.transpose([speed(time + step / 2, middle) for speed in speeds])
    return places


@pytest.mark.parametrize(
    ("name", "currents", "cell", "duration"),
    [
        ("CROCO_idealized.nc", of_roms, (8, 12), 50000),
        ("norkyst800_roms.nc", of_roms, (4, 3), 2400),
        ("nemo_gyre/*.nc", of_nemo, (14, 8), 150 * 86400),
        ("arctic20.nc", of_arctic20, (30.5, 10.5), 4 * 86400),
    ],
)
def test_a_patch_at_the_surface_goes_where_particles_do(sim, models, name, currents, cell, duration):
    """The run has all the layers, and the patch starts in the top one."""
    settings = [f"flow.file={models / name}", "species.c.diffusivity=[0, 0, 0]"]
    axes = sim.run(PATCH, *settings, "time.duration=1")
    x, y = axes["x"][:], axes["y"][:]
    start = [np.interp(index - 0.5, np.arange(len(axis)), axis) for index, axis in zip(cell, (x, y), strict=True)]
    top = "(depth < 0.51 * dz) * exp(-((x - x0)^2 + (y - y0)^2) / radius^2)"
    settings += [
        f"parameters={{ x0 = {start[0]}, y0 = {start[1]}, radius = {x[1] - x[0]} }}",
        f"species.c.initial={top}",
    ]
    result = sim.run(PATCH, *settings, f"time.duration={duration}")
    assert np.nanmax(np.abs(result["one"][-1] - 1)) < 1e-9

    first, last = np.nan_to_num(result["c"][:] * result["cell_volume"][:]).sum(axis=1).reshape(2, -1)
    places = np.transpose([index.ravel() + 0.5 for index in np.meshgrid(np.arange(len(x)), np.arange(len(y)))])
    with netCDF4.Dataset(next(models.glob(name))) as file:
        moved = carried(currents(file), places[first > 1e-6 * first.max()], duration)
    expected = np.average(moved, axis=0, weights=first[first > 1e-6 * first.max()])
    miss, way = (np.hypot(*(np.average(places, axis=0, weights=mass) - expected)) for mass in (last, first))
    figure(
        f"the centre of a patch in `{name}`", f"computed with particles: {way:.1f} cells away", f"{miss:.2f} cells off"
    )
    assert way > 2
    assert miss < 1


def test_a_slick_goes_and_spreads_as_in_opendrift(sim, models):
    """OpenDrift 1.14 takes it 109 km, to the place below, and gives it a peak of 30 mg/m2."""
    result = sim.run(f"""
        flow = {{ file = "{models / "arctic20.nc"}", layers = "surface" }}
        grid = {{ refine = 32, crop = {{ x = [-1381000, -1261000], y = [-1587000, -1447000] }} }}
        time.duration = "96 h"
        species.oil = {{ units = "mg/m2", diffusivity = 10 }}
        sources = [{{ species = "oil", at = {{ x = -1361235, y = -1565921 }}, amount = "1 t" }}]
    """)
    oil = np.nan_to_num(result["oil"][-1])
    x, y = (np.average(axis, weights=oil) for axis in np.meshgrid(result["x"][:], result["y"][:]))
    miss = np.hypot(x + 1292200, y + 1481700)
    case = "a slick in `arctic20.nc` after 96 h, at `refine = 32`: its centre; its peak"
    figure(case, "computed by OpenDrift: 109 km away; 30 mg/m²", f"{miss / 1000:.1f} km off; {oil.max():.0f} mg/m²")
    assert miss < 625
    assert oil.max() == pytest.approx(30, rel=0.1)


def test_the_vertical_flow_is_that_of_croco(sim, models):
    """The arrows of a result have the vertical flow at the middle of some cells, in layers a second."""
    result = sim.run(PATCH, f"flow.file={models / 'CROCO_idealized.nc'}", "time.duration=1")
    arrows = result["flow_arrows"]
    cells = np.ix_(*(arrows.attrs[f"{axis}_cells"] for axis in ("layer", "y", "x")))
    found = arrows["velocity"][0, :, 2] * (result["cell_volume"][:] / result["cell_area"][:])[cells].ravel()
    with netCDF4.Dataset(models / "CROCO_idealized.nc") as file:
        omega = file["omega"][0, :, 1:-1, 1:-1]
    expected = ((omega[1:] + omega[:-1]) / 2)[cells].ravel()
    miss = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    figure("the vertical flow in `CROCO_idealized.nc`", "computed by CROCO: its `omega`", f"{miss:.1e} (rms)")
    assert miss < 1e-4
