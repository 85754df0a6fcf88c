"""Fields from NetCDF files. These run on the GPU where there is one."""

import csv

import numpy as np
import pytest
import xarray
from scipy.interpolate import RegularGridInterpolator

HOURS, LAT, LON = np.array([0, 1, 3.0]), np.array([10, 11, 13, 14.0]), np.arange(178, 183.0)
VALUES = np.random.default_rng(1).uniform(1, 2, (3, 4, 5))

SAMPLER = """
[fields.f]
file = "f.nc"
variable = "f"
[grid]
lon = { range = [178, 182], cells = 9 }
lat = { range = [10, 14], cells = 7 }
[time]
start = 2024-01-01T00:30:00Z
duration = "2 h"
[species]
start = { initial = "f" }
sum = { rate = "f / hour" }
"""


def write(sim, values=VALUES, lon=LON, change=lambda file: file, units="m/s"):
    times = ("time", HOURS, {"units": "hours since 2024-01-01"})
    field = xarray.DataArray(values, {"time": times, "lat": LAT, "lon": lon}, ("time", "lat", "lon"))
    change(field.assign_attrs(units=units).to_dataset(name="f")).to_netcdf(sim.folder / "f.nc")


def expected(result, hour):
    lat, lon = np.meshgrid(result["lat"], result["lon"], indexing="ij")
    return RegularGridInterpolator((HOURS, LAT, LON), VALUES)((hour, lat, lon))


@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"change": lambda file: file.transpose("lon", "time", "lat")},
        {"change": lambda file: file.isel(lat=slice(None, None, -1))},
        {"lon": (LON + 180) % 360 - 180},
        {"values": 100 * VALUES, "units": "cm s-1"},
    ],
    ids=["plain", "transposed", "descending", "across the seam", "cm/s"],
)
def test_a_field_is_linear_in_space_and_time_however_it_is_stored(sim, storage):
    write(sim, **storage)
    result = sim.run(SAMPLER)
    np.testing.assert_allclose(result["start"][0], expected(result, 0.5), rtol=1e-13)
    integral = 0.5 * expected(result, 0.75) + 1.5 * expected(result, 1.75)
    np.testing.assert_allclose(result["sum"][-1], integral, rtol=1e-12)


def test_previous_holds_each_record_and_hold_the_last(sim):
    write(sim)
    result = sim.run(SAMPLER, "fields.f.time_interpolation=previous", "fields.f.outside=hold", "time.duration=4 h")
    integral = 0.5 * expected(result, 0) + 2 * expected(result, 1) + 1.5 * expected(result, 3)
    np.testing.assert_allclose(result["sum"][-1], integral, rtol=1e-12)


def test_a_coarse_grid_keeps_the_total_of_a_fine_file(sim):
    write(sim)
    total = sim.run(SAMPLER, "grid={ like = 'f' }")["budget/start/mass"][0]
    coarse = "grid={ lon = { range = [177.5, 182.5], cells = 2 }, lat = { range = [9.5, 14.5], cells = 2 } }"
    assert sim.run(SAMPLER, coarse)["budget/start/mass"][0] == pytest.approx(total, rel=1e-13)


@pytest.mark.parametrize("west", [170, 174.9, 176, 177.4])
def test_a_cell_across_the_edge_of_a_file_gets_its_share(sim, west):
    write(sim)
    total = sim.run(SAMPLER, "grid={ like = 'f' }")["budget/start/mass"][0]
    wide = f"grid={{ lon = {{ range = [{west}, 190], cells = 4 }}, lat = {{ range = [0, 20], cells = 3 }} }}"
    assert sim.run(SAMPLER, wide, "fields.f.beyond=0")["budget/start/mass"][0] == pytest.approx(total, rel=1e-13)


def test_like_takes_axes_and_land_and_may_crop_and_refine(sim):
    values = VALUES.copy()
    values[:, 1, 2] = np.nan
    write(sim, values)
    result = sim.run(SAMPLER, "grid={ like = 'f', refine = 2, crop = { lon = [-181.2, -179.8] } }")
    assert list(result["lon"]) == [178.75, 179.25, 179.75, 180.25]
    np.testing.assert_array_equal(result["mask"], np.isfinite(values[0, :, 1:3]).repeat(2, 0).repeat(2, 1))
    assert 1 <= np.nanmin(result["start"]) <= np.nanmax(result["start"]) <= 2


def test_what_a_file_lacks_is_refused_or_supplied(sim):
    values = VALUES.copy()
    values[1, :2, :2] = np.nan
    write(sim, values)
    assert "has no value for the fluid at lon = 178.2222" in sim.refusal(SAMPLER)
    assert sim.run(SAMPLER, "fields.f.missing=0", "time.start=2024-01-01T01:00:00Z")["start"][0, 0, 0] == 0

    write(sim)
    assert "does not cover the grid" in sim.refusal(SAMPLER, "grid.lat.range=[10, 24]")
    assert sim.run(SAMPLER, "grid.lat.range=[10, 24]", "fields.f.beyond=7")["start"][0, -1, 0] == 7
    message = sim.refusal(SAMPLER, "time.duration=3 h")
    assert "f.nc runs from 2024-01-01T00:00:00Z to 2024-01-01T03:00:00Z" in message
    assert "the run from 2024-01-01T00:30:00Z to 2024-01-01T03:30:00Z" in message
    assert "time.start must be a date-time" in sim.refusal(SAMPLER, "time.start=0")
    assert "has no variable 'g'" in sim.refusal(SAMPLER, "fields.f.variable=g")
    write(sim, units="")
    assert "with the key `units`" in sim.refusal(SAMPLER)


