"""The output of NEMO, and CF files with currents on fixed depths.

A species that starts as x and is not mixed falls by u t in a uniform current u, which shows what the reader made of it.
"""

import netCDF4
import numpy as np
import pytest
from netcdf_files import store

RUN = """
flow.file = "*.nc"
time = { duration = 100, step = 50 }
species.one = { units = "mg/L", initial = 1, background = 1 }
species.c = { units = "mg/L", initial = "x", background = 0 }
"""
SECONDS = {"units": "seconds since 2000-01-01"}
METRES, SPEED = {"units": "m"}, {"units": "m/s"}
WIDTH, CURRENT = 1000.0, 0.5
COLUMNS, ROWS = 14, 6
LEVELS = np.array([5.0, 10, 20, 40])
# The bed slopes across a channel along x, and cuts through the second and third levels.
DEPTH = np.array([0, 12, 20, 28, 35, 0.0])[:, None] * np.ones(COLUMNS)
SURFACE = 0.6


def last(variable, dimensions=3):
    return variable[-1] if variable.ndim > dimensions else variable[:]


def depths(result):
    """Of the water, across the channel."""
    return np.nansum(last(result["cell_volume"]) * result["mask"][:], axis=0)[:, 5] / WIDTH**2


def assert_carried(result):
    column = len(result["x"]) // 2
    values = result["c"][-1][..., column]
    assert result["x"][column] - values[~np.isnan(values)] == pytest.approx(100 * CURRENT, rel=1e-6)
    assert np.nanmax(abs(result["one"][-1] - 1)) < 1e-9


def nemo_files(ring=False):
    """A cut-out of a channel or, with a ring of land, a channel between two open boundaries."""
    tops = np.cumsum(LEVELS) - LEVELS
    depth = DEPTH.copy()
    if ring:
        depth[:, [0, -1]] = 0
    wet = depth > tops[:, None, None]
    at_rest = np.where(wet, np.minimum(depth - tops[:, None, None], LEVELS[:, None, None]), LEVELS[:, None, None])
    thickness = at_rest * (1 + SURFACE / np.maximum(DEPTH, 1))
    flat, solid = "t y x", "t z y x"
    mesh = {name: (flat, WIDTH, {}) for name in ("e1t", "e2t", "e2u", "e1v")} | {
        "nav_lev": ("z", tops + LEVELS / 2, {}),
        "glamt": (flat, np.arange(COLUMNS) + 0.5, {}),
        "gphit": (flat, np.arange(ROWS)[:, None] + 0.5, {}),
        "tmask": (solid, wet[None].astype("i1"), {}),
        "mbathy": (flat, wet.sum(axis=0), {}),
        "e3t_0": (solid, at_rest, {}),
        "e3t_1d": ("t z", LEVELS, {}),
    }

    def output(points, **fields):
        middles = 86400 * np.array([15.0, 45])
        return {
            "time_counter": ("time_counter", middles, SECONDS | {"calendar": "360_day", "bounds": "bounds"}),
            "bounds": ("time_counter two", middles[:, None] + [-15 * 86400, 15 * 86400], {}),
            "nav_lon": ("y x", np.zeros(DEPTH.shape), {}),
            f"depth{points}": (f"depth{points}", tops + LEVELS / 2, METRES),
        } | {
            # NEMO labels the means of currents that it weights by thickness as values at moments.
            name: (
                "time_counter y x" if name == "zos" else f"time_counter depth{points} y x",
                values,
                {"cell_methods": "time: point" if name in ("uo", "vo") else "time: mean"},
            )
            for name, values in fields.items()
        }

    return {
        "mesh": mesh,
        "T": output("t", e3t=thickness, zos=SURFACE),
        "U": output("u", uo=np.where(wet, CURRENT, np.nan), e3u=thickness),
        "V": output("v", vo=0.0, e3v=thickness),
    }


def write(sim, files):
    for name, variables in files.items():
        store(sim.folder / f"{name}.nc", **variables)


def with_the_surface_alone(files):
    del files["T"]["e3t"], files["U"]["e3u"], files["V"]["e3v"]


def with_a_domain_cfg(files):
    mesh = files["mesh"]
    mesh["bottom_level"] = mesh.pop("mbathy")
    mesh["top_level"] = ("t y x", (DEPTH > 0)[None].astype("i4"), {})
    del mesh["tmask"]


def with_the_bottom_cells_apart(files):
    mesh = files["mesh"]
    bottom = np.maximum(mesh["mbathy"][1] - 1, 0)[None]
    mesh["e3t_ps"] = ("t y x", np.take_along_axis(mesh.pop("e3t_0")[1], bottom, axis=0), {})


def with_one_name_for_all_thicknesses(files):
    for points in "TUV":
        files[points]["thkcello"] = files[points].pop(f"e3{points.lower()}")


