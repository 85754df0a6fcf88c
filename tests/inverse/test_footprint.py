"""sim footprint, against exact solutions, and against forward runs by reciprocity."""

import json
import signal
import subprocess

import conftest
import h5py
import numpy as np
import pytest
import sim as package
from scipy.special import k0

BAY = """
grid.x = { range = [0, 3000], cells = 30 }
grid.y = { range = [0, 2000], cells = 20 }
grid.mask = "(x - 1500)^2 + (y - 500)^2 > 400^2"
grid.thickness = "5 + x / 1000"
time.duration = 4000
boundary.y = "wall"
advection = { module = "upwind", velocity = ["0.4 + 0.1 * sin(t / 900)", "0.1 * sin(x / 500) * sin(pi * y / 2000)"] }
species.c = { units = "g/m3", diffusivity = 8, rate = "-1e-4 * c" }
sources = [{ species = "c", at = [850, 1050], rate = 3 }]
probes = [{ name = "p", at = [1930, 1010] }]
output.every = 1000
"""
STORE = 'species.store={ units = "g/m3", mobile = false, retardation = 3, rate = "1e-3 * (c - store) / 3" }'
SHORE = 'species.shore={ units = "g/m", mobile = false, rate = "-1e-4 * shore" }'
FLOATS = ['species.c.units="g/m2"', "grid.thickness=1"]
STRANDS = [SHORE, 'species.c.boundary.shore={ deposition = 0.05, into = "shore" }']
LONG = ["time.duration=1e9", "output.every=1e9", "advection.velocity=[0.4, 0]"]
COLUMN = """
grid.x = { range = [0, 1000], cells = 20 }
grid.z = { range = [-10, 0], cells = 10 }
time.duration = 2000
advection = { module = "upwind", velocity = ["0.3 * (1 + z / 20)", 0] }
species.c = { units = "g/m3", diffusivity = [1, 0.003], drift = [0, -0.003] }
boundary.bottom = { deposition = 0.004, into = "bed" }
species.bed = { units = "g/m2", mobile = false }
sources = [{ species = "c", at = [225, -2.5], rate = 3 }]
probes = [{ name = "p", at = [610, -9.5] }]
"""
RESUSPENDS = 'species.c.boundary.bottom={ deposition = 0.004, flux = "1e-3 * bed", into = "bed" }'
OPEN_WATER = """
grid.x = { range = [0, 6000], cells = 240 }
grid.y = { range = [0, 3000], cells = 120 }
time.duration = 30000
advection.velocity = [0.3, 0]
species.c = { units = "g/m2", diffusivity = 10, rate = "-1e-4 * c" }
probes = [{ name = "p", at = [5012.5, 1512.5] }]
output.times = [20000]
"""


def footprint(sim, config, *settings, words=(), **options):
    sim("footprint", *sim.words_for(config, settings), "--overwrite", *words, **options)
    return h5py.File(sim.folder / "run_footprint.h5", driver="core", locking=False)


def at(file, values, **place):
    return values[tuple(np.argmin(abs(file[axis][:] - where)) for axis, where in reversed(place.items()))]


def both_ways(sim, config, settings, measured="c", **place):
    """Returns the probe's last value from the footprint of the config's source, and from the forward run."""
    back = footprint(sim, config, *settings, words=["--species", measured])
    name = "c_footprint" if measured == "c" else f"c_to_{measured}_footprint"
    forward = sim.run(config, *settings)[f"probes/p/{measured}"][-1]
    assert forward > 0
    return 3 * at(back, back[name], **place), forward


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ['time.splitting="sequential"'],
        ['advection.layer="surface"'],
        ['advection.form="advective"'],
        ['advection.form="flux"'],
        FLOATS,
        [*FLOATS, *STRANDS],
        ['grid.thickness="5 + x / 1000 + sin(t / 900)"'],
        ['boundary.x="periodic"', "sources[0].at=[850, 1050]", "time.duration=9000"],
        [
            "boundary.west={ value = 0 }",
            "boundary.east={ gradient = 0 }",
            "boundary.north={ transfer = 0.1, value = 0 }",
        ],
        ['species.c.boundary.west={ value = "0.9 * c" }', "sources[0].at=[50, 1050]"],
        ['species.c.boundary.west={ flux = "0.2 * c" }', "sources[0].at=[50, 1050]"],
        ['species.c.boundary.west={ value = "0.9 * c" }', "sources[0].at=[50, 1050]", "species.c.diffusivity=0"],
        ["boundary.west={ gradient = 0 }", "boundary.east={ flux = 0 }", 'advection.form="flux"', "time.duration=9000"],
        ['sources=[{ species = "c", at = [850, 1050], rate = 3 }, { at = [1450, 1250], flow = -150 }]'],
        ['species.c.rate="-1e-4 * c - 1e-3 * (c - store)"', STORE],
        ["species.c.retardation=1.5", 'grid.porosity="0.3 + y / 10000"'],
        ['species.c.diffusivity="8 + 4 * sin(t / 500 + x / 700)"'],
        ['reaction.integrator="euler"', 'species.c.rate="-2e-4 * c * x / 3000"'],
    ],
    ids=lambda settings: " ".join(settings)[:60],
)
def test_upwind_is_reciprocal_to_round_off(sim, settings):
    backward, forward = both_ways(sim, BAY, settings, x=50 if "sources[0].at=[50, 1050]" in settings else 850, y=1050)
    assert backward == pytest.approx(forward, rel=1e-9)


