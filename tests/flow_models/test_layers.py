"""Transport on the cells of a flow model: curvilinear grids, layers that follow the bed, tides and thin layers."""

import os
import shutil
import subprocess

import numpy as np
import pytest
import xarray
from conftest import PROGRAM, ROOT, SHIFT, figure
from write_roms import write_bend, write_roms


def plane(depth, width):
    rows, columns = depth.shape
    x, y = np.meshgrid(width * (np.arange(columns) - 0.5), width * (np.arange(rows) - 0.5))
    return {"x_rho": x, "y_rho": y, "pm": 1 / width, "pn": 1 / width, "h": depth}


def still_water(sim, depth, curve, width=100.0, mixing=0.0):
    write_roms(sim.folder / "flow.nc", plane(depth, width), curve, [0], {"zeta": 0, "u": 0, "v": 0, "AKt": mixing})


def mass_is_kept(result, species="c", within=1e-12):
    budget = result["budget"][species]
    assert np.abs(budget["residual"][:]).max() <= within * np.abs(budget["mass"][:]).max()


def moment(result, of, record=-1, species="c"):
    mass = (
        np.nan_to_num(result[species][record])
        * result["cell_volume"][record if result["cell_volume"].ndim == 4 else ...]
    )
    return (mass * of).sum() / mass.sum()


ANNULUS = """
flow.file = "flow.nc"
time.duration = 6000
boundary.x = "periodic"
species.c = { initial = "exp(-((x - 1500)^2 + y^2) / 500^2) * (2 + cos(pi * depth / (depth + height)))" }
species.one = { initial = 1, background = 1 }
"""


def write_annulus(path, columns):
    """The water turns as one body, so the bed slopes only across the flow. A cell of overturning lies along it."""
    rows, layers = columns // 4, columns // 8
    angle, faces = 2 * np.pi * (np.arange(columns + 2) - 0.5) / columns, 2 * np.pi * np.arange(columns + 1) / columns
    radius = 500 + 2000 * (np.arange(rows + 2)[:, np.newaxis] - 0.5) / rows
    grid = {"x_rho": radius * np.cos(angle), "y_rho": radius * np.sin(angle), "h": 10 + radius / 50 + 0 * angle}
    grid |= {"pm": columns / (2 * np.pi * radius), "pn": rows / 2000}
    # The streamfunction is s + 0.1 sin(2 angle) sin(pi s) in each ring. Its orbits differ in period, so only half of
    # the run is forward: the second record is the first reversed, and the flow is linear in time between them.
    share = np.linspace(0, 1, layers + 1)[:, np.newaxis, np.newaxis]
    stream = share + 0.1 * np.sin(2 * faces) * np.sin(np.pi * share)
    u = 2e-3 * radius * np.diff(stream, axis=0) * layers
    write_roms(path, grid, np.linspace(-1, 0, layers + 1), [0, 6000], {"zeta": 0, "u": [u, -u], "v": 0})


def test_a_hill_returns_round_an_annulus_with_second_order(sim):
    errors = []
    for columns in (64, 128):
        write_annulus(sim.folder / "flow.nc", columns)
        result = sim.run(ANNULUS)
        c, volume = result["c"][:], result["cell_volume"][0]
        errors.append((np.abs(c[-1] - c[0]) * volume).sum() / (c[0] * volume).sum())
        assert np.abs(result["one"][-1] - 1).max() < 1e-12
        assert volume.sum() == pytest.approx(2 * np.pi * (5 * (2500**2 - 500**2) + (2500**3 - 500**3) / 150), rel=1e-3)
        mass_is_kept(result)
    order = np.log2(errors[0] / errors[1])
    figure("a hill round an annulus, in layers over a sloping bed", "exact: order 2", f"order {order:.2f}")
    assert order > 1.7


SLOPE = """
flow.file = "flow.nc"
time.duration = 2e4
parameters = { sheet = 1, patch = 0 }
[species.c]
initial = "sheet * exp(z / 20) + patch * exp(-((x - 1000)^2 + (y - 500)^2) / 150^2 - (z + 12)^2 / 5^2)"
diffusivity = 0.5
"""


