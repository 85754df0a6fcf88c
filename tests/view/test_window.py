"""The real window, worked with the mouse and the keys under Xvfb."""

import os
import re
import signal
import subprocess
import time
import tomllib

import conftest
import numpy as np
import pytest
from PIL import ImageGrab
from test_pictures import LEAST, patch_of
from test_true_places import HALF, write_diamond

POND = """
title = "Pond"
grid = { x = { range = [0, 64], cells = 64 }, y = { range = [0, 32], cells = 32 } }
time = { duration = 160, step = 0.25 }
boundary.all = "periodic"
parameters.k = 0.01
advection.velocity = [1, 0]
species.c = { initial = 1, rate = "-k * c" }
output.every = 20
graphics = { size = [1280, 720], speed = 1 }
"""
# Places in a window of that size, with the brush off.
PLAY, TIME_SLIDER, SPEED_LIMIT = (75, 23), (145, 51), (22, 114)
SLIDER_END, NUMBER = (190, 188), (240, 188)
ADVECTION, STRATEGY, SAVE = (180, 298), (180, 323), (145, 560)
MAP_MIDDLE = (771, 288)
LAG = 0.5  # a change or a stop comes after two more steps at most


def until(condition):
    """Its first true value. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Window:
    def __init__(self, sim, display, words):
        self.display, self.environment = display, {**os.environ, "DISPLAY": display}
        self.process = subprocess.Popen(
            [conftest.PROGRAM, *words], cwd=sim.folder, env=self.environment, stderr=subprocess.PIPE, text=True
        )
        until(self.title)
        self.point((285, 700))  # with no window manager, the keys go where the pointer is

    def xdotool(self, *words):
        return subprocess.run(
            ["xdotool", *map(str, words)], env=self.environment, capture_output=True, text=True
        ).stdout

    def title(self):
        assert self.process.poll() is None
        return self.xdotool("search", "--onlyvisible", "--name", " - sim$", "getwindowname")

    def seconds(self):
        return float(re.search(r"t = ([\d.]+) s", self.title())[1])

    def picture(self):
        return np.asarray(ImageGrab.grab(xdisplay=self.display)).astype(int)

    def shows_a_message(self):
        return tuple(self.picture()[2, -3]) == (0xFF, 0xF1, 0xC2)

    def point(self, place):
        self.xdotool("mousemove", *place, "sleep", 0.3)

    def click(self, place):
        self.point(place)
        self.xdotool("mousedown", 1, "sleep", 0.3, "mouseup", 1, "sleep", 0.3)

    def press(self, key):
        self.xdotool("key", key, "sleep", 0.3)

    def choose(self, menu, number):
        self.click(menu)
        self.click((menu[0], menu[1] + 27 + 19 * number))

    def enter(self, box, text):
        self.click(box)
        self.xdotool("type", "--", text)
        self.press("Return")

    def pause(self):
        until(lambda: self.seconds() > 0)
        self.press("space")
        until(lambda: "paused" in self.title())
        time.sleep(0.5)
        return self.seconds()

    def play_to_the_end(self):
        self.click(SPEED_LIMIT)
        self.click(PLAY)
        until(lambda: "finished" in self.title())
        self.close()

    def close(self):
        self.press("ctrl+q")
        said = self.process.communicate(timeout=120)[1]
        assert self.process.returncode == 0, said
        return said


@pytest.fixture
def opened(sim):
    """Opens a window on a display of the test's own."""
    words = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x720x24"]
    server = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
    display, windows = ":" + server.stdout.readline().strip(), []

    def open_window(*settings, words=None):
        windows.append(Window(sim, display, words or [*sim.words_for(POND, settings), "--view", "--overwrite"]))
        return windows[-1]

    yield open_window
    for process in [*(window.process for window in windows), server]:
        process.terminate()
        process.communicate()


def changes(result):
    return [(float(t), text) for t, text in re.findall(r"t = (\S+): (.*)", result.attrs["changes"].decode())]


