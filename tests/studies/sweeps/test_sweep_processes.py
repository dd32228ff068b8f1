"""Real runs of `lowdeg sweep`, on processes and on a Dask cluster on loopback, disturbed in every way a job dies.

Each must end, after one rerun at most, with the table of an undisturbed run, and compute no finished cell again.
"""

import json
import logging
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

import lowdeg as ld
from lowdeg._workers import connected

pytestmark = pytest.mark.slow

CELLS = 12
SPEC = """
command = "hierarchical"
seeds = 3
[options]
k = 1
method = "polynomial"
[grid]
d = [5, 6]
n = [700, 800]
"""


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    path = tmp_path_factory.mktemp("spec") / "spec.toml"
    path.write_text(SPEC)
    return path


@pytest.fixture(scope="module")
def undisturbed(spec):
    ld.sweep(spec, out=spec.parent, workers=1)
    return (spec.parent / "results.csv").read_text()


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(params=["processes", "cluster"])
def engine(request):
    if request.param == "processes":
        return ["--workers", "2"]
    return ["--scheduler", request.getfixturevalue("client").scheduler.address]


@pytest.fixture
def start(spec, tmp_path):
    started = []

    def start(*flags, prefix=(), limit=None):
        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell ignores it in background jobs.
            if limit:
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        command = [*prefix, sys.executable, "-m", "lowdeg", "sweep", spec, "--out", tmp_path, "--json", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes, start_new_session=True, preexec_fn=prepare))
        return started[-1]

    yield start
    for run in started:
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
            run.communicate()


def until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, "The run hangs."
        time.sleep(0.005)


def stamps(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("cells/*.json")}


def finish(run, status=0):
    out, err = run.communicate(timeout=240)
    assert run.returncode == status, err
    assert "Traceback" not in err, err
    return json.loads(out) if out else err