def test_horizontal_mixing_follows_the_levels_and_not_the_layers(sim):
    still_water(sim, 30 + 2 * np.arange(42.0) + np.zeros((22, 1)), np.linspace(-1, 0, 41), width=50.0)
    c = sim.run(SLOPE)["c"]
    assert np.abs(c[-1] - c[0]).max() < 4e-4  # a hundredth of what mixing along the layers does in that time

    result = sim.run(SLOPE, "parameters.sheet=0", "parameters.patch=1")
    z, x = result["z"][0], result["x"][:]
    spread = [moment(result, (x - 1000) ** 2, record) for record in (0, -1)]
    assert spread[1] - spread[0] == pytest.approx(2 * 0.5 * 2e4, rel=0.1)
    assert moment(result, (z + 12) ** 2) == pytest.approx(moment(result, (z + 12) ** 2, 0), rel=0.03)
    assert result["c"][-1].min() >= 0
    mass_is_kept(result)


COLUMN = """
flow.file = "flow.nc"
time.duration = 1e4
parameters = { load = 0, start = 0, sinking = 0, sticking = 0 }
output.statistics = ["max"]
sources = [{ species = "c", region = "depth < 0.01", rate = "load" }]
species.bed = { units = "g/m2", mobile = false }
[species.c]
units = "g/m3"
initial = "start * exp(-(z + 50)^2 / (2 * 5^2))"
drift = [0, 0, "-sinking"]
boundary.bottom = { deposition = "sticking", into = "bed" }
"""
# The layers are 1 cm thick at the surface, at the bed and in the middle, and up to 1.5 m between those.
THIN = np.cumsum(np.r_[0, np.tile(0.01 + 1.49 * np.sin(np.pi * np.arange(67) / 67) ** 2, 2)])
THIN = THIN / THIN[-1] - 1


def test_vertical_mixing_is_the_files_and_thin_layers_do_not_set_the_step(sim):
    still_water(sim, np.full((4, 4), 100.0), THIN, mixing=2e-3)
    result = sim.run(COLUMN, "parameters.start=1")
    z = result["z"][0]
    assert np.abs(result["c"][-1] - 5 / np.sqrt(65) * np.exp(-((z + 50) ** 2) / 130)).max() < 0.01 * 5 / np.sqrt(65)
    assert steps_of(sim) < 300  # explicit mixing would take 400,000
    mass_is_kept(result)

    # A steady flux F into the surface gives 2 F sqrt(t / (pi K)) there, and the thin top layer holds no more.
    result = sim.run(COLUMN, "parameters.load=4e4")
    for surface in (result["c"][-1, -1], result["c_max"][-1]):
        assert surface == pytest.approx(2 * np.sqrt(1e4 / (np.pi * 2e-3)), rel=0.02)


def test_a_held_layer_feeds_the_column(sim):
    still_water(sim, np.full((4, 4), 100.0), THIN, mixing=2e-3)
    result = sim.run(COLUMN, "sources=[{ species = 'c', region = 'depth < 0.01', hold = 1 }]")
    assert result["c"][-1, -1] == pytest.approx(1)
    assert result["budget/c/sources"][-1] == pytest.approx(4e4 * 2 * np.sqrt(2e-3 * 1e4 / np.pi), rel=0.01)
    mass_is_kept(result)


def test_a_river_that_begins_to_flow_brings_its_water(sim):
    grid = plane(np.full((4, 12), 10.0), 100.0) | {"mask_rho": np.zeros((4, 12))}
    grid["mask_rho"][1:3, 1:] = 1
    records = {"zeta": np.where(grid["mask_rho"] > 0, 0, np.nan), "u": np.reshape([0, 0.1, 0], (3, 1, 1, 1)), "v": 0}
    write_roms(sim.folder / "flow.nc", grid, [-1, -0.5, 0], [0, 1000, 2000], records)
    result = sim.run('flow = { file = "flow.nc", concentration.rivers.c = 5 }\ntime.duration = 2000\nspecies.c = {}')
    assert result["budget/c/sources"][-1] == pytest.approx(5 * 0.1 * 10 * 200 * 1000, rel=1e-6)
    assert result["budget/c/sources_rivers"][:] == pytest.approx(result["budget/c/sources"][:])
    assert result["c"][-1].max() <= 5


