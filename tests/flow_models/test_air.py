"""The output of WRF, and winds on pressure levels."""

import netCDF4
import numpy as np
import pytest
from netcdf_files import store
from scipy.interpolate import interpn

RELEASE = """
parameters = { lon0 = 0, lat0 = 0, height0 = 0 }
flow.file = "*.nc"
time.duration = "1 h"
species.uniform = { units = "ppb", initial = 1, background = 1 }
species.c.units = "kg/m3"
sources = [{ species = "c", at = { lon = "lon0", lat = "lat0", height = "height0" }, amount = "1 kg" }]
"""
HOUR = 3600
GAS_CONSTANT = 287.053
WIND = (12.0, -5.0)


def release(sim, lon, lat, height):
    """Runs the release, and checks that a uniform mixing ratio stays so and that the mass is kept."""
    result = sim.run(RELEASE, f"parameters.lon0={lon}", f"parameters.lat0={lat}", f"parameters.height0={height}")
    assert np.nanmax(abs(result["uniform"][-1] - 1)) < 1e-9
    mass = np.nansum(result["c"][-1] * result["cell_volume"][-1])
    assert mass + result["budget/c/outflow"][-1] == pytest.approx(1, abs=1e-9)
    return result


def centre(result, coordinate):
    mass = np.nan_to_num(result["c"][-1] * result["cell_volume"][-1])
    return (mass * coordinate).sum() / mass.sum()


def mass_of_air(result):
    return np.nan_to_num(result["air_density"][0] * result["cell_volume"][0])


def rewrite(folder, **files):
    for path in folder.glob("*.nc"):
        path.unlink()
    for name, variables in files.items():
        store(folder / f"{name}.nc", **variables)


# WRF, on a Mercator map, over a hill, in isothermal air.

RADIUS, DX, COLUMNS, ROWS, SOUTH = 6370e3, 10e3, 16, 12, 4000e3
ETA = np.linspace(1, 0, 6)
CELLS = "Time bottom_top south_north west_east"
PLANE = "Time south_north west_east"
LEVELS = "Time bottom_top_stag south_north west_east"
MASS = ["MU", "MUB", "DNW", "C1H", "C2H"]


def mercator(column, row):
    return np.degrees(column * DX / RADIUS), np.degrees(np.arctan(np.sinh((SOUTH + row * DX) / RADIUS)))


def wrf(hybrid=True, shift=0):
    """Returns the variables, and the kilograms of dry air in each cell. A nest moves by `shift` cells along x."""
    column, row = np.meshgrid(np.arange(COLUMNS) + 0.5, np.arange(ROWS) + 0.5)
    lon, lat = mercator(column, row)
    weight = 95000 - 4000 * np.exp(-((row - 2) ** 2) / 2)
    bend = ETA**2 if hybrid else ETA
    pressure = np.multiply.outer(bend, weight) + (5000 + 95000 * (ETA - bend))[:, None, None]
    geopotential = 287 * 270 * np.log(1e5 / pressure)
    density = np.diff(pressure, axis=0) / -np.diff(geopotential, axis=0)
    moist_pressure = density * 270 * (287 + 461.6 * 0.01)
    slope = np.diff(bend) / np.diff(ETA)
    variables = {
        "Times": ("Time DateStrLen", np.array([list(f"2020-01-01_0{hour}:00:00") for hour in (0, 1)], "S1")),
        "XLONG": (PLANE, np.float32([lon, mercator(column + shift, row)[0]])),
        "XLAT": (PLANE, np.float32(lat)),
        "U": (CELLS + "_stag", np.full((2, 5, ROWS, COLUMNS + 1), WIND[0])),
        "V": ("Time bottom_top south_north_stag west_east", np.zeros((2, 5, ROWS + 1, COLUMNS))),
        "PH": (LEVELS, np.array([0.1 * geopotential] * 2)),
        "PHB": (LEVELS, 0.9 * geopotential),
        "HGT": (PLANE, geopotential[0] / 9.81),
        "MU": (PLANE, 500.0),
        "MUB": (PLANE, weight - 500),
        "DNW": ("Time bottom_top", np.diff(ETA)),
        "C1H": ("Time bottom_top", slope),
        "C2H": ("Time bottom_top", 95000 * (1 - slope)),
        "P": (CELLS, 200.0),
        "PB": (CELLS, moist_pressure - 200),
        "T": (CELLS, 270 * (1e5 / moist_pressure) ** (2 / 7) - 300),
        "QVAPOR": (CELLS, 0.01),
    }
    variables["THM"] = (CELLS, (variables["T"][1] + 300) * (1 + 461.6 / 287 * 0.01) - 300)
    area = (DX * np.cos(np.radians(lat))) ** 2
    return {name: (*variable, {}) for name, variable in variables.items()}, -np.diff(pressure, axis=0) / 9.81 * area


