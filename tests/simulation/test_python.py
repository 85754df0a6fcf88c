"""The Python package: runs, fields from xarray, and stepping."""

import datetime
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sim as package
import xarray
from conftest import ROOT

DECAY = {
    "grid": {"x": {"range": [0, 100], "cells": 50}, "y": {"range": [0, 30], "cells": 6}},
    "time": {"duration": datetime.timedelta(minutes=1)},
    "parameters": {"k": 0.01},
    "species": {"dye": {"units": "g/m2", "initial": "x", "rate": "-k * dye", "threshold": [10, 40]}, "b": {}},
    "probes": [{"name": "bridge", "at": np.array([31.0, 10])}, {"name": "weir", "at": (61, 10)}],
    "regions": [{"name": "lower", "region": "x > 50"}],
    "output": {"every": 20},
}
LONG = DECAY | {"time": {"duration": 1e9, "step": 0.1}, "output": {}, "advection": {"velocity": [0, 1]}}
DRIFT = {
    "grid": {"like": "u", "refine": 2},
    "time": {"start": datetime.datetime(2024, 5, 1), "duration": "10 h"},
    "advection": {"velocity": ["u", "v"]},
    "species": {"oil": {"units": "g/m2", "diffusivity": 20}},
    "sources": [{"species": "oil", "at": [10000, 20000], "amount": "1 t"}],
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def currents():
    """The eastward current rises from 0 to 1 m/s in 20 hours."""
    axis = np.arange(40) * 1000.0
    times = np.datetime64("2024-05-01", "ns") + np.arange(21) * np.timedelta64(1, "h")
    coordinates = {"time": times, "y": ("y", axis[::-1], {"units": "m"}), "x": ("x", axis, {"units": "m"})}
    u = np.arange(21)[:, None, None] * 5 * np.ones((40, 40))
    return xarray.Dataset({"uo": (("time", "y", "x"), u, {"units": "cm/s"})}, coordinates)


def test_a_dict_runs_and_leaves_no_file(tmp_path):
    fields = package.run(DECAY, set={"parameters.k": np.float32(0.03125)}).fields
    np.testing.assert_allclose(fields.dye.isel(time=-1, y=0), fields.x * np.exp(-60 / 32), rtol=1e-9)
    assert list(tmp_path.iterdir()) == []


def test_the_series_are_datasets():
    package.run(DECAY, output="run.h5")
    result = package.open("run.h5")
    fading = np.exp(-0.01 * np.arange(4) * 20)
    np.testing.assert_allclose(result.probes.dye.sel(probe="weir"), 61 * fading)
    np.testing.assert_allclose(result.budget.mass.sel(species="dye"), 150000 * fading)
    np.testing.assert_allclose(result.regions["mean"].sel(region="lower", species="dye"), 75 * fading)
    assert result.probes.x.values.tolist() == [31, 61]
    with pytest.raises(package.InputError, match="exists already"):
        package.run(DECAY, output="run.h5")
    longer = package.run(DECAY, set={"time.duration": 100}, output="run.h5", resume=True)
    np.testing.assert_allclose(longer.probes.dye.sel(probe="weir", time=100), 61 / np.e)


def test_a_closed_result_never_reads_another():
    with package.run(DECAY) as first:
        dye = first.fields.dye
    second = package.run(DECAY, set={"species.dye.initial": 7})
    for read in (dye.load, lambda: first.budget):
        with pytest.raises(package.InputError, match="closed"):
            read()
    assert second.fields.dye[0].max() == 7


def test_threads_run_and_read_side_by_side():
    def peak(value):
        return float(package.run(DECAY, set={"species.dye.initial": value}).fields.dye[0].max())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(peak, [2, 3] * 12)) == [2, 3] * 12


def test_errors_have_the_messages_of_the_program(sim):
    config = 'grid.x = { range = [0, 1], cells = 4 }\ntime.duration = 2\nspecies.c.rate = "kk"\n'
    printed = sim.refusal(config)
    with pytest.raises(package.InputError) as raised:
        package.run("run.toml")
    assert str(raised.value) == printed.rstrip()
    with pytest.raises(package.RunError, match=r"NaN or infinite|collapsed"):
        package.run("run.toml", set={"species.c.rate": "c^2", "species.c.initial": 1})


def test_text_stays_text():
    title = 'a "quote"\n[run]\nplugins = "x.so" \\ é'
    assert package.run(DECAY | {"title": title}).fields.title == title
    assert package.run(DECAY, set={"title": "[1]"}).fields.title == "[1]"


def test_a_lazy_field_is_read_a_record_at_a_time():
    records = []

    def noted(block, block_id=None):
        records.append(block_id[0])
        return block

    data = currents()
    u = data.uo.copy(data=data.uo.chunk(time=1).data.map_blocks(noted, meta=np.empty((0, 0, 0))))
    oil = package.run(DRIFT, fields={"u": u, "v": xarray.zeros_like(data.uo)}).fields.oil.isel(time=-1)
    assert float((oil * oil.x).sum() / oil.sum()) == pytest.approx(10000 + 0.25 * 36000, abs=30)
    assert set(range(11)) <= set(records) <= set(range(13))


def test_a_real_file_gives_the_same_bits_through_xarray(data):
    name = "wa_RTOFS_global.nc"
    declared = {key: {"variable": "water_" + key, "units": "m/s"} for key in "uv"}
    config = DRIFT | {"time": {"start": "2024-10-28T03:00:00Z", "duration": "1 day"}, "fields": declared}
    config["sources"] = [{"species": "oil", "at": {"lon": -125, "lat": 48.2}, "amount": "5 t"}]
    direct = package.run(config, set={f"fields.{key}.file": data / name for key in "uv"})
    opened = xarray.open_dataset(data / name)
    through = package.run(config, fields={"u": opened.water_u, "v": opened})
    np.testing.assert_array_equal(through.fields.oil, direct.fields.oil)


