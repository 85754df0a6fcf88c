"""sim locate, on observations from exact solutions and from finer grids."""

import json

import conftest
import h5py
import numpy as np
import pytest
import sim as package
from scipy.integrate import quad

SEA = """
grid.x = { range = [0, 6000], cells = 120 }
grid.y = { range = [0, 3000], cells = 60 }
time.duration = 16000
advection.velocity = [0.3, 0.03]
species.c = { units = "g/m2", diffusivity = 15, rate = "-5e-5 * c" }
"""
CELL, SOURCE = 50, (1230, 1290)
PLACES = [(2000, 1400), (2200, 1150), (2600, 1700), (3200, 1450), (3500, 1150), (4200, 1900), (4500, 1550), (800, 2400)]
TIMES = np.arange(1000, 16001, 1000)
RIVER = """
grid = { x = { range = [0, "12 km"], cells = 300 }, cross_section = 20 }
time.duration = "8 h"
advection.discharge = [8]
species.c = { units = "mg/L", diffusivity = 12 }
"""
EDDIES = """
grid.x = { range = [0, 8000], cells = 80 }
grid.y = { range = [0, 4000], cells = 40 }
grid.mask = "(x - 3500)^2 + (y - 300)^2 > 900^2"
grid.thickness = 6
time.duration = "5 h"
boundary.y = "wall"
advection.streamfunction = "(0.3 + 0.1 * sin(t / 4000)) * y + 120 * sin(x / 900) * sin(pi * y / 4000)"
species.c = { units = "mg/L", diffusivity = 25 }
"""


def puff(place, age, source=SOURCE):
    """The concentration that one unit of mass gives in the open sea."""
    squared = (place[0] - source[0] - 0.3 * age) ** 2 + (place[1] - source[1] - 0.03 * age) ** 2
    return np.exp(-squared / (60 * age) - 5e-5 * age) / (60 * np.pi * age) if age > 0 else 0


def plume(place, age, source=SOURCE):
    return quad(lambda each: puff(place, each, source), 0, max(age, 0), limit=200)[0]


def write_samples(sim, value_of, places=PLACES, times=TIMES, seed=1, noise=0.1):
    draws = np.random.default_rng(seed)
    rows = [f"{t},{x},{y},{value_of((x, y), t) * (1 + noise * draws.normal()):.4g}" for x, y in places for t in times]
    (sim.folder / "lab.csv").write_text("\n".join(["time (s),x,y,c", *rows]))


def locate(sim, config, *settings, words=(), **options):
    words = ["locate", *sim.words_for(config, settings), "--observations", "lab.csv", "--overwrite", "--json", *words]
    done = sim(*words, **options)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


def maps(sim):
    return h5py.File(sim.folder / "run_source.h5", driver="core", locking=False)


def is_in_the_region(sim, place):
    file = maps(sim)
    return file["source_region"][np.argmin(abs(file["y"][:] - place[1])), np.argmin(abs(file["x"][:] - place[0]))] == 1


def holds(found, name, value):
    least, most = found["ranges"][name]
    return least <= value <= most


def test_a_steady_source_is_found_from_one_round_of_samples(sim):
    write_samples(sim, lambda place, time: 40 * plume(place, time), times=[16000])
    found = locate(sim, SEA)
    assert (found["release"], found["start"], found["units"]) == ("steady", 0, "g/s")
    assert found["at"] == pytest.approx(SOURCE, abs=4 * CELL)
    assert found["rate"] == pytest.approx(40, rel=0.15)
    assert is_in_the_region(sim, SOURCE)
    assert np.nansum(maps(sim)["source_probability"]) == pytest.approx(1)


