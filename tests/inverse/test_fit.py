"""sim fit, against SciPy's least squares on exact solutions, and against a published tracer test."""

import datetime
import json
import os
import signal
import subprocess

import conftest
import numpy as np
import pytest
import sim as package
from scipy.integrate import quad
from scipy.optimize import curve_fit

DECAY = """# A bottle test.
grid.x = { range = [0, 1], cells = 1 }
time.duration = "10 h"
[parameters]
k = "0.1 1/h" # a guess
first = 1
[species.c]
units = "mg/L"
initial = "first"
rate = "-k * c"
"""
PULSE = """
grid.x = { range = [0, 600], cells = 600 }
time.duration = 800
advection.velocity = [0.4]
species.c = { units = "g/m", diffusivity = 1 }
sources = [{ species = "c", at = [100.5], amount = "100 g" }]
"""
SPILL = """
grid.x = { range = [0, 600], cells = 600 }
time = { start = 2024-10-28T06:00:00Z, duration = 1000 }
advection.velocity = [0.4]
species.c = { units = "g/m", diffusivity = 1 }
[[sources]]
species = "c"
at = [100.5]
start = 2024-10-28T06:01:00Z # a guess
end = 2024-10-28T08:05:00+02:00
rate = "1 g/s"
"""
HOURS = np.linspace(0.5, 10, 20)


def decay(hours, k, first):
    return first * np.exp(-k * hours)


def write_samples(folder, values, sigma=""):
    rows = [f"{hours},{value},{own}" for hours, value, own in np.broadcast(HOURS, values, sigma)]
    (folder / "lab.csv").write_text("\n".join(["time (h),c,sigma", *rows]))


def words_of_a_fit(sim, config, parameters):
    named = [word for each in parameters for word in ("--parameter", each)]
    return ["fit", *sim.words_for(config), "--observations", "lab.csv", *named]


def fit(sim, config, *parameters, words=(), **options):
    return json.loads(sim(*words_of_a_fit(sim, config, parameters), "--json", *words, **options).stdout)


def column(found, key):
    return np.array([each[key] for each in found["parameters"].values()])


@pytest.mark.parametrize("is_weighted", [False, True])
def test_estimates_errors_and_correlations_are_those_of_scipy(sim, is_weighted):
    sigma = 0.02 + 0.01 * HOURS
    values = decay(HOURS, 0.3, 2.5) + 0.5 * sigma * np.random.default_rng(1).normal(size=HOURS.size)
    write_samples(sim.folder, values, sigma if is_weighted else "")
    best, covariance = curve_fit(decay, HOURS, values, sigma=sigma if is_weighted else None, absolute_sigma=is_weighted)
    errors = np.sqrt(np.diag(covariance))
    found = fit(sim, DECAY, "k", "first")
    assert np.all(abs(column(found, "value") - best) < 0.1 * errors)
    np.testing.assert_allclose(column(found, "error"), errors, rtol=0.01)
    assert found["correlations"]["k"]["first"] == pytest.approx(covariance[0, 1] / errors.prod(), abs=0.01)
    assert found["converged"]


def test_the_true_value_lies_within_two_errors_in_nine_fits_of_ten(tmp_path):
    (tmp_path / "run.toml").write_text(DECAY)
    noise, covered = np.random.default_rng(2), 0
    for _ in range(100):
        write_samples(tmp_path, decay(HOURS, 0.3, 2.5) + noise.normal(0, 0.05, HOURS.size))
        found = package.fit(tmp_path / "run.toml", ["k", "first"], observations=tmp_path / "lab.csv").parameters
        covered += abs(found.value - [0.3, 2.5]) < 2 * found.error
    conftest.figure("100 fits to noisy data", "the truth within two errors in 90", covered.min(), "Fitting")
    assert covered.min() >= 90


