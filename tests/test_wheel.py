import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import lowdeg as ld


@pytest.mark.slow
def test_the_wheel_runs_validate_in_a_new_environment(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, Path(__file__).parents[1])
    (wheel,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", symlinks=True)
    programs = tmp_path / "env" / "bin"
    run(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-compile", "--quiet", wheel)

    # Every public name must load with the declared dependencies alone, and from the wheel.
    script = "import lowdeg; [getattr(lowdeg, name) for name in lowdeg.__all__]; print(lowdeg.__file__)"
    assert Path(run(programs / "python", "-c", script).strip()).is_relative_to(tmp_path.resolve())
    assert run(programs / "lowdeg", "--version").strip() == ld.__version__
    printed = run(programs / "lowdeg", "validate", "H2", "--d", "6", "--trials", "40", "--out", "report", "--json")
    assert json.loads(printed)["agrees"] is True
    assert "<math" in (tmp_path / "report" / "report.html").read_text()
