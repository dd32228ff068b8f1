"""Specs, the store and the table. test_sweep_processes.py disturbs real runs."""

import csv
import errno
import json
import shutil
import sys
import tomllib
from contextlib import nullcontext
from fractions import Fraction

import numpy as np
import pytest

import lowdeg as ld
from lowdeg.studies._plan import Request
from lowdeg.studies.sweeps import _results, _sweep
from lowdeg.studies.sweeps._spec import read_spec

SPEC = {
    "command": "hierarchical",
    "seeds": 2,
    "options": {"k": 1, "method": "polynomial"},
    "grid": {"d": [4, 5], "n": [30, 60]},
}


@pytest.fixture(autouse=True)
def computed(monkeypatch):
    """Run cells in this process and draw nothing, which is much faster, and list the cells."""
    cells = []

    def here(work, wanted, workers, gpus):
        for cell in wanted:
            cells.append(cell)
            yield cell, work(cell)

    monkeypatch.setattr(_sweep, "on_processes", here)
    monkeypatch.setattr(_results, "Plot", lambda *_, **__: _results.Text("a figure"))
    return cells


def changed(**sections):
    return SPEC | {name: SPEC[name] | part if isinstance(part, dict) else part for name, part in sections.items()}


def test_a_cell_holds_the_numbers_of_the_study_and_says_where_they_came_from(tmp_path):
    result = ld.sweep(SPEC, out=tmp_path)
    assert (result.cells, result.computed, result.failed) == (8, 8, 0)
    table = ld.load_sweep(tmp_path)
    assert table.equals(result.to_frame())
    (direct,) = ld.hierarchical(k=1, method="polynomial", d=5, n=60, seed=1).rows
    assert table.query("d == 5 and n == 60 and seed == 1").mse.item() == pytest.approx(direct.mse, rel=1e-9)
    assert [float(row["mse"]) for row in csv.DictReader((tmp_path / "results.csv").open())] == list(table.mse)
    record = json.loads(next(tmp_path.glob("cells/*.json")).read_text())
    assert (record["format_version"], record["package_version"]) == (1, ld.__version__)
    assert record["seed"] in (0, 1)
    assert set(record["parameters"]) == {"k", "method", "d", "n"}


@pytest.mark.slow
def test_a_grid_of_floats_gives_exact_exponents(tmp_path):
    options = {"activation": "H4", "diagram": ["0-1:2 0-2:2 1-2:2"]}
    spec = {"command": "thresholds", "options": options, "grid": {"width_exponent": np.linspace(0, 1, 11)}}
    result = ld.sweep(spec, out=tmp_path)
    assert [Fraction(row["beta"]) for row in result.rows] == [3 + Fraction(tenths, 20) for tenths in range(11)]


def test_a_second_run_computes_only_what_is_missing(tmp_path, computed):
    first = ld.sweep(SPEC, out=tmp_path)
    respelt = SPEC | {"options": {"method": "polynomial", "k": "1"}, "grid": {"n": ["6e1", 30.0, 30], "d": [5, 4]}}
    assert ld.sweep(respelt, out=tmp_path).computed == 0
    grown = ld.sweep(changed(seeds=3, grid={"d": [6, 5, 4]}), out=tmp_path)
    assert (grown.cells, grown.computed, grown.reused) == (18, 10, 8)
    assert len(computed) == 18
    assert all(row in grown.rows for row in first.rows)


def test_changed_options_never_reuse_a_cell_and_lose_none(tmp_path):
    plain, noisy = ld.sweep(SPEC, out=tmp_path), ld.sweep(changed(options={"noise": 1}), out=tmp_path)
    assert noisy.reused == 0
    assert not {row["mse"] for row in plain.rows} & {row["mse"] for row in noisy.rows}
    assert (len(ld.load_sweep(tmp_path)), len(ld.load_sweep(tmp_path, everything=True))) == (8, 16)
    assert ld.sweep(SPEC, out=tmp_path).computed == 0


