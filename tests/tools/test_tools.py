"""sim inspect, sim init and sim export."""

import csv
import re
import shutil
import tomllib

import h5py
import numpy as np
import pytest
import xarray
from conftest import ROOT
from test_fields import VALUES, VARIABLES, write
from test_output import BAY


def test_inspect_shows_a_field_as_a_run_gets_it(sim):
    values = 100 * VALUES
    values[0, 0, :3] = np.nan, 50, 250
    write(sim, values, units="cm/s", change=lambda file: file.assign(bare=file.f.copy().assign_attrs(units="")))
    printed = sim("inspect", "f.nc").stdout
    for expected in (
        "lon     5 points from 178 to 182, every 1 degrees",
        "lat     4 points from 10 to 14, every 1 to 2 degrees",
        "3 records from 2024-01-01T00:00:00Z to 2024-01-01T03:00:00Z, every 1 to 2 h",
        "from 0.5 to 2.5 m s-1 (stored in cm/s); 1.7% missing, in gaps that move",
        "'bare' has no units: give its units with the key `units`",
    ):
        assert expected in printed
    (sim.folder / "q.csv").write_text("day;Flow (L/s)\n0;1,5\n2;4\n")
    assert "from 0.0015 to 0.004 m3 s-1" in sim("inspect", "q.csv").stdout
    assert "no such file" in sim("inspect", "none.nc", status=2).stderr


def test_a_curvilinear_file_is_named_so(sim, data):
    assert "curvilinear" in sim("inspect", data / "WCOFS_subset.nc").stdout
    assert "[flow]" in sim("init", data / "WCOFS_subset.nc").stdout


def test_init_prints_examples(sim):
    assert sim.run(sim("init").stdout)["budget/dye/sources"][-1] == pytest.approx(2000)
    assert sim("init", "oil_spill").stdout == (ROOT / "configs/oil_spill.toml").read_text()
    assert "did you mean 'oil_spill'?" in sim("init", "oilspill", status=2).stderr


@pytest.mark.parametrize("name", VARIABLES)
def test_init_gives_a_config_that_runs_on_a_real_file(sim, data, name):
    config = sim("init", data / name).stdout
    assert all(f'variable = "{variable}"' in config for variable in VARIABLES[name])
    assert ("CHECK THIS" in config.partition("[grid]")[0]) == ("RTOFS" in name)
    result = sim.run(config)
    assert sim.warned == ""
    assert result["budget/tracer/sources"][-1] == pytest.approx(1e12 if "ug/m3" in config else 1e9)
    assert np.count_nonzero(result["tracer_max"][:] > 0) > 9


@pytest.mark.parametrize("name", VARIABLES)
def test_init_resolves_and_holds_its_release_on_a_real_file(sim, data, name):
    """At any order above 1.3, a change of 12% on halving the cells leaves an error of under 20%."""
    config = sim("init", data / name).stdout
    refine = tomllib.loads(config)["grid"]["refine"]
    with sim.run(config) as result:
        peak = np.nanmax(result["tracer"][-1])
        assert result["budget/tracer/outflow"][-1] < 1e-4 * result["budget/tracer/sources"][-1]
    assert peak == pytest.approx(np.nanmax(sim.run(config, f"grid.refine={2 * refine}")["tracer"][-1]), rel=0.12)


def write_current(sim, points, records):
    x = 1000.0 * np.arange(points)
    axes = {name: (name, x, {"units": "m", "axis": name.upper()}) for name in "xy"}
    axes["time"] = ("time", np.array(records, float), {"units": "seconds since 2024-01-01"})
    shape = (len(records), points, points)
    flow = {name: (("time", "y", "x"), np.full(shape, u), {"units": "m/s"}) for name, u in (("u", 0.4), ("v", -0.3))}
    xarray.Dataset(flow, axes).to_netcdf(sim.folder / "f.nc")