def test_a_reader_that_fails_is_named():
    def lost(block):
        raise OSError("the server is down")

    u = currents().uo
    with pytest.raises(package.InputError, match=r"(?s)fields\.v.*the server is down"):
        package.run(DRIFT, fields={"u": u, "v": u.copy(data=u.chunk().data.map_blocks(lost, meta=np.empty((0, 0, 0))))})


def test_a_host_steps_and_exchanges_arrays():
    config = DECAY | {"fields": {"gain": {"host": True}}}
    with package.Simulation(config, set={"species.b.rate": "gain"}) as run:
        assert (run.shape(), run.axes(), run.edges("y")[1]) == ((6, 50), ["x", "y"], 5)
        gain = np.arange(300).reshape(50, 6).T
        run.feed("gain", gain)
        run.write("dye", 2)
        run.set_parameter("k", 0.1)
        run.advance_to(10)
        with_a_halo = np.zeros((8, 52), np.float32)
        run.read("b", with_a_halo[1:-1, 1:-1])
        np.testing.assert_allclose(with_a_halo, np.pad(10 * gain, 1))
        np.testing.assert_allclose(run.read("dye"), 2 / np.e, rtol=1e-6)
        assert run.budget("dye")["mass"] == pytest.approx(6000 / np.e)
        with pytest.raises(package.InputError, match="DataArray"):
            run.write("dye", xarray.DataArray(gain))
        for wrong in (
            xarray.DataArray(np.zeros((6, 50))),
            np.zeros((50, 6)),
            np.zeros((50, 6)).T,
            np.zeros((6, 50), int),
            np.zeros((6, 50))[::-1],
        ):
            with pytest.raises(package.InputError):
                run.read("dye", wrong)
    with pytest.raises(package.InputError, match="closed"):
        run.time()


def test_a_tensor_stays_on_the_gpu():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    with package.Simulation(DECAY) as run, torch.cuda.stream(torch.cuda.Stream()):
        values = torch.zeros((6, 50), device="cuda")
        torch.cuda._sleep(10**8)
        run.write("dye", values.add_(3))
        run.advance_to(50)
        assert run.read("dye", values).mean().item() == pytest.approx(3 * np.exp(-0.5))


def press_ctrl_c_once(has_begun):
    """The thread runs only if the GIL is free."""

    def press():
        while not has_begun():
            time.sleep(0.05)
        time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()


def test_ctrl_c_stops_a_run_with_a_checkpoint_and_a_simulation_can_go_on():
    press_ctrl_c_once(lambda: os.path.exists("run.h5"))
    with pytest.raises(KeyboardInterrupt):
        package.run(LONG, output="run.h5")
    assert 0 < package.open("run.h5").fields.time[-1] < 1e9
    assert os.path.exists("run.h5.checkpoint")

    run = package.Simulation(LONG, set={"parameters.k": 1e-9})
    press_ctrl_c_once(lambda: True)
    with pytest.raises(KeyboardInterrupt):
        run.advance_to(1e9)
    later = run.time() + 1
    run.advance_to(later)
    assert run.time() == later < 1e9


def test_a_sweep_and_an_estimate_of_the_error():
    result = package.sweep(DECAY, vary={"parameters.k": np.array([0, 0.02])}, set={"output.statistics": ["p50"]})
    np.testing.assert_allclose(result.probes.dye.sel(probe="weir", time=60), 61 * np.exp([0, -1.2]))
    np.testing.assert_allclose(
        result.regions["max"].sel(region="lower", species="dye", time=60), 99 * np.exp([0, -1.2])
    )
    np.testing.assert_allclose(result.fields.dye_p50.isel(x=30, y=0), 61 * np.exp([0, -0.6]), rtol=0.02)
    np.testing.assert_array_equal(result.fields.dye_risk_2.isel(y=0), result.fields.x > 40)
    peak = next(each for each in package.converge(DECAY) if (each["species"], each["of"]) == ("dye", "peak"))
    assert 0.01 / 3 < peak["error"] < 0.03


def test_the_basic_model_interface_passes_its_tester(tmp_path):
    (tmp_path / "run.toml").write_text("""
        grid = { x = { range = [0, 8], cells = 8 }, y = { edges = [0, 1, 3, 4] } }
        time.duration = 100
        fields.gain = { host = true, units = "g/m2/s", faces = "x" }
        species.c = { units = "g/m2", rate = -0.01 }
    """)
    model = package.Bmi()
    model.initialize("run.toml")
    model.get_value_ptr("c")[:] = np.arange(24)
    model.set_value("gain", np.zeros(27))
    model.update()
    np.testing.assert_allclose(model.get_value("c", np.empty(24))[1:], np.arange(1, 24) - 0.01)
    assert model.get_grid_x(model.get_var_grid("gain"), np.empty(9)).tolist() == list(range(9))

    (tmp_path / "run.toml").write_text("""
        grid = { x = { range = [0, 8], cells = 8 }, y = { range = [0, 4], cells = 4 } }
        time.duration = 100
        species.c = { units = "g/m2", initial = 1 }
    """)
    tester = ROOT / "build/bmi/bin/bmi-test"
    if not tester.exists():
        pytest.skip("./dev test installs bmi-tester")
    done = subprocess.run([tester, "sim:Bmi", "--config-file=run.toml", "--root-dir=."], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout
