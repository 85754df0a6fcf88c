"""Grids and fields on maps. Paths and areas on the ground come from pyproj's geodesics, and from closed formulas."""

import netCDF4
import numpy as np
import pyproj
import pytest
from netcdf_files import PLAIN, store

RADIUS = 6371e3
POLAR = {
    "grid_mapping_name": "polar_stereographic",
    "straight_vertical_longitude_from_pole": 58.0,
    "latitude_of_projection_origin": 90.0,
    "standard_parallel": 60.0,
    "earth_radius": RADIUS,
}
DRIFT = """
fields.u = { file = "f.nc", variable = "u" }
fields.v = { file = "f.nc", variable = "v" }
grid.like = "u"
time.duration = "1 day"
advection.velocity = ["u", "v"]
species.c = { units = "kg/m2", initial = "exp(-((lon - 13)^2 / 16 + (lat - 71)^2) * 30)" }
"""
EARTH = ("eastward_sea_water_velocity", "northward_sea_water_velocity")
AXES = ("sea_water_x_velocity", "sea_water_y_velocity")
SPHERE = pyproj.Geod(a=RADIUS, b=RADIUS)
ROUND_ABOUT = "grid={ lon = { range = [10, 16], cells = 48 }, lat = { range = [70, 72], cells = 48 } }"


def on_the_polar_map(lon, lat):
    """Snyder (1987), equations 21-5, 21-6 and 21-7."""
    distance = RADIUS * (1 + np.sin(np.radians(60))) * np.tan(np.radians(45 - lat / 2))
    return distance * np.sin(np.radians(lon - 58)), -distance * np.cos(np.radians(lon - 58))


def write_polar(sim, components, names):
    """`components` gives those of the flow from the bearing of the y axis."""
    x, y = (middle + 5e3 * np.arange(-40, 41) for middle in on_the_polar_map(13, 71))
    u, v = components(np.arctan2(x, -y[:, None]))
    speed = [{"units": "m/s", "grid_mapping": "crs"} | ({"standard_name": name} if name else {}) for name in names]
    store(
        sim.folder / "f.nc", x=("x", x / 1e3, {"units": "km"}), y=("y", y / 1e3, {"units": "km"}), crs=("", 0, POLAR),
        u=("y x", u, speed[0]), v=("y x", v, speed[1]),
    )  # fmt: skip


def due_east(turn):
    return 0.5 * np.cos(turn), 0.5 * np.sin(turn)


def journey(result):
    """The bearing and the distance by which the centre of mass has moved on the ground."""
    if "lon" in result:
        lon, lat = np.meshgrid(result["lon"], result["lat"])
    else:
        to_earth = pyproj.Transformer.from_crs(result["crs"].attrs["crs_wkt"].decode(), 4326, always_xy=True)
        lon, lat = to_earth.transform(*np.meshgrid(result["x"], result["y"]))
    masses = np.nan_to_num(result["c"][:] * result["cell_volume"][:])
    first, last = ([np.average(angle, weights=mass) for angle in (lon, lat)] for mass in masses[[0, -1]])
    bearing, _, distance = SPHERE.inv(*first, *last)
    return bearing, distance


def assert_a_day_due_east(result):
    bearing, distance = journey(result)
    assert bearing == pytest.approx(89.4, abs=0.3)  # a parallel bends away from the great circle
    assert distance == pytest.approx(43200, rel=5e-3)


@pytest.mark.parametrize("grid", ["grid.refine=1", ROUND_ABOUT, "utm"])
@pytest.mark.parametrize(("components", "names"), [(lambda turn: (0.5, 0.0), EARTH), (due_east, AXES)])
def test_a_current_due_east_carries_due_east_on_any_grid(sim, components, names, grid):
    write_polar(sim, components, names)
    if grid == "utm":
        axes = "x = { range = [33e4, 56e4], cells = 46 }, y = { range = [778e4, 798e4], cells = 40 }"
        grid = f"grid={{ crs = 'EPSG:32633', {axes} }}"
    assert_a_day_due_east(sim.run(DRIFT, grid))