def test_keys_of_the_transport_are_found_and_compile_nothing_anew(sim):
    seconds, x = np.meshgrid(np.arange(100.0, 801, 50), [200.0, 300])
    exact = 130 / np.sqrt(4 * np.pi * 2 * seconds) * np.exp(-((x - 100.5 - 0.33 * seconds) ** 2) / (4 * 2 * seconds))
    table = np.column_stack([seconds.ravel(), x.ravel(), exact.ravel()])
    np.savetxt(sim.folder / "lab.csv", table, delimiter=",", header="time (s),x,c", comments="")
    keys, cache = ["advection.velocity[0]", "species.c.diffusivity=0.1..10", "sources[0].amount"], sim.folder / "cache"
    found = fit(sim, PULSE, *keys, env=os.environ | {"SIM_CACHE_DIR": str(cache)})
    np.testing.assert_allclose(column(found, "value"), [0.33, 2, 130], rtol=0.005)
    compiled = sorted(cache.rglob("*"))
    fit(sim, PULSE.replace("[0.4]", "[0.37]"), *keys, env=os.environ | {"SIM_CACHE_DIR": str(cache)})
    assert compiled
    assert sorted(cache.rglob("*")) == compiled


def write_samples_of_a_spill(folder, start, end):
    def plume(age, x):
        return np.exp(-((x - 100.5 - 0.4 * age) ** 2) / (4 * age)) / np.sqrt(4 * np.pi * age)

    rows = [f"{t},200,{quad(plume, max(t - end, 0), t - start, args=200)[0]}" for t in range(200, 1001, 40)]
    (folder / "lab.csv").write_text("\n".join(["time (s),x,c", *rows]))


@pytest.mark.parametrize("precision", ["double", "single"])
def test_the_dates_of_a_spill_are_found(sim, precision):
    write_samples_of_a_spill(sim.folder, 130, 410)
    config = f'run.precision = "{precision}"{SPILL}'
    keys = ["sources[0].start=2024-10-28T06:00Z..", "sources[0].end"]
    found = fit(sim, config, *keys, words=["--output", "fitted.toml"])
    np.testing.assert_allclose(column(found, "value"), [130, 410], atol=0.5)
    assert list(column(found, "date")) == ["2024-10-28T06:02:10Z", "2024-10-28T06:06:50Z"]
    assert found["converged"]
    assert package.run(sim.folder / "fitted.toml").observations["c"].rmse == pytest.approx(found["rmse"], abs=1e-4)


@pytest.mark.parametrize(("precision", "background"), [("double", 0), ("single", 0), ("double", 1e4), ("single", 35)])
@pytest.mark.parametrize("is_a_date", [False, True])
def test_a_date_or_a_map_coordinate_far_from_its_zero_has_the_errors_of_scipy(sim, precision, background, is_a_date):
    def pulse(seconds, x, start):
        age = seconds - start
        return background + 100 / np.sqrt(4 * np.pi * age) * np.exp(-((200 - x - 0.4 * age) ** 2) / (4 * age))

    def exact(seconds, value):
        return pulse(seconds, 100.5, value) if is_a_date else pulse(seconds, value - 5e6, 60)

    seconds, truth = np.arange(200.0, 600, 20), 90 if is_a_date else 5e6 + 110.2
    values = exact(seconds, truth) + np.random.default_rng(3).normal(0, 0.05, seconds.size)
    (sim.folder / "lab.csv").write_text("\n".join(["time (s),x,c", *map("{},5000200,{}".format, seconds, values)]))
    config = f"""
    run.precision = "{precision}"
    grid.x = {{ range = [5000000, 5000600], cells = 600 }}
    time = {{ start = 2024-10-28T06:00:00Z, duration = "90 days" }}
    advection.velocity = [0.4]
    species.c = {{ units = "g/m", diffusivity = 1, initial = {background}, background = {background} }}
    sources = [{{ species = "c", at = [5000100.5], start = 2024-10-28T06:01:00Z, amount = "100 g" }}]
    """
    (best,), ((variance,),) = curve_fit(exact, seconds, values, truth)
    found = fit(sim, config, "sources[0].start" if is_a_date else "sources[0].at[0]")
    assert column(found, "value") == pytest.approx(best, abs=0.3 * np.sqrt(variance))
    assert column(found, "error") == pytest.approx(np.sqrt(variance), rel=0.03)
    assert found["converged"]


