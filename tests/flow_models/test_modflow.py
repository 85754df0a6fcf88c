"""The binary files of MODFLOW 6. Arrays here are in its order: layers from the top, and rows from the north."""

import json
import re
import struct
from itertools import pairwise

import numpy as np
import pytest
from conftest import figure

CONFIG = """
flow = { file = "m.*", velocity_units = "m/s", concentration.WEL = { c = 5 } }
grid.porosity = 0.25
time = { duration = 100, step = 5 }
species.c.units = "mg/L"
species.uniform = { units = "mg/L", initial = 1, background = 1 }
"""


class Model:
    """Cells of 10 m by 20 m in layers of 4 m, with the bottom at 0."""

    def __init__(self, folder, shape, domain=1, convertible=0, rotation=0.0, kind="DIS"):
        self.folder, self.shape, self.time = folder, shape, 0
        layers, rows, columns = shape
        domain = np.broadcast_to(domain, shape)
        self.links, starts = [], [1]
        active = [cell for cell in np.ndindex(shape) if domain[cell] > 0]

        def are_linked(a, b):
            between = domain[min(a, b)[0] + 1 : max(a, b)[0], a[1], a[2]]
            return a != b and (between < 0).all() if a[1:] == b[1:] else np.abs(np.subtract(a, b)).sum() == 1

        for cell in np.ndindex(shape):
            if cell in active:
                self.links += [(cell, cell)] + [(cell, other) for other in active if are_linked(cell, other)]
            starts.append(len(self.links) + 1)
        variables = {"NCELLS": domain.size, "NLAY": layers, "NROW": rows, "NCOL": columns, "NJA": len(self.links)}
        variables |= {"XORIGIN": 1000.0, "YORIGIN": 2000.0, "ANGROT": rotation}
        variables |= {"DELR": [10.0] * columns, "DELC": [20.0] * rows, "TOP": [4.0 * layers] * (rows * columns)}
        variables |= {"BOTM": np.repeat(4.0 * np.arange(layers)[::-1], rows * columns), "IA": starts}
        variables |= {"JA": [self.node(other) for _, other in self.links], "IDOMAIN": domain.ravel()}
        variables |= {"ICELLTYPE": [convertible] * domain.size}
        text = "".join(f"{line:49}\n" for line in (f"GRID {kind}", "VERSION 1", f"NTXT {len(variables)}", "LENTXT 100"))
        data = b""
        for name, given in variables.items():
            values = np.asarray(given)
            word, stored = ("DOUBLE", "<f8") if values.dtype.kind == "f" else ("INTEGER", "<i4")
            text += f"{name} {word} NDIM {f'1 {values.size}' if values.ndim else '0 #'}".ljust(99) + "\n"
            data += values.astype(stored).tobytes()
        self.files = {"grb": text.encode() + data, "cbc": b"", "hds": b""}

    def node(self, cell):
        return int(np.ravel_multi_index(cell, self.shape)) + 1

    def step(self, number, length, heads, flows, terms, released=None):
        """Adds a step of stress period 1. `flows` go from one cell to another, and `terms` are by text and name."""
        self.time += length
        layers, rows, columns = self.shape

        def record(text, shape, method, data):
            header = (number, 1, text.rjust(16).encode(), *shape, method, length, self.time, self.time)
            self.files["cbc"] += struct.pack("<2i16s4i3d", *header) + data

        if released is not None:
            record("STO-SY", (columns, rows, -layers), 1, np.full(self.shape, released, "<f8").tobytes())
        if flows is not None:
            inward = [flows.get((b, a), 0) - flows.get((a, b), 0) for a, b in self.links]
            record("FLOW-JA-FACE", (len(inward), 1, -1), 1, np.array(inward, "<f8").tobytes())
        for (text, name), cells in terms.items():
            names = (
                b"M".ljust(16) * 3 + name.ljust(16).encode() + struct.pack("<i16si", 2, b"AUX".ljust(16), len(cells))
            )
            entries = b"".join(struct.pack("<2i2d", self.node(cell), 1, flow, 99) for cell, flow in cells.items())
            record(text, (columns, rows, -layers), 6, names + entries)
        for layer, values in enumerate(np.full(self.shape, heads, "<f8")):
            header = (number, 1, self.time, self.time, b"HEAD".ljust(16), columns, rows, layer + 1)
            self.files["hds"] += struct.pack("<2i2d16s3i", *header) + values.tobytes()
        return self

    def along(self, path, flow=1.0, heads=50, terms=None):
        """Adds a steady step in which a well feeds a drain."""
        ends = {("WEL", "WEL-1"): {path[0]: flow}, ("DRN", "DRN-1"): {path[-1]: -flow}}
        return self.step(1, 1, heads, dict.fromkeys(pairwise(path), flow), ends | (terms or {}))

    def write(self):
        for ending, data in self.files.items():
            (self.folder / f"m.{ending}").write_bytes(data)