def write_wrf(path, variables, without=(), **attributes):
    store(path, **{name: variable for name, variable in variables.items() if name not in without})
    usual = {"DX": DX, "DY": DX, "MAP_PROJ": 3, "TRUELAT1": 0.0, "STAND_LON": 0.0, "GRID_ID": 1, "USE_THETA_M": 1}
    with netCDF4.Dataset(path, "a") as file:
        file.setncatts(usual | attributes)


@pytest.mark.parametrize(
    ("hybrid", "without", "attributes"),
    [
        (True, ["P"], {"HYBRID_OPT": 2}),
        (False, ["P", "C1H", "C2H"], {"TITLE": " OUTPUT FROM WRF V3.8 MODEL"}),
        (True, ["C1H", "THM"], {"HYBRID_OPT": 2}),
        (True, [*MASS, "T"], {}),
    ],
    ids=["hybrid", "version 3", "gas law", "moist theta"],
)
def test_wrf_has_the_mass_of_its_dry_air_and_carries_a_release_with_the_wind(sim, hybrid, without, attributes):
    variables, mass = wrf(hybrid)
    write_wrf(sim.folder / "wrfout.nc", variables, without, **attributes)
    lon, lat = mercator(4.5, 8.5)
    result = release(sim, lon, lat, 500)
    assert mass_of_air(result) == pytest.approx(mass, rel=1e-4)
    travelled = (centre(result, result["x"][:]) - 4.5 * DX) * np.cos(np.radians(lat))
    assert travelled == pytest.approx(WIND[0] * HOUR, rel=0.05)


@pytest.mark.parametrize(("units", "amount"), [("ppb", "1 mol"), ("ug/kg", "28.965 g")])
def test_a_mixing_ratio_counts_a_source_by_the_moles_or_the_mass_of_the_air(sim, units, amount):
    write_wrf(sim.folder / "wrfout.nc", wrf()[0])
    lon, lat = mercator(4.5, 8.5)
    place = [f"parameters.lon0={lon}", f"parameters.lat0={lat}", "parameters.height0=500"]
    result = sim.run(RELEASE, *place, f"species.c.units={units}", f"sources[0].amount={amount}")
    kilograms_of_air = np.sum(result["c"][-1] * 1e-9 * result["air_density"][-1] * result["cell_volume"][-1])
    assert kilograms_of_air == pytest.approx(0.028965, rel=1e-4)


def test_a_species_per_volume_thins_as_the_air_warms(sim):
    """The air stands still, and every layer swells by a tenth in the hour."""
    variables, _ = wrf()
    variables["U"][1][:] = 0
    variables["PH"][1][1] += variables["PH"][1][0] - variables["PH"][1][0, 0]
    write_wrf(sim.folder / "wrfout.nc", variables, ["P"], HYBRID_OPT=2)
    config = 'flow.file = "*.nc"\ntime.step = 300\nspecies.c = { units = "ug/m3", initial = 1, background = 1 }'
    result = sim.run(config, "time.duration=1 h")
    assert result["c"][-1] == pytest.approx(1 / 1.1, rel=1e-9)
    assert result["air_density"][-1] == pytest.approx(result["air_density"][0] / 1.1, rel=1e-9)
    assert result["cell_volume"][-1] == pytest.approx(1.1 * result["cell_volume"][0], rel=1e-9)
    assert result["budget/c/mass"][-1] == pytest.approx(result["budget/c/mass"][0], rel=1e-12)

    sim.run(config, "time.duration=30 min")
    sim(*sim.words_for(config, ["time.duration=1 h"]), "--resume")
    assert sim.result()["c"][-1] == pytest.approx(1 / 1.1, rel=1e-9)