@pytest.mark.parametrize(("release", "size", "shape"), [("sudden", "amount", puff), ("steady", "rate", plume)])
def test_series_give_the_kind_and_the_start(sim, release, size, shape):
    write_samples(sim, lambda place, time: 500 * shape(place, time - 3300))
    found = locate(sim, SEA)
    assert (found["explained"], found["release"], found["warnings"]) == (True, release, [])
    assert holds(found, "x", SOURCE[0])
    assert np.ptp(found["ranges"]["x"]) <= 8 * CELL
    assert found[size] == pytest.approx(500, rel=0.1)
    assert holds(found, "start", 3300)
    assert holds(found, size, 500)
    assert np.ptp(found["ranges"]["start"]) < 1500
    assert is_in_the_region(sim, SOURCE)

    write_samples(sim, lambda place, time: 500 * shape(place, time - 3300), noise=0)
    found = locate(sim, SEA)
    assert found["at"] == pytest.approx(SOURCE, abs=CELL)
    assert found[size] == pytest.approx(500, rel=0.03)


def in_the_river(distance, age):
    return np.exp(-((distance - 0.4 * age) ** 2) / (48 * age)) / np.sqrt(48 * np.pi * age) / 20


def test_the_ranges_hold_a_spill_in_a_river(sim):
    draws, held = np.random.default_rng(0), []
    for _ in range(40):
        place, start, amount = draws.uniform(500, 4000), draws.uniform(0, 5000), 10 ** draws.uniform(3, 6)
        rows = ["time (s),x,c"]
        for x in (5000, 9000):
            for t in np.arange(6000, 28801, 600):
                rows.append(f"{t},{x},{amount * in_the_river(x - place, t - start) * (1 + 0.1 * draws.normal()):.4g}")
        (sim.folder / "lab.csv").write_text("\n".join(rows))
        found = locate(sim, RIVER)
        held.append([holds(found, "x", place), holds(found, "start", start), holds(found, "amount", amount)])
    counts = np.sum(held, axis=0)
    assert min(counts) >= 36
    what = "how many of 40 noisy spills in a river lie within their 95% ranges of place; start; amount"
    conftest.figure(what, "exact", "; ".join(map(str, counts)), "Working backward")