def last(result, name):
    return result[name][-1][::-1, ::-1]


def run(sim, model, *settings):
    model.write()
    result = sim.run(CONFIG, *settings)
    assert "corrected" not in sim.printed
    assert np.nanmax(np.abs(result["uniform"][-1] - 1)) < 1e-9
    return result


# It goes east, south, down two layers, and back north.
PATH = [(0, 0, 0), (0, 0, 1), (0, 1, 1), (1, 1, 1), (2, 1, 1), (2, 0, 1)]
SHAPE = (3, 2, 2)


def test_a_well_fills_the_cells_along_its_path_and_no_others(sim):
    domain = np.ones(SHAPE, int)
    domain[2, 1, 0] = 0
    # Half of the drain's water goes to the mover, and the saturation is no flow.
    terms = {(text, "DRN-1"): {PATH[-1]: -10} for text in ("DRN", "DRN-TO-MVR")} | {("DATA-SAT", "NPF"): {PATH[0]: 7}}
    result = run(sim, Model(sim.folder, SHAPE, domain).along(PATH, 20, terms=terms), "time.duration=500")
    expected = np.where(domain, 0.0, np.nan)
    expected[tuple(np.transpose(PATH))] = 5
    assert last(result, "c") == pytest.approx(expected, abs=1e-6, nan_ok=True)
    assert [*result["x"], *result["y"]] == pytest.approx([1005, 1015, 2010, 2030])
    assert result["budget/uniform/mass"][0] == pytest.approx(11 * 200)


def test_each_package_has_its_own_line_in_the_budget(sim):
    """A source of the config adds to `sources` alone, and a resumed run goes on with the earlier sums."""
    Model(sim.folder, SHAPE).along(PATH, 2).write()
    config = CONFIG + 'output.every = 500\nsources = [{ species = "c", at = [1005, 2030, 10], rate = 3 }]'
    sim.run(config, "time.duration=500")
    sim(*sim.words_for(config, ["time.duration=1000"]), "--resume", "--summary", "run.json")
    result = sim.result()
    budget = result["budget"]
    assert list(budget["uniform/sources_WEL"]) == pytest.approx([0, 1000, 2000])
    assert list(budget["uniform/sources_DRN"]) == pytest.approx([0, -1000, -2000])
    assert list(budget["c/sources_WEL"]) == pytest.approx([0, 5000, 10000])
    assert budget["c/sources_DRN"][-1] == pytest.approx(budget["c/mass"][-1] - 10000 - 3000)
    assert json.loads((sim.folder / "run.json").read_text())["budget"]["c"]["sources_WEL"] == pytest.approx(10000)

    result.close()
    sim("sweep", *sim.words_for(config), "--vary", "flow.concentration.WEL.c=1,2", "--overwrite")
    assert list(sim.result()["budget/c/sources_WEL"][:, -1]) == pytest.approx([200, 400])


def test_a_sliver_at_the_water_table_does_not_set_the_step(sim):
    steps = []
    for head in (12, 8.0001):
        Model(sim.folder, SHAPE, convertible=1).along(PATH[3:], 1e-3, head).write()
        sim.run(CONFIG, "time={ duration = 1e5 }", "species.c.diffusivity=1e-3", "species.c.initial=z")
        steps.append(int(sim.printed.split(" steps in ")[0].split()[-1].replace(",", "")))
    assert steps[1] < 25 * steps[0]  # following the sliver would take 40,000 times as many


