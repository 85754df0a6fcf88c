"""A result, as xarray's datasets."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import netCDF4
import numpy as np
import xarray

from . import _core
from ._files import ResultFile

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
            self._file = ResultFile(self.path)
        except OSError as error:
            raise _core.InputError(f"error: cannot open {path}: {error.strerror}") from None
        with self._file.acquire_context() as file:
            if "format_version" not in file.ncattrs() or not ("budget" in file.groups or "direction" in file.ncattrs()):
                raise _core.InputError(f"error: cannot open {path}: it is no result of sim")
            self.config: str = file.config
            self.species: list[str] = list(file["budget"].groups) if "budget" in file.groups else []
        self.fields = self._file.dataset()
        self._main = self.species or [str(name) for name, each in self.fields.items() if each.attrs.get("is_shown")]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {size}" for name, size in self.fields.sizes.items())
        return f"<sim.Result {self.fields.attrs['title']!r} of {', '.join(self._main)} ({sizes})>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def _need_series(self) -> None:
        if not self.species:
            raise _core.InputError("error: a backward run has only maps, which are in `fields`")

    def _sampled(self, name: str, dimensions: list[str]) -> xarray.Dataset:
        with self._file.acquire_context() as file:
            if name not in file.groups:
                return xarray.Dataset()
            if not self.species:
                return xarray.Dataset(coords={dimensions[0]: list(file[name].groups)})
            return _stacked(file[name], dimensions).assign_coords(time=self._file.dataset(name).time.load())

    @functools.cached_property
    def probes(self) -> xarray.Dataset:
        """Has a variable for each species, by probe and time. Each probe has its coordinates."""
        probes = self._sampled("probes", ["probe"])
        with self._file.acquire_context() as file:
            places = [group.__dict__ for group in file["probes"].groups.values()] if probes.sizes else [{}]
        return probes.assign_coords({axis: ("probe", [place[axis] for place in places]) for axis in places[0]})

    @functools.cached_property
    def regions(self) -> xarray.Dataset:
        """Has `mass`, `mean`, `max` and `area_above`, by region, species and time, and each species' units."""
        regions = self._sampled("regions", ["region", "species"])
        with self._file.acquire_context() as file:
            for series, name in (("mean", "units"), ("mass", "mass_units")) if regions else ():
                first = next(iter(file["regions"].groups.values()))
                regions.coords[name] = ("species", [first[each][series].units for each in self.species])
        return regions

    @functools.cached_property
    def budget(self) -> xarray.Dataset:
        """Has a variable for each term, by species and time. The coordinate `units` has those of each species."""
        self._need_series()
        with self._file.acquire_context() as file:
            units = [group["mass"].units for group in file["budget"].groups.values()]
            return _stacked(file["budget"], ["species"]).assign_coords(time=self.fields.time, units=("species", units))

    @functools.cached_property
    def observations(self) -> dict[str, xarray.Dataset]:
        """Has `measured` and `modelled` by observation, with `bias` and `rmse`, for each species that was measured."""
        with self._file.acquire_context() as file:
            names = list(file["observations"].groups) if "observations" in file.groups else []
        return {name: self._file.dataset(f"observations/{name}").set_coords(["time", "probe"]).load() for name in names}

    def thresholds(self, species: str) -> list[float]:
        return [float(each) for each in np.ravel(self.fields.attrs.get(f"thresholds_of_{species}", []))]

    def plot(self, name: str | None = None, *, log: bool | None = None, **where: Any) -> "Figure":
        """Draws a species, a formula or a statistic. `where` picks by coordinates, as in `time=600` or `z=-2`."""
        from ._plots import plot

        return plot(self, name or self._main[0], log, where)

    def plot_probes(self, species: str | None = None) -> "Figure":
        """Draws the series of the probes, against the thresholds and the observations."""
        from ._plots import plot_probes

        self._need_series()
        return plot_probes(self, species or self.species[0])

    def report(self, path: str | os.PathLike[str] | None = None, *, estimate_error: bool = True) -> Path:
        """Writes one HTML page, by default `report.html`. The estimate of the error runs the config on three grids."""
        from ._report import write_report

        self._need_series()
        return write_report(self, Path(path or "report.html"), estimate_error, self._options)


def open(path: str | os.PathLike[str]) -> Result:
    """Opens the result of a run or a sweep."""
    return Result(path)