def test_an_older_revision_is_kept_marked_and_recomputed(tmp_path, monkeypatch):
    ld.sweep(SPEC, out=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("lowdeg.studies.learning._hierarchical.REVISION", lambda options: 99)
        with pytest.warns(UserWarning, match="8 outdated"):
            assert len(ld.load_sweep(tmp_path)) == 8
        result = ld.sweep(SPEC, out=tmp_path)
        assert (result.computed, result.outdated) == (8, 8)
        assert [json.loads(path.read_text())["outdated"] for path in tmp_path.glob("outdated/*")] == [True] * 8
        assert ld.load_sweep(tmp_path, everything=True).outdated.value_counts().to_dict() == {True: 8, False: 8}
    with pytest.raises(ld.LowdegError, match="newer lowdeg"):
        ld.sweep(SPEC, out=tmp_path)


def test_damaged_cells_are_reported_and_recomputed(tmp_path, capsys):
    before = ld.sweep(SPEC, out=tmp_path)
    cut, empty, binary, edited, swapped, listed, other, _ = sorted(tmp_path.glob("cells/*"))
    cut.write_text(cut.read_text()[:100])
    empty.write_text("")
    binary.write_bytes(b"\xff\x00\x80")
    edited.write_text(edited.read_text().replace('"mse": ', '"mse": -'))
    shutil.copy(other, swapped)
    listed.write_text("[]")
    after = ld.sweep(SPEC, out=tmp_path)
    assert (after.damaged, after.computed, after.rows) == (6, 6, before.rows)
    assert capsys.readouterr().err.count("was damaged") == len(list(tmp_path.glob("damaged/*"))) == 6


def test_a_failed_cell_is_recorded_the_others_go_on_and_it_is_tried_again(tmp_path, monkeypatch):
    run = Request.run

    def failing(request):
        return 1 / 0 if request.parameters["d"] == 4 else run(request)

    with monkeypatch.context() as patch:
        patch.setattr(Request, "run", failing)
        result = ld.sweep(changed(grid={"d": [1, 4, 5]}), out=tmp_path)
    assert (result.computed, result.failed, len(list(tmp_path.glob("failed/*")))) == (4, 8, 8)
    assert "d=1 is too small" in result.failures[0].error
    assert "ZeroDivisionError" in result.failures[-1].error
    again = ld.sweep(SPEC, out=tmp_path)
    assert (again.computed, again.failed, len(list(tmp_path.glob("failed/*")))) == (4, 0, 4)


def test_a_full_disk_gives_a_clear_error_and_leaves_earlier_cells_whole(tmp_path, monkeypatch, computed):
    def full(_):
        if len(computed) > 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        with pytest.raises(ld.LowdegError, match=r"No space left on device\. Free some space"):
            ld.sweep(SPEC, out=tmp_path)
    assert len(list((tmp_path / "cells").iterdir())) == 3
    result = ld.sweep(SPEC, out=tmp_path)
    assert (result.reused, result.damaged) == (3, 0)


def test_a_file_in_place_of_the_folder_is_refused_before_any_work(tmp_path, computed):
    (tmp_path / "file").write_text("mine")
    for out in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(ld.LowdegError, match="Cannot write to"):
            ld.sweep(SPEC, out=out)
    assert not computed
    assert (tmp_path / "file").read_text() == "mine"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (SPEC | {"seed_s": 2}, "'seed_s' .* Did you mean 'seeds'"),
        (SPEC | {"gird": {}}, "'gird' .* Did you mean 'grid'"),
        (SPEC | {"link": "tanh"}, r"Move it under \[options\]"),
        (changed(options={"lnik": "tanh"}), "'lnik' .* Did you mean 'link'"),
        (changed(grid={"epsilom": [1]}), "'epsilom' .* Did you mean 'epsilon'"),
        (changed(command=""), "'' is not a known command to sweep. The choices"),
        (changed(command="hierarchial"), "Did you mean 'hierarchical'"),
        ({"command": "mmse", "options": {"label-power": 1}}, "Did you mean 'label_powers'"),
        ({"command": "mmse", "options": {"label-powers": 1, "label_powers": 2}}, "two spellings"),
        ({"command": "mmse", "seeds": 2, "grid": {"d": [4]}}, "has no seeds"),
        ({"command": "mmse", "grid": {"d": [4], "n": [4]}}, "activation is missing"),
        ({"command": "simulate", "options": {"activation": "H2", "d": 4}}, "number of samples is missing"),
        ({"grid": {}}, "no command"),
        ({"command": "simulate", "options": {"activation": "H2"}}, "dimension is missing"),
        ({"command": "fit"}, "not a known command to sweep"),
        (changed(options={"d": 4}), "under both"),
        (changed(grid={"d": []}), "is empty"),
        (changed(grid={"seed": [1, 2]}), "given twice"),
        (changed(seeds=0), "seeds=0"),
        (changed(seeds=10**9), "--force"),
        (changed(options={"link": {"a": 1}}), "cannot stand in a spec"),
        (changed(options={"spectrum": "flta"}), "flta"),
        (SPEC | {"grid": [1]}, "not a table"),
        ("absent.toml", "Cannot read the spec"),
    ],
)
def test_a_bad_spec_is_explained_before_any_work(tmp_path, spec, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.sweep(spec, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_spec_file_may_come_from_windows_and_a_broken_one_names_its_line(tmp_path):
    path = tmp_path / "spec.toml"
    path.write_bytes(b'\xef\xbb\xbfcommand = "hierarchical"\r\nseeds = 2\r\n[options]\r\nd = 4\r\nseed = 7\r\n')
    assert [cell.seed for cell in read_spec(path).cells()] == [7, 8]
    path.write_text('command = "hierarchical"\n[options]\nepsilon = 1/2\n')
    with pytest.raises(ld.LowdegError, match=r"line 3.*in straight quotes"):
        read_spec(path)


def test_text_from_a_spec_stays_text(tmp_path):
    result = ld.sweep(changed(seeds=1, grid={"link": ["-z", "+z", "<script>$x</script>"]}), out=tmp_path)
    assert result.failed == 4
    html = (tmp_path / "report.html").read_text()
    assert "<script" not in html
    assert "&lt;script&gt;$x" in html
    assert {row["link"] for row in csv.DictReader((tmp_path / "results.csv").open())} == {"'-z", "'+z"}
    assert set(result.to_frame().link) == {"-z", "+z"}


def test_a_dry_run_estimates_what_is_left_and_writes_nothing(tmp_path, computed):
    large = changed(grid={"n": [30, 10**9]})
    plan = ld.sweep(large, out=tmp_path / "out", dry_run=True)
    assert (plan.cells, plan.failed, computed) == (8, 4, [])
    assert plan.seconds > 3600
    assert plan.bytes > 1e9
    assert "force=True" in str(plan)
    assert not (tmp_path / "out").exists()
    ld.sweep(SPEC, out=tmp_path)
    assert ld.sweep(SPEC, out=tmp_path, dry_run=True).seconds == 0


def test_exact_curves_are_swept_and_their_threshold_is_the_predicted_one(tmp_path):
    options = {"activation": "H2", "order": 1, "label-powers": [1], "beta": [1.2, 1.5, 1.8, 2.1, 2.4]}
    result = ld.sweep({"command": "mmse", "options": options, "grid": {"d": [16, 32, 64]}}, out=tmp_path, level=0.5)
    table = result.to_frame()
    assert (result.cells, len(table), "seed" in table) == (3, 15, False)
    assert table.mmse[0] == float(ld.mmse("H2", order=1, d=16, beta=1.2))
    assert table.gain_2[0] == pytest.approx(1 - table.mmse[0])
    (row,) = result.thresholds.rows
    assert (row.limit, row.agrees) == (2, True)
    assert row.beta == pytest.approx(row.predicted, abs=0.01)


def test_simulations_are_swept_seed_by_seed(tmp_path):
    options = {"activation": "H2", "diagram": "0-1:2", "d": 4, "n": 8, "trials": 5}
    result = ld.sweep({"command": "simulate", "seeds": 2, "options": options}, out=tmp_path)
    direct = ld.simulate(ld.TwoLayer("H2"), diagrams=["0-1:2"], d=4, n=8, trials=5, seed=1)
    assert result.rows[0]["mse"] != result.rows[1]["mse"] == pytest.approx(direct.rows[0].mse, rel=1e-9)


TEXT = 'command = "mmse"  # caf\u00e9\n[options]\nactivation = "H2"\nlabel_powers = 1\n[grid]\nd = [4, 5]\n'


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace(" ", "\u00a0").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("command", "Command")
        .replace("mmse", "MMSE")
        .replace("grid", "Grid")
        .replace("d = [", "D = [")
        .encode(),
        TEXT.replace("label_powers", "Label-Powers").encode(),
    ],
)
def test_a_spec_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "spec.toml").write_bytes(content)
    assert read_spec(tmp_path / "spec.toml") == read_spec(tomllib.loads(TEXT))


