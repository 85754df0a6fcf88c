"""Measures the workloads of this folder beside their peers, and prints the tables of docs/performance.md."""

import argparse
import csv
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from mechanism import Mechanism

HERE = Path(__file__).resolve().parent
WORKLOADS = {"gpu": ["heat2d", "gray_scott", "plankton", "heat3d", "plume3d", "coast"], "cpu": ["heat2d", "gray_scott"]}
PEERS = {"gpu": {"JAX": "jax", "torch.compile": "torch"}, "cpu": {"Devito": "devito", "py-pde": "py_pde"}}
TABLES = {"cpu": ["everyday", "plume", "peers", "strategies", "ranks", "nonlinear", "footprints"]}
TABLES["gpu"] = [
    *TABLES["cpu"],
    "everyday_peers",
    "limits",
    "scaling",
    "cases",
    "chemistry",
    "plugins",
    "sweep",
    "view",
]
TABLES["cpu"] += ["mechanism", "threads", "jax", "earlier"]
STIFF_PEERS = ["Kvaerno3", "Kvaerno4", "Kvaerno5"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n"]
LINK_SPEED, LINK_LATENCY = 25e9, 5e-6  # what the scaling model assumes of each GPU's link, in bytes/s and s
DEFAULTS = ("run.precision=double", "time.splitting=symmetric", "reaction.integrator=auto")
NO_FILES = "output={ species = [], checkpoint_every = 'never' }"
NO_CHECKPOINTS = "output.checkpoint_every=never"
Summary = dict[str, Any]
Row = list[str]


def grid_of(*counts: int) -> list[str]:
    return [f"grid.{axis}={{ range = [0, {n}], cells = {n} }}" for axis, n in zip("xyz", counts, strict=False)]


ON_TWO_CORES = {
    "heat2d": ["time.duration=240"],
    "gray_scott": ["time.duration=96"],
    "plankton": [*grid_of(2048, 2048), "time.duration=24"],
    "plume3d": [*grid_of(256, 256, 256), "time.duration=16"],
}


def cells_of(*counts: int) -> list[str]:
    return [f"grid.{axis}.cells={n}" for axis, n in zip("xyz", counts, strict=False)]


# The workloads with default settings, and the smaller grids that they have on the CPU.
EVERYDAY = {
    "everyday/tidal_bay": cells_of(1200, 600),
    "everyday/slick": ["grid.refine=24"],
    "everyday/bloom": cells_of(1024, 1024),
    "everyday/aquifer": cells_of(128, 64, 32),
    "everyday/estuary": cells_of(256, 128, 32),
    "everyday/stack": cells_of(64, 32, 32),
    "gray_scott": [*grid_of(2048, 2048), "time.duration=96"],
}
# A GPU takes these with default settings too. The last two need the folder of flow models.
MORE_ON_A_GPU = ["plankton", "coast", "plume3d", "everyday/croco", "saprc99"]
# The linear workloads, and a place downstream of their sources.
DOWNSTREAM: dict[str, list[float]] = {
    "everyday/tidal_bay": [5500, 3200],
    "everyday/slick": [-125.15, 48.1],
    "everyday/aquifer": [110, 100, 25],
    "everyday/estuary": [12000, 5000, -8],
}
# The kernels to profile, how many of their launches to pass over, and how many to take.
PROFILED = {
    "everyday/slick": ("sim_fused", 60, 1),
    "everyday/aquifer": ("sim_fused", 60, 2),
    "everyday/estuary": ("sim_fused", 60, 1),
    "saprc99": ("sim_react", 0, 1),
}
UNITS = {
    "main memory": "dram__throughput.avg.pct_of_peak_sustained_elapsed",
    "shared memory and L1": "l1tex__data_pipe_lsu_wavefronts.avg.pct_of_peak_sustained_elapsed",
    "issue slots": "smsp__issue_active.avg.pct_of_peak_sustained_elapsed",
    "FP64": "sm__inst_executed_pipe_fp64.avg.pct_of_peak_sustained_elapsed",
    "warps": "sm__warps_active.avg.pct_of_peak_sustained_elapsed",
}
SAPRC = [
    "grid.x.cells=131072",
    "time={ start = '12 h', duration = '1 h', step = 600 }",
    "species.NO.initial=2.4476e12 * (0.8 + 0.4 * random())",
    "reaction={ relative_tolerance = 1e-3, absolute_tolerance = 1 }",
    NO_FILES,
]


def billions(rate: float) -> str:
    return f"{rate / 1e9:,.0f}" if rate >= 1e11 else f"{rate / 1e9:.3g}"


def until_closed(run: Summary) -> float:
    """The seconds of the steps, and of the last record on its way to the file."""
    return float(run["stepping_seconds"] + run["closing_seconds"])


def middle_of(runs: Iterable[Summary]) -> Summary:
    """Of three runs, the one that is neither the fastest nor the slowest."""
    return sorted(runs, key=lambda run: run["stepping_seconds"])[1]


def seconds_a_step(run: Summary) -> float:
    return float(run["stepping_seconds"] / run["steps"])


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.program, self.device, self.data, self.scratch = options.sim, options.device, options.data, scratch
        self.models, self.earlier_program, self.result = options.models, options.earlier, scratch / "result.h5"
        self.workloads = [name for name in WORKLOADS[self.device] if name != "coast" or self.data]

    def call(
        self, workload: str, settings: Iterable[str], *words: str, cache: str = "cache", ranks: int = 1
    ) -> Summary:
        launcher = [*MPIRUN, str(ranks)] if ranks > 1 else []
        self.launch(launcher, workload, settings, words, cache).check_returncode()
        return dict(json.loads((self.scratch / "summary.json").read_text()))

    def launch(
        self, launcher: list[str], workload: str, settings: Iterable[str], words: tuple[str, ...], cache: str
    ) -> subprocess.CompletedProcess[bytes]:
        settings = [f"run.device={self.device}", *settings]
        if workload == "coast":
            settings += ["species.oil.background=0"]  # the default, said aloud to spare a warning
            settings += [f"fields.{name}.file={self.data.resolve() / 'wa_RTOFS_global.nc'}" for name in "uv"]
        if workload == "everyday/slick":
            settings += [f"fields.{name}.file={self.data.resolve() / 'gridded_current.nc'}" for name in "uv"]
        if workload == "everyday/croco":
            settings += [f"flow.file={self.models.resolve() / 'CROCO_idealized.nc'}"]
        config = HERE / f"{workload}.toml"
        if workload == "saprc99":
            config, settings = self.models / "kpp/saprc99_by_hand.toml", SAPRC + settings
        summary = self.scratch / "summary.json"
        self.result.unlink(missing_ok=True)
        command = [*launcher, self.program, *words, "--config", config, "--quiet", "--summary", summary]
        command += [*(word for setting in settings for word in ("--set", setting))]
        command += [] if "compare" in words else ["--output", self.result]
        # CUDA keeps compiled code too, which would flatter a cold start.
        caches = {name: str(self.scratch / cache) for name in ("SIM_CACHE_DIR", "CUDA_CACHE_PATH")}
        return subprocess.run(command, check=False, env={**os.environ, **caches})

    def typical(self, workload: str, *settings: str, view: bool = False, ranks: int = 1) -> Summary:
        """The middle one of three runs."""
        return middle_of(self.call(workload, settings, *["--view"] * view, ranks=ranks) for _ in range(3))

    def last_record(self) -> np.ndarray:
        """Of every species; in a sweep, of the last member."""
        with h5py.File(self.result) as result:
            member = (-1,) if "member" in result else ()
            return np.stack([result[name][(*member, -1)] for name in result["budget"]])

    def cells(self, species: list[str], record: int) -> np.ndarray:
        """A row of values for each cell."""
        with h5py.File(self.result) as result:
            return np.stack([result[name][record].ravel() for name in species], axis=1)

    def everyday(self) -> Iterator[Row]:
        """default settings; the share is that of a copy's speed, for one read and one write of each species a step"""
        yield ["workload", "fluid cells", "steps", "seconds", "million cell-steps a second", "share", "first start"]
        copy = self.call("heat2d", grid_of(64, 64), "compare", "--vary", "run.strategy=global")["copy_bytes_per_second"]
        needs = {"everyday/slick": self.data, "coast": self.data, "everyday/croco": self.models, "saprc99": self.models}
        for workload in [*EVERYDAY, *(MORE_ON_A_GPU if self.device == "gpu" else [])]:
            if not needs.get(workload, True):
                continue
            settings = [*DEFAULTS, *(EVERYDAY[workload] if self.device == "cpu" else []), NO_CHECKPOINTS]
            runs = [self.call(workload, settings, cache=f"{Path(workload).name}-defaults") for _ in range(3)]
            run = middle_of(runs)
            rate, start = run["cell_steps_per_second"], runs[0]["startup_seconds"] - runs[0]["device_seconds"]
            share = rate * 2 * len(run["budget"]) * 8 / copy
            figures = [f"{run['stepping_seconds']:.2f}", f"{rate / 1e6:,.1f}", f"{share:.1%}", f"{start:.1f}"]
            yield [Path(workload).name, f"{run['cells']:,}", f"{run['steps']:,}", *figures]

    def earlier(self) -> Iterator[Row]:
        """million cell-steps a second with default settings, in runs that take turns with those of an earlier build"""
        yield ["workload", "sim", "the earlier build", "ratio"]
        present = self.program
        for workload, smaller in EVERYDAY.items():
            if workload == "everyday/slick" and not self.data:
                continue
            runs: dict[str, list[Summary]] = {present: [], self.earlier_program: []}
            for program in [self.earlier_program, present] * 3:
                self.program = program
                runs[program].append(self.call(workload, [*DEFAULTS, *smaller, NO_CHECKPOINTS]))
            new, old = (middle_of(each)["cell_steps_per_second"] / 1e6 for each in runs.values())
            yield [Path(workload).name, f"{new:.3g}", f"{old:.3g}", f"{new / old:.1f}"]

    def jax(self) -> Iterator[Row]:
        """G cell-steps/s in single precision on 2048² cells; the peer is timed once it has matched sim's fields"""
        yield ["workload", "sim", "JAX", "sim / peer", "largest difference"]
        ours = self.typical("plankton", *grid_of(2048, 2048), "time.duration=240")
        self.call("plankton", [*grid_of(2048, 2048), "time.duration=48", "output={}"])
        yield self.beside_peers("plankton", ours, peers=["jax"])

    def plume(self) -> Iterator[Row]:
        """one release in a sea of two sizes, with cells of 50 m"""
        yield ["cells", "steps", "seconds of stepping", "seconds to start", "peak"]
        for cells in (600, 2400):
            grid = [f"grid.{axis}={{ range = [0, {50 * cells}], cells = {cells} }}" for axis in "xy"]
            run = self.typical("release", *grid)
            seconds = (f"{run[part]:.2f}" for part in ("stepping_seconds", "startup_seconds"))
            yield [f"{cells}²", f"{run['steps']:,}", *seconds, f"{np.nanmax(self.last_record()):.6g}"]

    def footprints(self) -> Iterator[Row]:
        """seconds of the whole process with default settings, and their ratio to those of the forward run"""
        yield ["workload", "forward run", "footprint of one probe", "of eight"]
        for workload, (x, *others) in DOWNSTREAM.items():
            if workload == "everyday/slick" and not self.data:
                continue
            seconds = []
            for count, words in ((1, []), (1, ["footprint"]), (8, ["footprint"])):
                probes = (f"{{ name = 'p{n}', at = {[x + n * abs(x) / 1e4, *others]} }}" for n in range(count))
                settings = [*(EVERYDAY[workload] if self.device == "cpu" else []), NO_CHECKPOINTS]
                settings += [f"probes=[{', '.join(probes)}]", "output.statistics=[]"]
                if workload == "everyday/estuary":  # a footprint stands for a release, which takes shorter steps
                    settings += ["sources=[{ species = 'silt', at = [10000, 5000, -8], amount = '1000 t' }]"]
                for _ in range(2 if count == 1 else 1):  # the first compiles
                    start = time.perf_counter()
                    self.call(workload, settings, *words)
                seconds.append(time.perf_counter() - start)
            figures = (f"{each:.1f} ({each / seconds[0]:.1f})" for each in seconds[1:])
            yield [Path(workload).name, f"{seconds[0]:.1f}", *figures]

    def threads(self) -> Iterator[Row]:
        """million cell-steps a second with default settings, and the ratio to one thread, from one run each"""
        cores = len(os.sched_getaffinity(0))
        counts = sorted({1, min(4, cores), cores})
        yield ["workload", *(f"{count} threads" for count in counts)]
        for workload in ("everyday/tidal_bay", "everyday/bloom", "everyday/aquifer", "everyday/stack", "gray_scott"):
            settings = [*DEFAULTS, *EVERYDAY[workload], NO_CHECKPOINTS]
            rates = [self.call(workload, [*settings, f"run.threads={n}"])["cell_steps_per_second"] for n in counts]
            yield [Path(workload).name, *(f"{rate / 1e6:,.1f} ({rate / rates[0]:.1f})" for rate in rates)]

    def limits(self) -> Iterator[Row]:
        """per cent of each unit's peak in the longest kernels under default settings, from Nsight Compute"""
        yield ["workload", "kernel", "registers", "µs", *UNITS]
        log = self.scratch / "ncu.csv"
        metrics = ["launch__registers_per_thread", "gpu__time_duration.sum", *UNITS.values()]
        for workload, (kernels, skipped, count) in PROFILED.items():
            profiler = ["ncu", "--csv", "--page=raw", "--print-units=base", "--clock-control=none", "--kill=yes"]
            profiler += [f"--log-file={log}", f"--metrics={','.join(metrics)}", f"--kernel-name=regex:{kernels}"]
            profiler += [f"--launch-skip={skipped}", f"--launch-count={count}"]
            settings = [*DEFAULTS, "run.launch=async", "run.strategy=fused"]
            self.call(workload, settings, cache="profiled")  # the shapes are timed without the profiler
            self.launch(profiler, workload, settings, (), "profiled")
            table = csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"'))
            for kernel in list(table)[1:]:  # the first row has the units
                registers, nanoseconds, *shares = (float(kernel[name].replace(",", "")) for name in metrics)
                figures = (f"{figure:,.0f}" for figure in (registers, nanoseconds / 1e3, *shares))
                yield [Path(workload).name, kernel["Kernel Name"].split("(")[0], *figures]

    def peers(self) -> Iterator[Row]:
        """G cell-steps/s in single precision; a peer is timed once it has matched sim's fields"""
        yield ["workload", "sim", *PEERS[self.device], "sim / best peer", "largest difference"]
        for workload in self.workloads:
            ours = self.typical(workload, *(["time.duration=240"] if self.device == "cpu" else []))
            if workload == "coast":
                yield [workload, billions(ours["cell_steps_per_second"]), "", "", "", ""]
                continue
            self.call(workload, ["time.duration=48", "output={}"])
            yield self.beside_peers(workload, ours)

    def beside_peers(self, workload: str, ours: Summary, step: float = 1, peers: Iterable[str] = ()) -> Row:
        """The peers start from the present result."""
        theirs = []
        for peer in peers or PEERS[self.device].values():
            command = [sys.executable, str(HERE / f"peers/with_{peer}.py"), workload, str(self.result), str(step)]
            theirs.append(json.loads(subprocess.check_output(command).splitlines()[-1]))
        rates = [ours["cell_steps_per_second"], *(peer["rate"] for peer in theirs)]
        difference = max(peer["difference"] for peer in theirs)
        return [workload, *map(billions, rates), f"{rates[0] / max(rates[1:]):.1f}", f"{difference:.0e}"]

    def everyday_peers(self) -> Iterator[Row]:
        """G cell-steps/s with default settings; a peer is timed once it has matched sim's fields"""
        yield ["workload", "sim", *PEERS[self.device], "sim / best peer", "difference"]
        for name, seconds in (("tidal_bay", 2400), ("bloom", 36_000)):
            ours = self.typical(f"everyday/{name}")
            step = seconds / ours["steps"]
            self.call(f"everyday/{name}", [f"time.step={step}", f"time.duration={48 * step}", "output={}"])
            yield self.beside_peers(name, ours, step)

    def strategies(self) -> Iterator[Row]:
        """G cell-steps/s from sim compare"""
        names = ["texture", "global", "shared", "fused"] if self.device == "gpu" else ["global", "fused"]
        yield ["workload", *names, "largest difference"]
        for workload in self.workloads:
            vary = ["--vary", "run.strategy=" + ",".join(names)]
            runs = self.call(workload, [] if workload == "coast" else ["time.duration=240"], "compare", *vary)["runs"]
            rates = [billions(run["cell_steps_per_second"]) for run in runs]
            yield [workload, *rates, f"{max(run['difference'] for run in runs):g}"]

    def nonlinear(self) -> Iterator[Row]:
        """million cell-steps a second with default settings; py-pde is timed once it has matched sim's fields"""
        yield ["workload", "sim", "its linear twin", "share of that", "py-pde", "sim / py-pde", "difference"]
        twins = {"porous": "species.u.diffusivity=3.8", "keller_segel": "species.n.drift=[0.1, 0.1]"}
        for workload, twin in twins.items():
            size = [NO_CHECKPOINTS, *(grid_of(1024, 1024) if self.device == "cpu" else [])]
            ours, linear = (self.typical(workload, *size, *more)["cell_steps_per_second"] for more in ([], [twin]))
            row = [workload, f"{ours / 1e6:,.0f}", f"{linear / 1e6:,.0f}", f"{ours / linear:.0%}"]
            if self.device == "gpu":
                yield [*row, "", "", ""]
                continue
            steps = self.call(workload, ["output={}", *size])["steps"]
            command = [sys.executable, str(HERE / "peers/nonlinear_py_pde.py"), workload, str(self.result), str(steps)]
            peer = json.loads(subprocess.check_output(command).splitlines()[-1])
            yield [*row, f"{peer['rate'] / 1e6:,.1f}", f"{ours / peer['rate']:.1f}", f"{peer['difference']:.0e}"]

    def chemistry(self) -> Iterator[Row]:
        """smog in double precision; errors are the largest relative ones in 16 cells, from scipy's Radau"""
        yield ["solver", "tolerance", "error", "seconds"]
        mechanism = Mechanism(HERE / "smog.toml")

        arrays = self.scratch / "smog.npz"
        for integrator in ("rosenbrock", "auto"):
            self.call("smog", [f"reaction.integrator={integrator}", "output={}"])
            if not arrays.exists():
                first = self.cells(mechanism.species, 0)
                exact = np.array([mechanism.reference(start) for start in first[:16]])
                np.savez(arrays, first=first, exact=exact)
            error = mechanism.error(self.cells(mechanism.species, -1)[:16], exact)
            seconds = self.typical("smog", f"reaction.integrator={integrator}")["stepping_seconds"]
            yield [f"sim, `{integrator}`", "1e-04", f"{error:.1e}", f"{seconds:.3g}"]
        for solver in STIFF_PEERS:
            files = [HERE / "peers/with_diffrax.py", HERE / "smog.toml", arrays]
            command = [sys.executable, *map(str, files), solver, "1e-4"]
            run = json.loads(subprocess.check_output(command).splitlines()[-1])
            yield [f"diffrax, {solver}", f"{run['tolerance']:.0e}", f"{run['error']:.1e}", f"{run['seconds']:.3g}"]

    def mechanism(self) -> Iterator[Row]:
        """SAPRC-99 at noon on one core; errors are the largest relative ones in 4 cells, from scipy's Radau"""
        yield ["solver", "cell-steps a second", "error"]
        config = self.models / "kpp/saprc99_by_hand.toml"
        formulas = [reaction["constant"] for reaction in tomllib.loads(config.read_text())["reactions"]]
        names = [f"k{n}" for n in range(len(formulas))]
        settings = ["grid.x.cells=4096", "parameters.SUN=1", "run.threads=1", "output={}"]
        table = ", ".join(f"{name}.initial = {json.dumps(text)}" for name, text in zip(names, formulas, strict=True))
        self.call("saprc99", [*settings, "reactions=[]", f"species={{ {table} }}"])
        constants = self.cells(names, 0)[0]
        mechanism = Mechanism(config, constants.tolist(), 3600)

        ours = self.typical("saprc99", *settings)
        first = self.cells(mechanism.species, 0)
        exact = np.array([mechanism.reference(start, 1) for start in first[:4]])
        error = mechanism.error(self.cells(mechanism.species, -1)[:4], exact, 1)
        yield ["sim", f"{ours['cell_steps_per_second']:,.0f}", f"{error:.1e}"]
        arrays = self.scratch / "saprc99.npz"
        np.savez(arrays, first=first, exact=exact, constants=constants, duration=mechanism.duration)
        run = json.loads(subprocess.check_output([sys.executable, HERE / "peers/with_micm.py", config, arrays]))
        yield ["MICM", f"{ours['cells'] * ours['steps'] / run['seconds']:,.0f}", f"{run['error']:.1e}"]

    def plugins(self) -> Iterator[Row]:
        """G cell-steps/s with the files of mc and explicit built outside the tree"""
        yield ["workload", "built in", "from a plug-in"]
        plugin, builder = self.scratch / "outside.so", Path(self.program).with_name("sim-module")
        files = [HERE.parent / "modules" / name for name in ("advection/mc.cu", "diffusion/explicit.cu")]
        subprocess.run([builder, *files, "--output", plugin], check=True)
        for workload in ("heat2d", "plankton", "plume3d"):
            runs = (self.typical(workload, f"run.plugins={json.dumps(own)}") for own in ([], [str(plugin)]))
            yield [workload, *(billions(run["cell_steps_per_second"]) for run in runs)]

    def sweep(self) -> Iterator[Row]:
        """stepping seconds of 64 members on 256², once the last has matched its own run"""
        yield ["workload", "steps", "in a row", "as a sweep", "share"]
        for workload, steps, key, values in (
            ("gray_scott", 24_000, "parameters.k", np.linspace(0.055, 0.065, 64)),
            ("plankton", 4_800, "species.P.diffusivity", np.linspace(0.05, 0.15, 64)),
        ):
            settings = [*grid_of(256, 256), f"time.duration={steps}", "output={}"]
            texts = [f"{value:.4f}" for value in values]
            alone = 64 * self.typical(workload, *settings, f"{key}={texts[-1]}")["stepping_seconds"]
            expected = self.last_record()
            sweeps = (self.call(workload, settings, "sweep", "--vary", f"{key}={','.join(texts)}") for _ in range(3))
            together = statistics.median(sweep["stepping_seconds"] for sweep in sweeps)
            np.testing.assert_array_equal(self.last_record(), expected)
            yield [workload, f"{steps:,}", f"{alone:.3g}", f"{together:.3g}", f"{together / alone:.0%}"]

    def ranks(self) -> Iterator[Row]:
        """G cell-steps/s of one process, and of two ranks on the same cores or GPU, once their fields have matched"""
        yield ["workload", "one process", "two ranks", "share"]
        for workload, smaller in ON_TWO_CORES.items():
            size = smaller if self.device == "cpu" else []
            self.call(workload, [*size, "time.duration=16", "output={}"])
            expected = self.last_record()
            self.call(workload, [*size, "time.duration=16", "output={}"], ranks=2)
            np.testing.assert_array_equal(self.last_record(), expected)
            runs = [
                self.call(workload, [*size, NO_FILES], ranks=n) for n in (1, 2) * (7 if size else 3)
            ]  # cores vary more
            one, two = (statistics.median(run["cell_steps_per_second"] for run in runs[n::2]) for n in (0, 1))
            yield [workload, billions(one), billions(two), f"{two / one:.0%}"]

    def halo_of(self, workload: str, width: int, *height: int) -> tuple[float, float]:
        """The bytes and the messages to each neighbour in a step, from a narrower grid that is cut the same way."""
        narrow = 4096
        pair = self.call(workload, [NO_FILES, "time.duration=96", *grid_of(narrow, narrow // 4, *height)], ranks=2)
        return pair["halo_bytes"] / pair["steps"] * width / narrow, pair["halo_exchanges"] / pair["steps"]

    def exchange(self, size: float) -> tuple[float, float]:
        """The seconds of the copies and the transfer, between two slabs that do little but swap so many bytes."""
        bytes_of_a_level = 3 * 4 * (64 + 16)  # three rows of floats, with their padding
        tall = grid_of(64, 16, round(size / bytes_of_a_level))
        pair = self.typical("plume3d", NO_FILES, "time.duration=960", *tall, "run.strategy=fused", ranks=2)
        np.testing.assert_allclose(pair["halo_bytes"] / pair["halo_exchanges"], size, rtol=0.02)
        transfer = pair["halo_seconds"] / pair["halo_exchanges"]
        return pair["stepping_seconds"] / pair["halo_exchanges"] - transfer, transfer

    def scaling(self) -> Iterator[Row]:
        """the model of docs/cluster.md; times are µs a step"""
        yield ["workload", "halo", "copies", "transfer", "GPUs", "part", "as measured", "on an ideal link"]
        for workload, (x, y, *z) in (("plankton", (65536, 65536)), ("plume3d", (4096, 8192, 64))):
            halo, messages = self.halo_of(workload, x, *z)
            copies, transfer = (messages * seconds for seconds in self.exchange(halo / messages))
            wire = 2 * halo / LINK_SPEED + messages * LINK_LATENCY
            exchange = [f"{halo / 2**20:.2f} MiB", f"{1e6 * copies:,.0f}", f"{1e6 * transfer:,.0f}"]
            parts = {
                n: seconds_a_step(self.typical(workload, NO_FILES, "time.duration=96", *grid_of(x, y // n, *z)))
                for n in (8, 64, 512)
            }
            for count, part in parts.items():
                rates = [
                    f"{billions(math.prod([x, y, *z]) / step)} ({8 * parts[8] / count / step:.0%})"
                    for step in (copies + max(part, transfer), max(part, wire))
                ]
                yield [workload, *exchange, str(count), f"{1e6 * part:,.0f}", *rates]

    def disk_speed(self, size: int) -> float:
        """Bytes a second, of plain writes to a new file from more memory than the caches hold."""
        block, path = os.urandom(1 << 28), self.scratch / "plain"
        start = time.perf_counter()
        with path.open("wb", buffering=0) as file:
            written = sum(file.write(block) for _ in range(size // len(block)))
        seconds = time.perf_counter() - start
        path.unlink()
        return written / seconds

    def cases(self) -> Iterator[Row]:
        """small grids, output and the baseline"""
        yield ["case", "figure"]
        for launch in ("sync", "async", "graph"):
            run = self.typical("gray_scott", *grid_of(256, 256), f"run.launch={launch}")
            yield [f"gray_scott on 256², `{launch}`", f"{1e6 * seconds_a_step(run):.2f} µs a step"]

        settings = [*grid_of(2048, 2048), "time.duration=8000", NO_FILES]
        run = self.typical("plankton", *settings)
        quiet = run["cells"] * run["steps"] / until_closed(run)
        yield ["plankton on 2048², no fields written", f"{billions(quiet)} G cell-steps/s"]
        for launch in ("sync", "async"):
            output = ["output={ every = 200, checkpoint_every = 'never' }", f"run.launch={launch}"]
            run = self.typical("plankton", *settings, *output)
            with h5py.File(self.result) as result:
                size = sum(result[name][1:].nbytes for name in "NPZ")
            seconds = until_closed(run)
            share, speed = run["cells"] * run["steps"] / seconds / quiet, size / seconds
            yield [f"with a record every 200 steps, `{launch}`", f"{share:.0%} of that, at {speed / 1e9:.2f} GB/s"]
        self.result.unlink()
        yield [
            "plain writes to the same disk",
            f"{statistics.median(self.disk_speed(size) for _ in range(3)) / 1e9:.2f} GB/s",
        ]

        baseline = self.call("heat2d", ["diffusion.module=row_sweep", "time.duration=48", "run.strategy=texture"])
        yield ["heat2d with `row_sweep`", f"{billions(baseline['cell_steps_per_second'])} G cell-steps/s"]

    def view(self) -> Iterator[Row]:
        """4096² in a window of 1280 by 720"""
        yield ["workload", "G cell-steps/s unwatched", "way", "pictures a second", "share of that rate"]
        for workload, duration in (("gray_scott", 120_000), ("plankton", 12_000)):
            settings = [*grid_of(4096, 4096), f"time.duration={duration}", "graphics={ size = [1280, 720] }"]
            alone = self.typical(workload, *settings)["cell_steps_per_second"]
            for interop in ("true", "false"):
                look = [f"graphics.interop={interop}", "graphics.close_at_end=true"]
                run = self.typical(workload, *settings, *look, view=True)
                pace, share = run["pictures"] / run["stepping_seconds"], run["cell_steps_per_second"] / alone
                yield [
                    workload,
                    billions(alone),
                    "interop" if run["interop"] else "host",
                    f"{pace:.0f}",
                    f"{share:.0%}",
                ]


def print_table(table: Callable[[], Iterator[Row]]) -> None:
    print(f"\n{table.__name__}: {table.__doc__}\n")
    for number, row in enumerate(table()):
        print(f"| {' | '.join(row)} |" + ("\n|" + "---|" * len(row) if number == 0 else ""), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=WORKLOADS)
    parser.add_argument("--sim", default=HERE.parent / "build/bin/sim", help="the program")
    parser.add_argument("--data", type=Path, help="the folder of the currents that coast and slick read")
    parser.add_argument("--models", type=Path, help="the folder of CROCO_idealized.nc and kpp/saprc99_by_hand.toml")
    parser.add_argument("--earlier", help="the program of an earlier commit, to compare with")
    parser.add_argument("--only", action="append", choices={*TABLES["gpu"], *TABLES["cpu"]}, help="a table")
    options = parser.parse_args()
    needs = {"view": os.environ.get("DISPLAY"), "mechanism": options.models, "earlier": options.earlier}
    tables = [name for name in TABLES[options.device] if needs.get(name, True)]
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for name in options.only or tables:
            print_table(getattr(bench, name))


if __name__ == "__main__":
    main()