def assert_unsteered(result):
    assert "changes" not in result.attrs
    assert result["c"][-1] == pytest.approx(np.exp(-1.6), rel=1e-6)


def test_a_paused_run_stands_still_and_takes_single_steps(sim, opened):
    window = opened("time.splitting=sequential")
    paused_at = window.pause()
    time.sleep(1)
    assert window.seconds() == paused_at
    window.press("Right")
    until(lambda: window.seconds() != paused_at)
    assert window.seconds() == paused_at + 0.25
    assert "the window was closed" in window.close()
    assert 0 <= sim.result()["time"][-1] - (paused_at + 0.25) <= LAG


def test_watching_changes_no_bit(sim, opened):
    settings = ["species.c.initial=exp(-((x - 20)^2 + (y - 9)^2) / 30)", "species.c.diffusivity=0.1"]
    settings += ["advection.velocity=['cos(t / 9)', 0.3]", "output.statistics=['mean']"]
    unwatched = sim.run(POND, *settings)
    window = opened(*settings)
    window.pause()
    window.press("Right")
    window.point(MAP_MIDDLE)
    window.play_to_the_end()
    for name in ("c", "c_mean", "budget/c/reaction"):
        assert np.array_equal(sim.result()[name], unwatched[name])


def test_a_slider_acts_from_then_on(sim, opened):
    window = opened("parameters.k=0.001")
    paused_at = window.pause()
    window.click(SLIDER_END)
    window.play_to_the_end()
    ((when, what),) = changes(sim.result())
    assert paused_at <= when <= paused_at + LAG
    assert what == "parameters.k = 0.01"
    assert sim.result()["c"][-1] == pytest.approx(np.exp(-0.001 * when - 0.01 * (160 - when)), rel=1e-6)


def test_a_typed_value_is_saved_and_outlasts_the_window(sim, opened):
    window = opened("parameters.k=0.6 / min")
    window.pause()
    window.press("l")
    window.enter(NUMBER, "1.2")
    window.click(SAVE)
    until((sim.folder / "run_1.toml").exists)
    window.close()

    sim(*sim.words_for(POND, ["parameters.k=0.6 / min"]), "--resume")
    ((when, _),) = changes(sim.result())
    assert sim.result()["c"][-1] == pytest.approx(np.exp(-0.01 * when - 0.02 * (160 - when)), rel=1e-6)
    saved = (sim.folder / "run_1.toml").read_text()
    assert re.search("scale = .log.", saved)
    assert sim.run(saved, "output.file=run.h5")["c"][-1] == pytest.approx(np.exp(-0.02 * 160), rel=1e-6)


def test_a_value_need_not_suit_the_start_to_outlast_a_swap_and_a_resume(sim, opened):
    settings = ["parameters.k=3600 / hour", "advection.velocity=['k * (t < 0.25)', 'k']", "species.c.initial=1 / k"]
    window = opened(*settings)
    window.pause()
    window.enter(NUMBER, "0")
    window.choose(STRATEGY, 2)
    window.click(SAVE)
    until((sim.folder / "run_1.toml").exists)
    window.close()

    sim(*sim.words_for(POND, settings), "--resume")
    (when, _), _ = changes(sim.result())
    assert sim.result()["c"][-1] == pytest.approx(np.exp(-when), rel=1e-5)
    sim("check", "--config", "run_1.toml", "--set", "species.c.initial=1")


def test_a_pulse_that_is_turned_on_is_not_stepped_over(sim, opened):
    pulses = "species.c={ rate = 'k * (abs(mod(t, 10) - 2.7) < 0.15)' }"
    window = opened("parameters.k=0", pulses, "advection.velocity=[0, 0.01]", "time.step=10", "graphics.speed=10")
    window.pause()
    window.enter(NUMBER, "1")
    window.play_to_the_end()
    ((when, _),) = changes(sim.result())
    assert sim.result()["c"][-1] == pytest.approx(0.3 * (160 - when) / 10, rel=0.02)


