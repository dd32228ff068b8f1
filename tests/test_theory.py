"""Each script in theory/ derives a claim, prints it and asserts it."""

import runpy
from pathlib import Path

import pytest

THEORY = Path(__file__).parents[1] / "theory"
SLOW = {"compositional_ring", "squared_labels_h12", "squared_labels_three_samples", "universality"}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.stem, marks=[pytest.mark.slow] * (path.stem in SLOW))
        for path in sorted(THEORY.glob("[!_]*.py"))
    ],
)
def test_the_script_derives_its_claim(name, monkeypatch, capsys):
    script = THEORY / f"{name}.py"
    monkeypatch.syspath_prepend(THEORY)
    runpy.run_path(str(script), run_name="__main__")
    assert "assert " in script.read_text()
    assert capsys.readouterr().out
