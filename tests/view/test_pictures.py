"""Pictures and videos with no display."""

import json
import os
import subprocess

import numpy as np
import pytest
from PIL import Image

MAP = """
grid = { x = { range = [0, 400], cells = 4 }, y = { range = [0, 200], cells = 2 } }
time = { duration = 4, step = 1 }
species.c.initial = "(x > 300) * (y > 100)"
output.every = 1
"""
PLUME = """
grid = { x = { range = [0, 200], cells = 100 }, y = { range = [0, 100], cells = 50 }, mask = "(x - 100)^2 + y^2 > 900" }
time.duration = 60
advection.velocity = [1, "0.2 * sin(t / 10)"]
species.c = { units = "mg/L", diffusivity = 0.5 }
sources = [{ species = "c", at = [20, 50], rate = 1 }]
probes = [{ name = "bridge", at = [60, 50] }]
output = { every = 20, formulas.twice = "2 * c" }
graphics.species = ["c", "twice"]
"""
# The ends and the middle of viridis, as van der Walt and Smith give them.
LEAST, MIDDLE, MOST = (68, 1, 84), (33, 145, 140), (253, 231, 37)
LAND = (212, 204, 189)


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB")).astype(int)


def patch_of(picture, colour):
    """The left, top, right and bottom of a colour's area, without the thin parts in the colour bar."""
    found = np.abs(picture - colour).max(axis=2) <= 1
    rows, columns = (np.flatnonzero(found.sum(axis=axis) > 40) for axis in (1, 0))
    return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])


def drawn(sim, config, *settings):
    sim.run(config, "graphics.smooth=false", *settings)
    sim("render", "run.h5", "--output", "run.png", "--overwrite")
    return pixels(sim.folder / "run.png")


def test_a_map_is_upright_and_true_to_scale(sim):
    picture = drawn(sim, MAP)
    left, top, right, bottom = patch_of(picture, LEAST)
    assert right - left == pytest.approx(2 * (bottom - top), abs=4)
    corner = [left + 0.75 * (right - left), top, right, (top + bottom) / 2]
    assert patch_of(picture, MOST) == pytest.approx(corner, abs=2)


def test_longitude_shrinks_with_the_latitude(sim):
    sphere = "grid={ lon = { range = [0, 4], cells = 4 }, lat = { range = [59, 61], cells = 2 } }"
    left, top, right, bottom = patch_of(drawn(sim, MAP, sphere, "species.c.initial=(lon > 3) * (lat > 60)"), LEAST)
    assert right - left == pytest.approx(bottom - top, abs=3)


def test_a_stretched_cell_has_its_own_width(sim):
    picture = drawn(sim, MAP, "grid.x={ edges = [0, 10, 30, 240, 400] }")
    left, _, right, _ = patch_of(picture, LEAST)
    assert patch_of(picture, MOST)[0] == pytest.approx(left + 0.6 * (right - left), abs=2)


def test_uneven_cells_blend_into_a_straight_line(sim):
    uneven = ["grid={ x = { edges = [0, 2, 10, 100, 398, 400] } }", "species.c.initial=x", "graphics.smooth=true"]
    rows, columns = np.nonzero(np.ptp(drawn(sim, MAP, *uneven), axis=2) > 80)
    assert np.corrcoef(columns, rows)[0, 1] < -0.999


@pytest.mark.parametrize(
    ("look", "colour"),
    [
        (["range=[0, 2]"], MIDDLE),
        (["range={ c = [0.01, 100] }", "scale=log"], MIDDLE),
        (["range=[0, 0.5]"], MOST),
        (["colormap=magma"], (252, 253, 191)),
    ],
)
def test_the_scale_gives_the_colour(sim, look, colour):
    corner = patch_of(drawn(sim, MAP), MOST)
    picture = drawn(sim, MAP, *(f"graphics.{setting}" for setting in look))
    assert patch_of(picture, colour) == pytest.approx(corner, abs=2)


def test_an_empty_field_has_the_colour_of_zero(sim):
    whole = patch_of(drawn(sim, MAP), LEAST)
    assert patch_of(drawn(sim, MAP, "species.c.initial=0", "graphics.range=[-1, 1]"), MIDDLE) == pytest.approx(
        whole, abs=2
    )


