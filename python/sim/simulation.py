"""A simulation that the caller advances."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import readable, view_of
from ._feedback import warn
from ._options import Config, Values, options_for


class Simulation:
    """Has the calls of docs/library.md. Arrays are indexed [z, y, x], and may lie on the host or on the GPU."""

    def __init__(self, config: Config, *, set: Values = None, fields: Values = None, resume: bool = False) -> None:
        self._lock = threading.RLock()
        self._library: _core.Simulation | None = _core.Simulation(options_for(config, set, fields, resume))
        overview = self._library.overview()
        self.device = overview.device
        warn(overview.warnings)

    @contextlib.contextmanager
    def _turn(self) -> Iterator[_core.Simulation]:
        with self._lock:
            if self._library is None:
                raise _core.InputError("error: the simulation has been closed")
            yield self._library

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finishes the output, if that is open, and frees the memory."""
        with self._lock:
            core, self._library = self._library, None
            if core is not None and not core.overview().is_done:
                core.close_output()

    def species(self) -> list[str]:
        with self._turn() as core:
            return core.species()

    def host_fields(self) -> list[str]:
        with self._turn() as core:
            return core.host_fields()

    def units(self, name: str) -> str:
        with self._turn() as core:
            return core.units(name)

    def axes(self) -> list[str]:
        """Returns their names in the grid's order, which is the reverse of an array's."""
        with self._turn() as core:
            return core.axes()

    def shape(self, name: str | None = None) -> tuple[int, ...]:
        """Returns the shape of an array for the cells, or for a species or a field."""
        with self._turn() as core:
            return tuple(reversed(core.shape(name)[: len(core.axes())]))

    def edges(self, axis: int | str) -> NDArray[np.float64]:
        with self._turn() as core:
            return np.array(core.edges(core.axes().index(axis) if isinstance(axis, str) else axis))

    def time(self) -> float:
        with self._turn() as core:
            return core.time()

    def start_time(self) -> float:
        with self._turn() as core:
            return core.start_time()

    def end_time(self) -> float:
        with self._turn() as core:
            return core.end_time()

    def advance_to(self, time: float) -> None:
        """After Ctrl-C, the simulation stands at the end of a step, and may go on."""
        with self._turn() as core:
            core.advance_to(time)

    def read(self, species: str, out: Any = None) -> Any:
        """Returns the values, with NaN on land, in a new NumPy array or in `out`."""
        out = np.empty(self.shape(species)) if out is None else out
        with self._turn() as core:
            core.read(species, view_of(out, to_write=True))
        return out

    def _filling(self, name: str, values: Any) -> Any:
        return np.full(self.shape(name), values, float) if np.isscalar(values) else readable(values)

    def write(self, species: str, values: Any) -> None:
        array = self._filling(species, values)
        with self._turn() as core:
            core.write(species, view_of(array))

    def feed(self, field: str, values: Any) -> None:
        array = self._filling(field, values)
        with self._turn() as core:
            core.feed(field, view_of(array))

    def parameter(self, name: str) -> float:
        with self._turn() as core:
            return core.parameter(name)

    def set_parameter(self, name: str, value: float) -> None:
        with self._turn() as core:
            core.set_parameter(name, value)

    def budget(self, species: str) -> dict[str, float]:
        with self._turn() as core:
            return core.budget(species)

    def open_output(self, overwrite: bool = False) -> None:
        with self._turn() as core:
            core.open_output(overwrite)

    def close_output(self) -> None:
        with self._turn() as core:
            core.close_output()
