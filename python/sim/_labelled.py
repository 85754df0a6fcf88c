"""Describes xarray's data to the library as a NetCDF file would, and reads it a block at a time."""

from typing import Any

import numpy as np
import xarray

from . import _core

_SECONDS = "seconds since 1970-01-01"


def _is_a_time(variable: xarray.Variable) -> bool:
    return variable.dtype.kind == "M" or (variable.dtype == object and hasattr(variable.values.flat[0], "calendar"))


def _attributes(variable: xarray.Variable) -> dict[str, Any]:
    """xarray moves some attributes into the encoding, and unpacks the values but not their valid range."""
    encoding = variable.encoding
    attributes = {key: encoding[key] for key in ("grid_mapping", "bounds") if key in encoding}
    attributes.update(variable.attrs)
    for key in ("valid_min", "valid_max", "valid_range"):
        if key in attributes and np.asarray(attributes[key]).dtype.kind in "iu":
            half = {"valid_min": -0.5, "valid_max": 0.5, "valid_range": np.array([-0.5, 0.5])}[key]
            packed = np.asarray(attributes[key]) + half
            attributes[key] = packed * encoding.get("scale_factor", 1) + encoding.get("add_offset", 0)
    return attributes


def _described(name: str, variable: xarray.Variable, attributes: dict[str, Any], whole: bool) -> _core.LabelledVariable:
    values = variable.values if whole else np.empty(0)
    if whole and variable.dtype.kind == "m":
        values, attributes["units"] = values / np.timedelta64(1, "s"), "s"
    elif whole and _is_a_time(variable):
        values, attributes["units"], attributes["calendar"] = xarray.coding.times.encode_cf_datetime(values, _SECONDS)
    return _core.LabelledVariable(
        name,
        [(str(dimension), size) for dimension, size in variable.sizes.items()],
        {key: value for key, value in attributes.items() if isinstance(value, str) and not key.startswith("_")},
        {
            key: np.ravel(value).astype(float).tolist()
            for key, value in attributes.items()
            if np.asarray(value).dtype.kind in "iuf" and (key == "_FillValue" or not key.startswith("_"))
        },
        np.ravel(values).astype(float).tolist() if np.asarray(values).dtype.kind in "biuf" else [],
        variable.dtype == np.float32,
    )


def add_labelled(options: _core.Options, name: str, data: xarray.DataArray | xarray.Dataset) -> None:
    own = ""
    if isinstance(data, xarray.DataArray):
        own = (
            data.name if isinstance(data.name, str) and data.name and data.name not in data.coords else name + "_values"
        )
        data = data.to_dataset(name=own)
    variables = {str(key): variable for key, variable in data.variables.items()}
    coordinates = {str(key) for key in data.coords}
    bounds = {_attributes(variable).get("bounds") for variable in variables.values()}
    mappings = [key for key in coordinates if {"grid_mapping_name", "crs_wkt"} & variables[key].attrs.keys()]

    described = []
    for key, variable in variables.items():
        attributes = _attributes(variable)
        is_data = key not in coordinates and key not in bounds
        if is_data:
            beside = [each for each in sorted(coordinates) if set(variables[each].dims) <= set(variable.dims)]
            attributes["coordinates"] = " ".join(each for each in beside if each not in (*variable.dims, *mappings))
            if len(mappings) == 1:
                attributes.setdefault("grid_mapping", mappings[0])
        described.append(_described(key, variable, attributes, not is_data and variable.ndim <= 2))

    def read(key: str, start: list[int], count: list[int], into: memoryview) -> None:
        block = variables[key][tuple(slice(first, first + size) for first, size in zip(start, count, strict=True))]
        # This thread has the lock on netCDF-C, for which Dask's threads would wait.
        np.frombuffer(into)[:] = np.ravel(block.compute(scheduler="synchronous").values)

    options.add_data(name, described, own, read)