def test_init_lists_only_the_files_of_the_model(sim):
    Model(sim.folder, SHAPE).along(PATH).write()
    (sim.folder / "m.lst").write_text("the listing")
    assert re.findall(r'/m\.(\w+)",', sim("init", ".").stdout) == ["grb", "cbc", "hds"]


def test_feet_and_days(sim):
    model = Model(sim.folder, SHAPE).along(PATH, 86400)
    result = run(sim, model, 'flow.velocity_units="ft/day"')
    assert result["x"][0] == pytest.approx(1005 * 0.3048)
    assert result["budget/uniform/mass"][0] == pytest.approx(12 * 200 * 0.3048**3)
    assert result["budget/c/mass"][-1] == pytest.approx(5 * 100 * 0.3048**3, rel=1e-4)


def test_water_crosses_a_pass_through_cell_that_adds_no_volume(sim):
    domain = np.ones(SHAPE, int)
    domain[1, 1, 1] = -1
    model = Model(sim.folder, SHAPE, domain).along(PATH[:3] + PATH[4:], 1)
    result = run(sim, model, "time.duration=5000")
    assert last(result, "c")[PATH[-1]] == pytest.approx(5, rel=1e-3)
    assert result["budget/uniform/mass"][0] == pytest.approx(11 * 200)


def test_what_enters_a_dry_cell_falls_to_the_water_table(sim):
    """The well is in a dry cell, and its water later spills sideways into another."""
    heads = np.array([[7, 3], [7, 3]])
    path = [(0, 0, 0), (1, 0, 0), (1, 0, 1), (2, 0, 1), (2, 1, 1)]
    result = run(sim, Model(sim.folder, SHAPE, convertible=1).along(path, 1, heads), "time.duration=5000")
    assert result["budget/uniform/mass"][0] == pytest.approx(0.25 * 200 * heads.sum())
    assert last(result, "c")[path[-1]] == pytest.approx(5, rel=1e-3)


def test_perched_water_seeps_through_a_dry_cell(sim):
    heads = np.array([10, 3.5, 3]).reshape(3, 1, 1)
    result = run(sim, Model(sim.folder, SHAPE, convertible=1).along(PATH, 1, heads), "time.duration=5000")
    assert result["budget/uniform/mass"][0] == pytest.approx(0.25 * 800 * (2 + 3))
    assert last(result, "c")[PATH[-1]] == pytest.approx(5, rel=1e-3)


def filling(folder, numbers=(1, 2, 3)):
    """A well raises the water table of one cell from 9 m, with a specific yield of 0.1."""
    model, head = Model(folder, SHAPE, convertible=1), np.full(SHAPE, 9.0)
    for number, length, flow in (1, 20, 0.5), (2, 30, 1.0), (3, 50, 0.2):
        head[0, 0, 0] += flow * length / (0.1 * 200)
        released = np.zeros(SHAPE)
        released[0, 0, 0] = -flow
        if number in numbers:
            terms = {("WEL", "WEL-1"): {(0, 0, 0): flow}, ("DRN", "DRN-1"): {}}
            model.step(number, length, head, {}, terms, released)
        else:
            model.time += length
    return model


def test_the_flows_of_a_step_hold_throughout_it_and_storage_keeps_the_mass(sim):
    result = run(sim, filling(sim.folder), "output.every=10")
    pumped = np.interp(result["time"], [0, 20, 50, 100], [0, 10, 40, 50])
    assert result["budget/c/mass"][:] == pytest.approx(5 * pumped)
    assert result["budget/uniform/mass"][:] == pytest.approx(0.25 * 800 * 9 + pumped)
    assert last(result, "c")[0, 0, 0] == pytest.approx(5 * 50 / (50 + 50))