def test_fields_in_longitude_and_latitude_and_series_come_onto_a_map(sim):
    write_polar(sim, due_east, AXES)
    speed = {"units": "m/s"}
    store(
        sim.folder / "round.nc", lon=("lon", np.arange(360.0), {}), lat=("lat", np.arange(60.0, 80), {}),
        uo=("lat lon", 0.5, speed), vo=("lat lon", 0.0, speed),
    )  # fmt: skip
    (sim.folder / "buoy.csv").write_text(
        "time (h),east (m/s),north (m/s),towards direction (degrees)\n0,0.5,0,90\n24,0.5,0,90\n"
    )
    for file, key, names in (("round.nc", "variable", ["uo", "vo"]), ("buoy.csv", "column", ["east", "north"])):
        fields = [
            f"fields.{own}={{ file = '{file}', {key} = '{name}' }}" for own, name in zip("ab", names, strict=True)
        ]
        assert_a_day_due_east(sim.run(DRIFT, *fields, "advection.velocity=['a', 'b']"))
    bearing = "fields.d={ file = 'buoy.csv', column = 'towards direction' }"
    assert_a_day_due_east(sim.run(DRIFT, bearing, "advection.velocity=['0.5 * sin(d)', '0.5 * cos(d)']"))


def test_a_rotated_pole_is_undone(sim):
    pole = {
        "grid_mapping_name": "rotated_latitude_longitude",
        "grid_north_pole_latitude": 19.0,
        "grid_north_pole_longitude": -160.0,
    }
    angles = np.linspace(-6, 6, 49)
    to_earth = pyproj.Transformer.from_crs(pyproj.CRS.from_cf(pole), 4326, always_xy=True)
    lon, lat = to_earth.transform(*np.meshgrid(angles, angles))
    store(
        sim.folder / "f.nc", rlon=("rlon", angles, {"units": "degrees"}), rlat=("rlat", angles, {"units": "degrees"}),
        pole=("", 0, pole), u=("rlat rlon", lon + 3 * lat, PLAIN | {"grid_mapping": "pole"}),
        v=("rlat rlon", 0.0, PLAIN),
    )  # fmt: skip
    result = sim.run(DRIFT, ROUND_ABOUT, "advection={}", "species.c.initial=u")
    assert result["c"][0] == pytest.approx(result["lon"][:] + 3 * result["lat"][:][:, None], abs=0.02)
    assert "rotated pole" in sim.refusal(DRIFT)


@pytest.mark.parametrize("code", [3413, 3031, 3448, 2154, 3035, 3395, 5070, 32733])
def test_the_attributes_of_cf_alone_give_the_map(sim, code):
    crs = pyproj.CRS(code)
    attributes = {key: value for key, value in crs.to_cf().items() if key != "crs_wkt"}
    west, south, east, north = crs.area_of_use.bounds
    to_map = pyproj.Transformer.from_crs(crs.geodetic_crs, crs, always_xy=True)
    lon, lat = (west + east) / 2 + 1, (south + north) / 2
    x, y = (middle + np.array([-1e3, 0, 1e3]) for middle in to_map.transform(lon, lat))
    metres, field = {"units": "m"}, ("y x", 1.0, PLAIN | {"grid_mapping": "crs"})
    store(sim.folder / "f.nc", x=("x", x, metres), y=("y", y, metres), crs=("", 0, attributes), u=field, v=field)
    result = sim.run(DRIFT, "advection={}", "species.c.initial=lon + 1000 * lat")
    assert result["c"][0, 1, 1] == pytest.approx(lon + 1000 * lat, abs=1e-3)


def test_what_is_not_known_of_a_vector_is_asked_for(sim):
    write_polar(sim, due_east, ["", ""])
    assert 'component = "east"' in sim.refusal(DRIFT)
    assert_a_day_due_east(sim.run(DRIFT, "fields.u.component=x", "fields.v.component=y"))
    assert "no field is the other one" in sim.refusal(DRIFT, "fields.u.component=east", "fields.v.component=none")
    assert "does not cover the grid" in sim.refusal(
        DRIFT, ROUND_ABOUT.replace("16]", "36]"), "fields.u.component=x", "fields.v.component=y"
    )
    assert "PROJ does not know" in sim.refusal(DRIFT, "grid.crs=EPSG:0")