@pytest.mark.parametrize(
    ("config", "settings", "measured", "place"),
    [
        (BAY, [*FLOATS, *STRANDS, "probes[0].at=[1450, 950]"], "shore", {"x": 850, "y": 1050}),
        (BAY, ['species.d={ units = "g/m3", diffusivity = 2, rate = "1e-4 * c" }'], "d", {"x": 850, "y": 1050}),
        (COLUMN, [], "c", {"x": 225, "z": -2.5}),
        (COLUMN, [], "bed", {"x": 225, "z": -2.5}),
        (COLUMN, [RESUSPENDS], "c", {"x": 225, "z": -2.5}),
    ],
    ids=["shore", "daughter", "settling", "bed", "resuspension"],
)
def test_other_species_are_traced_back_to_the_released_one(sim, config, settings, measured, place):
    backward, forward = both_ways(sim, config, settings, measured, **place)
    assert backward == pytest.approx(forward, rel=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        ['diffusion.module="implicit"'],
        ['diffusion.module="rkl2"'],
        ["diffusion.dispersivity={ longitudinal = 60, transverse = 20 }"],
        ['species.c.rate="-3e-4 * c * (1 + sin(t / 500 + x / 900))"'],
        ['sources=[{ species = "c", at = [850, 1050], rate = 3 }, { species = "c", at = [1450, 1150], hold = 0 }]'],
        [
            'sources=[{ species = "c", at = [850, 1050], rate = 3 },'
            '{ species = "c", at = [1450, 1150], rate = "-90 * c" }]'
        ],
        ['species.c.boundary.shore={ flux = "-0.02 * c" }'],
        ['run.precision="single"'],
    ],
    ids=lambda settings: settings[0][-50:],
)
def test_methods_that_have_no_exact_transpose_come_close(sim, settings):
    backward, forward = both_ways(sim, BAY, settings, x=850, y=1050)
    assert backward == pytest.approx(forward, rel=0.01)


@pytest.mark.parametrize("north", [990, 1230])
def test_a_probe_reads_the_nearest_shore_undiluted_by_open_water(sim, north):
    settings = [*FLOATS, *STRANDS, f"probes[0].at=[1450, {north}]"]
    backward, forward = both_ways(sim, BAY, settings, "shore", x=850, y=1050)
    on_the_shore = at(sim.result(), sim.result()["shore"][-1], x=1450, y=950)
    assert [backward, forward] == pytest.approx([on_the_shore] * 2, rel=1e-9)


def test_a_record_is_the_footprint_of_a_release_at_its_time(sim):
    source = 'sources=[{ species = "c", at = [850, 1050], amount = 7, start = 1000 }]'
    back = footprint(sim, BAY, source)
    assert list(back["time"]) == [0, 1000, 2000, 3000, 4000]
    forward = sim.run(BAY, source)["probes/p/c"][-1]
    assert 7 * at(back, back["c"][1], x=850, y=1050) == pytest.approx(forward, rel=1e-9)
    assert (back["c"].attrs["units"], back["c_footprint"].attrs["units"]) == (b"m-3", b"s m-3")
    assert np.array_equal(np.isnan(back["c_footprint"]), back["mask"][:] == 0)


def test_what_is_there_without_a_release_leaves_the_footprint_alone(sim):
    step = "time.step=50"
    clean = footprint(sim, BAY, step)["c_footprint"][:]
    others = ["species.c.initial=4", "species.c.background=2", 'species.c.rate="1e-3 - 1e-4 * c"', "sources=[]"]
    np.testing.assert_allclose(footprint(sim, BAY, step, *others)["c_footprint"], clean, rtol=1e-12)