def test_wrf_has_a_map_only_where_that_agrees_with_its_positions(sim):
    def described(**attributes):
        write_wrf(sim.folder / "wrfout.nc", wrf()[0], **attributes)
        return sim("inspect", "wrfout.nc").stdout

    assert "+proj=merc" in described()
    assert "+proj" not in described(MAP_PROJ=1, TRUELAT1=30.0, TRUELAT2=60.0)
    assert f"{COLUMNS} points from 5000 to 155000" in described(MAP_PROJ=0)


def test_a_moving_nest_has_the_area_that_it_covers_throughout(sim):
    write_wrf(sim.folder / "wrfout.nc", wrf(shift=3)[0])
    described = sim("inspect", "wrfout.nc").stdout
    assert "moving nest" in described
    assert f"{COLUMNS - 3} points from 35000" in described


def test_wrf_is_refused_by_what_it_lacks(sim):
    def refusal(variables, without=()):
        write_wrf(sim.folder / "wrfout.nc", variables, without)
        return sim.refusal(RELEASE)

    whole = wrf()[0]
    assert "lacks 'PHB'" in refusal(whole, ["PHB"])
    assert "lacks 'P'" in refusal(whole, ["MU", "P"])
    assert "lacks 'Times'" in refusal(whole, ["Times"])
    assert "lacks the lowest layers" in refusal(whole | {"HGT": (PLANE, -100.0, {})})
    assert "moving nest that covers no area" in refusal(wrf(shift=COLUMNS)[0])
    write_wrf(sim.folder / "nest.nc", whole, GRID_ID=2)
    assert "several domains" in refusal(whole)


def test_a_release_in_a_hurricane_follows_a_particle(sim, models):
    (sim.folder / "wrf.nc").symlink_to(models / "wrf.nc")
    with netCDF4.Dataset(models / "wrf.nc") as file:
        own = {name: np.array(variable[:2], float) for name, variable in file.variables.items() if name != "Times"}
    heights = (own["PH"] + own["PHB"]).mean(axis=(0, 2, 3)) / 9.81
    middles = (heights[1:] + heights[:-1]) / 2

    def wind(name, levels, suffix, seconds, place):
        values = [
            interpn((levels, own["XLAT" + suffix][n, :, 0], own["XLONG" + suffix][n, 0]), own[name][n], place)[0]
            for n in (0, 1)
        ]
        return np.interp(seconds, [0, 3 * HOUR], values)

    start = np.array([middles[7], own["XLAT"][0, 30, 0], own["XLONG"][0, 0, 20]])
    place, step, degree = start.copy(), 30, np.radians(RADIUS)
    for seconds in np.arange(step / 2, HOUR, step):
        place += step * np.array(
            [
                wind("W", heights, "", seconds, place),
                wind("V", middles, "_V", seconds, place) / degree,
                wind("U", middles, "_U", seconds, place) / degree / np.cos(np.radians(place[1])),
            ]
        )
    result = release(sim, *start[::-1])
    reached = [centre(result, result[name][:]) for name in ("lat", "lon")]
    assert np.hypot(*(place - start)[1:]) * degree > 40e3
    assert np.hypot(*(reached - place[1:])) * degree < 5e3


# Pressure levels, in isothermal air, with a mountain in the north-east.