def steps_of(sim):
    return int(sim.printed.split(" steps in ")[0].split()[-1].replace(",", ""))


def test_what_settles_passes_thin_layers_and_lands_on_the_bed(sim):
    still_water(sim, np.full((4, 4), 100.0), THIN)
    result = sim.run(COLUMN, "parameters.start=1", "parameters.sinking=2e-3", "parameters.sticking=2e-3")
    z = result["z"][0]
    assert np.abs(result["c"][-1] - np.exp(-((z + 70) ** 2) / 50)).max() < 0.05  # three cells to a sigma
    assert moment(result, z) == pytest.approx(-70, abs=0.2)
    assert steps_of(sim) < 300  # the thinnest layer would take 2,000

    result = sim.run(COLUMN, "parameters.start=1", "parameters.sinking=1e-2", "parameters.sticking=1e-2")
    assert result["c"][-1].min() >= 0
    assert result["bed"][-1, 0] == pytest.approx(5 * np.sqrt(2 * np.pi), rel=0.01)
    mass_is_kept(result)


BEND = (ROOT / "examples/flow/bend.toml").read_text() + "[species.one]\nunits = 'psu'\ninitial = 1\nbackground = 1\n"


def test_the_tide_fills_the_layers_and_keeps_the_species(sim):
    write_bend(sim.folder / "bend.nc")
    result = sim.run(BEND, "time.duration=4 h", "output.every=1 h")
    assert np.nanmax(np.abs(result["one"][:] - 1)) < 1e-12
    mass_is_kept(result, "effluent")
    assert result["budget/effluent/sources"][-1] == pytest.approx(200 * 4 * 3600)
    level = 1.5 * np.sin(2 * np.pi * np.arange(5) / 12.42)
    volumes = result["cell_volume"][:].sum(axis=(1, 2, 3))
    assert volumes - volumes[0] == pytest.approx(level * np.pi * 3000 * 1000, rel=1e-6, abs=1)

    with xarray.open_dataset(sim.folder / "run.h5", engine="netcdf4") as opened:
        assert opened.effluent.dims == ("time", "layer", "y", "x")
        assert {"lon", "lat", "z"} <= set(opened.effluent.coords)
        first = opened.effluent.isel(time=1)
        peak = first.isel(first.argmax(...))
        assert (peak.lon.item(), peak.lat.item()) == pytest.approx((-4.125, 50.322), abs=2e-3)
        assert peak.layer == 0
    sim("render", "run.h5", "--output", "map.png")


def test_strategies_ranks_and_resuming_give_the_same_bits(sim):
    write_bend(sim.folder / "bend.nc")
    words = [*sim.words_for(BEND, ["time.duration=2 h", "output.every=1 h"]), "--overwrite"]
    sim(*words, "--strategy", "global")
    expected = sim.result()["effluent"][:]
    sim(*words, "--strategy", "fused")
    assert np.array_equal(sim.result()["effluent"], expected, equal_nan=True)
    if os.environ.get("SIM_MPI") == "ON":
        mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", PROGRAM]
        subprocess.run([*mpirun, *words], cwd=sim.folder, check=True)
        assert np.array_equal(sim.result()["effluent"], expected, equal_nan=True)

    given = [*words[:-1], "--set", "time.step=60", "--set", "sources[0].at.height=0"]
    sim(*given, "--overwrite")
    expected = sim.result()["effluent"][:]
    sim(*given, "--overwrite", "--set", "time.duration=1 h")
    sim(*given, "--resume")
    assert np.array_equal(sim.result()["effluent"], expected, equal_nan=True)


def test_outputs_between_two_records_have_the_volumes_of_the_tide_and_may_be_resumed(sim):
    depth, rise = np.full((6, 22), 10.0), 0.5 + 0.01 * np.arange(22)
    current = 100 * (rise.sum() - np.cumsum(rise[:-1])) / 4000 / 10
    zeta = [0 * depth, rise + 0 * depth]
    write_roms(sim.folder / "flow.nc", plane(depth, 100.0), [-1, 0], [0, 4000], {"zeta": zeta, "u": current, "v": 0})
    config = """
        flow.file = "flow.nc"
        time = { duration = 3000, step = 50 }
        output.every = 300
        species.c = { units = "mg/L", initial = "x > 1000", background = 0 }
    """
    whole = sim.run(config)
    levels = 10 + whole["time"][:][:, np.newaxis] / 4000 * rise[1:-1]
    assert whole["cell_volume"][:].reshape(11, -1, 20)[:, 0] == pytest.approx(1e4 * levels, rel=1e-7)
    sim.run(config, "time.duration=900")
    sim(*sim.words_for(config), "--resume")
    assert np.array_equal(sim.result()["c"], whole["c"])