def test_an_extent_shows_a_part_true_to_scale(sim):
    picture = drawn(sim, MAP, "graphics.extent={ x = ['0.25 km', 400], y = [50, 900] }")
    left, top, right, bottom = patch_of(picture, LEAST)
    assert right - left == pytest.approx(bottom - top, abs=3)
    corner = [left + (right - left) / 3, top, right, bottom - (bottom - top) / 3]
    assert patch_of(picture, MOST) == pytest.approx(corner, abs=2)


def test_a_flow_that_moves_nothing_has_no_arrows(sim):
    section = "grid={ x = { range = [0, 400], cells = 4 }, z = { range = [-10, 0], cells = 4 } }"
    result = sim.run(MAP, section, "advection.velocity=[1, 'continuity']", "species.c={ initial = 1, mobile = false }")
    assert "flow_arrows" not in result


def test_land_has_a_colour_of_its_own(sim):
    corner = patch_of(drawn(sim, MAP), MOST)
    picture = drawn(sim, MAP, "grid.mask=1 - (x > 300) * (y > 100)")
    assert patch_of(picture, LAND) == pytest.approx(corner, abs=2)


def test_a_pixel_shows_the_mean_of_its_cells(sim):
    fine = ["grid.x={ range = [0, 16384], cells = 16384 }", "grid.y={ range = [0, 8192], cells = 2 }"]
    left, _, right, _ = patch_of(drawn(sim, MAP, *fine, "species.c.initial=mod(x, 2) > 1"), MIDDLE)
    assert right - left > 1000


def test_a_slice_is_the_layer_that_is_asked_for(sim):
    layers = ["grid.z={ range = [-30, 0], cells = 3 }", "species.c.initial=z", "graphics.range=[-25, -5]"]
    for z, colour in ((-28, LEAST), (-12, MIDDLE), (-1, MOST)):
        left, top, right, bottom = patch_of(drawn(sim, MAP, *layers, f"graphics.slice={{ z = {z} }}"), colour)
        assert right - left == pytest.approx(2 * (bottom - top), abs=4)


def test_one_axis_gives_a_line(sim):
    ramp = ["grid={ x = { range = [0, 400], cells = 400 } }", "species.c.initial=x"]
    picture = drawn(sim, MAP, *ramp)
    rows, columns = np.nonzero(np.ptp(picture, axis=2) > 80)
    assert np.ptp(columns) > 1000
    assert np.corrcoef(columns, rows)[0, 1] < -0.999


def test_the_result_keeps_the_flow_for_arrows(sim):
    result = sim.run(PLUME, "advection.velocity=[1.5, -0.5]", "grid.mask=1", "species.flow={}")
    velocity = result["flow_arrows/velocity"][:]
    assert velocity == pytest.approx(np.broadcast_to([1.5, -0.5], velocity.shape), rel=1e-6)
    assert list(result.attrs["source_points"]) == [20, 50]


def test_frames_of_a_run_are_those_of_its_result(sim):
    sim(*sim.words_for(PLUME), "--frames", "live", "--device", "cpu")
    assert "Drew 4 records" in sim("render", "run.h5", "--output", "later").stdout
    names = [f"frame_0000{n}.png" for n in range(4)]
    assert sorted(os.listdir(sim.folder / "live")) == names
    frames = [pixels(sim.folder / "live" / name) for name in names]
    assert all(
        np.array_equal(frame, pixels(sim.folder / "later" / name)) for frame, name in zip(frames, names, strict=True)
    )
    assert not np.array_equal(frames[1], frames[2])

    sim("render", "run.h5", "--output", "one.png", "--at", "0.4 min")
    assert np.array_equal(pixels(sim.folder / "one.png"), frames[1])