GRAVITY, SCALE_HEIGHT = 9.80665, GAS_CONSTANT * 260 / 9.80665
HECTOPASCALS = np.array([500.0, 700, 850, 925, 1000])
LONS, LATS = np.arange(0, 4, 0.25), np.arange(47, 44, -0.25)
OROGRAPHY = np.where((LONS > 3.2) & (LATS[:, None] > 46.6), 1500.0, 0)
GROUND = 101325 * np.exp(-OROGRAPHY / SCALE_HEIGHT)
HEIGHTS = SCALE_HEIGHT * np.log(1013.25 / HECTOPASCALS)[:, None, None]
ALOFT, SURFACE = "time level latitude longitude", "time latitude longitude"
AXES = {
    "time": ("time", np.int32([0, 1]), {"units": "hours since 2020-01-01"}),
    "latitude": ("latitude", np.float32(LATS), {"units": "degrees_north"}),
    "longitude": ("longitude", np.float32(LONS), {"units": "degrees_east"}),
}
UPPER = AXES | {
    "level": ("level", np.int32(HECTOPASCALS), {"units": "millibars"}),
    "u": (ALOFT, np.int16(1000), {"units": "m s**-1", "scale_factor": 0.002, "add_offset": WIND[0] - 2}),
    "v": (ALOFT, WIND[1], {"units": "m s**-1"}),
    "z": (ALOFT, GRAVITY * HEIGHTS, {"units": "m**2 s**-2"}),
}
SINGLE = AXES | {"sp": (SURFACE, GROUND, {"units": "Pa"}), "z": (SURFACE, GRAVITY * OROGRAPHY, {"units": "m**2 s**-2"})}


def less(variables, *names):
    return {name: variable for name, variable in variables.items() if name not in names}


def newer(variables):
    names = {"time": "valid_time", "level": "pressure_level"}
    return {
        names.get(name, name): (
            " ".join(names.get(dimension, dimension) for dimension in dimensions.split()),
            values[::-1] if "level" in dimensions and np.ndim(values) else values,
            {"units": "hPa"} if name == "level" else attributes,
        )
        for name, (dimensions, values, attributes) in variables.items()
    }


def with_versions():
    held = np.array([[1, np.nan], [np.nan, 1]])[..., None, None, None]
    return UPPER | {
        "expver": ("expver", np.int32([1, 5]), {}),
        "v": (ALOFT.replace("time", "time expver"), WIND[1] * held * np.ones((5, 12, 16)), {"units": "m s**-1"}),
    }


def of_ncep():
    buried = np.where(100 * HECTOPASCALS[:, None, None] > GROUND, np.nan, 1)
    axes = AXES | {"level": ("level", 100 * HECTOPASCALS, {"units": "Pa"})}
    return {
        "uwnd": axes | {"uwnd": (ALOFT, WIND[0] * buried, {"units": "m/s"})},
        "vwnd": axes | {"vwnd": (ALOFT, WIND[1] * buried, {"units": "m/s"})},
        "hgt": axes | {"hgt": (ALOFT, HEIGHTS * buried, {"units": "gpm"})},
        "pres": AXES | {"pres": (SURFACE, GROUND / 100, {"units": "hPa"})},
    }


