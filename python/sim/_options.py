"""Turns Python's values into the library's options."""

import datetime
import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from . import _core
from ._arrays import readable, view_of
from ._labelled import add_labelled

Config = str | os.PathLike[str] | Mapping[str, Any]
Values = Mapping[str, Any] | None


def as_toml(value: Any) -> str:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.char}8[us]").item()
    if isinstance(value, np.ndarray | np.generic | xarray.DataArray):
        return as_toml(list(np.asarray(value)) if value.ndim else value.item())
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_assignments(value)) + " }"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return f'"{value.total_seconds()} s"'
    if isinstance(value, str | os.PathLike):
        return json.dumps(os.fspath(value), ensure_ascii=False).replace("\x7f", r"\u007f")
    if isinstance(value, bool | int | float):
        return repr(value).lower()
    raise _core.InputError(f"error: a config cannot hold {value!r}, which is a {type(value).__name__}")


def as_listed(value: Any) -> str:
    """A sweep is labelled with these, so a text has no quotes unless it would be taken for something else."""
    try:
        tomllib.loads(f"value = {value if isinstance(value, str) else 0}")
    except tomllib.TOMLDecodeError:
        return str(value)
    return as_toml(value)


def _key(name: Any) -> str:
    return name if isinstance(name, str) and name.isascii() and name.isidentifier() else as_toml(str(name))


def _assignments(table: Mapping[str, Any]) -> list[str]:
    return [f"{_key(key)} = {as_toml(value)}" for key, value in table.items() if value is not None]


def _document(config: Mapping[str, Any]) -> str:
    """Each key has a line of its own, which a message can then point at."""
    tables = {key: value for key, value in config.items() if isinstance(value, Mapping)}
    lines = _assignments({key: value for key, value in config.items() if key not in tables})
    for key, table in tables.items():
        lines += ["", f"[{_key(key)}]", *_assignments(table)]
    return "\n".join(lines) + "\n"


def observing(settings: Values, observations: str | os.PathLike[str] | None) -> dict[str, Any]:
    if not isinstance(observations, str | os.PathLike | None):
        raise _core.InputError("error: observations must be the path of a CSV file\n    save a table with to_csv first")
    return dict(settings or {}) | ({} if observations is None else {"observations.file": Path(observations).absolute()})


def options_for(config: Config, settings: Values, fields: Values, resume: bool = False) -> _core.Options:
    options = _core.Options()
    if isinstance(config, Mapping):
        options.config, options.text = Path("run.toml"), _document(config)
    else:
        options.config = Path(config)
    options.settings = [_core.Setting(key, as_toml(value)) for key, value in (settings or {}).items()]
    options.resume = resume
    options.arrays = []  # the library only points at them
    for name, field in (fields or {}).items():
        if isinstance(field, xarray.DataArray | xarray.Dataset):
            add_labelled(options, name, field)
        else:
            options.arrays.append(readable(field))
            options.add_array(name, view_of(options.arrays[-1]))
    return options
