"""Progress and warnings."""

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator

import tqdm


class SimWarning(UserWarning):
    """What the program prints as a warning or a note."""


def warn(texts: Iterable[str]) -> None:
    for text in filter(None, texts):
        warnings.warn(text.removeprefix("warning: "), SimWarning, stacklevel=3)


@contextlib.contextmanager
def progress_bar(is_wanted: bool | None) -> Iterator[Callable[[float], None]]:
    """By default it is shown in a terminal or a notebook, once the work has taken a second."""
    if is_wanted is None:
        is_wanted = "ipykernel" in sys.modules or sys.stderr.isatty()
    layout = "{percentage:3.0f}% {bar} {elapsed}, {remaining} left"
    with tqdm.tqdm(total=1, delay=1, leave=False, disable=not is_wanted, bar_format=layout) as bar:
        yield lambda share: bar.update(min(share, 1) - bar.n)
