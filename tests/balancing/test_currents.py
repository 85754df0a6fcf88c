"""What is dissolved in the currents of files."""

import numpy as np
import pytest
import xarray

PERIOD = 44712
ESTUARY = """
fields.u = { file = "u.nc", variable = "u" }
grid = { like = "u", thickness = 4 }
time = { start = 2025-03-01T00:00:00Z, duration = 44712 }
boundary = { y = "wall", east = "wall" }
advection.velocity = ["u", 0]
species.salt = { units = "psu", initial = 30, background = 30 }
species.dye = { units = "g/m3", initial = "exp(-((x - 6000) / 300)^2)", background = 0 }
output.every = 11178
"""


def write_tide(sim, **attributes):
    """A basin of 8 km with a depth of 4 + 2 sin(wt), whose level the file also has."""
    x, t = np.arange(20.0, 8000, 40), np.linspace(0, PERIOD, 37)[:, None, None]
    w = 2 * np.pi / PERIOD
    depth = (4 + 2 * np.sin(w * t)) * np.ones((1, 3, x.size))
    axes = ("time", "y", "x")
    xarray.Dataset(
        {
            "u": (axes, (8000 - x) * 2 * w * np.cos(w * t) / depth, {"units": "m/s", **attributes}),
            "depth": (axes, depth, {"units": "m"}),
        },
        {
            "x": ("x", x, {"units": "m"}),
            "y": ("y", [0.0, 40, 80], {"units": "m"}),
            "time": ("time", t.ravel(), {"units": "seconds since 2025-03-01"}),
        },
    ).to_netcdf(sim.folder / "u.nc")


def centre(result, record):
    return np.average(result["x"], weights=result["dye"][record].reshape(-1, result["x"].size).sum(0))


def assert_carried_by_the_tide(result):
    np.testing.assert_allclose(result["salt"], 30, rtol=1e-9)
    np.testing.assert_allclose(result["budget/dye/mass"], result["budget/dye/mass"][0], rtol=1e-7)
    assert centre(result, 1) == pytest.approx(8000 - 2000 * 4 / 6, abs=30)
    assert centre(result, 3) == pytest.approx(8000 - 2000 * 4 / 2, abs=80)


def test_the_layer_is_asked_for_unless_the_file_names_it(sim):
    write_tide(sim)
    assert 'set advection.layer = "surface"' in sim.refusal(ESTUARY)
    assert_carried_by_the_tide(sim.run(ESTUARY, "advection.layer=average"))
    assert "the depth follows the tide" in sim.printed
    write_tide(sim, standard_name="barotropic_sea_water_x_velocity")
    assert_carried_by_the_tide(sim.run(ESTUARY))


def test_surface_eddies_without_divergence_sink_little_on_a_finer_grid(sim):
    x = np.arange(0.0, 30_001, 1000)
    phase = 2 * np.pi * x / 12_000
    u, v = 0.5 * np.outer(np.cos(phase), np.sin(phase)), -0.5 * np.outer(np.sin(phase), np.cos(phase))
    xarray.Dataset(
        {"u": (("y", "x"), u, {"units": "m/s"}), "v": (("y", "x"), v, {"units": "m/s"})},
        {name: (name, x, {"units": "m"}) for name in "xy"},
    ).to_netcdf(sim.folder / "eddies.nc")
    config = """
        fields = { u = { file = "eddies.nc", variable = "u" }, v = { file = "eddies.nc", variable = "v" } }
        grid = { like = "u", refine = 6, thickness = 5 }
        time.duration = "17 h"
        advection = { velocity = ["u", "v"], layer = "surface" }
        species.dye = { units = "kg/m3", diffusivity = 5 }
        sources = [{ species = "dye", at = [14000, 16000], amount = 1 }]
    """
    assert sim.run(config)["budget/dye/sinking"][-1] < 0.05  # linear interpolation sinks ten times as much


def coastal_release(sim, current, is_land, at):
    """Returns the budget of a release in surface currents, which are complex functions of x + iy in km."""
    x, y = np.arange(40.0), np.arange(30.0)
    place = x + 1j * y[:, None]
    speed = np.where(is_land(place), np.nan * 1j, current(place)) * np.array([1, 1.2])[:, None, None]
    axes, units = ("time", "y", "x"), {"units": "m/s"}
    xarray.Dataset(
        {"u": (axes, speed.real, units), "v": (axes, speed.imag, units)},
        {"x": 1000 * x, "y": 1000 * y, "time": ("time", [0, 15], {"units": "hours"})},
    ).to_netcdf(sim.folder / "u.nc")
    result = sim.run(f"""
        fields = {{ u = {{ file = "u.nc", variable = "u" }}, v = {{ file = "u.nc", variable = "v" }} }}
        grid = {{ like = "u", refine = 5, thickness = 5 }}
        time.duration = "15 h"
        advection = {{ velocity = ["u", "v"], layer = "surface" }}
        species.dye = {{ units = "kg/m3", diffusivity = 5 }}
        sources = [{{ species = "dye", at = {at}, amount = 1 }}]
    """)
    return {term: series[-1] for term, series in result["budget/dye"].items()}


