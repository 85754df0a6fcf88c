"""Estimates parameters from observations."""

import dataclasses
import datetime
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy
import pandas

from . import _core
from ._feedback import progress_bar, warn
from ._options import Config, Values, observing, options_for

Bound: TypeAlias = float | datetime.date | numpy.datetime64 | str | None
Bounds = tuple[Bound, Bound] | None


@dataclasses.dataclass(frozen=True)
class Fit:
    parameters: pandas.DataFrame
    """Has `value`, `error`, `start` and `units`, by name. A date is in seconds since the start of the run."""
    correlations: pandas.DataFrame
    rmse: float
    converged: bool
    set: dict[str, Any]
    """With these settings, `sim.run` runs the fitted config beside its observations."""


def _spelled(bound: Bound, no_bound: float) -> str:
    if isinstance(bound, str | datetime.date | numpy.datetime64):
        return str(bound)
    return "" if bound is None or bound == no_bound else str(float(bound))


def _free(name: str, bounds: Bounds) -> str:
    return f"{name}={_spelled(bounds[0], -math.inf)}..{_spelled(bounds[1], math.inf)}" if bounds else name


def fit(
    config: Config,
    parameters: str | Sequence[str] | Mapping[str, Bounds],
    *,
    observations: str | os.PathLike[str] | None = None,
    set: Values = None,
    fields: Values = None,
    progress: bool | None = None,
) -> Fit:
    """Estimates the named parameters or keys by weighted least squares. A dict gives each its two bounds."""
    if not isinstance(parameters, Mapping):
        parameters = dict.fromkeys([parameters] if isinstance(parameters, str) else parameters)
    settings = observing(set, observations)
    with progress_bar(progress) as show:
        found = _core.fit(options_for(config, settings, fields), [_free(*each) for each in parameters.items()], show)
    warn(found.warnings)
    names = [each.name for each in found.parameters]
    rows = [(each.value, each.error, each.first, each.units) for each in found.parameters]
    return Fit(
        pandas.DataFrame(rows, names, ["value", "error", "start", "units"]),
        pandas.DataFrame(found.correlations, names, names),
        found.rmse,
        found.has_converged,
        settings | {each.key: each.value if each.is_text else float(each.value) for each in found.settings},
    )