def with_transports(files):
    dimensions, thickness, attributes = files["U"].pop("e3u")
    files["U"]["uocetr_eff"] = (dimensions, CURRENT * WIDTH * thickness, attributes)
    files["U"]["uo"] = (dimensions, 0.0, attributes)
    files["V"]["vocetr_eff"] = files["V"]["vo"]


@pytest.mark.parametrize(
    "change",
    [
        with_the_surface_alone,
        with_a_domain_cfg,
        with_the_bottom_cells_apart,
        with_one_name_for_all_thicknesses,
        with_transports,
    ],
)
def test_a_cut_out_of_nemo_has_its_partial_cells_and_its_current(sim, change):
    files = nemo_files()
    change(files)
    write(sim, files)
    result = sim.run(RUN)
    assert result["x"][:] == pytest.approx(WIDTH * (np.arange(1, COLUMNS) + 0.5))
    assert depths(result)[1:-1] == pytest.approx(DEPTH[1:-1, 0] + SURFACE)
    assert_carried(result)


def test_the_land_behind_an_open_boundary_of_nemo_does_not_stop_the_flow(sim):
    write(sim, nemo_files(ring=True))
    result = sim.run(RUN)
    assert result["x"][:] == pytest.approx(WIDTH * (np.arange(2, COLUMNS - 2) + 0.5))
    assert_carried(result)


def circumpolar_files(turn, repeats):
    """A channel round the pole, with uneven cells and an uneven bed. Its seam lies `turn` columns east of Greenwich."""
    count, radius = 24, 6371e3
    own = (np.arange(-repeats, count + repeats) + turn) % count
    step, phase = 2 * np.pi / count, 2 * np.pi * own / count
    latitude = np.radians(-80 + 0.5 * np.arange(ROWS))[:, None]
    tops = (np.cumsum(LEVELS) - LEVELS)[:, None, None]
    depth = DEPTH[:, :1] * (0.9 + 0.05 * np.sin(phase + 1))
    wet = depth > tops
    at_rest = np.where(wet, np.minimum(depth - tops, LEVELS[:, None, None]), LEVELS[:, None, None])
    flat, solid, across = "t y x", "t z y x", radius * np.radians(0.5)
    mesh = {
        "nav_lev": ("z", tops.ravel() + LEVELS / 2, {}),
        "glamt": (flat, np.degrees(phase + 0.2 * np.sin(phase)), {}),
        "gphit": (flat, np.degrees(latitude), {}),
        "tmask": (solid, wet[None].astype("i1"), {}),
        "e3t_0": (solid, at_rest, {}),
    }
    mesh |= {name: (flat, radius * step * np.cos(latitude) * (1 + 0.2 * np.cos(phase)), {}) for name in ("e1t", "e1v")}
    mesh |= {name: (flat, across, {}) for name in ("e2t", "e2u")}
    transport = np.where(wet.all(axis=2, keepdims=True), 5 * across, 0.0) * np.ones(len(own))
    output = {"time_counter": ("time_counter", [0.0], SECONDS), "nav_lon": ("y x", np.zeros(depth.shape), {})}
    output |= {name: (name, mesh["nav_lev"][1], METRES) for name in ("depthu", "depthv")}
    return {
        "mesh": mesh,
        "U": output | {"uocetr_eff": ("time_counter depthu y x", transport[None], {})},
        "V": output | {"vocetr_eff": ("time_counter depthv y x", 0 * transport[None], {})},
    }


@pytest.mark.parametrize("repeats", [0, 1])
def test_a_species_crosses_the_seam_of_a_cyclic_grid_as_if_there_were_none(sim, repeats):
    config = """
    flow.file = "*.nc"
    time = { duration = "20 days", step = "2 h" }
    species.c = { units = "mg/L", diffusivity = [2000, 2000, 1e-4] }
    sources = [{ species = "c", at = { lon = -25, lat = -78.5, depth = 2 }, amount = "1 t" }]
    """
    fields = []
    for turn in (0, 12):
        write(sim, circumpolar_files(turn, repeats))
        result = sim.run(config)
        assert np.nansum(result["c"][-1] * last(result["cell_volume"])) == pytest.approx(1e6, rel=1e-9)
        fields.append(np.nan_to_num(np.roll(result["c"][-1], turn, axis=-1)))
    assert fields[0][..., :6].sum() > 0.3 * fields[0].sum()
    assert abs(fields[0] - fields[1]).max() < 0.01 * fields[1].max()


@pytest.mark.parametrize(("missing", "named"), [("mesh", "mesh_mask.nc"), ("U", "grid_U"), ("V", "grid_V")])
def test_a_missing_file_of_nemo_is_named(sim, missing, named):
    write(sim, {name: variables for name, variables in nemo_files().items() if name != missing})
    assert named in sim.refusal(RUN)


