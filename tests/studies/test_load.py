"""Results compare, pickle, and come back from their files."""

import json
import pickle

import numpy as np
import pytest
import sympy

import lowdeg as ld
from lowdeg.algebra._printed import read_printed
from lowdeg.studies._registry import REGISTRY


def fitted(folder):
    X = np.random.default_rng(0).standard_normal((60, 3))
    np.savez(folder / "table.npz", X=X, y=X[:, 0] + 0.1 * X[:, 1] ** 2)
    return ld.fit(folder / "table.npz")


def measured(_):
    rows = [{"d": d, "n": n, "mse": d * d / (d * d + n)} for d in (4, 8, 16) for n in (4, 16, 64, 256, 1024)]
    return ld.measure_threshold(rows, 0.5)


CALLS = {
    "thresholds": lambda _: ld.thresholds(ld.TwoLayer("a H2 + H3", noise="1/2")),
    "thresholds of relu": lambda _: ld.thresholds("relu(z - 1)", order=1),
    "thresholds by counting": lambda _: ld.thresholds("H3 + H4", method="counting"),
    "mmse": lambda _: ld.mmse("H2", d=6, n=[10, 20]),
    "mmse as a formula": lambda _: ld.mmse("H2", order=1),
    "mmse of tanh": lambda _: ld.mmse("tanh", order=1, d=6, n=25),
    "mmse of a function": lambda _: ld.mmse(lambda z: np.abs(z), order=1, d=6, n=25),
    "mmse of diagrams": lambda _: ld.mmse("H2", diagrams=ld.Diagram("0-1 0-2 1-2"), d=5, target="0.9"),
    "simulate": lambda _: ld.simulate(ld.TwoLayer("H2", inputs="gaussian"), d=4, n=9, trials=3),
    "bayes": lambda _: ld.bayes("H2", alpha=0.2, gamma="inf", order=1),
    "tradeoff": lambda _: ld.tradeoff("H4", order=2),
    "hierarchical": lambda _: ld.hierarchical(d=5, n=60, method="paper,polynomial"),
    "hierarchical spectrum": lambda _: ld.hierarchical(d=5, n=60, method="paper").spectrum(),
    "validate": lambda _: ld.validate("H1", d=3, trials=2),
    "exponents": lambda _: ld.exponents("H3"),
    "learn": lambda _: ld.learn("H2", d=5, n=[20, 60], method="order-2,kernel", seeds=2),
    "mmse of a network": lambda _: ld.mmse(ld.Network(["H2", "He2"]), order=1, d=4, sizes="m1=3,m2=2", n=9),
    "bound": lambda _: ld.bound(ld.TwoLayer("H2", noise=1), d=5, n=3),
    "bound of relu": lambda _: ld.bound("relu"),
    "phases": lambda _: ld.phases("H4"),
    "phases over k": lambda _: ld.phases(over="k"),
    "fit": fitted,
    "measure_threshold": measured,
    "sweep": lambda _: ld.sweep({"command": "mmse", "options": {"activation": "H2"}, "grid": {"d": [4]}}, dry_run=True),
    "dry_run": lambda _: ld.dry_run(ld.mmse, "H4", d=9, n=5),
}


def reloaded(result, folder):
    """As `save` does, less the slow figures."""
    (folder / "results.json").write_text(result._json_text())
    return ld.load(folder)


def test_every_command_is_tried():
    assert set(REGISTRY) <= set(CALLS)


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_a_result_is_a_value(name, tmp_path):
    result = CALLS[name](tmp_path)
    for copy in (reloaded(result, tmp_path), pickle.loads(pickle.dumps(result))):
        assert (copy, hash(copy), type(copy)) == (result, hash(result), type(result))
        assert copy.to_frame().shape == result.to_frame().shape
    assert str(reloaded(result, tmp_path)) == str(result)
    assert {"command", "parameters", "package_version"} <= set(json.loads(result._json_text()))


def test_results_differ_with_any_parameter_and_not_with_its_spelling():
    result = ld.mmse("H2", d=6, n=10)
    assert result == ld.mmse(ld.TwoLayer("H2"), d="6", n=(n for n in ["1e1"]), order=2.0)
    assert result != ld.mmse(ld.TwoLayer("H2", second_layer="ones", noise=1), d=6, n=10)
    assert ld.simulate("H1", d=3, n=4, trials=2) != ld.simulate("H1", d=3, n=4, trials=2, kernel_limit=5)


def test_a_loaded_result_computes_on_demand_and_draws(tmp_path):
    result = ld.mmse(ld.TwoLayer("H2", noise="1/4"), d=6, n=10)
    for copy in (ld.load(result.save(tmp_path)), pickle.loads(pickle.dumps(result))):
        assert (copy.M, copy.coefficients, float(copy)) == (result.M, result.coefficients, float(result))
    assert ld.load(tmp_path).plot().lines


def test_a_model_written_in_python_is_never_guessed_from_its_name(tmp_path):
    def relu(z):
        return np.abs(z)

    with pytest.raises(ld.LowdegError, match="could not hold"):
        _ = reloaded(ld.mmse(relu, order=1, degrees=2, d=6, n=25), tmp_path).R


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: '{"format_version": 1}', "no result of lowdeg"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "newer lowdeg"),
        (lambda text: text.replace('"Mmse"', '"os.system"'), "no result called"),
        (lambda text: text.replace('"variance": "1"', '"variance": "__import__(\'os\').getcwd()"'), "out of place"),
        (lambda text: text.replace('"variance": "1"', '"variance": "9**9**9**9"'), "too large"),
        (lambda text: text.replace('"rows"', '"roes"'), "damaged"),
    ],
)
def test_a_bad_file_is_explained(change, message, tmp_path):
    (tmp_path / "results.json").write_text(change(ld.mmse("H1", order=1, d=3, n=2)._json_text()))
    with pytest.raises(ld.LowdegError, match=message):
        ld.load(tmp_path)
    with pytest.raises(ld.LowdegError, match="Cannot read"):
        ld.load(tmp_path / "absent")


def test_formulas_read_back_as_they_print():
    a, d, odd, letter = map(sympy.Symbol, ("gamma", "d", r"\sigma^2", "E"))
    for value in (
        sympy.factor(2 * a + 6),
        -(a + 1) / (3 * (d - 2) ** 2),
        sympy.sqrt(6) * d ** sympy.Rational(-11, 2) / sympy.sqrt(a),
        sympy.erf(sympy.sqrt(2) / 2) * sympy.exp(-sympy.S.Half) / sympy.pi - 1,
        odd * letter / 2 + 3,
        sympy.Add(*(k * d**k for k in range(1100))),
        sympy.Float("1.25e-30") * a - 0.5,
    ):
        assert read_printed(str(value), [odd.name, letter.name]) == value


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("thresholds", "method"),
        ("mmse", "standing"),
        ("phases", "over"),
    ],
)
def test_an_unknown_word_is_refused_on_loading(name, key, tmp_path):
    data = json.loads(CALLS[name](tmp_path)._json_text())
    (tmp_path / "results.json").write_text(json.dumps(data | {key: "guessing"}))
    with pytest.raises(ld.LowdegError, match=r"'guessing' is .*unknown"):
        ld.load(tmp_path)
