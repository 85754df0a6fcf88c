"""sim converge, against exact solutions."""

import json
import re
import shlex

import numpy as np
import pytest
import xarray
from scipy.special import erfc, k0

HILL = """
grid.x = { range = [0, 1000], cells = 80 }
time.duration = 1000
advection.velocity = [0.5]
species.c = { units = "g/m3", initial = "exp(-(x - 200)^2 / (2 * 30^2))", diffusivity = 0.1, background = 0 }
probes = [{ name = "bridge", at = [500] }]
output.probes_every = 50
"""
SPILL = """
grid = { x = { range = [0, 4000], cells = 40 }, y = { range = [-1000, 1000], cells = 20 } }
time.duration = 5000
advection.velocity = [0.4, 0.03]
species.c = { units = "g/m2", diffusivity = 1 }
sources = [{ species = "c", at = [510, -70], amount = "1 kg" }]
"""
COLUMN = """
grid.x = { edges = [0, 2, 5, 9, 14, 20, 27, 35, 44, 54, 65, 77, 90, 104, 120, 140, 170, 200] }
time.duration = 50
advection.velocity = [1]
species.c = { units = "g/m3", diffusivity = 1, boundary.west = { value = 1 } }
probes = [{ name = "well", at = [30] }]
output.probes_every = 5
"""
OUTFALL = """
grid = { x = { range = [-100, 700], cells = 40 }, y = { range = [-200, 200], cells = 20 } }
time.duration = 3000
advection.velocity = [0.5, 0]
species.c = { units = "g/m2", diffusivity = 0.5 }
sources = [{ species = "c", at = [0, 0], rate = "1 g/s" }]
probes = [{ name = "beach", at = [400, 0] }]
"""
SPILL_PEAK = 1000 / (4 * np.pi * 5000)


def converge(sim, config, *settings, words=()):
    return json.loads(sim("converge", *sim.words_for(config, settings), "--json", *words).stdout)


def error_of(report, kind):
    return next(error for error in report["errors"] if error["of"] == kind)


def expect_within_a_factor_of_three(report, kind, found, exact):
    true_error = np.max(np.abs(found - exact)) / np.max(exact)
    assert true_error / 3 < error_of(report, kind)["error"] < 3 * true_error


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["advection.module=upwind"],
        ["grid.x.cells=40"],
        ["grid.x.cells=333"],
        ["time.step=10"],
        ["advection.module=semi_lagrangian", "time.step=40"],
    ],
)
def test_the_errors_of_a_drifting_hill_are_known(sim, settings):
    report, result = converge(sim, HILL, *settings), sim.run(HILL, *settings)
    times = np.arange(21) * 50
    variance = 30**2 + 2 * 0.1 * times
    expect_within_a_factor_of_three(report, "peak", result["c"][-1].max(), 30 / np.sqrt(variance[-1]))
    passing = 30 / np.sqrt(variance) * np.exp(-((300 - 0.5 * times) ** 2) / (2 * variance))
    expect_within_a_factor_of_three(report, "probe", result["probes/bridge/c"][:], passing)
    assert error_of(report, "mass")["error"] < 1e-3


@pytest.mark.parametrize("cells", [20, 40, 80, 160])
def test_the_error_of_a_spill_is_known_however_coarse_the_grid(sim, cells):
    settings = [f"grid.x.cells={cells}", f"grid.y.cells={cells // 2}"]
    peak = sim.run(SPILL, *settings)["c"][-1].max()
    expect_within_a_factor_of_three(converge(sim, SPILL, *settings), "peak", peak, SPILL_PEAK)


def test_the_advice_brings_the_error_near_the_tolerance(sim):
    words = sim.words_for(SPILL, ["grid.x.cells=80", "grid.y.cells=40"])
    advice = shlex.split(sim("converge", *words, "--tolerance", "2%").stdout.splitlines()[-1])
    assert 0.02 / 3 < abs(sim.run(SPILL, *advice[1::2])["c"][-1].max() / SPILL_PEAK - 1) < 0.03
    assert "fine enough for an error of 50%" in sim("converge", *words, "--tolerance", "0.5").stdout


def test_the_advice_shortens_a_given_step(sim):
    settings = ["time.step=10", "species.c.diffusivity=5", "grid.x.cells=40"]
    for module in ("mc", "semi_lagrangian"):
        own = [*settings, f"advection.module={module}"]
        needed = converge(sim, HILL, *own, words=["--tolerance", "0.5 %", "--summary", "again.json"])["needed"]
        peak = sim.run(HILL, *own, *(f"{key}={value}" for key, value in needed["settings"].items()))["c"][-1].max()
        assert peak == pytest.approx(30 / np.sqrt(30**2 + 2 * 5 * 1000), rel=0.01)


def test_a_grid_far_too_coarse_gets_a_bound(sim):
    needed = converge(sim, SPILL, "grid.x.cells=10", "grid.y.cells=5")["needed"]
    assert needed["is_rough"]
    assert 10 < needed["cell_size"] <= 200  # 25 m would do


def test_peaks_that_swing_do_not_pass_for_converged(sim):
    """On few cells, a peak depends on where it lies between their centres."""
    for cells in range(20, 100, 6):
        settings = [f"grid.x.cells={cells}", "grid.z={ edges = [-10, -6, -3, -1, 0] }", "advection.velocity=[0.5, 0]"]
        report = converge(sim, HILL, *settings, "probes=[]", "output={}", "time.duration=500")
        peak = error_of(report, "peak")["values"][1]
        expect_within_a_factor_of_three(report, "peak", peak, 30 / np.sqrt(1000))


