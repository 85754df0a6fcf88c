"""The Basic Model Interface of CSDMS."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import InputError
from .simulation import Simulation

Array: TypeAlias = NDArray[Any]


class Bmi:
    """The variables are the species, and the fields with `host = true`. Grid 0 has a node in the centre of each cell.

    A field on faces has a grid of its own, whose number is one more than that of its axis.
    """

    def initialize(self, config_file: str | os.PathLike[str]) -> None:
        self._run = run = Simulation(config_file)
        self._values = {name: run.read(name).ravel() for name in run.species()}
        self._values |= {name: np.full(np.prod(run.shape(name)), np.nan) for name in run.host_fields()}
        self._passed = {name: values.copy() for name, values in self._values.items()}

    def _pass_changes(self) -> None:
        """A caller may have written through `get_value_ptr`."""
        for name, values in self._values.items():
            if not np.array_equal(values, self._passed[name], equal_nan=True):
                give = self._run.write if name in self._run.species() else self._run.feed
                give(name, values.reshape(self._run.shape(name)))
                self._passed[name][:] = values

    def update(self) -> None:
        end = self.get_end_time()
        time = self.get_current_time() + self.get_time_step()
        self.update_until(end if time > end - 1e-6 * self.get_time_step() else time)

    def update_until(self, time: float) -> None:
        self._pass_changes()
        self._run.advance_to(time)
        for name in self._run.species():
            self._run.read(name, self._values[name].reshape(self._run.shape()))
            self._passed[name][:] = self._values[name]

    def finalize(self) -> None:
        self._run.close()

    def get_component_name(self) -> str:
        return "sim"

    def get_input_var_names(self) -> tuple[str, ...]:
        return tuple(self._values)

    def get_output_var_names(self) -> tuple[str, ...]:
        return tuple(self._run.species())

    def get_input_item_count(self) -> int:
        return len(self.get_input_var_names())

    def get_output_item_count(self) -> int:
        return len(self.get_output_var_names())

    def get_var_grid(self, name: str) -> int:
        longer = np.flatnonzero(np.subtract(self._run.shape(name), self._run.shape())[::-1])
        return int(longer[0]) + 1 if longer.size else 0

    def get_var_type(self, name: str) -> str:
        return str(self.get_value_ptr(name).dtype)

    def get_var_units(self, name: str) -> str:
        return self._run.units(name) or "1"

    def get_var_itemsize(self, name: str) -> int:
        return int(self.get_value_ptr(name).itemsize)

    def get_var_nbytes(self, name: str) -> int:
        return int(self.get_value_ptr(name).nbytes)

    def get_var_location(self, name: str) -> str:
        return "node"

    def get_current_time(self) -> float:
        return self._run.time()

    def get_start_time(self) -> float:
        return self._run.start_time()

    def get_end_time(self) -> float:
        return self._run.end_time()

    def get_time_units(self) -> str:
        return "s"

    def get_time_step(self) -> float:
        """Returns how far `update` goes, which is a hundredth of the run. The simulation chooses its own steps."""
        return (self.get_end_time() - self.get_start_time()) / 100

    def get_value_ptr(self, name: str) -> Array:
        if name not in self._values:
            raise InputError(f"error: there is no variable '{name}'; there are {', '.join(self._values)}")
        return np.asarray(self._values[name])

    def get_value(self, name: str, dest: Array) -> Array:
        dest.flat[:] = self.get_value_ptr(name).reshape(dest.size)
        return dest

    def get_value_at_indices(self, name: str, dest: Array, inds: Array) -> Array:
        dest[:] = self.get_value_ptr(name)[inds]
        return dest

    def set_value(self, name: str, src: Array) -> None:
        self.get_value_ptr(name)[:] = np.ravel(src)

    def set_value_at_indices(self, name: str, inds: Array, src: Array) -> None:
        self.get_value_ptr(name)[inds] = src

    def _nodes(self, grid: int, axis: int) -> Array:
        edges = self._run.edges(axis)
        return edges if grid == axis + 1 else (edges[1:] + edges[:-1]) / 2

    def _by_axis(self, grid: int) -> list[Array]:
        return [self._nodes(grid, axis) for axis in reversed(range(self.get_grid_rank(grid)))]

    def get_grid_type(self, grid: int) -> str:
        gaps = [np.diff(nodes) for nodes in self._by_axis(grid)]
        is_even = all(each.size and np.allclose(each, each[0], rtol=1e-9, atol=0) for each in gaps)
        return "uniform_rectilinear" if is_even else "rectilinear"

    def get_grid_rank(self, grid: int) -> int:
        return len(self._run.axes())

    def get_grid_size(self, grid: int) -> int:
        return int(np.prod([nodes.size for nodes in self._by_axis(grid)]))

    def get_grid_node_count(self, grid: int) -> int:
        return self.get_grid_size(grid)

    def get_grid_shape(self, grid: int, shape: Array) -> Array:
        shape[:] = [nodes.size for nodes in self._by_axis(grid)]
        return shape

    def get_grid_spacing(self, grid: int, spacing: Array) -> Array:
        spacing[:] = [nodes[1] - nodes[0] for nodes in self._by_axis(grid)]
        return spacing

    def get_grid_origin(self, grid: int, origin: Array) -> Array:
        origin[:] = [nodes[0] for nodes in self._by_axis(grid)]
        return origin

    def get_grid_x(self, grid: int, x: Array) -> Array:
        x[:] = self._nodes(grid, 0)
        return x

    def get_grid_y(self, grid: int, y: Array) -> Array:
        y[:] = self._nodes(grid, 1)
        return y

    def get_grid_z(self, grid: int, z: Array) -> Array:
        z[:] = self._nodes(grid, 2)
        return z

    def _for_meshes(self, *_: object) -> Any:
        raise NotImplementedError("this call is for unstructured grids")

    get_grid_edge_count = get_grid_face_count = get_grid_edge_nodes = _for_meshes
    get_grid_face_edges = get_grid_face_nodes = get_grid_nodes_per_face = _for_meshes
