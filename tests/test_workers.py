import multiprocessing
import os
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from joblib.externals.loky import ProcessPoolExecutor

import lowdeg as ld
from lowdeg._machine import default_workers
from lowdeg._workers import on_processes


def test_a_daemon_runs_the_jobs_itself(monkeypatch):
    monkeypatch.setattr("multiprocessing.current_process", lambda: SimpleNamespace(daemon=True))
    outcomes = dict(on_processes(lambda job: os.getpid() // job, [1, 0], workers=2))
    assert (outcomes[1], type(outcomes[0]), default_workers(0)) == (os.getpid(), ZeroDivisionError, 1)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("sleeps", [[600], [0, 600]], ids=["with a new worker", "to a running worker"])
def test_ctrl_c_as_a_job_is_handed_over_stops_it_cleanly(monkeypatch, sleeps):
    submit, submitted = ProcessPoolExecutor.submit, []

    def interrupted_submit(pool, work, seconds):
        if seconds:
            other_thread.submit(signal.raise_signal, signal.SIGINT).result()
            time.sleep(0.05)
        submitted.append(submit(pool, work, seconds))
        return submitted[-1]

    monkeypatch.setattr(ProcessPoolExecutor, "submit", interrupted_submit)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell ignores it in background jobs.
    try:
        with ThreadPoolExecutor(1) as other_thread:
            other_thread.submit(int).result()  # A thread that started later would inherit the driver's mask.
            with pytest.raises(KeyboardInterrupt):
                list(on_processes(time.sleep, sleeps, workers=1))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert [future.done() for future in submitted] == [True] * len(sleeps)


@pytest.mark.slow
def test_a_derivation_and_a_sweep_run_inside_a_pool(monkeypatch, tmp_path):
    monkeypatch.setattr("lowdeg.predictions.exact._jobs._WORTH_PROCESSES", 0)
    spec = {"command": "mmse", "options": {"activation": "H1", "order": 1, "n": 3}, "grid": {"d": [2, 4]}}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        derived = pool.apply(ld.mmse, ["H3"], {"d": 5, "n": 20, "workers": 2})
        swept = pool.apply(ld.sweep, [spec], {"out": tmp_path, "workers": 2})
    assert derived == ld.mmse("H3", d=5, n=20, workers=1)
    assert [row["exact"] for row in swept.rows] == ["1/4", "1/2"]


@pytest.mark.slow
@pytest.mark.parametrize("redirection", ["2>&-", ">&- 2>&-"])
def test_processes_start_without_a_console(redirection):
    script = "from lowdeg._workers import on_processes; assert list(on_processes(abs, [-1], workers=1)) == [(-1, 1)]"
    assert subprocess.run(f"{shlex.join([sys.executable, '-c', script])} {redirection}", shell=True).returncode == 0
