"""Data that could fool the hierarchical estimator, and the uses that scikit-learn makes of it."""

import numpy as np
import pandas
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from lowdeg import Compositional, HierarchicalSpectralRegressor, LowdegError
from lowdeg.bases._features import hermite_features

pytestmark = pytest.mark.filterwarnings("ignore:The fit found nothing")


def regressor(*arguments, **options):
    return HierarchicalSpectralRegressor(*arguments, **{"random_state": 0} | options)


def draw(n, d, **options):
    teacher = Compositional(**{"spectrum": "flat"} | options).teacher(d)
    (X, y), (points, labels) = teacher.samples(n).arrays(), teacher.samples(3000, seed=1).arrays()
    return X.astype(float), y, points.astype(float), labels


@pytest.mark.parametrize(
    ("column", "later"),
    [
        (np.diff(0.1 * np.arange(301)), 0.1001),
        (np.diff(5000 + 0.1 * np.arange(301)), 0.1001),
        (np.sin(np.arange(300)) ** 2 + np.cos(np.arange(300)) ** 2 - 1, 1e-4),
    ],
)
def test_a_column_of_rounding_errors_is_dropped(column, later):
    X, y, points, _ = draw(300, 4)
    model = regressor().fit(np.column_stack([X, column]), y + X[:, 0])
    assert (model.status_, model.coef_[-1]) == ("hierarchy", 0)
    same, other = (model.predict(np.column_stack([points, np.full(3000, value)])) for value in (column[0], later))
    np.testing.assert_array_equal(same, other)


@pytest.mark.parametrize("method", ["spectral", "refined"])
@pytest.mark.parametrize(
    ("distinct", "copies", "jitter", "chunks"), [(60, 10, 0, 0), (25, 40, 0, 0), (150, 4, 0.01, 0), (100, 400, 0, 7)]
)
def test_repeated_noise_is_nothing(method, distinct, copies, jitter, chunks):
    rng = np.random.default_rng(0)
    source = rng.permutation(distinct * copies) % distinct
    X, y = rng.standard_normal((distinct, 8))[source], rng.standard_normal(distinct)[source]
    y += jitter * rng.standard_normal(len(y))
    data = [list(zip(np.array_split(X, chunks), np.array_split(y, chunks), strict=True))] if chunks else [X, y]
    assert regressor(method=method).fit(*data).status_ == "nothing"


def test_repeats_do_not_hide_a_real_signal():
    X, y, *test = draw(600, 6)
    source = np.random.default_rng(0).integers(600, size=3000)
    assert regressor().fit(X[source], y[source]).score(*test) > 0.999
    rng = np.random.default_rng(0)
    levels = rng.integers(-3, 4, size=(600, 1)).astype(float)
    assert regressor().fit(levels, levels[:, 0] ** 2 + rng.standard_normal(600)).status_ == "hierarchy"


@pytest.mark.parametrize(("n", "d", "far"), [(50, 3, 15), (200, 8, 40), (1000, 5, 100)])
def test_one_huge_label_does_not_hide_a_trend(n, d, far):
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((n, d)), rng.standard_normal(n)
    X[0, 0] = far
    assert regressor(max_degree=1).fit(X, X[:, 0] + noise / 3).coef_[0] == pytest.approx(1, abs=4 / 3 / n**0.5)
    noise[0] = far
    assert regressor(max_degree=1).fit(X, noise).status_ == "nothing"


@pytest.mark.parametrize(("noise", "far"), [(0, 1e5), (0.5, 1e5), (0.5, 1e12)])
def test_far_beyond_the_data_only_the_trend_is_left(noise, far):
    X, y, points, _ = draw(800, 5, noise=noise)
    model = regressor(2, 2).fit(3 * X, y)
    assert model.status_ == "hierarchy"
    assert np.abs(model.predict(far * points) - y.mean()).max() < 0.1 * y.std()