def test_a_current_from_a_file_carries_a_patch_its_integral(sim):
    speeds = xarray.DataArray([0, 2, -1.0], {"time": ("time", [0, 1, 3.0], {"units": "s"})}, "time")
    speeds.assign_attrs(units="m/s").to_dataset(name="u").to_netcdf(sim.folder / "u.nc")
    result = sim.run("""
        fields.u = { file = "u.nc", variable = "u" }
        grid.x = { range = [0, 10], cells = 500 }
        time.duration = 3
        advection.velocity = ["u"]
        species.c.initial = "exp(-(x - 4)^2 / 0.2)"
    """)
    assert np.average(result["x"], weights=result["c"][-1]) == pytest.approx(6, abs=1e-4)


VARIABLES = {
    "gridded_current.nc": ("water_u", "water_v"),
    "gridded_wind.nc": ("air_u", "air_v"),
    "wa_RTOFS_global.nc": ("water_u", "water_v"),
    "test_wind_2020-01-04.nc": ("u10", "v10"),
    "dt_blacksea_allsat_phy_l4_20160707_20200801.nc": ("ugos", "vgos"),
    "nrt_global_allsat_phy_l4_20190223_20190226.nc": ("ugos", "vgos"),
    "20180301T000000Z-20180301T120000Z_aggregated.nc": ("u", "v"),
}


def on_currents(data, name):
    units = ", units = 'm/s'" if "RTOFS" in name else ""
    fields = [f"{{ file = '{data / name}', variable = '{variable}'{units} }}" for variable in VARIABLES[name]]
    return f"fields = {{ u = {fields[0]}, v = {fields[1]} }}\ngrid.like = 'u'\n"


@pytest.mark.parametrize("name", VARIABLES)
def test_real_files_give_their_known_values(sim, data, name):
    config = on_currents(data, name) + "species = { a = { initial = 'u' }, b = { initial = 'v' } }\ntime.duration = 1"
    moving_gaps = ["fields.u.missing=0", "fields.v.missing=0"] if "aggregated" in name else []
    rows = [row for row in csv.DictReader((data / "expected.csv").read_text().splitlines()) if row["file"] == name]
    assert rows
    for row in rows:
        result = sim.run(
            config, f"time.start={row['time']}", "fields.u.outside=hold", "fields.v.outside=hold", *moving_gaps
        )
        j, i = (np.argmin(np.abs(result[axis][:] - float(row[axis]))) for axis in ("lat", "lon"))
        known = [np.nan if row[key] == "missing" else float(row[key]) for key in ("u_m_s", "v_m_s")]
        np.testing.assert_allclose([result["a"][0, j, i], result["b"][0, j, i]], known, atol=1e-6)


def test_a_curvilinear_file_is_refused_by_name(sim, data):
    config = SAMPLER.replace('"f.nc"', f"'{data}/WCOFS_subset.nc'")
    assert "curvilinear" in sim.refusal(config, "fields.f.variable=u_sur")


def test_nothing_leaks_into_the_shores_of_the_black_sea(sim, data):
    result = sim.run(
        on_currents(data, "dt_blacksea_allsat_phy_l4_20160707_20200801.nc")
        + """
        time.duration = "30 days"
        boundary.all = "wall"
        advection.velocity = ["u", "v"]
        species.c = { initial = "lon < 30", diffusivity = 50 }
        """
    )
    mass, end = result["budget/c/mass"], result["c"][-1]
    assert mass[-1] == pytest.approx(mass[0], rel=1e-13)
    np.testing.assert_array_equal(np.isfinite(end), result["mask"])
    assert np.nanmin(end) >= 0
    assert np.nanmax(end[:, result["lon"][:] > 31]) > 0.1


def test_oil_on_real_currents_is_the_same_on_every_device(sim, data):
    config = (
        on_currents(data, "wa_RTOFS_global.nc")
        + """
        grid.refine = 4
        time = { start = 2024-10-29T00:00:00Z, duration = "3 days" }
        advection.velocity = ["u", "v"]
        species.oil = { units = "kg/m2", diffusivity = "1 m2/s", rate = "-0.1 / day * oil" }
        sources = [{ species = "oil", at = [-125.2, 48.1], amount = "100 t", end = "12 h" }]
        """
    )
    result = sim.run(config)
    budget, oil = result["budget/oil"], result["oil"][-1]
    left = 1e5 * (np.exp(-0.25) - np.exp(-0.3)) / 0.05
    assert budget["mass"][-1] + budget["outflow"][-1] == pytest.approx(left, rel=1e-4)
    assert abs(budget["residual"][-1]) < 1e-11 * 1e5
    assert np.nanmin(oil) >= -1e-15 * np.nanmax(oil)
    reference = sim.run(config, "run.device=cpu", "run.strategy=global", "run.threads=1")["oil"][-1]
    np.testing.assert_allclose(oil, reference, rtol=0, atol=1e-10 * np.nanmax(oil))


def test_the_gaps_of_a_field_disturb_a_background(sim):
    x = np.arange(2000.0)
    field = xarray.DataArray(np.where(x > 1500, np.nan, 35), {"x": ("x", x, {"units": "m"})}, attrs={"units": "1"})
    field.to_dataset(name="s").to_netcdf(sim.folder / "f.nc")
    result = sim.run("""
        grid.x = { range = [0, 1999], cells = 1999 }
        time.duration = 10
        fields.s = { file = "f.nc", variable = "s", missing = 0 }
        species.c = { initial = 35, background = 35, diffusivity = 0.1, rate = "0.1 * (s - c)" }
    """)
    assert result["c"][-1, 1800] == pytest.approx(35 / np.e, rel=1e-3)
