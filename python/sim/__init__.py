"""Simulates how things spread and react in water, air and ground. docs/python.md is the manual."""

from ._backward import Source, footprint, locate
from ._commands import converge, run, sweep
from ._core import InputError, RunError, version
from ._feedback import SimWarning
from ._fit import Fit, fit
from .bmi import Bmi
from .result import Result, open
from .simulation import Simulation

__version__ = version()
__all__ = [
    "Bmi",
    "Fit",
    "InputError",
    "Result",
    "RunError",
    "SimWarning",
    "Simulation",
    "Source",
    "converge",
    "fit",
    "footprint",
    "locate",
    "open",
    "run",
    "sweep",
]
