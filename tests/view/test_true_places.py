"""Pictures of a flow model's cells where they really are."""

import numpy as np
import pytest
from scipy.ndimage import binary_opening
from test_pictures import LAND, LEAST, MIDDLE, MOST, patch_of, pixels
from write_roms import write_roms

# The grid is a square of 2 km that stands on a corner. Its bed slopes from 20 m in the west to 60 m in the east.
CONFIG = """
flow.file = "flow.nc"
time.duration = 10
parameters = { by_depth = 0, by_place = 0 }
species.c.initial = "by_depth * depth + by_place * 40 * (y > x)"
graphics = { range = [0, 40], arrows = false, size = [900, 700] }
"""
HALF = 1000 * np.sqrt(2)


def write_diamond(folder):
    along, across = np.meshgrid(*[100 * (np.arange(22) - 10.5)] * 2)
    east, north = (along - across) / np.sqrt(2), (along + across) / np.sqrt(2)
    grid = {"x_rho": east, "y_rho": north, "pm": 0.01, "pn": 0.01, "h": 40 + 20 * east / HALF}
    write_roms(folder / "flow.nc", grid, np.linspace(-1, 0, 11), [0], {"zeta": 0, "u": 0, "v": 0})


@pytest.fixture
def diamond(sim):
    write_diamond(sim.folder)
    return sim


def picture_of(sim, *settings):
    sim.run(CONFIG, *settings)
    sim("render", "run.h5", "--output", "run.png", "--overwrite")
    return pixels(sim.folder / "run.png")


def where(picture, colour, within=1):
    """The columns and the rows of the pixels of a colour, without the thin band that it has in the colour bar."""
    found = np.abs(picture - colour).max(axis=2) <= within
    return np.nonzero(binary_opening(found, np.ones((1, 17))))[::-1]


def test_a_curvilinear_grid_lies_at_its_true_positions(diamond):
    picture = picture_of(diamond, "parameters.by_place=1", "graphics.slice={ layer = 9 }", "graphics.smooth=false")
    (high_x, high_y), (low_x, low_y) = where(picture, MOST), where(picture, LEAST)
    diagonal = np.sqrt(2 * (high_x.size + low_x.size))
    assert np.ptp(np.r_[high_x, low_x]) == pytest.approx(diagonal, rel=0.02)
    # The half with the higher values lies in the north-west.
    offset = [np.median(high_x) - np.median(low_x), np.median(high_y) - np.median(low_y)]
    assert offset == pytest.approx([-diagonal / 4] * 2, rel=0.03)


def test_a_map_at_a_depth_cuts_through_the_layers_and_ends_at_the_bed(diamond):
    whole = where(picture_of(diamond, "parameters.by_depth=1", "graphics.slice={ depth = '20 m' }"), MIDDLE, 2)[0]
    picture = picture_of(diamond, "graphics.slice={ depth = 40 }")
    deep, shallow = where(picture, LEAST)[0], where(picture, LAND)[0]
    assert whole.size == pytest.approx(deep.size + shallow.size, rel=0.03)
    assert deep.size == pytest.approx(shallow.size, rel=0.03)
    assert np.median(deep) > np.median(shallow)


def test_a_section_follows_the_bed_and_is_the_same_during_the_run(diamond):
    picture = picture_of(diamond, "graphics.slice={ y = 0 }")
    left, _, right, _ = patch_of(picture, LEAST)
    columns = where(picture, LEAST)[0]
    west, east = (np.count_nonzero(columns == round(left + share * (right - left))) for share in (0.25, 0.75))
    assert west / east == pytest.approx(30 / 50, rel=0.03)

    diamond(*diamond.words_for(CONFIG, ["graphics.slice={ y = 0 }"]), "--overwrite", "--frames", "frames")
    assert np.array_equal(pixels(diamond.folder / "frames/frame_00001.png"), picture)


def test_a_slice_must_be_one_that_the_layers_have(diamond):
    assert "from 0 to 9" in diamond.refusal(CONFIG, "graphics.slice={ layer = 10 }")
    assert "second map" in diamond.refusal(CONFIG, "graphics.slice={ layer = 1, depth = 2 }")
