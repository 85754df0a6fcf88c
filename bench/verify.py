"""Runs the verification cases, and writes docs/verification.md and its plots from what they measure."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import isotherms
import modflow
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

ROOT = Path(__file__).resolve().parent.parent
TOPICS = {  # the heading of each table, and the text above it
    "Advection": """
The three bodies are a slotted cylinder, a cone and a smooth hump, which rotate once and should return unchanged. The L1
error is the mean absolute difference from the initial field. The rotating cone turns six times, and should keep its
peak of 5. Its reference is the error of MPDATA with flux correction, or that of the best variant of MPDATA for `ppm`
and `weno5`.
""",
    "Volumes": """
These cases test the [water balance](flow.md): a depth that changes, cells that dry and flood, the correction of a flow
that runs into land, and the water that a well adds.
""",
    "Diffusion": """
These cases test the order in time of the two methods that can take steps beyond the explicit stability limit. The last
one checks that the splitting stays second order beside Dirichlet boundaries.
""",
    "Nonlinear transport": """
These cases have [coefficients that depend on the species, derivatives in formulas or an isotherm](nonlinear.md). They
run with default settings.
""",
    "Reactions": """
ROBER and POLLU are standard stiff problems of chemical kinetics, and the third case is a stiff equation with a known
solution. A tolerance is the integrator's `relative_tolerance`.
""",
    "Mechanisms": """
These cases read [published mechanisms](mechanisms.md) from their own files, and run them in a box with default
settings. The error is the largest relative one among the species that are more than traces.
""",
    "Groundwater": """
These cases combine advection and dispersion in a porous medium, and R is the retardation factor. MT3DMS problem 1 is a
column with a fixed concentration at its inlet. Problem 3 is the plume of a point source in a uniform flow. Turning that
flow against the axes of the grid tests the cross terms of the dispersion tensor.
""",
    "Flow models": """