def test_decimal_commas_and_curly_quotes_are_named(tmp_path):
    path = tmp_path / "spec.toml"
    for wrong, cause in (('"H2"', "\u201cH2\u201d"), ("= 1", "= 0,5"), ("[4, 5]", "[4; 5]")):
        path.write_text(TEXT.replace(wrong, cause))
        with pytest.raises(ld.LowdegError, match=r"line \d.*straight quotes.*Decimals take a point"):
            read_spec(path)
    path.write_text(TEXT + "beta = [2,5, 3]")
    with pytest.warns(UserWarning, match="Decimals take a point"):
        read_spec(path)


@pytest.mark.parametrize(
    ("spec", "column", "values"),
    [
        ({"command": "thresholds", "options": {"activation": "H4"}, "grid": {"order": [1, 2]}}, "beta", ["4", "7/2"]),
        ({"command": "tradeoff", "options": {"order": 1}, "grid": {"activation": ["H2", "H3"]}}, "compute", ["3", "4"]),
        ({"command": "bayes", "options": {"activation": "H2", "order": 1}, "grid": {"alpha": [0, 1]}}, "mmse", [1, 0]),
        ({"command": "mmse", "options": {"activation": "H1", "order": 1}, "grid": {"d": [3]}}, "floor", ["0"]),
    ],
)
def test_commands_without_samples_can_be_swept(tmp_path, spec, column, values):
    result = ld.sweep(spec, out=tmp_path)
    assert list(ld.load_sweep(tmp_path)[column]) == values
    assert ld.load(tmp_path) == result
    assert ld.sweep(spec, out=tmp_path).computed == 0


