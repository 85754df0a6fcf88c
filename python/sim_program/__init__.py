"""Starts the programs that lie inside the package `sim`, without the second that it takes to import xarray."""

import os
import signal
import sys
from pathlib import Path


def _start(name: str) -> None:
    program = Path(__file__).parent.parent / "sim/bin" / name
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])


def sim() -> None:
    _start("sim")


def sim_module() -> None:
    _start("sim-module")