def test_default_settings_give_the_exact_footprints_of_open_water(sim):
    back = footprint(sim, OPEN_WATER)
    speed, spread, decay, age = 0.3, 10, 1e-4, 10000
    along, across = np.meshgrid(5012.5 - back["x"][:], 1512.5 - back["y"][:])
    distance = np.hypot(along, across)
    with np.errstate(divide="ignore"):
        steady = np.exp(speed * along / 2 / spread) * k0(distance * np.sqrt(speed**2 / 4 / spread**2 + decay / spread))
    steady /= 2 * np.pi * spread
    near = (distance > 400) & (along < 4000) & (steady > 0.2 * steady[60, 100])
    error = np.max(abs(back["c_footprint"][:][near] / steady[near] - 1))
    sudden = np.exp(-((along - speed * age) ** 2 + across**2) / (4 * spread * age) - decay * age)
    sudden /= 4 * np.pi * spread * age
    error_by_record = np.max(abs(back["c"][1] - sudden)) / sudden.max()
    assert max(error, error_by_record) < 0.02
    result = f"{error:.1%} steady, {error_by_record:.1%} sudden"
    conftest.figure("the footprint of a probe in a uniform current", "exact solutions", result, "Working backward")


def test_several_probes_share_a_run(sim):
    two = 'probes=[{ name = "p", at = [1930, 1010] }, { name = "far side", at = [2500, 1500] }]'
    both = footprint(sim, BAY, two)
    alone = footprint(sim, BAY, two, words=["--probe", "far side"])
    assert np.array_equal(both["c_footprint_far side"], alone["c_footprint"], equal_nan=True)
    assert np.array_equal(both["c_far side"], alone["c"], equal_nan=True)
    assert np.array_equal(both["c_footprint_p"], footprint(sim, BAY)["c_footprint"], equal_nan=True)


def test_steps_that_are_unstable_upstream_are_shortened(sim):
    river = """
    grid.x = { range = [0, 20000], cells = 2000 }
    grid.cross_section = "if(x < 9000, 2, 20)"
    time.duration = 20000
    advection.discharge = [2]
    species.c = { units = "g/m3", diffusivity = 0.5, rate = "-5e-5 * c" }
    sources = [{ species = "c", at = [17005], rate = 3 }]
    probes = [{ name = "p", at = [10000] }]
    """
    back = footprint(sim, river)
    travel = 4000 / 1 + 1000 / 0.1
    assert at(back, back["c_footprint"], x=5000) == pytest.approx(np.exp(-5e-5 * travel) / 2, rel=0.02)


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ('species.c.rate="-1e-4 * c^2"', "species.c.rate is not linear"),
        (
            'reactions=[{ equation = "c ->", constant = 1e-5 }, { equation = "2 c ->", constant = 1e-5 }]',
            "reactions[1] is not linear",
        ),
        ('species.c.diffusivity="1 + 2 * c"', "species.c.diffusivity depends on a species"),
        ('species.c.sorbed="2 * sqrt(c)"', "species.c.sorbed is an isotherm"),
        ('species.c.boundary.shore={ deposition = "2 * c" }', "deposition depends on a species"),
        ('boundary.west={ value = "2 * c * c" }', "value is not linear"),
        ('sources[0].rate="1 / (1 + c)"', "sources[0].rate is not linear"),
        ("sources[0].rate=-1", "sources[0].rate is a sink that stops"),
        ('advection.module="mpdata"', '"mpdata" takes no sweeps'),
        ("probes=[]", "needs a probe"),
    ],
)
def test_what_cannot_run_backward_is_refused_by_name(sim, setting, named):
    assert named in sim("footprint", *sim.words_for(BAY, [setting]), status=2).stderr
    assert [each.name for each in sim.folder.iterdir()] == ["run.toml"]


def test_erosion_that_ends_with_the_bed_is_refused(sim):
    erodes = 'species.c.boundary.bottom={ deposition = 0.004, flux = 1e-3, into = "bed" }'
    assert "has run out" in sim("footprint", *sim.words_for(COLUMN, [erodes]), status=2).stderr


def test_the_command_line_is_checked_and_no_file_is_lost(sim):
    words = ["footprint", *sim.words_for(BAY)]
    assert "did you mean 'p'" in sim(*words, "--probe", "P", status=2).stderr
    assert "without --resume" in sim(*words, "--resume", status=2).stderr
    assert "own inputs" in sim(*words, "--output", "run.toml", "--overwrite", status=2).stderr
    found = json.loads(sim(*words, "--json").stdout)
    assert (found["output"], list(found["maps"])) == ("run_footprint.h5", ["c_footprint"])
    assert "exists already" in sim(*words, status=2).stderr
    assert "blurs its footprints" in found["warnings"][-1]
    for _ in range(2):
        sim(*words, "--overwrite", "--summary", "summary.json")
    assert json.loads((sim.folder / "summary.json").read_text())["maps"] == found["maps"]