def test_a_spill_before_the_run_is_named_as_the_cause(sim):
    write_samples_of_a_spill(sim.folder, -30, -29)
    found = fit(sim, SPILL.replace("end =", "# end =").replace('rate = "1 g/s"', 'amount = "1 g"'), "sources[0].start")
    assert list(column(found, "date")) == ["2024-10-28T06:00:00Z"]
    assert "give an earlier time.start" in "".join(found["warnings"])


def test_a_date_keeps_to_its_bound(tmp_path):
    write_samples_of_a_spill(tmp_path, 130, 300)
    (tmp_path / "run.toml").write_text(SPILL)
    bounds = {"sources[0].start": (None, datetime.datetime(2024, 10, 28, 6, 2, tzinfo=datetime.UTC))}
    with pytest.warns(UserWarning, match="on its bound"):
        found = package.fit(tmp_path / "run.toml", bounds, observations=tmp_path / "lab.csv")
    assert list(found.parameters.value) == [120]
    assert found.set["sources[0].start"] == "2024-10-28T06:02:00Z"


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("sources[0].start=0..200", "must be dates"),
        ("sources[0].start=0..2024-10-29", "does not give the bounds"),
        ("sources[0].start=2024-10-28T08:00..", "lie outside the run"),
        ("time.start", "span of the run"),
        ("sources[0].rate=2024-10-28..", "must be numbers"),
    ],
)
def test_dates_that_cannot_be_fitted_are_refused(sim, parameter, cause):
    write_samples_of_a_spill(sim.folder, 130, 410)
    assert cause in sim(*words_of_a_fit(sim, SPILL, [parameter]), status=2).stderr


def test_the_fitted_config_keeps_its_comments_and_units_and_runs(sim):
    write_samples(sim.folder, decay(HOURS, 0.3, 2.5))
    (sim.folder / "best").mkdir()
    fit(sim, DECAY, "k", "first", words=["--output", "best/fitted.toml"])
    lines = (sim.folder / "best/fitted.toml").read_text().splitlines()
    changed = [new for old, new in zip(DECAY.splitlines(), lines, strict=False) if old != new]
    assert len(changed) == 2
    assert changed[0].endswith(' 1/h" # a guess')
    sim("--config", "best/fitted.toml", "--output", "best.h5")
    assert package.open(sim.folder / "best.h5").observations["c"].rmse < 1e-4
    again = sim(*words_of_a_fit(sim, DECAY, ["k"]), "--output", "best/fitted.toml", status=2)
    assert "exists already" in again.stderr


@pytest.mark.parametrize("guess", [0, 1e-5, 1e5])
def test_a_guess_may_be_far_off(sim, guess):
    write_samples(sim.folder, decay(HOURS, 0.1, 2.5) + 0.01 * np.cos(9 * HOURS))
    found = fit(sim, DECAY.replace("first = 1", f"first = {guess}"), "first")
    assert found["parameters"]["first"]["value"] == pytest.approx(2.5, abs=0.01)
    assert found["converged"]


def test_a_sample_after_the_run_changes_no_weight(sim):
    config = DECAY + '[species.d]\ninitial = 1\nrate = "-k * d"\n'
    rows = ["time (h),c,d", *(f"{hours},{decay(hours, 0.2, 1)},{decay(hours, 0.4, 1)}" for hours in HOURS)]
    found = []
    for later in ([], ["50,1000,"]):
        (sim.folder / "lab.csv").write_text("\n".join(rows + later))
        found.append(fit(sim, config, "k")["parameters"]["k"]["value"])
    assert found[0] == pytest.approx(found[1], rel=1e-3)


def test_limits_that_are_met_do_not_narrow_the_errors(sim):
    write_samples(sim.folder, decay(HOURS, 0.3, 2.5) + 0.01 * np.cos(9 * HOURS))
    errors = column(fit(sim, DECAY, "k", "first"), "error")
    with (sim.folder / "lab.csv").open("a") as table:
        table.write("\n10,<1," * 60)
    np.testing.assert_allclose(column(fit(sim, DECAY, "k", "first"), "error"), errors, rtol=0.01)


def test_a_fit_whose_plume_misses_the_samples_has_not_converged(sim):
    (sim.folder / "lab.csv").write_text("time (s),x,c\n100,550,1\n110,550,2\n120,550,1\n")
    found = fit(sim, PULSE, "advection.velocity[0]")
    assert not found["converged"]
    assert "bring the plume to the samples" in found["warnings"][0]