def test_a_change_that_comes_too_late_is_dropped(sim, opened):
    window = opened("time.duration=0.5", "time.splitting=sequential", "graphics.speed=1e-3")
    window.pause()
    window.enter(NUMBER, "0.5")
    until(lambda: "finished" in window.title())
    window.click(SAVE)
    until((sim.folder / "run_1.toml").exists)
    assert tomllib.loads((sim.folder / "run_1.toml").read_text())["parameters"]["k"] == 0.01


def test_a_value_with_a_unit_is_not_misread(sim, opened):
    window = opened()
    window.pause()
    window.enter(NUMBER, "1/day")
    until(window.shows_a_message)
    window.close()
    assert "changes" not in sim.result().attrs


@pytest.mark.parametrize(("key", "count"), [("Return", 1), ("KP_Enter", 1), ("Escape", 0)])
def test_a_key_right_after_an_entry_is_not_lost(sim, opened, key, count):
    window = opened()
    paused_at = window.pause()
    window.click(NUMBER)
    window.xdotool("type", "0.02")
    time.sleep(0.5)
    window.process.send_signal(signal.SIGSTOP)  # so both keys come within one frame
    window.xdotool("key", key, "space")
    window.process.send_signal(signal.SIGCONT)
    until(lambda: window.seconds() > paused_at + LAG)
    window.close()
    assert sim.result().attrs.get("changes", b"").count(b"parameters.k = 0.02") == count


def test_a_change_that_ruins_the_run_is_undone(sim, opened):
    window = opened()
    paused_at = window.pause()
    window.enter(NUMBER, "-1e5")
    window.press("space")
    until(lambda: window.shows_a_message() and "paused" in window.title())
    assert window.seconds() <= paused_at + LAG
    window.play_to_the_end()
    assert_unsteered(sim.result())


def test_a_failure_that_cannot_be_undone_names_the_last_change(opened):
    window = opened("parameters={ constant = 0.01 }", "species.c.rate=-constant * c", "output.checkpoint_every=never")
    window.pause()
    window.enter(NUMBER, "-1e5")
    window.press("space")
    said = window.process.communicate(timeout=120)[1]
    assert window.process.returncode == 1
    assert re.search(r"in the window was at t = [\d.]+: parameters.constant = -100000", said)


def test_a_change_outlasts_a_kill(sim, opened):
    window = opened("graphics.speed=2")
    window.pause()
    window.enter(NUMBER, "0.02")
    window.click(PLAY)
    until(lambda: b"parameters.k = 0.02" in (sim.folder / "run.h5.checkpoint").read_bytes())
    window.process.kill()
    window.process.wait()
    sim(*sim.words_for(POND), "--resume")
    ((when, _),) = changes(sim.result())
    assert sim.result()["c"][-1] == pytest.approx(np.exp(-0.01 * when - 0.02 * (160 - when)), rel=1e-6)


def test_a_value_that_would_be_unstable_is_refused(sim, opened):
    window = opened("advection.velocity=['100 * k', 0]")
    window.pause()
    window.click(SLIDER_END)
    until(window.shows_a_message)
    window.play_to_the_end()
    assert_unsteered(sim.result())


def test_the_brush_is_booked_as_a_source(sim, opened):
    window = opened("species.c={ rate = '0 * k' }")
    window.pause()
    window.press("b")
    window.click((579, 181))  # x = 16.5, y = 24.5
    window.point((285, 700))
    until(lambda: window.picture()[181, 579, 1] > 200)
    window.close()

    result = sim.result()
    field = result["c"][-1]
    assert np.unravel_index(field.argmax(), field.shape) == (24, 16)
    assert result["budget/c/sources"][-1] == pytest.approx(field.sum(), rel=1e-12)
    assert result["budget/c/residual"][-1] == pytest.approx(0, abs=1e-12)
    ((_, what),) = changes(result)
    assert float(what.split()[1]) == pytest.approx(field.sum())


