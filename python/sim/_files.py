"""Opens a result so that it is safe beside runs on other threads, and fails plainly once it is closed."""

import contextlib
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path

import netCDF4
import xarray
from xarray.backends.file_manager import DummyFileManager

from . import _core


class _Lock(threading.local):
    """netCDF4 may share netCDF-C with the library, and that serves one thread at a time."""

    def __init__(self) -> None:
        self._holds: list[_core.FileHold] = []

    def acquire(self, *_: object, **__: object) -> bool:
        self._holds.append(_core.FileHold())
        return True

    def release(self, *_: object) -> None:
        self._holds.pop()

    __enter__ = acquire
    __exit__ = release


_lock = _Lock()
_open_files: "weakref.WeakSet[ResultFile]" = weakref.WeakSet()


def _close(file: netCDF4.Dataset) -> None:
    with _lock:
        if file.isopen():
            file.close()


class ResultFile(DummyFileManager):
    """netCDF-C gives the number of a closed file to the next one, so a stale variable would read that."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _lock:
            self._file = netCDF4.Dataset(path)
        self._closing = weakref.finalize(self, _close, self._file)
        _open_files.add(self)

    def acquire(self, needs_lock: bool = True) -> netCDF4.Dataset:
        if not self._closing.alive:
            raise _core.InputError(
                f"error: the result {self.path.name} has been closed; load what you need before that"
            )
        return self._file

    @contextlib.contextmanager
    def acquire_context(self, needs_lock: bool = True) -> Iterator[netCDF4.Dataset]:
        with _lock:
            yield self.acquire()

    def close(self, needs_lock: bool = True) -> None:
        self._closing()

    def dataset(self, group: str | None = None) -> xarray.Dataset:
        with _lock:
            store = xarray.backends.NetCDF4DataStore(self, group, "r", lock=_lock)
            return xarray.open_dataset(store, decode_timedelta=False, cache=False)


def close_results_of(path: Path) -> None:
    """A run cannot add to a file that is open."""
    for file in list(_open_files):
        if file.path == path.resolve():
            file.close()
