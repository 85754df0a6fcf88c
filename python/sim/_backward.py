"""Runs a linear model backward: the footprints of probes, and the source behind some observations."""

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas

from . import _core
from ._feedback import progress_bar, warn
from ._options import Config, Values, observing, options_for
from .result import Result

Output = str | os.PathLike[str] | None
Names = str | Sequence[str] | None


@dataclasses.dataclass(frozen=True)
class Source:
    explained: bool
    """If it is false, no one source matches the observations, and `estimates` has the one that comes closest."""
    release: str
    estimates: pandas.DataFrame
    """Has `best`, `least`, `most` and `units` for each coordinate, for `start`, and for `rate` or `amount`."""
    misfit: float
    entry: dict[str, Any] | None
    """The source as an entry of `sources` in a config, if it explains the observations."""
    result: Result
    """Has the maps `source_probability` and `source_region`."""


@contextlib.contextmanager
def _kept_in(output: Output) -> Iterator[Path]:
    """Without an output, the file has no name once it is open."""
    if output is not None:
        yield Path(output)
        return
    with tempfile.TemporaryDirectory(prefix="sim-") as folder:
        yield Path(folder, "maps.h5")


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


def footprint(
    config: Config,
    probe: Names = None,
    *,
    species: Names = None,
    set: Values = None,
    fields: Values = None,
    output: Output = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> Result:
    """Maps what a release in each cell adds to the last value of a probe, or of several."""
    with _kept_in(output) as path:
        with progress_bar(progress) as show:
            options = options_for(config, set, fields)
            warnings = _core.footprint(options, _listed(probe), _listed(species), path, overwrite, show)
        warn(warnings)
        return Result(path)


def locate(
    config: Config,
    observations: Output = None,
    *,
    species: str | None = None,
    release: Literal["steady", "sudden"] | None = None,
    keep_sources: bool = False,
    set: Values = None,
    fields: Values = None,
    output: Output = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> Source:
    """Finds the place, the start and the size of the one source that best explains the observations."""
    kinds = {None: None, "steady": _core.Release.steady, "sudden": _core.Release.sudden}
    if release not in kinds:
        raise _core.InputError(f'error: release must be "steady" or "sudden", and is {release!r}')
    with _kept_in(output) as path:
        with progress_bar(progress) as show:
            options = options_for(config, observing(set, observations), fields)
            found = _core.locate(options, species or "", kinds[release], keep_sources, path, overwrite, show)
        result = Result(path)
    warn(found.warnings)
    rows = {
        each.name: (each.best, each.least, each.most, each.units) for each in [*found.place, found.start, found.size]
    }
    entry = {
        "species": found.species,
        "at": {each.name: each.best for each in found.place},
        "start": found.start.best,
        found.size.name: found.size.best,
    }
    return Source(
        found.explains,
        found.release.name,
        pandas.DataFrame.from_dict(rows, "index", columns=["best", "least", "most", "units"]),
        found.misfit,
        entry if found.explains else None,
        result,
    )