def test_the_brush_finds_the_place_and_the_depth_in_a_flow_model(sim, opened):
    write_diamond(sim.folder)
    config = """
        flow.file = "flow.nc"
        time = { duration = 160, step = 0.25 }
        species.c = {}
        graphics = { size = [1280, 720], speed = 1, slice.depth = 12 }
    """
    window = opened(words=[*sim.words_for(config), "--view"])
    until(lambda: np.all(window.picture() == LEAST, axis=2).sum() > 10_000)
    window.press("b")
    left, top, right, bottom = patch_of(window.picture(), LEAST)  # without the tips, which are thin
    middle, half = ((left + right) // 2, (top + bottom) // 2), (right - left + 40) / 2
    window.click((middle[0] + round(half / 2), middle[1]))
    window.point((285, 700))
    until(lambda: tuple(window.picture()[middle[1], middle[0] + round(half / 2)]) != LEAST)
    window.close()

    result = sim.result()
    layer, *column = np.unravel_index(result["c"][-1].argmax(), result["c"].shape[1:])
    assert [result[name][*column] for name in ("easting", "northing")] == pytest.approx([HALF / 2, 0], abs=100)
    assert result["z"][-1][layer, *column] == pytest.approx(-12, abs=2.6)


def test_the_menus_swap_the_module_and_the_strategy(sim, opened):
    window = opened("species.c={ initial = 'sin(pi * x / 32)', rate = '0 * k' }", "output.every=80")
    window.pause()
    modules = re.findall(r"^  (\w+)", sim("modules").stdout.split("diffusion")[0], re.MULTILINE)
    window.choose(ADVECTION, modules.index("upwind"))
    window.choose(STRATEGY, 2)
    window.play_to_the_end()

    result = sim.result()
    assert [what.split(" = ")[0] for _, what in changes(result)] == ["advection.module", "run.strategy"]
    # Each upwind step multiplies this wave by a known factor.
    first = np.fft.rfft(result["c"][1, 0])
    factor = 1 - 0.25 * (1 - np.exp(-2j * np.pi * np.arange(33) / 64))
    assert result["c"][-1, 0] == pytest.approx(np.fft.irfft(first * factor**320), abs=1e-12)


def test_the_wheel_zooms_and_home_shows_all(sim, opened):
    window = opened("species.c={ initial = 'x > 60', rate = '0 * k' }", "advection.velocity=[0, 1]")
    window.pause()

    def shows_the_stripe():
        return np.median(window.picture()[100:480, 1160, 0]) > 200

    until(shows_the_stripe)
    window.point(MAP_MIDDLE)
    window.xdotool("click", "--repeat", 3, 4)
    until(lambda: not shows_the_stripe())
    window.click(SAVE)
    until((sim.folder / "run_1.toml").exists)
    west, east = tomllib.loads((sim.folder / "run_1.toml").read_text())["graphics"]["extent"]["x"]
    assert east - west == pytest.approx(64 * 0.8**3)
    window.press("Home")
    until(shows_the_stripe)


def test_an_interrupt_closes_the_window(sim, opened):
    window = opened()
    paused_at = window.pause()
    window.process.send_signal(signal.SIGINT)
    assert window.process.wait(120) == 128 + signal.SIGINT
    assert paused_at <= sim.result()["time"][-1] <= paused_at + LAG


def test_a_result_is_replayed_with_a_time_slider(sim, opened):
    sim.run(POND, "graphics.speed=0", "graphics.range=[0, 1]")
    window = opened(words=["view", "run.h5"])
    until(lambda: "t = 160 s, paused" in window.title())
    window.click(TIME_SLIDER)
    until(lambda: window.seconds() == 80)
    window.press("Left")
    until(lambda: window.seconds() == 60)
    # exp(-0.6) on viridis
    until(lambda: np.median(window.picture()[100:480, 400:1100], axis=(0, 1)) == pytest.approx((30, 156, 137), abs=7))
    window.close()
