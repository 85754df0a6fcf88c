"""Measures runs on the output of flow models beside OpenDrift and MODFLOW 6, for the tables of docs/performance.md."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import aquifers
import h5py
import numpy as np
import particles
from run import HERE, Row, print_table

FLOWS = ["CROCO_idealized.nc", "norkyst800_roms.nc", "nemo_gyre", "arctic20.nc", "arousa.nc", "sfbofs_fvcom.nc"]
FLOWS += ["creofs_selfe.nc", "dflowfm_map.nc", "wrf.nc", "arome.nc", "freyberg"]


def misfit(masses: np.ndarray, reference: np.ndarray) -> float:
    """The L1 difference between two maps of mass, as a share of the whole."""
    return float(np.abs(masses - reference).sum() / reference.sum())


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.program, self.mf6, self.models, self.scratch = options.sim, options.mf6, options.models.resolve(), scratch
        self.result = scratch / "result.h5"

    def run(self, config: str, *settings: str) -> dict[str, Any]:
        """Returns the summary, with the seconds of the whole process. An earlier run has compiled its formulas."""
        path, summary = self.scratch / "run.toml", self.scratch / "summary.json"
        path.write_text(config)
        command = [self.program, "--config", path, "--device", "cpu", "--output", self.result, "--overwrite", "--quiet"]
        command += [word for setting in settings for word in ("--set", setting)]
        subprocess.run([*command, "--set", "time.duration=1"], check=True, capture_output=True)
        start = time.perf_counter()
        subprocess.run([*command, "--summary", summary], check=True, capture_output=True)
        return {"seconds": time.perf_counter() - start, **json.loads(summary.read_text())}

    def shares(self) -> Iterator[Row]:
        """the config that `sim init` writes for each file"""
        yield ["file", "fluid cells", "steps", "seconds", "reading", "balancing"]
        for name in FLOWS:
            config = subprocess.run([self.program, "init", self.models / name], check=True, capture_output=True)
            run = self.run(config.stdout.decode())
            shares = (f"{run[part] / run['seconds']:.0%}" for part in ("reading_seconds", "balancing_seconds"))
            yield [f"`{name}`", f"{run['cells']:,}", f"{run['steps']:,}", f"{run['seconds']:.2g}", *shares]

    def opendrift(self) -> Iterator[Row]:
        """a release at the surface of arctic20.nc after 96 h, against 100,000 particles; medians of five runs"""
        yield ["program", "resolution", "error", "seconds"]
        file = self.models / "arctic20.nc"
        reference = particles.binned(*particles.by_opendrift(file, 100_000, seed=0)[:2])
        for refine, crops in ((16, True), (32, True), (64, True), (32, False)):
            settings = [f"flow.file={file}", f"grid.refine={refine}", *[particles.CROP] * crops]
            seconds = np.median([self.run(particles.CONFIG, *settings)["seconds"] for _ in range(5)])
            with h5py.File(self.result) as result:
                x, y = np.meshgrid(result["x"][:], result["y"][:])
                masses = np.nan_to_num(result["oil"][-1] * result["cell_volume"][:])
            error = misfit(particles.binned(x, y, masses), reference)
            yield ["sim", f"`refine = {refine}`" + ("" if crops else ", uncropped"), f"{error:.1%}", f"{seconds:.2g}"]
        for count in (300, 500, 1000, 3000, 30_000):
            draws = (particles.by_opendrift(file, count, seed) for seed in range(1, 6))
            error, seconds = np.median([(misfit(particles.binned(x, y), reference), took) for x, y, took in draws], 0)
            yield ["OpenDrift", f"{count:,} particles", f"{error:.1%}", f"{seconds:.2g}"]

    def beside_modflow(self, case: aquifers.Case, refinements: tuple[int, int, int]) -> Iterator[Row]:
        """MODFLOW converges at first order here, so its two finest runs give its result for cells of no size."""
        yield ["program", "cells", "error", "mass", "seconds"]
        runs = {refine: case.by_modflow(self.mf6, self.scratch, refine) for refine in refinements}
        fine, finest = (aquifers.coarsened(runs[refine][0], refine) for refine in refinements[1:])
        reference = finest + (finest - fine) / (refinements[2] / refinements[1] - 1)

        def row(program: str, refine: int, masses: np.ndarray, seconds: float) -> Row:
            error, mass = misfit(aquifers.coarsened(masses, refine), reference), masses.sum() / reference.sum() - 1
            return [program, f"{case.width / refine:.3g} m", f"{error:.1%}", f"{mass:+.2%}", f"{seconds:.2g}"]

        for refine in refinements[:2]:
            run = self.run(case.config, f"grid.refine={refine}")
            with h5py.File(self.result) as result:
                masses = case.porosity * np.nan_to_num(result["c"][-1] * result["cell_volume"][-1])
            yield row("sim", refine, masses.reshape(-1, *masses.shape[-2:])[::-1, ::-1], run["seconds"])
        for refine, (masses, seconds) in runs.items():
            yield row("MODFLOW 6", refine, masses, seconds)

    def freyberg(self) -> Iterator[Row]:
        """a steady source for 20 years"""
        yield from self.beside_modflow(aquifers.Freyberg(self.models / "freyberg"), (1, 3, 9))

    def wells(self) -> Iterator[Row]:
        """injection and pumping in three layers with a moving water table"""
        yield from self.beside_modflow(aquifers.ThreeLayers(self.mf6, self.scratch / "layers"), (1, 2, 4))


def main() -> None:
    tables = ["shares", "opendrift", "freyberg", "wells"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sim", default=HERE.parent / "build/bin/sim", help="the program")
    parser.add_argument("--models", type=Path, required=True, help="the folder of the flow models' files")
    parser.add_argument("--mf6", default="mf6", help="MODFLOW 6")
    parser.add_argument("--only", action="append", choices=tables, help="a table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for name in options.only or tables:
            print_table(getattr(bench, name))


if __name__ == "__main__":
    main()
