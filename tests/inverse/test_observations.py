"""Runs beside observations, against the exact solution of decay in still water."""

import csv
import io

import numpy as np
import pytest
import sim as package

DECAY = """
grid.x = { range = [0, 100], cells = 100 }
time = { start = 2024-03-01T00:00:00Z, duration = "4 h" }
parameters.k = 1e-4
species.c = { units = "mg/L", initial = "1 + x / 100", rate = "-k * c" }
probes = [{ name = "Bridge", at = [30] }, { name = "weir", at = [80] }]
"""
CLEAN = "time (h),probe,c (mg/L)\n0.31,Bridge,1.2\n1.7,weir,0.9\n3.3,Bridge,0.5\n"
EXACT = np.array([1.3, 1.8, 1.3]) * np.exp(-0.36 * np.array([0.31, 1.7, 3.3]))


def observed(sim, table, *settings):
    (sim.folder / "lab.csv").write_text(table)
    return sim.run(DECAY, "observations.file=lab.csv", *settings)["observations/c"]


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        "Samples of March\n\nTime [min];Station;C [ug/L]\n198;BRIDGE;500\n\n18,6;bridge;1200\n102;Weir;900\n60;weir;\n",
        "date,x (km),c\n2024-03-01 00:18:36,0.03,1.2\n2024-03-01 01:42:00,0.08,0.9\n2024-03-01 03:18:00,0.03,0.5\n",
        "time (h)\tdistance (m)\tremark\tc\n0.31\t30\tclear\t1.2\n1.7\t80\t\t0.9\n2\t80\tlost\tNA\n3.3\t30\t\t0.5\n",
        "time (h),site,x,c,unit\n0.31,Bridge,30.2,1200,ug/L\n1.7,weir,80,0.9,mg/L\n3.3,Bridge,30,0.5,mg/L\n",
        "time (h),site,Analyte,Result,Units\n0.31,Bridge,c,1.2,mg/L\n1,weir,pH,7,\n1.7,weir,C,900,ug/L\n"
        "2,weir,Zn,ND,ug/L\n3.3,Bridge,c,0.5,mg/L\n",
    ],
    ids=["clean", "spreadsheet", "dates", "distances", "units", "long"],
)
def test_the_run_is_sampled_where_and_when_it_was_measured(sim, table):
    found = observed(sim, table)
    residuals = EXACT - [1.2, 0.9, 0.5]
    np.testing.assert_allclose(found["measured"], [1.2, 0.9, 0.5])
    np.testing.assert_allclose(found["modelled"], EXACT, rtol=1e-4)
    assert found["bias"][()] == pytest.approx(residuals.mean(), abs=1e-4)
    assert found["rmse"][()] == pytest.approx(np.sqrt(np.mean(residuals**2)), abs=1e-4)
    assert "RMSE" in sim.printed


def test_the_samples_of_a_cast_lie_at_their_own_depths(sim):
    levels = ["grid.z={ range = [-10, 0], cells = 10 }", "species.c.initial=x - z", "parameters.k=0"]
    table = "time (h),station,depth (m),c\n1,W1,1,0\n1,W1,5,0\n1,W1,9,0\n1,W1,,0\n"
    found = observed(sim, table, *levels, "probes=[{ name = 'W1', at = [30, -2] }]")
    np.testing.assert_allclose(found["modelled"], [31, 35, 39, 32])


def test_a_zero_with_a_relative_sigma_is_as_uncertain_as_the_smallest_value(sim):
    found = observed(sim, "time (h),probe,c,sigma (%)\n1,weir,0,10\n2,weir,0.5,10\n3,weir,2,10\n")
    np.testing.assert_allclose(found["sigma"], [0.05, 0.05, 0.2])


def test_degrees_west_are_negative(sim):
    grid = "grid={ lon = { range = [-6, 6], cells = 12 }, lat = { range = [50, 52], cells = 2 } }"
    found = observed(sim, "time (h),lat,lon (°W),c\n0,51,5,1\n", grid, "probes=[]", "species.c.initial=lon + 6")
    assert found["modelled"][0] == pytest.approx(1)


@pytest.mark.parametrize(
    "table",
    ["time (h),probe,c\n0.31,Bridge,<2\n1.7,weir,< 0.5\n", "time (h),probe,flag,c\n0.31,Bridge,<,2\n1.7,weir,U,0.5\n"],
)
def test_a_value_below_its_limit_counts_only_if_the_model_is_above_that(sim, table):
    found = observed(sim, table)
    assert list(found["is_below_limit"]) == [1, 1]
    assert found["bias"][()] == pytest.approx((EXACT[1] - 0.5) / 2, abs=1e-4)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (CLEAN.replace("weir", "wier"), "weir"),
        (CLEAN.replace("0.31", ""), "line 2"),
        (CLEAN.replace("0.9", "ND"), "limit of detection"),
        (CLEAN.replace("c (mg/L)", "nitrate"), "observations.columns.c"),
        (CLEAN.replace("mg/L", "m/s"), "m/s"),
        (CLEAN.replace("0.9", ">5"), "above the range"),
        ("time (h),probe,x,c\n1,weir,30,1\n", "over a cell away"),
        ("Analysis date,Sample date,x,c\n2024-03-01,2024-03-01,1,1\n", "may be the time of a sample"),
        ("time (h),c\n1,1\n", "where its values were measured"),
        ("time (h),x,c\n1,200,1\n", "lab.csv:2:1: error: this place lies outside"),
        ("time (h),probe,c\n9,weir,1\n", "none of its values lies in the run"),
        ("time (h),probe,c,sigma\n1,weir,1,0.1\n2,weir,1,\n", "line 3 has no positive sigma"),
    ],
)
def test_a_table_that_cannot_be_compared_is_refused(sim, table, cause):
    (sim.folder / "lab.csv").write_text(table)
    assert cause in sim.refusal(DECAY, "observations.file=lab.csv")


def test_a_run_that_is_extended_fills_in_the_later_values(sim):
    assert np.isnan(observed(sim, CLEAN, "time.duration=2 h", "output.every=1 h")["modelled"][2])
    assert "1 value outside the run" in sim.warned
    sim("--config", "run.toml", "--observations", "lab.csv", "--set", "output.every=1 h", "--resume")
    rows = csv.DictReader(io.StringIO(sim("export", "run.h5", "--observations").stdout))
    np.testing.assert_allclose([float(row["modelled"]) for row in rows], EXACT, rtol=1e-4)


def test_python_has_the_observations_of_a_run_and_of_a_sweep(tmp_path):
    config, table = tmp_path / "run.toml", tmp_path / "lab.csv"
    config.write_text(DECAY)
    table.write_text(CLEAN)
    result = package.run(config, observations=table)
    np.testing.assert_allclose(result.observations["c"].modelled, EXACT, rtol=1e-4)
    points = np.concatenate([each.get_offsets() for each in result.plot_probes().axes[0].collections])
    np.testing.assert_allclose(points[:, 1], [1.2, 0.5, 0.9])
    swept = package.sweep(config, vary={"parameters.k": [0, 1e-4]}, observations=table)
    np.testing.assert_allclose(swept.observations["c"].modelled, [[1.3, 1.8, 1.3], EXACT], rtol=1e-4)
    for each in (result, swept):
        assert "RMSE (mg/L)" in each.report(tmp_path / "report.html", estimate_error=False).read_text()
