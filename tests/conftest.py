import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

os.environ["MPLBACKEND"] = "agg"
# The tests run in parallel already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Child processes must import this checkout, from whatever folder they run in.
os.environ["PYTHONPATH"] = str(ROOT)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def command(tmp_path):
    """Run the real command line in the test's own folder."""

    def run(*arguments, **environment):
        line = [sys.executable, "-m", "hopfield_analog", *map(str, arguments)]
        env = {**os.environ, **environment}
        return subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=200)

    return run


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
