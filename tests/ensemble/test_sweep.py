"""Many scenarios in one file."""

import json
import os
import signal
import subprocess
import time

import conftest
import h5py
import numpy as np
import pytest
import xarray

DECAY = """
grid = { x = { range = [0, 4], cells = 4 }, mask = "x < 3" }
time.duration = 2
parameters = { k = 0, Load = 1 }
species.c = { initial = "Load * (x + 0.5)", rate = "-k * c", threshold = 1.5 }
output.every = 1
"""
SPILL = """
grid.x = { range = [0, 256], cells = 96 }
grid.y = { range = [0, 256], cells = 96 }
grid.mask = "x + y > 40"
grid.thickness = "1 + x / 99"
time.duration = 40
parameters = { wind = 0.5, k = 0.01 }
advection.velocity = ["wind", "0.3 * sin(x / 20)"]
species.oil = { diffusivity = 0.1, rate = "-k * oil" }
sources = [{ species = "oil", at = [40, 60], amount = 50, end = 10 }]
probes = [{ name = "cape", at = [50, 61] }]
output = { every = 20, probes_every = 5, formulas.twice = "2 * oil", statistics = ["mean"] }
"""


def swept(sim, config, *words, status=0):
    done = sim("sweep", *sim.words_for(config), *words, status=status)
    return sim.result() if status == 0 else done.stderr


def test_members_with_nonlinear_terms_are_their_own_runs(sim):
    config = (
        SPILL
        + """
    species.film = { initial = "x < 100", diffusivity = "k * 100 * film" }
    species.metal = { initial = "y < 100", sorbed = "k * 100 * metal^0.7" }
    """
    )
    with swept(sim, config, "--vary", "parameters.k=0.01,0.03") as result:
        members = {name: result[name][1] for name in ("film", "metal")}
    alone = sim.run(config, "parameters.k=0.03")
    for name, values in members.items():
        np.testing.assert_array_equal(values, alone[name])


def test_the_maps_are_those_of_the_exact_solutions(sim):
    result = swept(sim, DECAY, "--vary", "parameters.k=0,0.5,1", "--vary", "parameters.Load=1,2")
    k, load = result["parameters.k"][:], result["parameters.Load"][:]
    assert (list(k), list(load)) == ([0, 0, 0.5, 0.5, 1, 1], [1, 2] * 3)
    exact = (load[:, None] * np.exp(-k[:, None] * [0, 1, 2]))[:, :, None] * [1, 2, 3, np.nan]
    for name, expected in [
        ("c", exact),
        ("c_ensemble_mean", exact.mean(axis=0)),
        ("c_probability", (exact > 1.5).mean(axis=0) + 0 * exact[0]),
        ("c_risk", [0.5, 1, 1, np.nan]),
        ("budget/c/mass", np.nansum(exact, axis=2)),
    ]:
        np.testing.assert_allclose(result[name], expected, rtol=1e-5)
    with xarray.open_dataset(sim.folder / "run.h5") as fields:
        assert fields.c.dims == ("member", "time", "x")
        assert list(fields.member_status) == [1] * 6
        assert list(fields.mask[5]) == [1, 1, 1, 0]