MIXING = np.eye(12) + np.random.default_rng(0).standard_normal((12, 12)) / 8
CHANGES = {
    "double": lambda X: 2 * X,
    "shift": lambda X: X + 5,
    "slight": lambda X: 1.02 * X + 0.03,
    "units": lambda X: X * np.logspace(-6, 6, 12) + np.arange(12),
    "mixed": lambda X: X @ MIXING,
    "tiny": lambda X: 1e-200 * X,
    "huge": lambda X: 1e200 * X,
}


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CHANGES)
def test_the_units_of_the_inputs_do_not_change_the_error(name):
    X, y, points, labels = draw(3000, 12)
    model, points = regressor().fit(CHANGES[name](X), y), CHANGES[name](points)
    assert (model.degree_, model.rank_, model.components_.shape) == (2, 3, (3, 78))
    # On X itself the descent stops near 3e-6. Whitening alone would leave 1.5e-3.
    assert 1 - model.score(points, labels) < 2e-5
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(3), atol=1e-9)
    index = (model.transform(points) ** 2 - 1) @ model.second_layer_ / np.sqrt(2)
    np.testing.assert_allclose(model.link_(index) + points @ model.coef_, model.predict(points), atol=1e-5)


@pytest.mark.parametrize(("k", "d", "link"), [(1, 9, "identity"), (3, 6, "identity"), (2, 9, "tanh")])
def test_a_shift_costs_nothing_at_other_degrees_and_links(k, d, link):
    X, y, points, labels = draw(3000, d, k=k, link=link)
    plain, moved = (1 - regressor(k).fit(a * X + b, y).score(a * points + b, labels) for a, b in [(1, 0), (3, -2)])
    assert moved < 3 * plain + 2e-5


@pytest.mark.parametrize(
    ("inputs", "labels", "message"),
    [(1e-310, 1, "Column 0 .* less than 1e-300"), (1e305, 1, "beyond 1e300"), (1e-200, 1e200, "share of y")],
)
def test_scales_past_floating_point_are_refused(inputs, labels, message):
    X, y, *_ = draw(300, 4)
    with pytest.raises(LowdegError, match=message):
        regressor().fit(inputs * X, labels * (y + X[:, 0]))


@pytest.mark.parametrize("target", ["noise", "constant", "linear", "hierarchy"])
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_gets_features_whatever_was_found(target, output):
    X, y, *_ = draw(400, 4, k=1)
    noise = np.random.default_rng(0).standard_normal(400)
    labels = {"noise": noise, "constant": 0 * y, "linear": X[:, 0] + noise / 10, "hierarchy": y}[target]
    pipeline = make_pipeline(regressor(max_degree=1), Ridge()).set_output(transform=output).fit(X, labels)
    assert pipeline[-1].n_features_in_ == len(pipeline[0].get_feature_names_out()) == max(pipeline[0].rank_, 1)
    assert target != "linear" or pipeline.score(X, labels) > 0.98


@pytest.mark.parametrize("failure", ["nan", "rank", "interrupt"])
def test_a_failed_refit_leaves_no_model(failure, monkeypatch):
    X, y, *_ = draw(300, 4)
    model, others = regressor(2, 2).fit(X, y), X[:, :3].copy()
    if failure == "nan":
        others[7, 1] = np.nan
    elif failure == "rank":
        model.set_params(rank=50)
    else:
        monkeypatch.setattr(model, "_search", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
    with pytest.raises((LowdegError, KeyboardInterrupt)):
        model.fit(others, y)
    assert [name for name in vars(model) if name.endswith("_")] == []
    with pytest.raises(NotFittedError):
        model.predict(others)


@pytest.mark.parametrize("kind", ["samples", "list", "frames"])
def test_fit_transform_takes_a_source(kind):
    samples = Compositional(spectrum="flat").teacher(4).samples(300)
    X, y = samples.arrays()
    chunks = [(X[:100], y[:100]), (X[100:], y[100:])]
    source = {
        "samples": samples,
        "list": chunks,
        "frames": [(pandas.DataFrame(a), pandas.Series(b)) for a, b in chunks],
    }
    model = regressor(2, 2).set_output(transform="pandas" if kind == "frames" else "default")
    hidden = model.fit_transform(source[kind])
    np.testing.assert_allclose(hidden, hermite_features(X, 2) @ model.components_.T, atol=1e-4)