def test_the_result_has_the_saturated_thickness_and_a_dry_cell_has_its_bottom_for_a_head(sim):
    """The water table falls from 9 m to 7 m, with a specific yield of 0.1."""
    model = Model(sim.folder, (3, 1, 1), convertible=1)
    for number, heads, released in (1, [8.5] * 3, [10, 0, 0]), (2, [-1e30, 7, 7], [10, 20, 0]):
        terms = {("WEL", "WEL-1"): {(n, 0, 0): -volume / 50 for n, volume in enumerate(released)}}
        model.step(number, 50, np.reshape(heads, (3, 1, 1)), {}, terms, np.reshape(released, (3, 1, 1)) / 50)
    result = run(sim, model, "fields.head={}", "output.formulas.level=head")
    assert list(last(result, "dz").ravel()) == pytest.approx([0, 3, 4], abs=1e-6)
    assert list(last(result, "level").ravel()) == pytest.approx([8, 7, 7])


def test_a_rotated_grid_turns_about_its_origin(sim):
    Model(sim.folder, SHAPE, rotation=90.0).along(PATH, 0.001).write()
    release = 'sources = [{ species = "c", at = { x = 970, y = 2005, z = 6 }, amount = "1 kg" }]'
    assert last(sim.run(CONFIG + release), "c")[1, 0, 0] == pytest.approx(1000 / 200)


def test_packages_of_one_type_go_by_their_own_names(sim):
    Model(sim.folder, SHAPE).along(PATH, terms={("WEL", "SUPPLY"): {}}).write()
    listed = [line.split()[1] for line in sim("inspect", ".").stdout.splitlines() if line.startswith("  source")]
    assert listed == ["WEL-1", "DRN", "SUPPLY"]


@pytest.mark.parametrize(
    ("ending", "name"), [("grb", "binary grid file"), ("cbc", "budget file"), ("hds", "head file")]
)
def test_a_missing_or_truncated_file_is_refused(sim, ending, name):
    model = Model(sim.folder, SHAPE).along(PATH)
    model.files[ending] = model.files[ending][:-3]
    model.write()
    assert "cut short" in sim.refusal(CONFIG)
    (sim.folder / f"m.{ending}").unlink()
    assert f"lacks the {name}" in sim.refusal(CONFIG)


def test_other_grids_and_incomplete_budgets_are_refused(sim):
    for model, message in [
        (Model(sim.folder, SHAPE, kind="DISV").along(PATH), "a DISV grid"),
        (Model(sim.folder, SHAPE, kind="DISU").along(PATH), "a DISU grid"),
        (Model(sim.folder, SHAPE).step(1, 1, 50, None, {("WEL", "WEL-1"): {}}), "lacks FLOW-JA-FACE"),
        (Model(sim.folder, SHAPE).along(PATH, terms={("DRN", "DRN-1"): {}}), "do not balance"),
        (filling(sim.folder, numbers=(1, 3)), "SAVE BUDGET ALL"),
    ]:
        model.write()
        assert message in sim.refusal(CONFIG)


def test_freyberg_agrees_with_the_transport_model_of_modflow(sim, models):
    """The expected values are those of GWT 6.8.1 with its TVD scheme, on the same flows in cells of 28 m."""
    result = sim.run(f"""
        flow.file = "{models}/freyberg/*"
        grid = {{ porosity = 0.1, refine = 3 }}
        time.duration = "7305 days"
        diffusion.dispersivity = {{ longitudinal = 100, transverse = 10 }}
        species.c.units = "mg/L"
        sources = [{{ species = "c", region = "abs(x - 1625) < 125 and abs(y - 8125) < 125", rate = "10 g/s" }}]
        """)
    mass, peak = result["budget/c/mass"][-1], np.nanmax(result["c"][-1])
    case = "Freyberg's aquifer after 20 years, on cells of 83 m: mass; peak"
    figure(case, "computed by MODFLOW 6: 5,842 t; 7,944 mg/L", f"{mass / 1e6:,.0f} t; {peak:,.0f} mg/L")
    assert mass == pytest.approx(5.8415e9, rel=0.01)
    assert peak == pytest.approx(7944, rel=0.05)