def test_the_risk_sees_a_peak_between_the_records(sim):
    pulse = ["--set", "species.c.initial=0", "--set", "species.c.rate=Load * cos(pi * t)", "--set", "time.step=0.05"]
    result = swept(sim, DECAY, *pulse, "--vary", "parameters.Load=1,4,5,6")  # the peaks are Load / pi
    assert (result["c_risk"][0], result["c_probability"][:, 0].max()) == (0.5, 0)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_member_is_the_same_run_made_alone_and_all_share_one_compile(sim, precision):
    config = SPILL + f"run.precision = '{precision}'\n"
    winds = ",".join(str(n / 16) for n in range(1, 18))
    words = ["sweep", *sim.words_for(config), "--overwrite", "--vary"]

    def compiled(name, values):
        sim(*words, f"parameters.wind={values}", env=os.environ | {"SIM_CACHE_DIR": str(sim.folder / name)})
        return len([entry for entry in (sim.folder / name).iterdir() if entry.is_dir()])

    assert compiled("alike", ",".join(["0.5"] * 17)) == compiled("varied", winds)
    together = sim.result()
    for member in (0, 16):
        (sim.folder / "run.h5").unlink()
        alone = sim.run(config, f"parameters.wind={(member + 1) / 16}")
        for name in ("oil", "twice", "oil_mean", "probes/cape/oil", "mask", "cell_volume"):
            assert np.array_equal(together[name][member], alone[name], equal_nan=True), name
        assert np.array_equal(together["probes/time"], alone["probes/time"])
        assert together["budget/oil/reaction"][member] == pytest.approx(alone["budget/oil/reaction"][:], rel=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["boundary.all=periodic", "output.statistics=[]", "time.splitting=sequential", "reaction.integrator=euler"],
        ["grid.z={ range = [0, 6], cells = 6 }", "advection.velocity=['wind', 0.1, 0.05]", "reaction.integrator=rk4"],
        ["advection.velocity=['wind * (1 + t / 99)', 0.2]", "output.statistics=[]"],
    ],
    ids=["statistics", "periodic", "solid", "quickening"],
)
def test_members_that_differ_in_steps_land_and_kernels_or_fail_keep_apart(sim, settings):
    config = """
    grid = { x = { range = [0, 96], cells = 48 }, y = { range = [0, 80], cells = 40 }, mask = "x + y > shore" }
    time.duration = 20
    parameters = { wind = 0.5, k = 0.01, shore = 20 }
    advection.velocity = ["wind", "0.3 * sin(x / 20)"]
    species.oil = { initial = "random()", diffusivity = 0.1, rate = "-k * oil^2" }
    sources = [{ species = "oil", region = "x > 40 and x < 44 and y < 30", amount = 50, end = 10 }]
    output = { every = 10, statistics = ["max", "mean"] }
    """
    keys = ["parameters.wind", "parameters.shore", "advection.module", "parameters.k"]
    rows = [[0.2 + n / 2, 10 + 3 * n, ("mc", "upwind")[n % 3 == 0], -9 if n == 5 else n / 100] for n in range(20)]
    (sim.folder / "cases.csv").write_text("\n".join(",".join(map(str, row)) for row in [keys, *rows]))
    sim("sweep", *sim.words_for(config, settings), "--scenarios", "cases.csv", "--at-once=20", status=1)
    together = sim.result()
    assert list(together["member_status"]) == [1] * 5 + [2] + [1] * 14
    for member in (0, 7, 19):
        (sim.folder / "run.h5").unlink()
        alone = sim.run(config, *settings, *(f"{key}={value}" for key, value in zip(keys, rows[member], strict=True)))
        for name in (name for name in alone if name.startswith("oil")):
            np.testing.assert_array_equal(together[name][member], alone[name], err_msg=name)
        for term in ("mass", "outflow", "sources", "reaction"):
            assert together["budget/oil"][term][member] == pytest.approx(alone["budget/oil"][term][:], rel=1e-5)


@pytest.mark.parametrize(
    "table",
    [
        "name,parameters.k,parameters.Load\nslow,0.25,2\n=fast,1.5,\n",
        '```\nname,k (1/h),Load\nslow,900,2\n=fast,"5,400.0",1\n```\n',
        "\ufeffScenarios, 2024\r\n\r\nScenario;K;load\r\nslow;0,25;2\r\n;;\r\n=fast;1,5;\r\n",
        '# by hand\nName\tParameters.k (1/min)\tLoad\n"slow"\t15\t2\n=fast\t90\n',
        "name;k (1/h);Load\nslow;900;2\n=fast;5.400;1,0\n",
        'name,k,Load\n,1/h,[-]\nslow,900.0,2\n=fast,"5,400",1\n',
        "name;k;Load\nslow;0,25 1/s;2\n=fast;5 400 / hour;1\n",
    ],
)
def test_a_table_as_people_save_it(sim, table):
    (sim.folder / "cases.csv").write_text(table, newline="")
    result = swept(sim, DECAY, "--scenarios", "cases.csv")
    assert list(result["member_name"].asstr()) == ["slow", "=fast"]
    assert list(result["c"][:, -1, 0]) == pytest.approx([2 * np.exp(-0.5), np.exp(-3)], rel=1e-5)


