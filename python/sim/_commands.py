"""The commands of the program, as functions."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _core
from ._feedback import progress_bar, warn
from ._files import close_results_of
from ._options import Config, Values, as_listed, observing, options_for
from .result import Result

Output = str | os.PathLike[str] | None


@contextlib.contextmanager
def _settings_for(output: Output, settings: Values, resume: bool) -> Iterator[dict[str, Any]]:
    """Without an output, the result's file has no name once it is open, and its room is freed when it is closed."""
    settings = dict(settings or {})
    output = output or settings.get("output.file")
    if output is not None:
        if resume:
            close_results_of(Path(output))
        yield settings | {"output.file": output}
        return
    if resume:
        raise _core.InputError("error: resume needs the output of the earlier run")
    with tempfile.TemporaryDirectory(prefix="sim-") as folder:
        yield settings | {"output.file": Path(folder, "run.h5"), "output.checkpoint_every": "never"}


def run(
    config: Config,
    *,
    set: Values = None,
    fields: Values = None,
    observations: Output = None,
    output: Output = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool | None = None,
) -> Result:
    """Runs a config, which is a file or a dict. `set` changes its keys, and `output` names a file to keep."""
    with _settings_for(output, observing(set, observations), resume) as settings:
        options = options_for(config, settings, fields, resume)
        simulation = _core.Simulation(options)
        overview = simulation.overview()
        try:
            if not overview.is_done:
                warn([*overview.warnings, overview.lack_of_room])
                with progress_bar(progress) as show:
                    warnings = simulation.run(overwrite, show)
                warn(warnings)
        finally:
            del simulation  # a notebook's traceback would keep it, and its lock on the output
        # The report runs the stored config again, which has the settings in it.
        options.config, options.settings, options.resume = options.config.absolute(), [], False
        return Result(overview.output, options)


def sweep(
    config: Config,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    scenarios: Output = None,
    set: Values = None,
    fields: Values = None,
    observations: Output = None,
    output: Output = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool | None = None,
) -> Result:
    """Runs each combination of the values in `vary`, for each row of the CSV file `scenarios`."""
    if any(isinstance(values, str) for values in (vary or {}).values()):
        raise _core.InputError("error: vary needs a list of values for each key")
    varied = [(key, [as_listed(value) for value in values]) for key, values in (vary or {}).items()]
    with _settings_for(output, observing(set, observations), resume) as settings:
        with progress_bar(progress) as show:
            options = options_for(config, settings, fields, resume)
            path, warnings, failures = _core.sweep(
                options, varied, Path(scenarios) if scenarios else None, overwrite, show
            )
        warn([*warnings, *failures])
        return Result(path)


def converge(
    config: Config, *, tolerance: float = 0.05, set: Values = None, fields: Values = None, progress: bool | None = None
) -> list[dict[str, Any]]:
    """Estimates the error that the grid causes in each species' peak, mass and probes."""
    with progress_bar(progress) as show:
        return _core.converge(options_for(config, set, fields), tolerance, show)
