"""Checkpoints, kills, full disks and readers."""

import resource
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
import xarray
from conftest import PROGRAM, ROOT
from kills import contents, kill_and_resume

DECAY = """
grid.x = { range = [0, 5000], cells = 5000 }
time = { duration = 20, step = 0.5 }
parameters.k = 0.1
species.c = { initial = "1 + random()", rate = "-k * c", diffusivity = 0.1 }
output.every = 1
"""
SLOW = ["time.duration=160000", "output.every=1600", "parameters.k=1e-5"]  # it outlasts the pauses of `opened`


def opened(open_it):
    """As the manual says, opening is refused in the instant of a write. These runs write for 2% of their time."""
    for _ in range(2):
        try:
            return open_it()
        except OSError:
            time.sleep(0.2)  # on a busy machine, the run may have lost its core while it held the readers' lock
    return open_it()


def start(sim, settings, *words):
    """Returns once a reader finds three records."""
    process = subprocess.Popen(
        [PROGRAM, *sim.words_for(DECAY, settings), "--quiet", *words], cwd=sim.folder, stderr=subprocess.PIPE, text=True
    )
    while process.poll() is None:
        if (sim.folder / "run.h5").exists():
            with opened(lambda: h5py.File(sim.folder / "run.h5")) as result:
                if len(result["time"]) >= 3:
                    return process
        time.sleep(0.02)
    raise AssertionError(process.stderr.read())


def unbroken(sim, *settings):
    sim(*sim.words_for(DECAY, settings), "--output", "whole.h5", "--overwrite")
    return contents(sim.folder / "whole.h5")


def files(sim):
    return {path.name: path.read_bytes() for path in sim.folder.glob("*run.h5*")}


def test_random_kills_lose_nothing(sim):
    kill_and_resume(PROGRAM, sim.folder, 12)  # it compares the files


def test_torn_indices_are_put_back(sim):
    with start(sim, SLOW) as process:
        process.terminate()
    result = sim.folder / "run.h5"
    result.write_bytes(result.read_bytes().replace(b"TREE", b"torn") + b"half a record")
    with pytest.raises((OSError, RuntimeError)):
        contents(result)
    sim(*sim.words_for(DECAY, SLOW), "--resume")
    assert contents(result) == unbroken(sim, *SLOW)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_a_checkpoint(sim, interrupt):
    with start(sim, SLOW) as process:
        for _ in range(100):  # timeout, for one, sends it twice
            process.send_signal(interrupt)
        assert "--resume goes on" in process.stderr.read()
    assert process.returncode == 128 + interrupt
    assert "from the checkpoint at t = " in sim(*sim.words_for(DECAY, SLOW), "--resume").stdout
    assert contents(sim.folder / "run.h5") == unbroken(sim, *SLOW)


def test_others_can_read_a_running_file_and_none_can_write_it(sim):
    path = sim.folder / "run.h5"
    with start(sim, [*SLOW, "time.duration=1e9", "output.every=20"]) as process:
        try:
            for _ in range(20):
                time.sleep(0.05)  # or the lock would never be free, and each reader would find the same records
                with opened(lambda: xarray.open_dataset(path, engine="netcdf4", decode_timedelta=False)) as result:
                    size = path.stat().st_size
                    while path.stat().st_size < size + 70 * 40_000:  # more records than a node of the index holds
                        assert process.poll() is None
                        time.sleep(0.01)
                    assert result.c.min() > 0
                    np.testing.assert_array_equal(result.time, 20 * np.arange(len(result.c)))
            for word in ("--resume", "--overwrite"):
                assert "another run" in sim(*sim.words_for(DECAY), word, status=2).stderr
        finally:
            process.kill()


def test_resume_starts_afresh_does_nothing_to_a_finished_run_and_extends_it(sim):
    assert "from the start" in sim(*sim.words_for(DECAY), "--resume").stdout
    before = files(sim)
    assert before.keys() == {"run.h5", "run.h5.checkpoint"}
    assert "Nothing to do" in sim(*sim.words_for(DECAY), "--resume", "--strategy", "global", "--advection", "mc").stdout
    assert files(sim) == before

    assert "from the checkpoint at t = 20 s" in sim(*sim.words_for(DECAY, ["time.duration=30"]), "--resume").stdout
    assert contents(sim.folder / "run.h5") == unbroken(sim, "time.duration=30")
    with xarray.open_dataset(sim.folder / "run.h5", engine="netcdf4") as result:
        assert "duration = 30" in result.config


def test_a_finished_run_with_no_checkpoint_is_not_replaced_by_an_extension_or_a_summary(sim):
    sim(*sim.words_for(DECAY, ["output.checkpoint_every=never"]))
    before = files(sim)
    assert "no checkpoint" in sim(*sim.words_for(DECAY, ["time.duration=30"]), "--resume", status=2).stderr
    assert "no summary" in sim(*sim.words_for(DECAY), "--output", "b.h5", "--summary", "run.h5", status=2).stderr
    assert files(sim) == before


def test_an_extension_keeps_what_was_added_to_the_result(sim):
    sim(*sim.words_for(DECAY))
    with h5py.File(sim.folder / "run.h5", "r+") as result:
        result["notes"] = np.arange(5)
    sim(*sim.words_for(DECAY, ["time.duration=30"]), "--resume")
    assert contents(sim.folder / "run.h5") == {**unbroken(sim, "time.duration=30"), "notes": np.arange(5).tobytes()}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("parameters.k=0.2", "parameters.k was 0.1, and is 0.2"),
        ("species.d={}", "species.d was absent"),
        ("run.precision=single", 'run.precision was "double", and is "single"'),
        ("output.every=2", "output.every was 1, and is 2"),
    ],
)
@pytest.mark.parametrize("every", ["never", "1 min"])
def test_changed_physics_are_refused_by_name(sim, setting, message, every):
    sim(*sim.words_for(DECAY, [f"output.checkpoint_every={every}"]))
    before = files(sim)
    assert ("run.h5.checkpoint" in before) == (every != "never")
    assert message in sim(*sim.words_for(DECAY, ["time.duration=30", setting]), "--resume", status=2).stderr
    assert files(sim) == before