def test_init_gives_the_peak_of_a_gaussian_in_a_uniform_current(sim):
    write_current(sim, 150, [0, 1e6])
    config = sim("init", "f.nc").stdout
    written = tomllib.loads(config)
    result = sim.run(config)
    diffusivity, seconds = float(written["species"]["tracer"]["diffusivity"].split()[0]), result["time"][-1]
    assert np.max(result["tracer"][-1]) == pytest.approx(1e9 / 5 / (4 * np.pi * diffusivity * seconds), rel=0.2)
    assert np.ptp(written["grid"]["crop"]["x"]) < 40e3
    assert "too large" not in config


def test_init_says_what_a_release_needs_that_it_cannot_afford(sim):
    write_current(sim, 150, [0, 0.01])
    config = sim("init", "f.nc").stdout
    needed = int(re.search(r"set refine = (\d+), which takes roughly", config)[1])
    assert 1000 / needed < np.sqrt(2 * 10 * 0.01) / 3 < 1000 / tomllib.loads(config)["grid"]["refine"]


def test_init_keeps_the_text_of_a_file_as_text(sim):
    def awkward(file):
        deep = file.f.expand_dims(depth=[5, 0.5], member=2).assign_attrs(long_name="a\n[run]\nthreads = 0")
        return xarray.Dataset({'U "now"': deep, 'V "now"': -deep})

    write(sim, change=awkward)
    odd = shutil.move(sim.folder / "f.nc", sim.folder / 'a "b" [c]*.nc')
    assert sim.run(sim("init", odd).stdout)["budget/tracer/sources"][-1] == pytest.approx(1e9)
    assert "with a backslash" in sim("init", shutil.move(odd, sim.folder / "a\\b.nc"), status=2).stderr
    assert "with a backslash" in sim.refusal(sim("init").stdout, "output.file=a\\b.h5")


def test_init_mixes_a_field_that_is_no_current(sim):
    write(sim, units="mg/L")
    result = sim.run(sim("init", "f.nc").stdout)
    np.testing.assert_allclose(result["c"][0], VALUES[0])


def test_export_gives_every_digit_and_keeps_names_as_text(sim):
    names = ["1e5", "a,=cmd()", 'b;@c "d"', "Cafe\u0301"]
    probes = ", ".join(f"{{ name = '{name}', at = [10.5, 51, -1] }}" for name in names)
    result = sim.run(BAY, f"probes=[{probes}]")
    header, *rows = csv.reader(sim("export", "run.h5", "--probes").stdout.splitlines())
    assert header[:2] == ["time (UTC)", "t (s)"]
    assert header[2::2] == [f"{name}.oil (kg/m3)" for name in ("1e5", "a,'=cmd()", 'b;\'@c "d"', "Café")]
    assert rows[1][:2] == ["2024-10-29 12:00:00", "21600"]
    assert [float(row[2]) for row in rows] == list(result["probes/1e5/oil"])

    sim("export", "run.h5", "--budget", "--output", "budget.csv")
    table = list(csv.DictReader((sim.folder / "budget.csv").read_text().splitlines()))
    assert [float(row["oil.mass (kg)"]) for row in table] == list(result["budget/oil/mass"])
    assert "from 5000 to 5000 kg" in sim("inspect", "budget.csv").stdout


def test_export_refuses_what_it_cannot_do_and_replaces_nothing(sim):
    sim.run(BAY, "probes=[]").close()
    for words, message in [
        (["run.h5", "--probes"], "had no probes"),
        (["run.h5"], "one of --probes, --budget"),
        (["run.toml", "--budget"], "not a NetCDF file"),
        (["run.h5", "--budget", "--output", "run.toml"], "exists already"),
        (["run.h5", "--budget", "--output", "run.h5", "--overwrite"], "also the input"),
    ]:
        assert message in sim("export", *words, status=2).stderr
    with h5py.File(sim.folder / "run.h5", "r+") as result:
        result.attrs["format_version"] += 1
    assert "of a later release" in sim("export", "run.h5", "--budget", status=2).stderr