@pytest.mark.parametrize("strategy", ["global", "shared", "texture", "fused"])
def test_the_gpu_agrees_with_the_cpu(sim, strategy):
    if "device   gpu" not in sim("check", *sim.words_for(SHIFT, ["advection.module=mc"])).stdout:
        pytest.skip("there is no GPU")
    write_bend(sim.folder / "bend.nc")
    settings = ["time.duration=2 h", "output.every=1 h"]
    expected = sim.run(BEND, *settings, "run.device=cpu", "run.strategy=global")["effluent"][:]
    found = sim.run(BEND, *settings, "run.device=gpu", f"run.strategy={strategy}")["effluent"][:]
    assert np.nanmax(expected) > 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9 * np.nanmax(expected))


def test_a_sweep_varies_the_start_date(sim):
    write_bend(sim.folder / "bend.nc")
    words = [*sim.words_for(BEND, ["time.duration=1 h", "output.every=1 h"]), "--overwrite"]
    sim(*words, "--set", "time.start=2024-06-01T06:00:00Z")
    ebb = sim.result()["effluent"][-1]
    sim("sweep", *words, "--vary", "time.start=2024-06-01T00:00:00Z,2024-06-01T06:00:00Z")
    result = sim.result()
    assert list(result["time"]) == [0, 3600]
    assert result["time"].attrs["units"] == b"s"
    assert np.array_equal(result["effluent"][1, -1], ebb)
    assert np.abs(result["effluent"][0, -1] - ebb).max() > ebb.max() / 2


BOWL = """
flow.file = "flow.nc"
time.duration = 1345.7
species.c = { initial = "exp(-((x - 5500)^2 + (y - 4500)^2) / 700^2)", background = 0 }
species.one = { initial = 1, background = 1 }
"""


def test_layers_dry_and_flood_in_thackers_bowl(sim):
    grid = plane(np.zeros((62, 62)), 150.0)
    x, y = grid["x_rho"] - 4500, grid["y_rho"] - 4500
    grid["h"] = 10 * (1 - (x**2 + y**2) / 3000**2)
    frequency = np.sqrt(2 * 9.81 * 10) / 3000
    times = np.linspace(0, 1345.8, 49)
    cosine, sine = (f(frequency * times)[:, np.newaxis, np.newaxis] for f in (np.cos, np.sin))
    depth = np.maximum(0, 10 * (1 - ((x - 1000 * cosine) ** 2 + (y - 1000 * sine) ** 2) / 3000**2))
    speed = 1000 * frequency
    records = {"zeta": depth - grid["h"], "u": -speed * sine[:, np.newaxis], "v": speed * cosine[:, np.newaxis]}
    write_roms(sim.folder / "flow.nc", grid, [-1, -0.5, -0.05, 0], times, records)

    result = sim.run(BOWL)
    is_wet = result["cell_volume"][-1].sum(axis=0) > 0.5 * 150**2
    assert np.abs(result["one"][-1][:, is_wet] - 1).max() < 1e-6
    assert moment(result, result["x"][:]) == pytest.approx(moment(result, result["x"][:], 0), abs=30)
    assert 0.75 < result["c"][-1].max() <= 1  # the hill is five cells wide, and travels forty
    assert result["c"][:].min() >= 0
    assert steps_of(sim) < 1000  # the thinnest wet cells would take millions
    mass_is_kept(result)


TRACK = """
flow.file = "flow.nc"
time.duration = 1000
species.c.units = "g/m3"
sources = [{ species = "c", at = { x = "200 + 1.5 * t", y = 250, depth = "2 + t / 200" }, rate = 1 }]
probes = [{ name = "glider", at = { x = "50 + 2.5 * t", y = 250, depth = "1 + t / 200" } }]
species.ramp.initial = "x + 100 * depth"
output.probes_every = 250
"""


