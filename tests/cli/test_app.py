import json
import re
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import sympy

import lowdeg as ld
from lowdeg.cli._app import main
from lowdeg.studies._registry import REGISTRY as COMMANDS


@pytest.fixture
def lowdeg(capsys):
    def run(line):
        status = main(shlex.split(line))
        return status, *capsys.readouterr()

    return run


def test_the_list_of_commands_imports_no_numerical_library():
    script = (
        "import sys; from lowdeg.cli._app import main\n"
        "assert main(['--help']) == 0\n"
        "sys.exit(', '.join({'sympy', 'numpy', 'scipy', 'pandas', 'matplotlib', 'flint'} & set(sys.modules)) or 0)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert all(name in run.stdout for name in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_lists_every_flag(lowdeg, command):
    page = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    shared, own = page.partition("\n## validate")[0], page.partition(f"\n## {command}\n")[2].partition("\n## ")[0]
    flags = re.compile(r"--[a-z][-a-z]*")
    assert set() < set(flags.findall(lowdeg(f"{command} --help")[1])) <= set(flags.findall(shared + own))


def test_the_package_runs_as_a_module():
    run = subprocess.run([sys.executable, "-m", "lowdeg", "--version"], capture_output=True, text=True)
    assert (run.returncode, run.stdout.strip()) == (0, ld.__version__)


def test_json_stands_alone_on_standard_output_and_matches_the_report(lowdeg, tmp_path):
    status, out, err = lowdeg(f"mmse H2 --order 1 --d 8 --gamma 1/2 --n 1e1,10^2 --json --out {tmp_path}")
    assert status == 0
    assert json.loads(out) == json.loads((tmp_path / "results.json").read_text())
    expected = ld.mmse("H2", order=1, d=8, m=4, n=[10, 100])
    assert [(row["n"], row["exact"]) for row in json.loads(out)["rows"]] == [
        (row.n, str(row.exact)) for row in expected.rows
    ]
    assert "report.html" in err
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert {path.suffix for path in tmp_path.glob("figures/*")} == {".svg", ".pdf", ".png"}


@pytest.mark.parametrize(
    ("options", "betas"),
    [
        ("H2", ["2"]),
        ("-h2", ["2"]),
        ("--order 1 -z^3", ["1", "3"]),
        ("H4 --gamma inf --degrees 4", ["4"]),
        ("H4 --diagram 0-1:4 --diagram '0-1:2 0-2:2 1-2:2'", ["7/2"]),
        ("H2 --second-layer rademacher --inputs gaussian --noise 1/2 --order 1", ["2"]),
        ("--model compositional --k 1 --epsilon 1/2 --order 1", ["2"]),
    ],
)
def test_the_options_reach_the_study(lowdeg, options, betas):
    status, out, _ = lowdeg(f"thresholds {options} --json")
    steps = json.loads(out)["steps"]
    assert (status, [step["beta"] for step in steps]) == (0, betas)
    assert all(sympy.Rational(step["beta"]) > 0 and isinstance(step["shape"], str) for step in steps)


def test_the_table_is_for_people(lowdeg):
    status, out, _ = lowdeg("mmse H2 --order 1 --d 8 --target 0.5")
    assert status == 0
    assert str(ld.mmse("H2", order=1, d=8, target="1/2")).replace(".text(details=True)", "--details") in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("threshold H4", "thresholds"),
        ("--frobnicate", "--frobnicate"),
        ("thresholds", "activation is missing"),
        ("thresholds --ordr 3 H4", "--order"),
        ("thresholds -H4 --ordr 3", "--ordr"),
        ("thresholds --jsn --noise -1", "--jsn"),
        ("thresholds H4 --order", "--order"),
        ("thresholds H4 --order two", "two"),
        ("thresholds z^3 - 3z", "quotes"),
        ("thresholds '[/bold]'", "[/bold]"),
        ("thresholds H4 --noise -1/2", "noise=-1/2"),
        ("thresholds H4 --k 2", "--model compositional"),
        ("thresholds H4 --model compositional", "activation='H4'"),
        ("thresholds --model deep", "deep"),
        ("thresholds H4 --order 12", "--force"),
        ("mmse H4 --d -3 --n 5", "d=-3"),
        ("mmse H4 --d 8 --n -1,2", "n=-1"),
        (f"mmse H4 --d 8 --n 5 --out {__file__}", "Cannot write to"),
        ("sweep", "SPEC"),
        ("sweep absent.toml --out unused", "absent.toml"),
    ],
)
def test_a_mistake_exits_with_2_and_names_its_cause(lowdeg, line, cause):
    status, out, err = lowdeg(line)
    assert (status, out) == (2, "")
    assert cause.lower() in err.lower()


@pytest.mark.parametrize(
    ("error", "status", "word"), [(KeyboardInterrupt, 130, "Interrupted"), (MemoryError, 2, "memory")]
)
def test_an_interruption_is_one_line_and_stray_output_goes_to_standard_error(lowdeg, monkeypatch, error, status, word):
    def study(*_, **__):
        print("stray")
        warnings.warn("careful", stacklevel=1)
        raise error

    monkeypatch.setattr("lowdeg.studies._plan.Request.run", study)
    code, out, err = lowdeg("thresholds H2 --json")
    assert (code, out, err.splitlines()[:2]) == (status, "", ["stray", "warning: careful"])
    assert word in err.splitlines()[2]


@pytest.mark.slow
def test_a_closed_pipe_is_no_error_and_the_report_is_still_written(tmp_path):
    command = [sys.executable, "-m", "lowdeg", "thresholds", "H2", "--order", "1", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        run.stdout.close()
        assert "Error" not in run.stderr.read()
    assert (tmp_path / "report.html").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output_is_explained():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "lowdeg", "thresholds", "H1", "--order", "1", "--json"]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, "No space left" in run.stderr, "Traceback" in run.stderr) == (2, True, False)


@pytest.mark.slow
@pytest.mark.parametrize("redirection", ["2>&-", ">&-", "<&- >&- 2>&-", "2>/dev/full"])
def test_a_closed_stream_costs_neither_the_result_nor_the_report(redirection, tmp_path):
    command = f"{shlex.join([sys.executable, '-m', 'lowdeg', 'exponents', 'H2', '--out', str(tmp_path)])} {redirection}"
    run = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (run.returncode, "Traceback" in run.stderr) == (0, False)
    assert ("H2" in run.stdout) == redirection.startswith("2")
    assert ld.load(tmp_path).command == "exponents"