@pytest.mark.parametrize("strength", ["rate = 20", 'amount = 9e4, start = "40 min"'])
def test_eight_noisy_probes_from_a_finer_grid_give_the_source(sim, strength):
    source = (1330, 1870)
    places = [
        (1900, 2100),
        (2300, 1700),
        (2800, 2400),
        (3400, 1900),
        (4000, 2500),
        (4800, 2100),
        (5600, 1500),
        (900, 3300),
    ]
    probes = ", ".join(f'{{ name = "p{x}", at = [{x}, {y}] }}' for x, y in places)
    finer = ["grid.x.cells=240", "grid.y.cells=120", f"probes=[{probes}]", "output.probes_every=1800"]
    truth = sim.run(EDDIES, *finer, f'sources=[{{ species = "c", at = {list(source)}, {strength} }}]')["probes"]
    size, true_size = ("rate", 20) if "rate" in strength else ("amount", 9e4)
    misses = []
    for seed in range(5):
        write_samples(sim, lambda place, t: truth[f"p{place[0]}/c"][t // 1800], places, range(1800, 18001, 1800), seed)
        found = locate(sim, EDDIES)
        assert is_in_the_region(sim, source)
        misses.append((np.hypot(*np.subtract(found["at"], source)) / 100, abs(found[size] / true_size - 1)))
    cells, share = np.max(misses, axis=0)
    assert cells < 2
    assert share < 0.15
    what = f"a {found['release']} source from eight probes with 10% noise, at worst of five draws"
    conftest.figure(
        what, "a grid three times as fine", f"{cells:.1f} cells, {share:.0%} of its size", "Working backward"
    )


def test_a_long_wait_before_the_spill_changes_nothing(sim):
    ranges = []
    for start in (137, 1_200_137):
        rows = [
            f"{start + t},{x},{1e5 * in_the_river(x - 3000, t):.4g}"
            for x in (4000, 7000)
            for t in range(600, 15000, 300)
        ]
        (sim.folder / "lab.csv").write_text("\n".join(["time (s),x,c", *rows]))
        found = locate(sim, RIVER, f"time.duration={start + 15000}")
        assert holds(found, "x", 3000)
        assert holds(found, "start", start)
        ranges.append(found["ranges"]["x"])
    assert ranges[1] == pytest.approx(ranges[0], abs=120)


def test_a_series_below_a_high_limit_does_not_count_as_zero(sim):
    values = {(*place, t): 40 * plume(place, t) for place in PLACES for t in range(12000, 16001, 100)}
    rows = [f"{t},{x},{y},{value if value >= 0.08 else '<0.08'}" for (x, y, t), value in values.items()]
    (sim.folder / "lab.csv").write_text("\n".join(["time (s),x,y,c", *rows]))
    found = locate(sim, SEA, 'sources=[{ species = "c", at = [3000, 1400], hold = 5 }]')
    assert holds(found, "start", 0)
    assert holds(found, "rate", 40)
    assert is_in_the_region(sim, SOURCE)
    assert "are left out" in found["warnings"][0]


def test_the_ranges_allow_for_a_coarse_grid(sim):
    write_samples(sim, lambda place, time: 500 * puff(place, time - 3300), noise=0)
    found = locate(sim, SEA, "grid.x.cells=20", "grid.y.cells=10")
    assert found["start"] > 3600
    assert holds(found, "start", 3300)
    assert is_in_the_region(sim, SOURCE)
    assert "try smaller cells" in found["warnings"][-1]


def test_zeros_rule_places_out(sim):
    write_samples(sim, lambda place, time: 40 * plume(place, time), [(4200, 1600)], [16000])
    alone = locate(sim, SEA, words=["--release", "steady"])
    assert "too few observations" in " ".join(alone["warnings"])
    assert is_in_the_region(sim, (500, 1200))
    with (sim.folder / "lab.csv").open("a") as table:
        table.write("\n16000,700,1250,0\n16000,700,1050,<0.001\n16000,700,1450,0")
    upstream = np.s_[21:29, :14]
    before = maps(sim)["source_probability"][upstream].sum()
    locate(sim, SEA, words=["--release", "steady"])
    assert maps(sim)["source_probability"][upstream].sum() < before / 100
    assert not is_in_the_region(sim, (500, 1200))
    assert is_in_the_region(sim, SOURCE)


def test_what_the_search_cannot_reach_or_match_is_named(sim):
    def warnings_of(place, start, outlier=1):
        values = {
            (x, t): 1e5 * in_the_river(x - place, t - start) for x in (5000, 9000) for t in range(1800, 28801, 1800)
        }
        values[9000, 18000] *= outlier
        (sim.folder / "lab.csv").write_text(
            "\n".join(["time (s),x,c", *(f"{t},{x},{c:.4g}" for (x, t), c in values.items())])
        )
        return " ".join(locate(sim, RIVER)["warnings"])

    assert warnings_of(3000, 1500) == ""
    assert "earlier time.start" in warnings_of(1000, -3000)
    assert "extend the grid along x" in warnings_of(-1500, 500)
    assert "furthest off at x = 9000, around t = 18000 s" in warnings_of(3000, 1500, outlier=20)


def test_samples_from_a_tidal_flat_count_only_while_it_is_wet(sim):
    flat = """
    grid.x = { range = [0, 6000], cells = 60 }
    grid.y = { range = [0, 2000], cells = 20 }
    grid.thickness = "max(0, sin(2 * pi * t / 44712) + 5 - x / 1000)"
    time.duration = 85000
    boundary = { all = "wall", west = "open" }
    species.c = { units = "ug/L", diffusivity = 3 }
    """
    places, times = [(x, y) for x in (2800, 3800, 4380, 5200) for y in (400, 1500)], [40000, 55000, 70000, 85000]
    write_samples(sim, lambda place, time: 1, places, times)
    finer = ["grid.x.cells=180", "grid.y.cells=60", 'observations.file="lab.csv"']
    truth = sim.run(flat, *finer, 'sources=[{ species = "c", at = [3550, 1050], rate = "1 g/s" }]')["observations/c"]
    values = {
        (x, y, t): c for x, y, t, c in zip(*(truth[name][:] for name in ("x", "y", "time", "modelled")), strict=True)
    }
    assert {key for key, value in values.items() if np.isnan(value)} == {
        (x, y, t) for x, y, t in values if np.sin(2 * np.pi * t / 44712) + 5 < x / 1000
    }
    write_samples(sim, lambda place, time: np.nan_to_num(values[(*place, time)]), places, times)
    found = locate(sim, flat)
    assert found["at"] == pytest.approx([3550, 1050], abs=200)
    assert found["rate"] == pytest.approx(1000, rel=0.15)
    on_the_flat = 'probes=[{ name = "p", at = [5200, 400] }]'
    assert "is dry at t = 85000 s" in sim("footprint", *sim.words_for(flat, [on_the_flat]), status=2).stderr


def test_two_sources_are_not_passed_off_as_one(sim):
    other = (500, 2400)
    write_samples(sim, lambda place, time: 40 * plume(place, time) + 40 * plume(place, time, other))
    found = locate(sim, SEA)
    assert (found["explained"], found["at"]) == (False, None)
    assert "no one source explains" in " ".join(found["warnings"])

    known = f'sources=[{{ species = "c", at = {list(other)}, rate = 40 }}]'
    assert not locate(sim, SEA, known)["explained"]
    assert locate(sim, SEA, known, words=["--keep-sources"])["at"] == pytest.approx(SOURCE, abs=2 * CELL)


def test_a_background_is_no_part_of_the_source(sim):
    exact = [
        f"{t},{x},{y},{2 * np.exp(-5e-5 * t) + 500 * plume((x, y), t):.5g},0.05" for x, y in PLACES for t in TIMES[3::4]
    ]
    (sim.folder / "lab.csv").write_text("\n".join(["time (s),x,y,c,sigma", *exact]))
    found = locate(sim, SEA, "species.c.initial=2", 'species.c.background="2 * exp(-5e-5 * t)"')
    assert found["at"] == pytest.approx(SOURCE, abs=2 * CELL)
    assert found["rate"] == pytest.approx(500, rel=0.05)


def test_what_shows_no_source_is_refused(sim):
    write_samples(sim, lambda place, time: 0)
    assert "none is clearly above" in locate(sim, SEA, status=2)
    write_samples(sim, puff)
    assert "species.c.rate is not linear" in locate(sim, SEA, 'species.c.rate="-2 * c^2"', status=2)
    assert "give --observations" in sim("locate", *sim.words_for(SEA), status=2).stderr
    assert not (sim.folder / "run_source.h5").exists()


def test_it_is_drawn_and_its_source_runs_in_the_package(sim):
    write_samples(sim, lambda place, time: 500 * puff(place, time - 3300), times=TIMES[1::2])
    printed = sim("locate", *sim.words_for(SEA), "--observations", "lab.csv").stdout
    assert "most probably a sudden release of c" in printed
    sim("render", "run_source.h5", "--output", "map.png")
    found = package.locate(sim.folder / "run.toml", sim.folder / "lab.csv")
    assert found.estimates.best["amount"] == pytest.approx(500, rel=0.1)
    assert np.array_equal(found.result.fields.source_probability, maps(sim)["source_probability"])
    compared = package.run(sim.folder / "run.toml", set={"sources": [found.entry]}, observations=sim.folder / "lab.csv")
    own = compared.observations["c"]
    assert own.rmse < 0.15 * np.sqrt((own.measured**2).mean())
