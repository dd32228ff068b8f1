import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from lowdeg import LowdegError, _machine
from lowdeg._arrays import device_name, from_user, in_threads, standard_normal, to_device, to_host, using


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("view", [np.s_[::-1], np.s_[:, ::-1], np.s_[0:None:-1], np.s_[:, 0:None:-1]], ids=str)
def test_negative_strides_reach_a_device(torch, view):
    for columns in (1, 3):
        values = np.arange(4 * columns, dtype=np.float32).reshape(4, columns)[view]
        np.testing.assert_array_equal(to_host(to_device(values, "cpu")), values)


@pytest.mark.parametrize("switch", ["high", "medium", "backend"])
def test_lower_precision_is_switched_off_inside_and_comes_back(torch, switch):
    matmul = torch.backends.cuda.matmul
    try:
        if switch == "backend":
            matmul.fp32_precision = "tf32"
        else:
            torch.set_float32_matmul_precision(switch)
        with using("cpu"):
            assert (torch.get_float32_matmul_precision(), matmul.allow_tf32) == ("highest", False)
        assert matmul.fp32_precision == "tf32"
        assert switch == "backend" or torch.get_float32_matmul_precision() == switch
    finally:
        torch.set_float32_matmul_precision("highest")


def test_a_lack_of_memory_names_the_remedy(torch):
    with pytest.raises(LowdegError, match=r"out of memory.*leave device out"), using("cpu"):
        raise torch.cuda.OutOfMemoryError


@pytest.mark.parametrize("device", [None, "cpu"])
def test_draws_are_standard_and_follow_their_key(torch, device):
    first, again, other = (to_host(standard_normal(np.random.SeedSequence(s), (10**4,), device)) for s in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert np.abs([first.mean(), (first.var() - 1) / 2**0.5, np.mean(first * other)]).max() < 4 / 100


def test_threads_keep_the_order_and_give_blas_its_threads_back():
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    both, results = threading.Barrier(2, timeout=30), []

    def job(number):
        both.wait()
        return number, blas_threads()

    with threadpool_limits(2):
        in_threads(job, range(6), results.append)
        assert blas_threads() == {2}
    assert results == [(number, {1}) for number in range(6)]


@pytest.mark.parametrize(("bytes_each", "in_this_thread"), [(2e8, False), (3e8, True)])
def test_threads_are_started_only_where_the_free_memory_holds_them(monkeypatch, bytes_each, in_this_thread):
    monkeypatch.setattr(_machine, "free_bytes", lambda: 10**9)
    used = set()
    with threadpool_limits(2):
        in_threads(lambda _: threading.get_ident(), range(6), used.add, bytes_each=bytes_each)
    assert (threading.get_ident() in used) == in_this_thread


@pytest.mark.parametrize("parent", ["backends", "cudnn"])
def test_switches_that_followed_their_parent_still_do(torch, parent):
    parent, leaves = getattr(torch.backends, parent, torch.backends), [torch.backends.cuda, torch.backends.mkldnn]
    for leaf in leaves:
        leaf.matmul.fp32_precision = "none"
    try:
        parent.fp32_precision = "tf32"
        with using("cpu"):
            assert all(leaf.matmul.fp32_precision != "tf32" for leaf in leaves)
        assert parent.fp32_precision == torch.backends.cuda.matmul.fp32_precision == "tf32"
        parent.fp32_precision = "ieee"
        assert all(leaf.matmul.fp32_precision != "tf32" for leaf in leaves)
    finally:
        parent.fp32_precision = "none"


def test_a_call_leaves_unset_switches_unset(torch):
    torch.backends.cuda.matmul.fp32_precision = "none"
    with using("cpu"):
        pass
    assert torch.backends.cuda.matmul.fp32_precision == "none"


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_any_tensor_becomes_the_same_numbers(torch, dtype):
    tensor = torch.tensor([0.5, -3.0], dtype=getattr(torch, dtype), requires_grad=True)
    for converted in (from_user(tensor), to_host(tensor), to_device(tensor, None), from_user(tensor.to_sparse())):
        assert isinstance(converted, np.ndarray)
        assert converted.tolist() == [0.5, -3.0]


def test_a_card_is_named_by_its_model(torch, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_name", {"cuda:1": "NVIDIA H100"}.get)
    assert device_name("cuda:1") == "NVIDIA H100"