@pytest.mark.parametrize(
    ("table", "words", "cause"),
    [
        ('k,Load\n"1,250",1', [], "'1,250' in line 2 may have decimals or thousands"),
        ("k;Load\n1;1.000", [], "'1.000' in line 2 may have decimals or thousands"),
        ("name,k (1/h)\na,2*5", [], "'2*5' in line 2 is no number, so it cannot be in 1/h"),
        ("time.end\n10/11/2024", [], "it may have the day or the month first"),
        ("name,k\nK\xfcste,1", [], "not text in UTF-8"),
        ("parameters.Lode\n1", [], "the config has no parameters.Lode\n    did you mean 'Load'?"),
        ("k\n1", ["--vary", "species.oil.initial=1,2"], "the config has no species.oil"),
        ("name,k\na,1\nTotal,1", [], "line 3 looks like a row of sums"),
        ("k,Lode\n1,1", [], "its column 'Lode' is no key"),
        ("k,Load\n0,5,1", [], "line 2 has more cells than the header"),
        ("1,2\n3,4", [], "no row of it names a key"),
        ("k\n", [], "no row below its header"),
        ("k\n1\nmuch", [], "in member 1: parameters.k = much"),
        ("k\n1", ["--vary", "parameters.k=1,2"], "varied twice"),
        ("k\n1", ["--vary", "grid.x.cells=4,8"], "differs from the first in its grid"),
        ("k\n1", ["--vary", "time.duration=1,2"], "differs from the first in its output times"),
        ("k\n" + "1\n" * 10_001, [], "more than the limit of 10,000 runs"),
        ("k\n1\n2", ["--set", "species.c.diffusivity=9", "--set", "time.step=1"], "is unstable"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_refused_writes_nothing(sim, table, words, cause):
    (sim.folder / "cases.csv").write_text(table, encoding="latin-1")
    assert cause in swept(sim, DECAY, "--scenarios", "cases.csv", *words, status=2)
    assert not (sim.folder / "run.h5").exists()


def test_places_dates_and_units_of_a_release(sim):
    config = """
    grid = { x = { range = [0, 400], cells = 4 }, cross_section = 1 }
    time = { start = 2024-10-01, duration = "31 days" }
    parameters.full = { value = "1 kg/m3", units = "g/m3" }
    species.c = { units = "g/m3", initial = "full" }
    sources = [{ species = "c", at = [50], rate = "1 g/day" }]
    """
    (sim.folder / "cases.csv").write_text(
        "sources[0].at[0];sources[0].rate [kg/day];sources[0].start;sources[0].end;full (mg/m3)\n"
        "150;1.000;10/02/2024;12.10.2024;2000\n"
        "350;2.500,5;10/20/2024 12:00 PM;21.10.2024 12:00;3000\n"
    )
    result = swept(sim, config, "--scenarios", "cases.csv")
    np.testing.assert_allclose(result["c"][:, -1], [[2, 2 + 1e5, 2, 2], [3, 3, 3, 3 + 25_005]])
    rate = result["sources[0].rate"]
    assert (list(rate), rate.attrs["units"]) == ([1000, 2500.5], b"kg/day")


def test_values_with_and_without_units_get_a_warning_and_the_files_size_is_said(sim):
    config = SPILL.replace("duration = 40", "duration = 1")
    done = sim("sweep", *sim.words_for(config), "--vary", "wind=0,1,2 km/h")
    assert "parameters.wind is given as '1' and as '2 km/h'" in done.stderr
    assert f"{(sim.folder / 'run.h5').stat().st_size / 2**20:.3g} MiB" in done.stdout


def test_a_setting_that_no_formula_uses_gets_a_warning(sim):
    said = sim("check", *sim.words_for(DECAY, ["parameters.Lode=2", "parameters.b=1", "parameters.k=b"])).stderr
    assert said.count("warning") == 1
    assert "no formula uses parameters.Lode\n    did you mean 'Load'?" in said


def test_a_member_that_fails_leaves_the_others(sim):
    said = swept(sim, DECAY, "--set", "species.c.rate=k * c^2", "--vary", "parameters.k=0,9,-1", status=1)
    assert "member 1 (parameters.k = 9) failed" in said
    result = sim.result()
    assert list(result["member_status"]) == [1, 2, 1]
    assert result["c_ensemble_mean"][-1, 0] == pytest.approx((1 + 1 / 3) / 2, rel=1e-5)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_resumes(sim, how):
    config = SPILL.replace("duration = 40", "duration = 40\ntime.step = 0.2")
    words = ["sweep", *sim.words_for(config), "--at-once=1", "--vary", "run.seed=" + ",".join(map(str, range(24)))]
    running = subprocess.Popen([conftest.PROGRAM, *words, "--quiet"], cwd=sim.folder, stderr=subprocess.PIPE)

    def done():
        if not (sim.folder / "run.h5").exists():
            return 0
        with h5py.File(sim.folder / "run.h5") as file:
            return (file["member_status"][:] == 1).sum()

    while done() == 0:
        assert running.poll() is None
        time.sleep(0.005)
    running.send_signal(how)
    running.communicate()
    before = done()
    assert 0 < before < 24
    assert "exists already" in sim(*words, status=2).stderr
    assert "parameters.k was 0.01, and is 1" in sim(*words, "--resume", "--set", "parameters.k=1", status=2).stderr
    assert "other scenarios" in sim(*words[:-1], "run.seed=1,2", "--resume", status=2).stderr

    sim(*words, "--resume", "--summary", "run.json")
    assert json.loads((sim.folder / "run.json").read_text())["steps"] == (24 - before) * 208
    oil = sim.result()["oil"][:]
    assert np.nanmax(oil[0]) > 0
    assert all(np.array_equal(each, oil[0], equal_nan=True) for each in oil)
    np.testing.assert_allclose(sim.result()["oil_ensemble_mean"], oil[0], rtol=1e-12, atol=1e-300)


def test_a_member_that_ends_early_outlasts_a_kill(sim):
    config = SPILL.replace("time.duration = 40", "time.duration = 4e4").replace(
        "every = 20, probes_every = 5", "every = 4e4"
    )
    words = ["sweep", *sim.words_for(config), "--vary", "time.step=1,1e-5", "--at-once", "2", "--strategy", "global"]
    words += ["--set", "grid.x.cells=8", "--set", "grid.y.cells=8"]
    statuses = []
    with subprocess.Popen([conftest.PROGRAM, *words], cwd=sim.folder, stdout=subprocess.DEVNULL) as process:
        for _ in range(3000):
            time.sleep(0.1)
            if (sim.folder / "run.h5").exists():
                with h5py.File(sim.folder / "run.h5", locking=False) as file:
                    statuses = list(file["member_status"])
            if any(statuses) or process.poll() is not None:
                break
        process.kill()
    assert statuses == [1, 0]


def test_a_member_that_loses_mass_is_named(sim):
    config = """
        grid = { x = { range = [-1, 1], cells = 12 }, y = { range = [-1, 1], cells = 12 } }
        time = { duration = "2 * pi", step = "2 * pi / 40" }
        advection = { velocity = ["-y", "x"] }
        species.c = { initial = "exp(-((x - 0.4)^2 + y^2) / 0.03)", background = 0 }
    """
    words = ["--vary", "advection.module=mc,semi_lagrangian", "--set", "time.step=2 * pi / 80"]
    assert "would keep it\n    in member 1" in sim("sweep", *sim.words_for(config), *words).stderr


def test_a_member_that_the_device_cannot_run_fails_alone(sim):
    message = swept(sim, DECAY, "--device", "cpu", "--vary", "run.strategy=texture,global", status=1)
    assert "needs a GPU" in message
    assert list(sim.result()["member_status"]) == [2, 1]


def test_a_resume_without_the_device_changes_nothing(sim):
    swept(sim, DECAY, "--vary", "k=0,1,2")
    with h5py.File(sim.folder / "run.h5", "r+") as file:
        file["member_status"][1:] = 0
    words = ["sweep", *sim.words_for(DECAY), "--vary", "k=0,1,2", "--resume", "--device", "gpu"]
    assert "no GPU can be used" in sim(*words, status=2, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}).stderr
    assert list(sim.result()["member_status"]) == [1, 0, 0]


def test_a_sweep_of_the_first_format_goes_on_under_the_flux_form(sim):
    config = """
    grid = { x = { range = [0, 4], cells = 8 }, y = { range = [0, 1], cells = 2 } }
    time.duration = 1
    advection = { velocity = ["x", 0], layer = "surface" }
    species.c = { units = "mg/L", initial = 1, background = 1 }
    """
    words = ["sweep", *sim.words_for(config), "--vary", "run.seed=0,1"]
    sim(*words)
    with h5py.File(sim.folder / "run.h5", "r+") as file:
        file["member_status"][1] = 0
        file.attrs.modify("format_version", 1)
    sim(*words, "--resume")
    np.testing.assert_allclose(sim.result()["c"][:, -1, 0, 4], [1, np.exp(-1)], rtol=0.01)


def test_each_kind_of_warning_is_told_once(sim):
    said = sim("sweep", *sim.words_for(DECAY, ["parameters.a1=1", "parameters.a2=1"]), "--vary", "k=0,1,2").stderr
    assert [said.count(f"no formula uses parameters.{name}") for name in ("a1", "a2")] == [1, 1]


def test_a_species_that_is_no_table_is_refused(sim):
    assert "species.d must be a table" in swept(sim, DECAY + "species.d = 3", "--vary", "k=0,1", status=2)