def test_forcing_may_grow_but_not_change(sim):
    forced = ["fields.f={ file = 'f.csv', units = '1' }", "species.c.rate=f", "output.every=10"]
    (sim.folder / "f.csv").write_text("t (s),f\n0,1\n20,2\n")
    sim(*sim.words_for(DECAY, forced))
    longer = [*forced, "time.duration=30"]
    (sim.folder / "f.csv").write_text("t (s),f\n0,1\n20,3\n30,0\n")
    assert "the data of fields.f so far changed" in sim(*sim.words_for(DECAY, longer), "--resume", status=2).stderr
    (sim.folder / "f.csv").write_text("t (s),f\n0,1\n20,2\n30,0\n")
    sim(*sim.words_for(DECAY, longer), "--resume")
    assert contents(sim.folder / "run.h5") == unbroken(sim, *longer)


def test_resume_touches_no_file_that_it_cannot_vouch_for(sim):
    def refusal():
        before = files(sim)
        message = sim(*sim.words_for(DECAY, SLOW), "--resume", status=2).stderr
        assert files(sim) == before
        return message

    with start(sim, SLOW) as process:
        process.terminate()
    result, checkpoint = sim.folder / "run.h5", sim.folder / "run.h5.checkpoint"
    good = checkpoint.read_bytes()
    checkpoint.write_bytes(good[:9000] + bytes([good[9000] ^ 1]) + good[9001:])
    assert "truncated or corrupt" in refusal()
    checkpoint.write_bytes(good)
    result.write_text("a thesis" * 100_000)
    assert "not a NetCDF file" in refusal()
    unbroken(sim, *SLOW, "species.c.initial=1")
    (sim.folder / "whole.h5").rename(result)
    assert "species.c.initial was 1" in refusal()
    unbroken(sim, *SLOW, "time.duration=80")
    (sim.folder / "whole.h5").rename(result)
    assert "not the file that its checkpoint was written for" in refusal()
    result.unlink()
    assert "the file is not" in refusal()
    checkpoint.unlink()
    result.write_text("a thesis")
    assert "not a NetCDF file" in refusal()


@pytest.mark.parametrize("compression", [0, 1])
def test_a_full_disk_keeps_the_records_so_far(sim, compression):
    settings = [f"output.compression={compression}", "output.checkpoint_every=1e-3"]
    expected = unbroken(sim, *settings)
    for room in (300_000, 512_345):

        def fill_at(room=room):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        message = sim(*sim.words_for(DECAY, settings), "--overwrite", status=1, preexec_fn=fill_at).stderr
        assert "cannot write run.h5" in message
        assert "File too large" in message
        kept = contents(sim.folder / "run.h5")
        assert len(kept["c"]) > room - 200_000
        assert len(kept["c"]) == 5000 * len(kept["time"]) == 5000 * len(kept["budget/c/mass"])
        assert all(expected[name].startswith(values) for name, values in kept.items())
    sim(*sim.words_for(DECAY, settings), "--resume")
    assert contents(sim.folder / "run.h5") == expected


def test_an_input_that_breaks_during_the_run_keeps_the_records(sim):
    days = xarray.DataArray(np.ones((400, 2)), {"time": ("time", np.arange(400) * 1e4, {"units": "s"}), "x": [0, 5e3]})
    days.assign_attrs(units="1").to_dataset(name="f").to_netcdf(sim.folder / "f.nc", format="NETCDF3_CLASSIC")
    forced = ["fields.f={ file = 'f.nc', variable = 'f' }", "species.c.rate=f", "time.duration=3e6", "output.every=400"]
    with start(sim, forced) as process:
        with (sim.folder / "f.nc").open("r+b") as file:
            file.truncate(1000)
        assert "f.nc: it was truncated" in process.stderr.read()
    assert process.returncode == 1
    assert len(contents(sim.folder / "run.h5")["time"]) >= 3 * 8


def test_files_of_the_first_formats_still_serve(sim):
    """An interrupted run of the config in the archive, as the first release with checkpoints left it."""
    shutil.unpack_archive(ROOT / "tests/stored/format_1.tar.xz", sim.folder)
    assert sim("export", "run.h5", "--probes").stdout.startswith("time (s),p.c (1)\n0,1\n")
    assert "from the checkpoint" in sim("--config", "run.toml", "--resume").stdout
    with h5py.File(sim.folder / "run.h5") as result:
        np.testing.assert_allclose(result["c"][:, 0], np.exp(-result["time"][:] / 1e5), rtol=1e-9)
        np.testing.assert_allclose(result["c_mean"], 1 - np.exp(-1), rtol=1e-9)
        assert list(result["time"]) == [0, 25e3, 50e3, 75e3, 100e3]


def test_the_budget_of_each_species_goes_on_from_a_checkpoint_of_the_first_format(sim):
    """In this run of the archive, a turns into b."""
    shutil.unpack_archive(ROOT / "tests/stored/format_1.tar.xz", sim.folder)
    assert "from the checkpoint" in sim("--config", "two.toml", "--resume").stdout
    with h5py.File(sim.folder / "two.h5") as result:
        for name, sign in (("a", -1), ("b", 1)):
            np.testing.assert_allclose(result[f"budget/{name}/reaction"][-1], sign * (1 - np.exp(-1)), rtol=1e-8)
            assert result[f"budget/{name}/divergence"][-1] == 0