def test_frames_change_no_result(sim):
    plain = sim.run(PLUME)["c"][:]
    sim(*sim.words_for(PLUME), "--frames", "frames", "--overwrite")
    assert np.array_equal(sim.result()["c"], plain, equal_nan=True)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_picture_is_the_same_through_interop_and_from_textures(sim, precision):
    if "device   gpu" not in sim("check", *sim.words_for(MAP)).stdout:
        pytest.skip("there is no GPU")

    def frame(interop, strategy):
        settings = [
            "grid.x.cells=3000",
            "advection.velocity=[1, 0.1]",
            "time.duration=1",
            "output.every=0.025",
            f"graphics.interop={str(interop).lower()}",
        ]
        words = sim.words_for(PLUME, [*settings, f"run.strategy={strategy}", f"run.precision={precision}"])
        sim(*words, "--frames", "frames", "--summary", "run.json", "--overwrite")
        summary = json.loads((sim.folder / "run.json").read_text())
        assert (summary["interop"], summary["strategy"]) == (interop, strategy)
        return np.stack([pixels(sim.folder / f"frames/frame_{n:05}.png") for n in (1, 17, 40)])  # textures are reused

    plain = frame(False, "global")
    assert len(np.unique(plain.reshape(-1, 3), axis=0)) > 256
    assert np.array_equal(frame(True, "global"), plain)
    assert np.array_equal(frame(True, "texture"), plain)


@pytest.mark.parametrize("name", ["run.mp4", "-i http:$(x) %d.webm", "run.GIF"])
def test_a_video_has_a_frame_for_each_record(sim, name):
    sim.run(MAP, "graphics.size=[641, 361]")
    sim("render", "run.h5", f"--output={name}", "--fps", 5)
    probe = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json", sim.folder / name]
    stream = json.loads(subprocess.check_output(probe))["streams"][0]
    assert (stream["nb_read_frames"], stream["r_frame_rate"]) == ("5", "5/1")
    assert stream["width"] in (641, 642)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--output", "run.jpg"], "has a format that cannot be written"),
        (["--output", "run.mp4", "--at", "2"], "takes every record"),
        (["--output", "old.png"], "exists already"),
        (["--output", "absent/run.png"], "lies in a folder that does not exist"),
        (["--output", "run.png", "--at", "1 h"], "the records run from t = 0 s to t = 4 s"),
        (["--output", "run.png", "--set", "species.c.units=g/L"], "cannot be changed in a result"),
        (["--output", "run.png", "--set", "graphics.extent.x=[500, 600]"], "hold a part of the grid"),
        (["--output", "run.png", "--set", "graphics.species=d"], "there is no 'd'"),
    ],
)
def test_a_refused_picture_writes_nothing(sim, words, cause):
    sim.run(MAP)
    (sim.folder / "old.png").write_text("kept")
    before = sorted(os.listdir(sim.folder))
    assert cause in sim("render", "run.h5", *words, status=2).stderr
    assert sorted(os.listdir(sim.folder)) == before
    assert (sim.folder / "old.png").read_text() == "kept"


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("colormap=viridus", "viridis"),
        ("range=[2, 1]", "must rise"),
        ("slice.z=1", "needs a grid of three axes"),
        ("size=[10, 10]", "64"),
        ("module=vulkan", "unknown graphics module"),
    ],
)
def test_a_bad_look_is_refused(sim, setting, cause):
    assert cause in sim.refusal(MAP, f"graphics.{setting}")


def test_a_window_with_no_display_names_the_other_ways(sim):
    no_display = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    message = sim(*sim.words_for(MAP), "--view", status=2, env=no_display).stderr
    assert all(part in message for part in ("no display", "--frames", "sim render"))
    assert os.listdir(sim.folder) == ["run.toml"]


def test_a_plume_lies_in_clear_water_and_a_box_is_a_curve_in_time(sim):
    def picture_of(config):
        sim.run(config)
        sim("render", "run.h5", "--output", "run.png", "--overwrite")
        return np.asarray(Image.open(sim.folder / "run.png").convert("RGB"))

    spill = picture_of("""
        grid = { x = { range = [0, 100], cells = 100 }, y = { range = [0, 100], cells = 100 } }
        time.duration = 25
        species.c = { units = "g/m2", diffusivity = 1 }
        sources = [{ species = "c", at = [50, 50], amount = 300 }]
    """)
    clear = np.argwhere((spill == (0xE9, 0xF2, 0xF8)).all(2)[:, :-110])
    # The peak is 0.95, so the water is clear beyond the radius at which it has fallen to 1e-4.
    assert len(clear) / np.ptp(clear, axis=0).prod() == pytest.approx(1 - np.pi * np.log(9500) / 100, abs=0.03)

    box = picture_of("grid.x = { range = [0, 1], cells = 1 }\ntime.duration = 9\nspecies.c.rate = 1")
    curve = np.argwhere(box[..., 2].astype(int) - box[..., 0] > 120)
    assert np.corrcoef(curve.T)[0, 1] < -0.99
