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


@pytest.fixture
def no_silent_copies(monkeypatch):
    """A GPU's tensors do not mix with NumPy's arrays. Make the CPU's as strict, and count the entries fetched."""
    torch = pytest.importorskip("torch")
    fetched = []

    def fetch(tensor):
        fetched.append(tensor.numel())
        return tensor.to("cpu").numpy()

    def refuse(*_, **__):
        raise AssertionError("A tensor met NumPy without being fetched.")

    monkeypatch.setattr(torch.Tensor, "cpu", fetch)
    monkeypatch.setattr(torch.Tensor, "__array__", refuse)
    return fetched


@pytest.fixture
def device(no_silent_copies):
    """PyTorch's CPU, or the device that LOWDEG_TEST_DEVICE names."""
    return os.environ.get("LOWDEG_TEST_DEVICE", "cpu")