def workers_of(run):
    found = []
    for child in psutil.Process(run.pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if "popen_loky" in " ".join(child.cmdline()) else []
    return found


def resumes(spec, folder, undisturbed, **engine):
    before = stamps(folder)
    result = ld.sweep(spec, out=folder, **engine or {"workers": 1})
    assert (result.computed, result.damaged, result.failed) == (CELLS - len(before), 0, 0)
    assert before.items() <= stamps(folder).items()
    assert (folder / "results.csv").read_text() == undisturbed
    return len(before)


def test_killing_the_driver_loses_no_finished_cell_and_leaves_no_worker(start, engine, spec, tmp_path, undisturbed):
    run = start(*engine)
    until(lambda: len(stamps(tmp_path)) >= 2)
    run.kill()
    run.communicate(timeout=240)  # The pipes close only when every worker has gone.
    assert 2 <= resumes(spec, tmp_path, undisturbed) < CELLS


def test_ctrl_c_stops_cleanly(start, engine, spec, tmp_path, undisturbed):
    run = start(*engine)
    until(lambda: len(stamps(tmp_path)) >= 2)
    os.killpg(run.pid, signal.SIGINT)
    assert "again to resume" in finish(run, 130)
    assert 2 <= resumes(spec, tmp_path, undisturbed) < CELLS


def test_ctrl_c_while_the_workers_start_prints_no_traceback(start):
    run = start("--workers", "2")
    until(lambda: workers_of(run))
    os.killpg(run.pid, signal.SIGINT)
    assert "Interrupted" in finish(run, 130)


def test_a_killed_worker_costs_nothing(start, engine, request, tmp_path, undisturbed):
    remote = request.getfixturevalue("client").run(os.getpid) if "--scheduler" in engine else {}
    run = start(*engine)
    until(lambda: stamps(tmp_path))
    victim = psutil.Process(next(iter(remote.values()))) if remote else workers_of(run)[0]
    assert remote or victim.environ()["OPENBLAS_NUM_THREADS"] == "1"
    victim.kill()
    before = stamps(tmp_path)
    assert len(before) < CELLS
    assert finish(run)["computed"] == CELLS
    assert before.items() <= stamps(tmp_path).items()
    assert (tmp_path / "results.csv").read_text() == undisturbed


def test_a_cell_that_kills_every_worker_fails_alone(start, spec, tmp_path, undisturbed):
    run = start("--workers", "1")
    seen = set()
    for _ in range(2):
        until(lambda: set(workers_of(run)) - seen)
        (worker,) = set(workers_of(run)) - seen
        seen.add(worker)
        worker.kill()
    result = finish(run, 1)
    assert (result["computed"], result["failed"]) == (CELLS - 1, 1)
    assert "worker died" in result["failures"][0]["error"]
    assert resumes(spec, tmp_path, undisturbed) == CELLS - 1


def test_two_runs_on_one_folder_compute_each_cell_once(start, engine, tmp_path, undisturbed):
    results = [finish(run) for run in (start(*engine), start(*engine))]
    assert sum(result["computed"] for result in results) == CELLS
    assert results[0]["rows"] == results[1]["rows"]
    assert (tmp_path / "results.csv").read_text() == undisturbed


def test_a_client_gives_the_same_table_and_stays_open(spec, tmp_path, undisturbed, client):
    assert resumes(spec, tmp_path, undisturbed, client=client) == 0
    assert client.submit(abs, -1).result() == 1


def test_a_scheduler_that_does_not_answer_is_explained(spec, tmp_path, monkeypatch):
    monkeypatch.setattr("lowdeg._workers._CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for scheme in ("tcp", "tpc"):
            with pytest.raises(ld.LowdegError, match="No Dask scheduler answers"):
                ld.sweep(spec, out=tmp_path, scheduler=f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_scheduler_that_dies_is_explained(start, tmp_path):
    loopback = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    contact = tmp_path / "scheduler.json"
    with subprocess.Popen(
        [sys.executable, "-m", "dask", "scheduler", *loopback, "--scheduler-file", contact]
    ) as server:
        try:
            until(lambda: contact.exists() and contact.read_text().endswith("}"))
            run = start("--scheduler", json.loads(contact.read_text())["address"])
            assert any("no workers yet" in line for line in run.stderr)
        finally:
            server.kill()
    assert "scheduler was lost" in finish(run, 2)


def test_a_message_sent_as_the_scheduler_dies_logs_no_traceback(client, caplog, monkeypatch):
    """The test above meets this race only now and then."""
    from distributed.comm import CommClosedError

    async def closed(*_, **__):
        raise CommClosedError

    def logged_on_failed_send(sender):
        caplog.clear()
        monkeypatch.setattr(sender.scheduler_comm.comm, "write", closed)
        stream = sender.scheduler_comm
        sender.submit(abs, -1)
        until(stream.stopped.is_set)
        return [record for record in caplog.records if record.exc_info]

    monkeypatch.setattr(logging.getLogger("distributed.batched"), "handlers", [caplog.handler])
    with connected(client.scheduler.address) as ours:
        assert not logged_on_failed_send(ours)
    with type(client)(client.scheduler.address, set_as_default=False) as theirs:
        assert logged_on_failed_send(theirs)


@pytest.mark.parametrize("obstacle", ["no room", "no permission"])
def test_a_folder_that_takes_no_more_is_explained(start, spec, tmp_path, undisturbed, obstacle):
    (tmp_path / "cells").mkdir()
    for path in sorted(spec.parent.glob("cells/*.json"))[2:]:
        shutil.copy(path, tmp_path / "cells")
    if obstacle == "no room":
        # The system lets the small sweep.json through, and stops the next cell halfway.
        assert "Free some space" in finish(start("--workers", "1", limit=400), 2)
    else:
        prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
        if prefix and not (shutil.which("setpriv") and subprocess.run([*prefix, "true"]).returncode == 0):
            pytest.skip("root may write anywhere, and cannot give that up here")
        (tmp_path / "cells").chmod(0o555)
        assert "Permission denied" in finish(start("--workers", "1", prefix=prefix), 2)
        (tmp_path / "cells").chmod(0o755)
    assert len(list((tmp_path / "cells").iterdir())) == CELLS - 2
    assert resumes(spec, tmp_path, undisturbed) == CELLS - 2


def test_the_recipe_for_a_queue_outlives_its_workers(tmp_path, capsys):
    """The manual's recipe on dask-jobqueue's local jobs. The first worker expires in mid-sweep, and `adapt` follows."""
    from dask_jobqueue.local import LocalCluster
    from distributed import Client

    spec = tomllib.loads(SPEC) | {"seeds": 2}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    arguments = ["--lifetime", "1h", "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    jobs = {"cores": 1, "processes": 1, "memory": "2GB", "local_directory": tmp_path, "worker_extra_args": arguments}
    said = []

    def expire_then_adapt():
        until(lambda: list(tmp_path.glob("queue/cells/*.json")))
        # What --lifetime calls when its time is up, here at a moment that does not depend on the machine's speed.
        client.run(lambda dask_worker: dask_worker.loop.add_callback(dask_worker.close_gracefully))
        until(lambda: said.append(capsys.readouterr().err) or "no workers left" in "".join(said))
        cluster.adapt(maximum_jobs=1)

    with LocalCluster(scheduler_options=loopback, **jobs) as cluster, Client(cluster) as client:
        cluster.scale(jobs=1)
        with ThreadPoolExecutor(1) as pool:
            disturbing = pool.submit(expire_then_adapt)
            result = ld.sweep(spec, out=tmp_path / "queue", client=client)
            disturbing.result()
    assert (result.computed, result.failed) == (8, 0)
    assert result.rows == ld.sweep(spec, out=tmp_path / "here", workers=1).rows