LAYOUTS = {
    "older CDS": {"levels": UPPER, "single": SINGLE},
    "newer CDS": {"levels": newer(UPPER), "a_single": newer(SINGLE)},
    "expver": {"levels": with_versions(), "single": SINGLE},
    "temperature": {"levels": less(UPPER, "z") | {"t": (ALOFT, 260.0, {"units": "K"})}, "single": SINGLE},
    "NCEP": of_ncep(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pressure_levels_hold_the_air_above_the_ground_and_carry_a_release_with_the_wind(sim, layout):
    rewrite(sim.folder, **LAYOUTS[layout])
    result = release(sim, 1, 45.5, 1500)
    south, north = np.radians(LATS[::-1, None] - 0.125), np.radians(LATS[::-1, None] + 0.125)
    area = 6371e3**2 * np.radians(0.25) * (np.sin(north) - np.sin(south))
    assert mass_of_air(result).sum(axis=0) == pytest.approx((GROUND[::-1] - 40000) / GRAVITY * area, rel=1e-4)
    depth = SCALE_HEIGHT * np.log(GROUND[::-1] / 40000)
    assert np.nansum(result["cell_volume"][0], axis=0) == pytest.approx(depth * area, rel=1e-4)
    degree = np.radians(6371e3)
    east = (centre(result, result["lon"][:]) - 1) * degree * np.cos(np.radians(45.4))
    north = (centre(result, result["lat"][:][:, None]) - 45.5) * degree
    assert np.hypot(east - WIND[0] * HOUR, north - WIND[1] * HOUR) < 0.1 * np.hypot(*WIND) * HOUR


def test_pressure_levels_say_what_is_assumed(sim):
    rewrite(sim.folder, levels=less(UPPER, "z"))
    described = sim("inspect", "levels.nc").stdout
    assert "lacks the surface pressure" in described
    assert "standard atmosphere" in described


def test_pressure_levels_are_refused_by_what_they_lack(sim):
    def refusal(**files):
        rewrite(sim.folder, **files)
        return sim.refusal(RELEASE)

    assert "lacks the northward wind" in refusal(levels=less(UPPER, "v"))
    assert "velocity_units" in refusal(levels=UPPER | {"v": (ALOFT, 1.0, {})})
    high = ("level", HECTOPASCALS / 2, {"units": "hPa"})
    assert "lacks the winds near the ground" in refusal(levels=UPPER | {"level": high})
    later = ("time", [1, 2], AXES["time"][2])
    assert "'sp' lacks some of the times" in refusal(levels=UPPER, single=SINGLE | {"time": later})
    moved = ("longitude", LONS + 1, AXES["longitude"][2])
    assert "grid of 'sp' differs" in refusal(levels=UPPER, single=SINGLE | {"longitude": moved})


# A mechanism takes the state of the air from the flow. Its constants are 1e-4 per second in air of these values.

MECHANISM = "#EQUATIONS\nA = PROD : 1e-4 * TEMP / {kelvins};\nB + M = PROD : 1e-4 / 2e19;\n"
STILL = """
flow.file = "*.nc"
time.duration = 10
reaction.mechanism = "m.eqn"
species."*" = { initial = 1, background = 1 }
"""


@pytest.mark.parametrize("layers", ["all", "surface"])
@pytest.mark.parametrize("model", ["WRF", "levels"])
def test_a_mechanism_has_the_temperature_and_the_density_of_the_flow(sim, model, layers):
    if model == "WRF":
        variables = wrf()[0]
        write_wrf(sim.folder / "wrfout.nc", variables, HYBRID_OPT=2)
        kelvins, pascals = 270, variables["PB"][1][0, -1, -1] + 200
    else:
        rewrite(sim.folder, upper=UPPER | {"t": (ALOFT, 260.0, {"units": "K"})}, single=SINGLE)
        kelvins, pascals = 260, (101325 + 96250) / 2
    (sim.folder / "m.eqn").write_text(MECHANISM.format(kelvins=kelvins))
    result = sim.run(STILL, f"flow.layers={layers}")
    rate_a, rate_b = (-np.log(result[name][-1].reshape(-1, *result[name].shape[-2:])[0]) / 10 for name in "AB")
    assert np.nanmedian(rate_a) == pytest.approx(1e-4, rel=1e-3)
    assert np.nanmedian(rate_b) == pytest.approx(1e-4 * pascals / (1.380649e-17 * kelvins) / 2e19, rel=0.02)


def test_a_flow_with_no_temperature_says_so(sim):
    rewrite(sim.folder, upper=UPPER, single=SINGLE)
    (sim.folder / "m.eqn").write_text(MECHANISM.format(kelvins=260))
    assert "needs the temperature of the air, and flow.file does not give it" in sim.refusal(STILL)