@pytest.mark.parametrize(
    ("current", "is_land", "at"),
    [
        (lambda z: 0.25 + 0.25j + 0 * z, lambda z: z.imag < z.real - 4.5, [14000, 10000]),
        (lambda z: 0.36 + 0.12j + 0 * z, lambda z: z.imag < z.real / 3 + 1.1, [14000, 6400]),
        (lambda z: np.conj(0.4 - 3.6 / (z - 14 - 15.3j) ** 2), lambda z: abs(z - 14 - 15.3j) < 3, [8000, 15000]),
    ],
    ids=["diagonal", "slanting", "island"],
)
def test_a_plume_that_follows_a_stepped_coast_does_not_sink(sim, current, is_land, at):
    """These currents have no divergence. Where they run into the steps unhindered, nine tenths sink."""
    assert coastal_release(sim, current, is_land, at)["sinking"] < 0.1


def test_a_coastal_plume_does_not_depend_on_a_far_one(sim, data):
    """The solve along the coast covers only the surroundings of the plumes, and another plume widens those."""
    config = f"""
        fields.u = {{ file = "{data}/gridded_current.nc", variable = "water_u" }}
        fields.v = {{ file = "{data}/gridded_current.nc", variable = "water_v" }}
        grid = {{ like = "u", refine = 4, thickness = 5 }}
        time = {{ start = 2023-03-02T12:00:00Z, duration = "48 h", step = 200 }}
        advection = {{ velocity = ["u", "v"], layer = "surface" }}
        species.dye = {{ units = "mg/m3", diffusivity = 18 }}
        sources = [{{ species = "dye", at = [-124.35, 47.25], amount = "1 t" }}]
    """
    alone = sim.run(config)["dye"][-1]
    beside_another = sim.run(config, "species.other={ units = 'mg/m3', initial = 'lat', background = 0 }")["dye"][-1]
    assert np.nanmax(abs(alone - beside_another)) < 0.005 * np.nanmax(alone)


def test_a_current_that_meets_a_straight_coast_sinks_there(sim):
    budget = coastal_release(sim, lambda z: 0.3 + 0 * z, lambda z: z.real > 20, [12000, 15000])
    assert budget["sinking"] == pytest.approx(1, abs=1e-3)


def test_the_depth_may_be_a_field(sim):
    write_tide(sim, long_name="depth-averaged current")
    result = sim.run(ESTUARY, "fields.H={ file = 'u.nc', variable = 'depth' }", "grid.thickness=H")
    assert_carried_by_the_tide(result)
    np.testing.assert_allclose(result["cell_volume"][1], 40 * 40 * 6, rtol=1e-6)


def test_a_tide_in_layers_raises_their_volumes(sim):
    write_tide(sim)
    with xarray.open_dataset(sim.folder / "u.nc", decode_times=False) as flat:
        layers = flat[["u"]].load().expand_dims(z=[-3.0, -1.0], axis=1)
    layers.z.attrs.update(units="m", positive="up")
    layers.to_netcdf(sim.folder / "u.nc")
    result = sim.run(ESTUARY, "grid={ like = 'u' }", "advection.velocity=['u', 0, 'continuity']")
    assert "the depth follows the tide" in sim.printed
    assert_carried_by_the_tide(result)


def test_members_of_a_sweep_have_the_fields_of_single_runs(sim):
    write_tide(sim, long_name="depth-averaged current")
    alone = sim.run(ESTUARY, "grid.thickness=5")
    sim("sweep", *sim.words_for(ESTUARY), "--vary", "grid.thickness=4,5", "--output", "all.h5")
    with xarray.open_dataset(sim.folder / "all.h5") as sweep:
        for name in ("dye", "cell_volume"):
            np.testing.assert_array_equal(sweep[name][1], alone[name])


def test_init_gives_a_dissolved_release_with_a_floating_one_beside_it(sim, data):
    config = sim("init", data / "gridded_current.nc").stdout
    result = sim.run(config, "species.one={ units = 'mg/L', initial = 1, background = 1 }")
    assert sim.warned == ""
    assert np.nanmax(np.abs(result["one"][:] - 1)) < 1e-9
    budget = {term: series[-1] for term, series in result["budget/tracer"].items()}
    assert budget["mass"] + budget["outflow"] + budget["sinking"] == pytest.approx(budget["sources"], rel=1e-9)
    assert budget["sinking"] > 0
    assert budget["divergence"] == 0

    dissolved, floating = config.index("[species.tracer]"), config.index("# [species.tracer]")
    afloat = sim.run(config[:dissolved] + config[floating:].replace("# ", "", 3))
    assert afloat["tracer"].attrs["units"] in ("kg/m2", b"kg/m2")
    assert afloat["budget/tracer/sinking"][-1] == 0


def test_a_sea_on_fixed_depths_stays_uniform_and_keeps_a_deep_discharge(sim, data):
    file = data.parent / "models/arctic20.nc"
    if not file.exists():
        pytest.skip(f"there is no {file}")
    result = sim.run(f"""
        fields = {{ u = {{ file = "{file}", variable = "u" }}, v = {{ file = "{file}", variable = "v" }} }}
        grid = {{ like = "u", crop = {{ x = [-1750000, -1000000], y = [-1750000, -1250000] }} }}
        time = {{ start = 2016-02-01T12:00:00Z, duration = "3 days" }}
        advection.velocity = ["u", "v", "continuity"]
        species.salt = {{ units = "psu", initial = 35, background = 35 }}
        species.waste = {{ units = "g/m3", diffusivity = [20, 20, 1e-4] }}
        sources = [{{ species = "waste", at = [-1361000, -1566000, -40], rate = 2 }}]
    """)
    assert np.nanmax(np.abs(result["salt"][:] - 35)) < 1e-8
    assert result["budget/waste/mass"][-1] == pytest.approx(2 * 3 * 86400, rel=1e-3)