These cases run on the [output of flow models](models.md). A patch starts in the top layer of a run that has all the
layers, and the particles move with the file's currents in that layer. In each real file, the tests also check that a
uniform species stays uniform to 1e-9. [performance.md](performance.md#flow-models) compares whole plumes with those of
OpenDrift and MODFLOW 6.
""",
    "Air and beds": """
These cases test the exchange of sediment with a bed, and a plume in three dimensions.
""",
    "Fitting": """
These cases test [`sim fit`](fitting.md). The first fits a rate and an initial value to made-up samples of a decay, each
time with new noise. The second fits factors of the dispersion and the exchange, and the rate of sorption, to the
strontium that was measured in Uvas Creek, which is the second application in the manual of the USGS's OTIS.
""",
    "Working backward": """
These cases test [`sim footprint` and `sim locate`](tracing.md) with default settings. A footprint times a release
should give the value that the forward run has at the probe. The samples for `sim locate` never come from the grid that
it uses.
""",
}
PLOTS = {  # title, axes, and whether they are logarithmic
    "sine": ("A sine after one period", "cells", "mean error", True),
    "bodies": ("Across the slotted cylinder after one turn", "x", "c", False),
    "long_steps": ("A decaying mode at long steps", "step", "largest error", True),
}
OPENING = """# Verification

This page compares the results of `sim` with known answers. `./dev verify` generates it by running the tests in double
precision on the CPU. The test suite runs the same cases under every GPU strategy too, and every test also checks that
its mass [budget](output.md#the-budget) closes. [numerics.md](numerics.md) describes the methods.

A reference is marked "published" if its value is taken from the source that is named. It is marked "computed" if its
value was worked out from an analytical solution, by an independent solver or with far shorter steps, and "exact" if the
result is compared directly with an exact solution. An "order" is the order of convergence that is observed when the
grid or the step is refined. A percentage is a relative error. Where a case lists variants with semicolons, the results
follow in the same order.

Besides these cases, the test suite generates grids, land, flows and choices of modules at random. In every such run,
the budget must close, the modules that declare bounds must keep them, mirrored input must give mirrored output, and all
strategies must give bit-identical results. A dissolved species must stay uniform if it starts so, and must keep its
mass. Choosing other output times or other units must not change the answer.

![Errors and orders](images/verification.png)
"""
BESIDE_MODFLOW = """
## Comparison with MODFLOW {version}

Both programs solve the two MT3DMS problems on one core, on the grids of `bench/mt3dms_1.toml` and
`bench/mt3dms_3.toml`. Each program is run at its longest step, and again with the settings that a user would choose for
more accuracy. MODFLOW uses central differences without XT3D, and its flow is solved beforehand. It applies the inlet's
concentration at the centre of a cell, whereas `sim` applies it on a face.

The error at the points is the largest relative error in the cells nearest to the points that the
[groundwater cases](#groundwater) use. The error anywhere is the largest error on the grid divided by the largest
concentration, leaving out the cells within 20 m of the well. The time is that of the whole process, in the fastest of
three runs. `sim` therefore finds its kernels already compiled, and a first run takes longer.
"""
ISOTHERMS = """
### Isotherms

A pulse sorbs by an [isotherm](nonlinear.md#isotherms), disperses and decays for 300 days, on 80 by 40 cells with a well
beside its path. Both programs take MODFLOW's flow. `sim` has its default settings, and MODFLOW has central differences,
XT3D and steps of half a day. The difference is the largest one on the grid divided by the peak, leaving out the cells
within 10 m of the well.
"""


def table(header: list[str], rows: Iterable[list[str]]) -> Iterator[str]:
    yield f"| {' | '.join(header)} |\n|{'---|' * len(header)}"
    yield from (f"| {' | '.join(row)} |" for row in rows)


def three_panels() -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    return figure, list(np.ravel(figure.subplots(1, 3)))


def cases(programs: Path) -> Iterator[str]:
    found: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
    scripts = ["/usr/bin/python3", "-m", "pytest", "-q", "-s", "-p", "no:cacheprovider"]
    scripts += ["tests/flow_models", "tests/mechanisms", "tests/inverse"]
    for command in [str(programs / "sim_tests"), "--gtest_filter=*/cpu_global"], scripts:
        environment = {**os.environ, "SIM": str(programs / "sim"), "PYTHONPATH": str(programs.parent / "python")}
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stdout)
        for kind, name, *rest in (line.split("\t") for line in done.stdout.splitlines() if "\t" in line):
            found[kind, name].append(rest)
    for topic, text in TOPICS.items():
        yield f"\n## {topic}\n{text}"
        yield from table(["case", "reference", "result"], found["figure", topic])

    figure, panels = three_panels()
    for panel, (name, (title, across, up, logarithmic)) in zip(panels, PLOTS.items(), strict=True):
        for label, xs, ys in sorted(found["curve", name]):
            x, y = (np.array(values.split(), float) for values in (xs, ys))
            (panel.loglog if logarithmic else panel.plot)(x, y, "o-" if logarithmic else "-", label=label, markersize=4)
        if logarithmic:
            panel.set_xticks(x, [f"{value:g}" for value in x])
            panel.xaxis.set_minor_formatter(NullFormatter())
        else:
            panel.set_xlim(0.25, 0.9)
        panel.set(title=title, xlabel=across, ylabel=up)
        panel.legend(frameon=False, fontsize="small")
    figure.savefig(ROOT / "docs/images/verification.png", dpi=80)


def beside_modflow(sim: Path, mf6: str) -> Iterator[str]:
    yield BESIDE_MODFLOW.format(version=subprocess.check_output([mf6, "--version"], text=True).split()[1])
    figure, panels = three_panels()
    rows = []
    for panel, problem in zip(panels, modflow.PROBLEMS, strict=True):
        with tempfile.TemporaryDirectory() as folder:
            outcomes = list(modflow.compare(problem, sim, mf6, Path(folder)))
        for each in outcomes:
            rows.append(
                [problem.name, each.label, f"{each.at_points:.2%}", f"{each.anywhere:.3%}", f"{each.seconds:.3f}"]
            )
            panel.plot(each.x, each.along_axis - each.exact, label=each.label)
        panel.set(title=f"MT3DMS {problem.name}", xlabel="x (m)", ylabel="computed less exact")
    panels[0].legend(frameon=False, fontsize="small")
    figure.savefig(ROOT / "docs/images/modflow.png", dpi=80)
    yield from table(["MT3DMS", "program", "error at the points", "error anywhere", "seconds"], rows)
    yield "\n![Errors beside MODFLOW 6](images/modflow.png)"
    yield ISOTHERMS
    with tempfile.TemporaryDirectory() as folder:
        header = ["isotherm", "peak of sim", "peak of MODFLOW", "difference", "seconds of sim", "seconds of MODFLOW"]
        yield from table(header, isotherms.compare(sim, mf6, Path(folder)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin", help="the folder of sim and sim_tests")
    parser.add_argument("--mf6", default="mf6", help="MODFLOW 6")
    options = parser.parse_args()
    mf6, programs = shutil.which(options.mf6), options.bin.resolve()
    if mf6 is None:
        sys.exit("MODFLOW 6 was not found. Install the package modflow6 of conda-forge, and name its mf6 with --mf6.")
    (ROOT / "docs/images").mkdir(exist_ok=True)
    lines = [
        OPENING.rstrip(),
        *cases(programs),
        *beside_modflow(programs / "sim", str(Path(mf6).resolve())),
    ]
    (ROOT / "docs/verification.md").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
