"""The result file, as h5py and xarray see it."""

import numpy as np
import pytest
import xarray

BAY = """
title = "Bahía"
probes = [{ name = "the cape", at = [10.5, 51, -1] }]
sources = [{ species = "oil", at = [10.5, 51, -1], amount = "5 t" }]
[grid]
lon = { range = [10, 14], cells = 4 }
lat = { range = [50, 53], cells = 3 }
z = { edges = [-10, -2, 0] }
mask = "lon < 13"
[time]
start = 2024-10-29T06:00:00Z
duration = "1 day"
[advection]
velocity = [0, 1, 0]
[species.oil]
units = "kg/m3"
long_name = "crude oil"
rate = "-oil / day"
[species.label]
initial = "lon + 100 * lat + 10000 * z"
background = 0
[output]
every = "12 h"
probes_every = "6 h"
"""


def test_h5py_finds_the_fields_the_budget_and_the_probes(sim):
    result = sim.run(BAY)
    assert list(result["time"]) == [0, 43200, 86400]
    assert list(result["z"]) == [-6, -1]
    z, lat, lon = np.meshgrid(result["z"], result["lat"], result["lon"], indexing="ij")
    fluid = lon < 13
    np.testing.assert_array_equal(result["mask"], fluid)
    np.testing.assert_array_equal(result["label"][0], np.where(fluid, lon + 100 * lat + 10000 * z, np.nan))

    band = np.sin(np.radians(53)) - np.sin(np.radians(50))
    assert np.sum(result["cell_volume"]) == pytest.approx(6371e3**2 * np.radians(4) * band * 10, rel=1e-12)
    budget = {name: series[:] for name, series in result["budget/oil"].items()}
    terms = {"inflow", "outflow", "upwelling", "sinking", "sources", "reaction", "divergence"}
    assert budget.keys() == {"mass", "residual", *terms}
    mass = np.nansum(result["oil"][:] * result["cell_volume"][:], axis=(1, 2, 3))
    np.testing.assert_allclose(budget["mass"], mass, rtol=1e-13)
    np.testing.assert_allclose(budget["sources"], 5000, rtol=1e-13)
    np.testing.assert_allclose(mass, 5000 - budget["outflow"] + budget["reaction"], rtol=1e-12)

    assert list(result["probes/time"]) == [0, 21600, 43200, 64800, 86400]
    assert result["probes/the cape/label"][0] == pytest.approx(10.5 + 5100 - 10000)
    assert result.attrs["format_version"] == 6
    assert sim("--version").stdout.split()[1] == result.attrs["sim_version"].decode()


def test_xarray_finds_dates_axes_and_units(sim):
    sim.run(BAY, "run.precision=single").close()
    with xarray.open_dataset(sim.folder / "run.h5", engine="netcdf4") as result:
        assert result.oil.dims == ("time", "z", "lat", "lon")
        assert result.oil.dtype == np.float32
        assert (result.oil.units, result.oil.long_name, result.title) == ("kg/m3", "crude oil", "Bahía")
        assert result.time[1] == np.datetime64("2024-10-29T18:00")
        assert result.oil.sel(lon=13.5).isnull().all()
        assert result.lon.units == "degrees_east"
    with xarray.open_dataset(sim.folder / "run.h5", engine="netcdf4", group="probes") as probes:
        assert probes.time[1] == np.datetime64("2024-10-29T12:00")


def test_a_plain_grid_has_its_mask_and_volumes_without_storing_them(sim):
    config = "grid = { x = { range = [0, 1], cells = 2000 }, y = { range = [0, 3], cells = 1000 } }\n"
    result = sim.run(config + "time.duration = 1\nspecies.c = {}\noutput.species = []")
    assert (sim.folder / "run.h5").stat().st_size < 1e6
    assert np.all(result["mask"][:] == 1)
    assert np.sum(result["cell_volume"]) == pytest.approx(3)
    with xarray.open_dataset(sim.folder / "run.h5", engine="netcdf4") as plain:
        assert plain.mask.sum() == 2e6
        assert plain.cell_volume.sum() == pytest.approx(3)


def test_the_stored_config_repeats_the_run(sim):
    first = sim.run(BAY, "advection.velocity=[0.3, 1, 0]", "species.oil.diffusivity=[100, 100, 1e-4]")
    again = sim.run(first.attrs["config"].decode())
    np.testing.assert_array_equal(first["oil"], again["oil"])


def test_the_stored_config_keeps_the_order_of_the_species(sim):
    river = """
        grid.x = { range = [0, 1], cells = 1 }
        time.duration = "5 days"
        reaction.module = "streeter_phelps"
        species = { waste = { initial = 20 }, o2 = {} }
    """
    first = sim.run(river)
    np.testing.assert_array_equal(first["o2"], sim.run(first.attrs["config"].decode())["o2"])


def test_only_the_chosen_species_are_written(sim):
    result = sim.run(BAY, 'output.species=["label"]')
    assert "oil" not in result
    assert {"label", "budget/oil/mass", "probes/the cape/oil"} == {
        name for name in ("label", "budget/oil/mass", "probes/the cape/oil") if name in result
    }


def test_compression_changes_the_size_alone(sim):
    config = "grid = { x = { range = [0, 1], cells = 2100 }, y = { range = [0, 1], cells = 2100 } }\ntime.duration = 1"
    plain = sim.run(config, "species.c.initial=floor(9 * x + 5 * y)", "run.precision=single")
    packed = sim.run(plain.attrs["config"].decode(), "output.compression=4")
    assert packed["c"].compression_opts == 4
    assert (sim.folder / "run.h5").stat().st_size < plain["c"].nbytes / 50
    np.testing.assert_array_equal(packed["c"], plain["c"])
