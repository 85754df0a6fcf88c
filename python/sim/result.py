"""A result, as xarray's datasets."""

import functools
import os
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import netCDF4
import numpy as np
import xarray

from . import _core

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_open_files: "weakref.WeakKeyDictionary[netCDF4.Dataset, Path]" = weakref.WeakKeyDictionary()


def _dataset(group: netCDF4.Dataset) -> xarray.Dataset:
    return xarray.open_dataset(xarray.backends.NetCDF4DataStore(group), decode_timedelta=False, cache=False)


def _stacked(parent: netCDF4.Group, dimensions: list[str]) -> xarray.Dataset:
    """Joins the groups under `parent` along new dimensions. A variable that some of them lack is NaN there."""
    if not dimensions:
        return xarray.Dataset(
            {
                name: (
                    each.dimensions,
                    np.ma.filled(each[:], np.nan),
                    {"long_name": each.long_name, "units": each.units},
                )
                for name, each in parent.variables.items()
            }
        )
    parts = [_stacked(group, dimensions[1:]) for group in parent.groups.values()]
    blanks = {name: xarray.full_like(each, np.nan) for part in parts for name, each in part.items()}
    parts = [xarray.Dataset(blanks | dict(part)) for part in parts]
    joined = xarray.concat(parts, dimensions[0], data_vars="all", combine_attrs="drop_conflicts")
    return joined.assign_coords({dimensions[0]: list(parent.groups)})


class Result:
    """The fields are read when they are used. The series are read whole."""

    def __init__(self, path: str | os.PathLike[str], options: _core.Options | None = None) -> None:
        self.path = Path(path).resolve()
        self._options = options
        try:
            self._file = netCDF4.Dataset(self.path)
        except OSError as error:
            raise _core.InputError(f"error: cannot open {path}: {error.strerror}") from None
        if "format_version" not in self._file.ncattrs() or "budget" not in self._file.groups:
            self._file.close()
            raise _core.InputError(f"error: cannot open {path}: it is no result of sim")
        self.fields = _dataset(self._file)
        self.config: str = self._file.config
        self.species: list[str] = list(self._file["budget"].groups)
        _open_files[self._file] = self.path

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {size}" for name, size in self.fields.sizes.items())
        return f"<sim.Result {self.fields.attrs['title']!r} of {', '.join(self.species)} ({sizes})>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._file.isopen():
            self._file.close()

    def _sampled(self, name: str, dimensions: list[str]) -> xarray.Dataset:
        if name not in self._file.groups:
            return xarray.Dataset()
        return _stacked(self._file[name], dimensions).assign_coords(time=_dataset(self._file[name]).time.load())

    @functools.cached_property
    def probes(self) -> xarray.Dataset:
        """Has a variable for each species, by probe and time. Each probe has its coordinates."""
        probes = self._sampled("probes", ["probe"])
        places = [group.__dict__ for group in self._file["probes"].groups.values()] if probes else [{}]
        return probes.assign_coords({axis: ("probe", [place[axis] for place in places]) for axis in places[0]})

    @functools.cached_property
    def regions(self) -> xarray.Dataset:
        """Has `mass`, `mean`, `max` and `area_above`, by region, species and time."""
        return self._sampled("regions", ["region", "species"])

    @functools.cached_property
    def budget(self) -> xarray.Dataset:
        """Has a variable for each term, by species and time. The coordinate `units` has those of each species."""
        units = [group["mass"].units for group in self._file["budget"].groups.values()]
        return _stacked(self._file["budget"], ["species"]).assign_coords(
            time=self.fields.time, units=("species", units)
        )

    def thresholds(self, species: str) -> list[float]:
        return [float(each) for each in np.ravel(self.fields.attrs.get(f"thresholds_of_{species}", []))]

    def plot(self, name: str | None = None, *, log: bool | None = None, **where: Any) -> "Figure":
        """Draws a species, a formula or a statistic. `where` picks by coordinates, as in `time=600` or `z=-2`."""
        from ._plots import plot

        return plot(self, name or self.species[0], log, where)

    def plot_probes(self, species: str | None = None) -> "Figure":
        """Draws the series of the probes, against the thresholds."""
        from ._plots import plot_probes

        return plot_probes(self, species or self.species[0])

    def report(self, path: str | os.PathLike[str] | None = None, *, estimate_error: bool = True) -> Path:
        """Writes one HTML page, by default `report.html`. The estimate of the error runs the config on three grids."""
        from ._report import write_report

        return write_report(self, Path(path or "report.html"), estimate_error, self._options)


def open(path: str | os.PathLike[str]) -> Result:
    """Opens the result of a run or a sweep."""
    return Result(path)


def close_results_of(path: Path) -> None:
    """A run cannot add to a file that is open."""
    for file, own in list(_open_files.items()):
        if own == path.resolve() and file.isopen():
            file.close()
