import os
import re
import signal
import subprocess
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("SIM", str(ROOT / "build/bin/sim"))
# The sample of the manual, so that it is known to work.
MINMOD = re.search(r"```cpp\n(.*?)```", (ROOT / "docs/modules.md").read_text(), re.DOTALL)[1]
SHIFT = """
grid.x = { range = [0, 8], cells = 8 }
time = { duration = 0.5, step = 0.5 }
boundary.all = "periodic"
advection = { module = "minmod", velocity = [1] }
species.c.initial = "x"
"""

# A shell starts a background job with Ctrl-C ignored, and the tests that press it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def figure(what, reference, result, topic="Flow models"):
    """Prints a row for a table of docs/verification.md, which bench/verify.py collects."""
    print(f"\nfigure\t{topic}\t{what}\t{reference}\t{result}")


class Sim:
    """Runs the program in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words, status=0, **options):
        done = subprocess.run(
            [PROGRAM, *map(str, words)], cwd=self.folder, capture_output=True, text=True, errors="replace", **options
        )
        assert done.returncode == status, done.stderr
        return done

    def words_for(self, config, settings=()):
        (self.folder / "run.toml").write_text(config)
        return ["--config", "run.toml", *(word for setting in settings for word in ("--set", setting))]

    def result(self):
        """The output file, in memory, so that another run may replace it."""
        return h5py.File(self.folder / "run.h5", driver="core", locking=False)

    def run(self, config, *settings):
        done = self(*self.words_for(config, settings), "--overwrite")
        self.printed, self.warned = done.stdout, done.stderr
        return self.result()

    def refusal(self, config, *settings):
        (self.folder / "run.h5").unlink(missing_ok=True)
        message = self(*self.words_for(config, settings), status=2).stderr
        assert not (self.folder / "run.h5").exists()
        return message


@pytest.fixture
def sim(tmp_path):
    return Sim(tmp_path)


@pytest.fixture
def data():
    """Public forcing files that are too large to keep in the repository."""
    folder = Path(os.environ.get("SIM_TEST_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip(f"there is no {folder}; set SIM_TEST_DATA to the folder of real forcing files")
    return folder.resolve()


@pytest.fixture
def models(data):
    """Public output of flow models, in a folder beside that."""
    if not (data.parent / "models").is_dir():
        pytest.skip(f"there is no {data.parent / 'models'}")
    return data.parent / "models"
