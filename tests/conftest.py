import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run two at a time, and must neither read nor fill the user's cache.
os.environ["LOWDEG_CACHE"] = "off"
os.environ.setdefault("MPLBACKEND", "Agg")
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The imported modules stay for good, so the garbage collector need not search them again and again."""
    gc.freeze()


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty folder in which the manual's examples find the specs that they name."""
    (tmp_path / "numerics").symlink_to(Path(__file__).parents[1] / "numerics")
    monkeypatch.chdir(tmp_path)