def test_a_dry_run_of_a_large_grid_looks_at_a_sample(monkeypatch):
    spec = {"command": "simulate", "options": {"activation": "H1", "order": 1, "d": 3}, "grid": {"n": range(10, 16)}}
    whole = ld.sweep(spec, dry_run=True)
    monkeypatch.setattr("lowdeg.studies.sweeps._costs._PATIENCE", -1)
    sampled = ld.sweep(spec, dry_run=True)
    assert "4 points of the grid were not looked at" in str(sampled)
    assert (sampled.seconds, sampled.bytes) == pytest.approx((whole.seconds, whole.bytes), rel=0.1)
    with pytest.raises(ld.TooLargeError):
        ld.sweep(spec | {"seeds": 10**12}, dry_run=True, force=True)


@pytest.mark.skipif(sys.platform == "win32", reason="flock is a call of Unix")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_disk_without_locks_resumes_after_a_kill(tmp_path, monkeypatch, capsys, code):
    def flock(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr("fcntl.flock", flock)
    (tmp_path / ".lock").write_text("4242\nanother-node\n")
    assert ld.sweep(changed(seeds=1), out=tmp_path).computed == 4
    assert "no file locks" in capsys.readouterr().err


def test_on_a_cluster_the_workers_check_the_device(tmp_path, monkeypatch):
    sent = []

    def remote(work, cells, client):
        sent.extend(cells)
        yield from ((cell, work(cell)) for cell in cells)

    monkeypatch.setattr(_sweep, "connected", nullcontext)
    monkeypatch.setattr(_sweep, "on_cluster", remote)
    spec = changed(seeds=1, options={"device": "cuda:99", "method": "paper"})
    assert ld.sweep(spec, dry_run=True).failed == 0
    result = ld.sweep(spec, out=tmp_path / "cluster", client="a client")
    assert (len(sent), result.failed) == (4, 4)
    assert "device='cuda:99'" in result.failures[0].error
    with pytest.raises(ld.LowdegError, match="device='cuda:99'"):
        ld.sweep(spec, out=tmp_path / "here")


@pytest.mark.parametrize(
    ("device", "workers", "expected"),
    [
        ("cuda", None, (3, ["2", "5", "7"])),
        ("cuda", 6, (6, ["2", "5", "7"])),
        ("cuda:1", None, (1, [])),
        ("cpu", None, (8, [])),
    ],
)
def test_a_gpu_gets_one_local_worker(monkeypatch, device, workers, expected):
    monkeypatch.setattr(_sweep, "check_device", lambda _: None)
    monkeypatch.setattr(_sweep, "gpus", lambda: ["2", "5", "7"])
    monkeypatch.setattr(_sweep, "default_workers", lambda _: 64)
    assert _sweep._local(read_spec(changed(options={"device": device})).cells(), _sweep.Costs(), workers) == expected


def test_sizes_may_be_a_table():
    spec = {"command": "mmse", "grid": {"sizes": [{"m2": 3, "m1": 8}, "m1=8,m2=3"]}}
    assert read_spec(spec).grid == {"sizes": ["m1=8,m2=3"]}


def test_a_list_of_d_among_the_options_gives_a_curve_for_each(tmp_path):
    options = {"activation": "H2", "d": [4, 6], "beta": 0, "alpha": 10, "method": "kernel"}
    result = ld.sweep({"command": "learn", "options": options}, out=tmp_path, workers=1)
    (table,) = (block for block in result._blocks() if isinstance(block, _results.Table))
    assert [(line[0], line[3]) for line in table.rows] == [(row["d"], row["mse"]) for row in result.rows]
    assert [row["d"] for row in result.rows] == [4, 6]


def test_teachers_that_were_followed_to_a_level_are_not_averaged(tmp_path):
    """Only the slow ones reach the largest n, so a median would rise there."""
    options = {"activation": "H2", "d": 6, "level": "1/2", "method": "order-1"}
    result = ld.sweep({"command": "learn", "seeds": 3, "options": options}, out=tmp_path, workers=1)
    (table,) = (block for block in result._blocks() if isinstance(block, _results.Table))
    assert [(line[0], line[3]) for line in table.rows] == [(row["seed"], row["mse"]) for row in result.rows]
