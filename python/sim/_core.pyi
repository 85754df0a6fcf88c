from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

_Array = tuple[int, bool, Sequence[int], int, int]
_Show = Callable[[float], None]

class InputError(ValueError): ...
class RunError(RuntimeError): ...

class LabelledVariable:
    def __init__(
        self,
        name: str,
        dimensions: list[tuple[str, int]],
        texts: dict[str, str],
        numbers: dict[str, list[float]],
        values: list[float],
        is_single: bool,
        /,
    ) -> None: ...

class FileHold: ...

class Setting:
    key: str
    value: str
    is_text: bool
    def __init__(self, key: str, value: str, /) -> None: ...

class Options:
    config: Path
    text: str | None
    settings: list[Setting]
    resume: bool
    arrays: list[Any]
    def add_data(
        self,
        name: str,
        variables: list[LabelledVariable],
        variable: str,
        read: Callable[[str, list[int], list[int], memoryview], None],
        /,
    ) -> None: ...
    def add_array(self, name: str, array: _Array, /) -> None: ...

class Overview:
    device: str
    output: Path
    warnings: list[str]
    lack_of_room: str
    is_done: bool

class Simulation:
    def __init__(self, options: Options, /) -> None: ...
    def overview(self) -> Overview: ...
    def run(self, overwrite: bool, show: _Show, /) -> list[str]: ...
    def species(self) -> list[str]: ...
    def host_fields(self) -> list[str]: ...
    def units(self, name: str, /) -> str: ...
    def axes(self) -> list[str]: ...
    def shape(self, name: str | None, /) -> list[int]: ...
    def edges(self, axis: int, /) -> list[float]: ...
    def time(self) -> float: ...
    def start_time(self) -> float: ...
    def end_time(self) -> float: ...
    def advance_to(self, time: float, /) -> None: ...
    def read(self, name: str, array: _Array, /) -> None: ...
    def write(self, name: str, array: _Array, /) -> None: ...
    def feed(self, name: str, array: _Array, /) -> None: ...
    def parameter(self, name: str, /) -> float: ...
    def set_parameter(self, name: str, value: float, /) -> None: ...
    def budget(self, name: str, /) -> dict[str, float]: ...
    def open_output(self, overwrite: bool, /) -> None: ...
    def close_output(self) -> None: ...

class Estimate:
    name: str
    units: str
    first: float
    value: float
    error: float

class Fit:
    parameters: list[Estimate]
    correlations: list[list[float]]
    rmse: float
    has_converged: bool
    warnings: list[str]
    settings: list[Setting]

class Release:
    steady: Release
    sudden: Release
    name: str

class Ranged:
    name: str
    units: str
    best: float
    least: float
    most: float

class FoundSource:
    explains: bool
    species: str
    release: Release
    place: list[Ranged]
    start: Ranged
    size: Ranged
    misfit: float
    warnings: list[str]

def footprint(
    options: Options, probes: list[str], species: list[str], output: Path, overwrite: bool, show: _Show, /
) -> list[str]: ...
def locate(
    options: Options,
    species: str,
    release: Release | None,
    keeps_sources: bool,
    output: Path,
    overwrite: bool,
    show: _Show,
    /,
) -> FoundSource: ...
def fit(options: Options, parameters: list[str], show: _Show, /) -> Fit: ...
def sweep(
    options: Options, varied: list[tuple[str, list[str]]], table: Path | None, overwrite: bool, show: _Show, /
) -> tuple[Path, list[str], list[str]]: ...
def converge(options: Options, tolerance: float, show: _Show, /) -> list[dict[str, Any]]: ...
def version() -> str: ...
