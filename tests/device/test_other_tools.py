"""What `sim check` promises, and what other compilers and readers make of a run."""

import re
import shutil

import netCDF4
import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIONetCDF import vtkNetCDFCFReader

BOX = """
grid.x = { range = [0, 800], cells = 8 }
grid.y = { range = [0, 600], cells = 6 }
grid.z = { range = [-20, 0], cells = 4 }
time = { start = 2024-01-01T00:00:00Z, duration = 10 }
species.c = { initial = "x + 2 * y + 3 * z", rate = "-0.1 * c" }
"""


@pytest.mark.parametrize("start", ["2024-01-01T00:00:00Z", "0"])
def test_the_reader_of_paraview_shows_a_flat_grid_flat(sim, start):
    sim(*sim.words_for(BOX, [f"time.start={start}"]), "--output", "run.nc")
    reader = vtkNetCDFCFReader()
    reader.SetFileName(str(sim.folder / "run.nc"))
    reader.UpdateMetaData()
    reader.SetDimensions(
        reader.GetVariableDimensions().GetValue(
            [reader.GetVariableArrayName(n) for n in range(reader.GetNumberOfVariableArrays())].index("c")
        )
    )
    reader.UpdateTimeStep(10)
    grid = reader.GetOutput()
    assert grid.GetBounds() == pytest.approx([50, 750, 50, 550, -17.5, -2.5])
    points = np.array([grid.GetPoint(n) for n in range(grid.GetNumberOfPoints())])
    assert vtk_to_numpy(grid.GetPointData().GetArray("c")) == pytest.approx(points @ [1, 2, 3] / np.e, rel=1e-5)


def test_formulas_compile_with_clang(sim, monkeypatch):
    compiler = shutil.which("clang++") or pytest.skip("there is no clang++")
    by_default = sim.run(BOX, "run.device=cpu")["c"][:]
    monkeypatch.setenv("SIM_CXX", compiler)
    np.testing.assert_allclose(sim.run(BOX, "run.device=cpu")["c"], by_default, rtol=1e-13)


def promised_bytes(sim, config):
    number, prefix = re.search(r"records, ([\d.]+) (\w?)i?B", sim("check", *sim.words_for(config)).stdout).groups()
    return float(number) * 1024 ** " KMG".index(prefix or " ")


def test_many_probes_take_the_room_that_was_promised(sim):
    config = BOX + "".join(f"species.s{n}.initial = {n}\n" for n in range(9)) + "output.probes_every = 0.1\n"
    config += "".join(f"[[probes]]\nname = 'p{n}'\nat = [{100 + n}, 100, -5]\n" for n in range(200))
    promised = promised_bytes(sim, config)
    sim.run(config)
    assert (sim.folder / "run.h5").stat().st_size == pytest.approx(promised, rel=0.25)
    with netCDF4.Dataset(sim.folder / "run.h5") as file:
        probe = file["probes/p150"]
        assert (probe.x, probe["c"].dimensions) == (250, ("time",))
        assert probe["c"][:].data == pytest.approx(435 * np.exp(-0.1 * file["probes/time"][:].data), rel=1e-5)


def test_a_check_times_nothing_and_knows_the_free_disk(sim):
    wide = ["grid.x.cells=200", "grid.y.cells=150", "species.c.diffusivity=1e-3"]
    assert "(timed)" not in sim("check", *sim.words_for(BOX, wide)).stdout
    assert " free" in sim("check", *sim.words_for(BOX, [*wide, "output.every=2e-7"]), status=2).stderr
