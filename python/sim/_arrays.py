"""Points the library at arrays of NumPy, CuPy or PyTorch, wherever they lie."""

from typing import Any

import numpy as np

from ._core import InputError

_FLOATS = ("<f4", "<f8")


def _interface(array: Any) -> dict[str, Any]:
    if not hasattr(array, "__cuda_array_interface__"):
        return dict(array.__array_interface__)
    array.__dlpack__(stream=1)  # makes CUDA's default stream, which the library waits for, wait for the array's
    return dict(array.__cuda_array_interface__)


def readable(values: Any) -> Any:
    """Returns an array that `view_of` can take. One on a GPU stays there."""
    if hasattr(values, "__cuda_array_interface__"):
        return values
    if hasattr(values, "coords"):
        raise InputError(
            "error: the coordinates and the units of a DataArray would be ignored here\n"
            "    give its .values, by [z, y, x] with each axis ascending and in the config's units"
        )
    array = np.asanyarray(values)
    if array.dtype.str not in _FLOATS:
        array = array.astype(float)
    return np.ascontiguousarray(np.ma.filled(array, np.nan))


def view_of(array: Any, to_write: bool = False) -> tuple[int, bool, list[int], int, int]:
    if not isinstance(array, np.ndarray) and not hasattr(array, "__cuda_array_interface__"):
        raise InputError(
            f"error: a {type(array).__name__} cannot be filled in place; give a NumPy array, or one on the GPU"
        )
    interface = _interface(array)
    address, is_read_only = interface["data"]
    if interface["typestr"] not in _FLOATS or len(interface["shape"]) > 3 or (to_write and is_read_only):
        raise InputError(
            "error: an array must hold float32 or float64 on up to three axes, and be writable if it is filled"
        )
    size = int(interface["typestr"][2])
    shape = [*reversed(interface["shape"]), 1, 1, 1][:3]
    strides = [*reversed(interface.get("strides") or ()), 0, 0, 0][:3]
    if interface.get("strides") and any(
        count > 1 and (stride <= 0 or (axis == 0 and stride != size))
        for axis, (count, stride) in enumerate(zip(shape, strides, strict=True))
    ):
        raise InputError("error: the values of a row must follow each other in memory; make the array contiguous")
    return address, size == 8, shape, strides[1] if shape[1] > 1 else 0, strides[2] if shape[2] > 1 else 0