def test_the_files_of_single_processors_are_refused(sim):
    files = nemo_files()
    write(sim, files | {"U1": files["U"]})
    for name in ("U.nc", "U1.nc"):
        with netCDF4.Dataset(sim.folder / name, "a") as file:
            file.setncatts({"DOMAIN_size_local": [COLUMNS, ROWS], "DOMAIN_size_global": [2 * COLUMNS, ROWS]})
    assert "rebuild_nemo" in sim.refusal(RUN)


def cf_file(levels=(0.5, 1.5, 4, 10, 20, 32), surface=SURFACE):
    """The same channel, with y descending and the currents in cm/s."""
    levels, depth = np.array(levels, float), DEPTH[::-1]
    current = np.where(levels[:, None, None] < depth, 100 * CURRENT, np.nan)
    return {
        "time": ("time", [0.0, 3600], SECONDS),
        "depth": ("depth", levels, METRES | {"positive": "down"}),
        "y": ("y", WIDTH * np.arange(ROWS)[::-1], METRES),
        "x": ("x", WIDTH * np.arange(COLUMNS), METRES),
        "uo": ("time depth y x", current, {"units": "cm/s"}),
        "vo": ("time depth y x", 0 * current, {"units": "cm/s"}),
        "zos": ("time y x", surface, METRES),
        "bed": ("y x", depth, METRES | {"standard_name": "sea_floor_depth_below_geoid"}),
    }


@pytest.mark.parametrize("surface", [SURFACE, -3.0])
def test_fixed_depths_reach_from_the_bed_to_the_surface(sim, surface):
    write(sim, {"f": cf_file(surface=surface)})
    result = sim.run(RUN)
    assert depths(result)[1:-1] == pytest.approx(DEPTH[1:-1, 0] + surface)
    assert last(result["cell_volume"])[-1, 1:-1].min() > 0.1 * WIDTH**2
    assert_carried(result)


def test_levels_that_stop_short_of_the_bed_give_the_surface_alone(sim):
    write(sim, {"f": cf_file(levels=(0.5, 1.5, 4))})
    result = sim.run(RUN, "grid.thickness=1")
    assert "only the top one is used" in sim.warned
    assert result["c"].ndim == 3
    assert_carried(result)


def test_currents_to_the_east_and_north_are_turned_to_the_axes_of_a_map(sim):
    # The pole is at the origin, and the current is along x.
    variables = cf_file(levels=(0.5, 1.5, 4))
    x, y = variables["x"][1] - 1e5, variables["y"][1]
    towards_the_pole = np.array([-x + 0 * y[:, None], -y[:, None] + 0 * x]) / np.hypot(x, y[:, None])
    dimensions, current, attributes = variables["uo"]
    attributes |= {"grid_mapping": "map"}
    variables |= {
        "x": ("x", x, METRES),
        "map": ("", 0, {"proj4": "+proj=stere +lat_0=90 +lon_0=0 +R=6371000"}),
        "uo": (dimensions, current * towards_the_pole[1], attributes | {"long_name": "eastward current"}),
        "vo": (dimensions, current * towards_the_pole[0], attributes | {"long_name": "northward current"}),
    }
    write(sim, {"f": variables})
    result = sim.run(RUN, "grid.thickness=1")
    assert result["x"][7] - result["c"][-1, 1:-1, 7] == pytest.approx(100 * CURRENT, rel=1e-3)


def test_what_a_cf_file_lacks_is_named(sim):
    variables = cf_file()
    write(sim, {"f": variables | {"uo": (*variables["uo"][:2], {})}})
    assert "velocity_units" in sim.refusal(RUN)
    means = dict.fromkeys(("ubar", "vbar"), ("time y x", CURRENT, SPEED))
    write(sim, {"f": {name: variables[name] for name in ("time", "y", "x")} | means})
    assert "depth of the bed" in sim.refusal(RUN)


def test_the_gyre_has_the_volumes_of_nemo_and_keeps_its_mass(sim, models):
    result = sim.run(RUN, f'flow.file="{models}/nemo_gyre/*.nc"', 'time={ duration = "10 days", step = "1 day" }')
    with netCDF4.Dataset(next((models / "nemo_gyre").glob("*grid_T.nc"))) as file:
        volumes = 106e3**2 * file["e3t"][0, 2::-1, 1:-1, 1:-1].filled()
    assert last(result["cell_volume"])[:, 1:-1, 1:-1] == pytest.approx(volumes, rel=1e-6)
    assert np.nanmax(abs(result["one"][-1] - 1)) < 1e-9
    first, final = (np.sum(result["c"][record, :, 1:-1, 1:-1] * volumes) for record in (0, -1))
    assert final == pytest.approx(first, rel=1e-9)