def test_a_stretched_axis_keeps_its_stretching(sim):
    """Ogata and Banks (1961)."""
    report = converge(sim, COLUMN)
    assert json.loads(report["runs"][2]["settings"]["grid.x.edges"])[:5] == [0, 1, 2, 3.5, 5]
    t = 5 * np.arange(1, 11)
    exact = (erfc((30 - t) / np.sqrt(4 * t)) + np.exp(30) * erfc((30 + t) / np.sqrt(4 * t))) / 2
    result = sim.run(COLUMN)
    expect_within_a_factor_of_three(report, "probe", result["probes/well/c"][1:], exact)
    expect_within_a_factor_of_three(report, "mass", result["budget/c/mass"][-1], 50 + 1)  # u t + D / u


def test_the_peak_at_an_outfall_never_settles_but_a_probe_does(sim):
    report = converge(sim, OUTFALL)
    assert error_of(report, "peak")["cell_size"] is None
    exact = np.exp(200) * k0(200) / (2 * np.pi * 0.5)
    expect_within_a_factor_of_three(report, "probe", sim.run(OUTFALL)["probes/beach/c"][-1], exact)
    assert re.search(r"peak at the end.* none\n", sim("converge", *sim.words_for(OUTFALL)).stdout)


@pytest.mark.parametrize(("refine", "refinements"), [(1, [1, 2, 3]), (5, [3, 5, 10])])
def test_the_cells_of_a_file_are_cut_into_whole_parts(sim, refine, refinements):
    axes = {"y": np.arange(-950, 1000, 100.0), "x": np.arange(50, 4000, 100.0)}
    u = xarray.DataArray(np.full((20, 40), 0.4), {name: (name, at, {"units": "m"}) for name, at in axes.items()})
    u.assign_attrs(units="m/s").to_dataset(name="u").to_netcdf(sim.folder / "u.nc")
    settings = ["fields.u={ file = 'u.nc', variable = 'u' }", f"grid={{ like = 'u', refine = {refine} }}"]
    report = converge(sim, SPILL, *settings, "advection.velocity=['u', 0.03]")
    assert [run["cell_size"] for run in report["runs"]] == pytest.approx([100 / n for n in refinements])
    peak = error_of(report, "peak")["values"][refinements.index(refine)]
    expect_within_a_factor_of_three(report, "peak", peak, SPILL_PEAK)
    assert not list(sim.folder.glob("*.h5"))


def test_the_error_of_a_slick_on_real_currents_is_known(sim, models):
    """OpenDrift 1.14 gives it a peak of 30 mg/m2."""
    report = converge(
        sim,
        f"""
        flow = {{ file = "{models / "arctic20.nc"}", layers = "surface" }}
        grid = {{ refine = 16, crop = {{ x = [-1381000, -1261000], y = [-1587000, -1447000] }} }}
        time.duration = "96 h"
        species.oil = {{ units = "mg/m2", diffusivity = 10 }}
        sources = [{{ species = "oil", at = {{ x = -1361235, y = -1565921 }}, amount = "1 t" }}]
        """,
    )
    expect_within_a_factor_of_three(report, "peak", error_of(report, "peak")["values"][1], 30)


def test_traces_and_round_off_ask_for_no_finer_grid(sim):
    report = converge(
        sim,
        HILL,
        "grid.x.cells=400",
        "probes=[{ name = 'upstream', at = [5] }]",
        "species.none={}",
        "species.wave={ initial = 'sin(2 * pi * x / 1000)', mobile = false }",
    )
    assert report["needed"]["settings"] == {}
    assert all(error["error"] < 0.05 for error in report["errors"])


def test_what_cannot_be_estimated_is_refused(sim):
    def refusal(*words, settings=()):
        return sim("converge", *sim.words_for(HILL, settings), *words, status=2).stderr

    assert "no axis that could be refined" in refusal(settings=["grid.x.cells=1"])
    assert "for 5%, write 0.05" in refusal("--tolerance", "5")
    assert "without --resume" in refusal("--resume")
    assert "unstable" in refusal(settings=["time.step=100"])
    assert "in the run with cells of 6.25 m" in refusal(settings=["grid.porosity=if(dx < 10, 0, 1)"])


def test_a_background_does_not_hide_the_error_of_a_plume(sim):
    peak = error_of(converge(sim, SPILL, "species.c.initial=35", "species.c.background=35"), "peak")
    assert peak["background"] == 35
    assert 1 / 3 < peak["error"] / abs(peak["values"][1] / SPILL_PEAK - 1) < 3


def test_two_grids_that_agree_on_a_peak_by_chance_are_not_trusted(sim):
    """On the finer grid, the release and the peak lie on the corners of cells."""
    grid = "grid={ x = { range = [0, 10000], cells = 50 }, y = { range = [0, 8000], cells = 40 } }"
    release = ["sources[0].at=[4100, 4100]", "species.c.diffusivity=3"]
    report = converge(sim, SPILL, grid, *release, "advection.velocity=[0.1, 0]", "time.duration=20000")
    expect_within_a_factor_of_three(report, "peak", error_of(report, "peak")["values"][1], 1000 / (4 * np.pi * 6e4))