def test_a_source_moves(sim):
    still_water(sim, np.full((7, 22), 10.0), np.linspace(-1, 0, 21))
    result = sim.run(TRACK)
    x = result["x"][:]
    assert result["budget/c/mass"][-1] == pytest.approx(1000)
    assert moment(result, x) == pytest.approx(950, abs=2)
    assert moment(result, (x - 950) ** 2) == pytest.approx(1500**2 / 12, rel=0.02)
    assert moment(result, result["z"][0]) == pytest.approx(-4.5, abs=0.02)
    assert list(result["probes/glider/ramp"]) == pytest.approx([150, 900, 1650, 2400, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["sources[0].at.depth=11"], "lies below the fluid, which there reaches from z = -10 to 0 m"),
        (["sources[0].at={ x = 100, y = 100 }"], "depth"),
        (["sources[0].at.x=200 + 3 * t"], "has left the grid by t = 6"),
        (["advection.velocity=[1, 0, 0]"], "advection.velocity cannot stand beside [flow]"),
        (["grid.x={ range = [0, 1], cells = 2 }"], "the flow model brings the grid"),
        (["species.c.units=g/m2"], 'set flow.layers = "surface"'),
        (["species.c.rate=-AKt * c"], "add the line [fields.AKt]"),
        (["diffusion.module=rkl2", "species.c.diffusivity=1"], "does not support the layers of [flow]"),
        (["flow.file=run.toml"], "not the output of a flow model"),
    ],
)
def test_what_does_not_suit_a_flow_is_refused(sim, settings, message):
    still_water(sim, np.full((7, 22), 10.0), np.linspace(-1, 0, 21))
    assert message in sim.refusal(TRACK, *settings)


def test_a_file_with_every_second_point_is_refused(sim):
    grid = plane(np.full((7, 22), 10.0), 200.0) | {"pm": 0.01, "pn": 0.01}
    write_roms(sim.folder / "flow.nc", grid, [-1, -0.5, 0], [0], {"zeta": 0, "u": 0.1, "v": 0})
    assert "200 m apart and only 100 m wide" in sim.refusal(TRACK)


def test_a_mixing_ratio_stays_uniform_in_thinning_air(sim):
    config = """
    grid = { z = { range = [0, "12 km"], cells = 48 }, cross_section = 1, density = "1.2 * exp(-z / 8000)" }
    time.duration = "1 day"
    species.one = { units = "ppb", initial = 1, diffusivity = 500 }
    species.puff = { units = "ug/kg", diffusivity = 5000 }
    sources = [{ species = "puff", at = [100], amount = "1 g" }]
    diffusion.module = "implicit"
    """
    result = sim.run(config)
    drift = np.abs(result["one"][-1] - 1).max()
    figure(
        "a uniform mixing ratio in air that thins upwards, after a day", "exact: 1", f"within {max(drift, 1e-16):.0e}"
    )
    assert drift < 1e-12
    assert result["puff"][-1] == pytest.approx(1e6 / (1.2 * 8000 * (1 - np.exp(-1.5))), rel=1e-3)


UNIFORM = """
time.duration = 3000
species.one = { units = "psu", initial = 1, background = 1 }
species.c = { units = "psu", initial = "temp", background = "temp" }
fields.temp.units = "1"
"""


@pytest.mark.parametrize("name", ["norkyst800_roms.nc", "CROCO_idealized.nc"])
@pytest.mark.parametrize("layers", ["all", "average"])
def test_real_files_of_roms_keep_a_uniform_species(sim, models, name, layers):
    result = sim.run(UNIFORM, f"flow.file={models / name}", f"flow.layers={layers}")
    assert np.nanmax(np.abs(result["one"][-1] - 1)) < 1e-9
    mass_is_kept(result, within=1e-9)


def test_a_file_without_the_surface_is_refused(sim, models):
    shutil.copy(models / "croco_three_layers.nc", sim.folder / "flow.nc")
    assert "3 of the model's 32 layers" in sim.refusal(TRACK)