def test_a_bound_holds_and_the_other_parameter_makes_the_best_of_it(sim):
    write_samples(sim.folder, decay(HOURS, 0.3, 2.5))
    found, shape = fit(sim, DECAY, "k=..0.2", "first"), decay(HOURS, 0.2, 1)
    np.testing.assert_allclose(column(found, "value"), [0.2, shape @ decay(HOURS, 0.3, 2.5) / (shape @ shape)], 1e-3)
    assert "k has ended on its bound" in found["warnings"][0]


def test_parameters_that_the_data_cannot_tell_apart_are_named(sim):
    write_samples(sim.folder, decay(HOURS, 0.3, 2.5) + 0.01 * np.cos(9 * HOURS))
    config = DECAY.replace("first = 1", "first = 1\nshare = 1\nspare = 1").replace("-k * c", "-k * share * c")
    found = fit(sim, config, "k", "share", "first", "spare")
    assert column(found, "value")[:2].prod() == pytest.approx(0.3, rel=0.01)
    assert [error is None for error in column(found, "error")] == [True, True, False, True]
    assert "cannot tell k and share apart" in "".join(found["warnings"])
    assert "change of spare changes none" in "".join(found["warnings"])


def test_a_trial_that_fails_does_not_end_the_fit(sim):
    write_samples(sim.folder, decay(HOURS, 0.1, 0.1))
    found = fit(sim, DECAY.replace('"first"', '"sqrt(first - 0.5)"'), "first")
    assert found["failed_runs"] > 0
    assert found["parameters"]["first"]["value"] == pytest.approx(0.51, abs=1e-4)


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [("frist", "first"), ("k=1", "k=0.1..10"), ("k=2..1", "lower bound"), ("species.c.rate", "not a single number")],
)
def test_what_cannot_be_fitted_is_refused(sim, parameter, cause):
    write_samples(sim.folder, 1)
    assert cause in sim(*words_of_a_fit(sim, DECAY, [parameter]), status=2).stderr


@pytest.mark.skipif(os.environ.get("SIM_MPI") == "OFF", reason="this sim was built without MPI")
def test_ranks_find_the_same_bits(sim):
    write_samples(sim.folder, decay(HOURS, 0.3, 2.5) + 0.01 * np.cos(9 * HOURS))
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", conftest.PROGRAM]
    words = [*launcher, *words_of_a_fit(sim, DECAY, ["k", "first"]), "--json"]
    done = subprocess.run(words, cwd=sim.folder, capture_output=True, check=True, timeout=300)
    assert json.loads(done.stdout) == fit(sim, DECAY, "k", "first")


def test_ctrl_c_gives_the_best_values_so_far(sim):
    write_samples(sim.folder, decay(HOURS, 0.3, 2.5))
    quick = [*words_of_a_fit(sim, DECAY, ["k", "first"]), "--summary", "fit.json"]
    words = [*quick, "--set", "time.step=0.2", "--output", "fitted.toml"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([conftest.PROGRAM, *words], cwd=sim.folder, text=True, **pipes) as process:
        next(line for line in process.stderr if line.startswith("iteration"))
        process.send_signal(signal.SIGINT)
        printed, warned = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "estimate" in printed
    assert "best values so far" in warned
    assert not (sim.folder / "fitted.toml").exists()
    assert not json.loads((sim.folder / "fit.json").read_text())["converged"]
    sim(*quick)
    assert json.loads((sim.folder / "fit.json").read_text())["converged"]


def test_uvas_creek_fits_as_well_as_with_scipy(models):
    table = models / "uvas_strontium.csv"
    found = package.fit(models / "uvas.toml", {"fD": (0, None), "fa": None, "lam": None}, observations=table)
    conftest.figure("Uvas Creek, three parameters", "RMSE 0.034 mg/L with SciPy", f"{found.rmse:.3f}", "Fitting")
    assert round(found.rmse, 3) <= 0.034
    rmse = package.run(models / "uvas.toml", set=found.set).observations["Sr"].rmse
    assert rmse == pytest.approx(found.rmse, rel=1e-3)