def test_areas_and_diffusion_are_those_on_the_ground(sim):
    """At 60 degrees, Mercator's map has twice the lengths of the ground."""
    y = RADIUS * np.log(np.tan(np.radians(75)))
    result = sim.run(f"""
        grid.crs = "+proj=merc +R={RADIUS}"
        grid.x = {{ range = [-4e4, 4e4], cells = 80 }}
        grid.y = {{ range = [{y - 4e4}, {y + 4e4}], cells = 80 }}
        time.duration = 4e4
        species.c = {{ units = "kg/m2", diffusivity = 100 }}
        sources = [{{ species = "c", at = {{ lon = 0, lat = 60 }}, amount = 1e6 }}]
        probes = [{{ name = "east", at = {{ lon = {np.degrees(6e3 / RADIUS)}, lat = 60 }} }}]
    """)
    assert result["cell_volume"][39:41].mean() == pytest.approx(500**2, rel=1e-4)
    assert np.sum(result["c"][-1] * result["cell_volume"][:]) == pytest.approx(1e6)
    assert result["probes/east/c"][-1] == pytest.approx(1e6 / (np.pi * 1.6e7) * np.exp(-9e6 / 1.6e7), rel=0.01)


def test_the_result_keeps_its_map_and_another_run_reads_it(sim):
    write_polar(sim, due_east, AXES)
    result = sim.run(DRIFT, "grid.crop={ lon = [11, 16], lat = [70.4, 71.6] }")
    assert len(result["x"]) < 70
    with netCDF4.Dataset(sim.folder / "run.h5") as file:
        attributes = file[file["c"].grid_mapping].__dict__
    del attributes["crs_wkt"]
    to_map = pyproj.Transformer.from_crs(4326, pyproj.CRS.from_cf(attributes), always_xy=True)
    assert to_map.transform(13, 71) == pytest.approx(on_the_polar_map(13, 71))

    (sim.folder / "run.h5").rename(sim.folder / "parent.h5")
    earlier = "fields.earlier={ file = 'parent.h5', variable = 'c', beyond = 0 }"
    start = sim.run(DRIFT, ROUND_ABOUT, earlier, "species.c.initial=earlier")["budget/c/mass"][0]
    assert start == pytest.approx(result["budget/c/mass"][0], rel=5e-3)


@pytest.mark.parametrize(("name", "variable", "cells"), [("arctic20.nc", "ubar", 1), ("arome.nc", "x_wind_10m", 0.05)])
def test_real_maps_agree_with_their_own_tables_of_positions(sim, models, name, variable, cells):
    """The tables of the first file lie 17 km from where its own projection puts its x and y."""
    with netCDF4.Dataset(models / name) as file:
        lon, lat = file["longitude"][:].data, file["latitude"][:].data
    result = sim.run(f"""
        fields.u = {{ file = "{models / name}", variable = "{variable}", outside = "hold" }}
        grid.like = "u"
        time = {{ start = 2016-01-01T00:00:00Z, duration = 1 }}
        species.c = {{}}
        output.formulas = {{ east = "lon", north = "lat", width = "dx" }}
    """)
    water = result["mask"][:] == 1
    misses = SPHERE.inv(lon, lat, np.nan_to_num(result["east"][0]), np.nan_to_num(result["north"][0]))[2]
    assert misses[water].max() < cells * np.nanmin(result["width"][0])
    apart = SPHERE.inv(lon[:, :-2], lat[:, :-2], lon[:, 2:], lat[:, 2:])[2] / 2
    assert np.nanmax(np.abs(result["width"][0, :, 1:-1] / apart - 1)) < 2e-3
    (sim.folder / "start.toml").write_text(sim("init", models / name).stdout)
    sim("--config", "start.toml", "--set", "time.duration=1 h")


def test_init_crops_a_map_to_where_an_eastward_current_leads(sim):
    names = ["eastward_sea_water_velocity", "northward_sea_water_velocity"]
    write_polar(sim, lambda bearing: (0.3 + 0 * bearing, 0 * bearing), names)
    result = sim.run(sim("init", "f.nc").stdout)
    assert result["budget/tracer/outflow"][-1] < 1e-3 * result["budget/tracer/mass"][-1]