def test_an_interrupt_keeps_the_earlier_file(sim):
    earlier = footprint(sim, BAY)["c_footprint"][:]
    words = [conftest.PROGRAM, "footprint", *sim.words_for(BAY, LONG), "--overwrite"]
    with subprocess.Popen(words, cwd=sim.folder, stderr=subprocess.PIPE, text=True) as process:
        while len(list(sim.folder.iterdir())) < 3 and process.poll() is None:  # until it has claimed the output
            pass
        process.send_signal(signal.SIGINT)
        assert "nothing is written" in process.communicate()[1]
    assert process.returncode == 130
    assert sorted(each.name for each in sim.folder.iterdir()) == ["run.toml", "run_footprint.h5"]
    with h5py.File(sim.folder / "run_footprint.h5") as kept:
        assert np.array_equal(kept["c_footprint"], earlier, equal_nan=True)


def test_it_is_drawn_and_is_in_the_package(sim):
    written = footprint(sim, BAY, 'graphics={ species = ["c"], range = [0, "1 mg/L"] }')
    sim("render", "run_footprint.h5", "--output", "map.png")
    sim("render", "run_footprint.h5", "--output", "frames")
    assert len({each.read_bytes() for each in [sim.folder / "map.png", *(sim.folder / "frames").iterdir()]}) == 6
    result = package.footprint(sim.folder / "run.toml", "p")
    assert np.array_equal(result.fields.c_footprint, written["c_footprint"], equal_nan=True)
    assert [each.get_text() for each in result.plot().axes[0].texts] == ["p"]


def test_oil_on_real_currents_is_reciprocal_with_land_decay_and_stranding(sim, data):
    config = f"""
    fields.u = {{ file = "{data / "gridded_current.nc"}", variable = "water_u" }}
    fields.v = {{ file = "{data / "gridded_current.nc"}", variable = "water_v" }}
    grid = {{ like = "u", refine = 12 }}
    time = {{ start = 2023-03-02T12:00:00Z, duration = "48 h" }}
    advection.velocity = ["u", "v"]
    species.c = {{ units = "g/m2", diffusivity = 100, rate = "-0.3 / day * c" }}
    boundary.shore = {{ deposition = 0.01, into = "shore" }}
    species.shore = {{ units = "g/m", mobile = false }}
    probes = [{{ name = "p", at = [-124.85, 48.15] }}]
    """
    errors = []
    for settings in (['advection.module="upwind"'], []):
        axes = sim.run(config, *settings, "time.duration=1")
        lon, lat = (
            axes[name][np.argmin(abs(axes[name][:] - near))] for name, near in (("lon", -124.88), ("lat", 48.04))
        )
        source = f'sources=[{{ species = "c", at = [{lon}, {lat}], rate = 3 }}]'
        backward, forward = both_ways(sim, config, [*settings, source], lon=lon, lat=lat)
        errors.append(abs(backward / forward - 1))
    assert errors[0] < 1e-9
    assert errors[1] < 0.02
    result = f"{errors[0]:.0e} with `upwind`, {errors[1]:.2%} with the default scheme"
    conftest.figure(
        "a footprint on real currents, with land, decay and stranding", "the forward run", result, "Working backward"
    )


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("arctic20.nc", ["grid.refine=3"]),
        ("CROCO_idealized.nc", ["grid.refine=3"]),
        ("wrf.nc", ["grid.refine=3"]),
        ("freyberg", ["grid.refine=2", "diffusion.dispersivity={ longitudinal = 30, transverse = 30 }"]),
        ("dflowfm_map.nc", []),
        ("arome.nc", []),
        ("arousa.nc", ["grid.refine=3"]),
    ],
)
def test_the_grids_of_flow_models_are_reciprocal(sim, models, name, settings):
    """The diffusion between sloping layers has a limiter of its own, and so has the fast flow through thin ones."""
    config, settings = sim("init", models / name).stdout, [*settings, 'advection.module="upwind"']
    forward = sim.run(config, *settings)
    peak = np.unravel_index(np.nanargmax(forward["tracer"][-1]), forward["mask"].shape)
    place = {}
    for axis in next(pair for pair in (("lon", "lat"), ("easting", "northing"), ("x", "y")) if pair[0] in forward):
        column = peak[-2:] if forward[axis].ndim == 2 else peak[-1 if axis in ("lon", "x") else -2]
        place[{"easting": "x", "northing": "y"}.get(axis, axis)] = forward[axis][column]
    if "z" in forward:
        place["z"] = forward["z"][(-1, *peak)]
    probe = f'probes=[{{ name = "p", at = {{ {", ".join(f"{axis} = {value}" for axis, value in place.items())} }} }}]'
    forward, back = sim.run(config, *settings, probe), footprint(sim, config, *settings, probe)
    volumes = forward["cell_volume"][0] if forward["cell_volume"].ndim > len(peak) else forward["cell_volume"][:]
    released = forward["tracer"][0] * volumes * (0.25 if name == "freyberg" else 1)
    tolerance = 1e-3 if "z" in forward else 1e-9
    assert np.nansum(back["tracer"][0] * released) == pytest.approx(forward["probes/p/tracer"][-1], rel=tolerance)
    sim("render", "run_footprint.h5", "--output", "map.png")
