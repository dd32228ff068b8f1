import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from lowdeg import Compositional, HierarchicalSpectralRegressor, LowdegError, TooLargeError
from lowdeg.bases._features import hermite_features
from lowdeg.estimators.hierarchical._cost import fit_cost
from lowdeg.estimators.hierarchical._regressor import NoSignalWarning

pytestmark = pytest.mark.filterwarnings("error")
METHODS = ["paper", "spectral", "refined"]


def regressor(*arguments, **options):
    return HierarchicalSpectralRegressor(*arguments, **{"random_state": 0} | options)


def draw(units, d=12, seed=0, **options):
    """A teacher, `units` times D d1 samples, and noiseless test samples."""
    teacher = Compositional(**{"spectrum": "flat"} | options).teacher(d, seed=seed)
    test = teacher.samples(4000, seed=1).arrays()[0]
    return teacher, *teacher.samples(round(units * teacher.A1.size)).arrays(), test, teacher(test)


def error(model, X, y):
    return 1 - model.score(X, y)


def overlap(teacher, directions):
    return np.sum((teacher.A1 @ directions.T) ** 2) / len(teacher.A1)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_scikit_learn_accepts_it(method):
    with warnings.catch_warnings(action="ignore", category=NoSignalWarning):
        check_estimator(HierarchicalSpectralRegressor(method=method), on_skip=None)


@pytest.mark.slow
def test_it_works_in_a_pipeline_and_a_grid_search():
    _, X, y, *_ = draw(10, d=9)
    pipeline = make_pipeline(StandardScaler(), regressor(degree=2))
    search = GridSearchCV(pipeline, {"hierarchicalspectralregressor__rank": [1, 3]}, cv=2).fit(5 * X + 3, y)
    assert search.best_estimator_[-1].rank_ == 3
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(("k", "d"), [(1, 16), (2, 16), (3, 9)])
@pytest.mark.parametrize("link", ["identity", "tanh"])
def test_degree_and_rank_are_found(k, d, link):
    teacher, X, y, *test = draw(8, d=d, k=k, link=link)
    model = regressor().fit(X, y)
    assert (model.status_, model.degree_, model.rank_) == ("hierarchy", k, len(teacher.A1))
    assert error(model, *test) < 0.01
    assert overlap(teacher, model.components_) > 0.99
    assert not model.coef_.any()


def test_the_fitted_attributes_are_the_predictor():
    _, X, y, test, labels = draw(8, link="tanh")
    slope = np.linspace(-1, 1, 12) / 3
    model = pickle.loads(pickle.dumps(regressor().fit(X, 100 + y + X @ slope)))
    hidden = model.transform(test)
    np.testing.assert_allclose(hidden, hermite_features(test, 2) @ model.components_.T, atol=1e-4)
    index = (hidden**2 - 1) @ model.second_layer_ / np.sqrt(2)
    np.testing.assert_allclose(model.predict(test), model.link_(index) + test @ model.coef_, atol=1e-5)
    np.testing.assert_allclose(model.coef_, slope, atol=0.01)
    assert error(model, test, 100 + labels + test @ slope) < 0.01
    assert len(model.get_feature_names_out()) == model.rank_ == 3


def test_algorithm_one_is_the_two_moment_matrices():
    _, X, y, *_ = draw(60)
    model = regressor(2, 3, method="paper").fit(X, y + 10)
    y, features = (y - y.mean()) / y.std(), hermite_features(X.astype(float), 2)
    values, vectors = np.linalg.eigh((features.T * y) @ features / len(y))
    order = np.argsort(-np.abs(values))
    first = vectors[:, order[:3]]
    second = ((features @ first).T * y) @ features @ first / len(y) / np.sqrt(2)
    np.testing.assert_allclose(model.spectrum_, values[order], atol=1e-4)
    form = model.components_.T * model.second_layer_ @ model.components_
    np.testing.assert_allclose(form, first @ second @ first.T, atol=1e-4)


@pytest.mark.parametrize("method", ["paper", "spectral"])
def test_the_spectral_methods_choose_degree_and_rank_with_many_samples(method):
    _, X, y, *_ = draw(100, d=18, link="tanh")
    model = regressor(method=method, max_degree=2).fit(X, y)
    assert (model.degree_, model.rank_) == (2, 4)


def test_each_method_improves_on_the_one_before():
    _, X, y, *test = draw(20, d=16)
    paper, spectral, refined = (error(regressor(2, 4, method=method).fit(X, y), *test) for method in METHODS)
    assert paper > spectral > 10 * refined


def test_a_random_start_learns_too():
    _, X, y, *test = draw(4, d=16)
    model = regressor(2, 4, init="random").fit(X, y)
    assert error(model, *test) < 0.01
    assert model.spectrum_.size == 0


@pytest.mark.slow
def test_more_features_than_the_first_guess_are_found():
    _, X, y, *test = draw(6, d=14, epsilon=1)
    model = regressor(degree=2).fit(X, y)
    assert model.rank_ == 14
    assert error(model, *test) < 0.01


@pytest.mark.slow
def test_a_definite_second_layer_is_found():
    teacher, X, _, test, _ = draw(6, d=16, epsilon="3/4")
    model = regressor(2, 8).fit(X, np.sum(teacher.features(X) ** 2, axis=1))
    assert error(model, test, np.sum(teacher.features(test) ** 2, axis=1)) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("link", ["identity", "tanh"])
def test_noisy_labels_use_every_row(link):
    # Least squares leaves noise x parameters / n, and the 20000 rows held in memory alone would leave 8 times that.
    teacher, X, y, *test = draw(1500, d=8, noise=1, link=link)
    assert error(regressor(2, 3).fit(X, y), *test) * test[1].var() < 2.5 * teacher.A1.size / len(y)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("given", [(), (2, 3)])
@pytest.mark.parametrize("law", ["standard_normal", "standard_exponential"])
def test_pure_noise_is_nothing(method, given, law):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((1500, 10)), getattr(rng, law)(1500)
    with pytest.warns(NoSignalWarning, match="No correlation"):
        model = regressor(*given, method=method).fit(X, y)
    assert (model.status_, model.degree_, model.rank_, model.transform(X).shape) == ("nothing", 0, 0, (1500, 1))
    np.testing.assert_allclose(model.predict(X), y.mean())


@pytest.mark.parametrize("method", ["spectral", "refined"])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_linear_target_is_linear(method, noise):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 4)) * [1, 10, 100, 1000] + 7
    model = regressor(method=method).fit(X, X @ [1, 0.1, 0, -0.001] + noise * rng.standard_normal(1000))
    assert (model.status_, model.rank_) == ("linear", 0)
    np.testing.assert_allclose(model.coef_ * [1, 10, 100, 1000], [1, 1, 0, -1], atol=4 * noise / 1000**0.5 + 1e-6)


def test_diabetes_is_as_good_as_ridge():
    X, y = load_diabetes(return_X_y=True)
    folds = KFold(5, shuffle=True, random_state=0)
    ridge = cross_val_score(RidgeCV(np.logspace(-4, 2, 13)), X, y, cv=folds).mean()
    assert cross_val_score(regressor(), X, y, cv=folds).mean() > ridge - 0.05


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("link", ["abs(z)", "H2"])
def test_an_even_link_is_reported(method, link):
    _, X, y, *_ = draw(15, d=16, link=link)
    with pytest.warns(NoSignalWarning, match=r"E\[z g\(z\)\] = 0"):
        regressor(2, 4, method=method).fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize("link", ["relu", "z^3", "z + z^2/4"])
def test_kinked_and_polynomial_links_are_learnt(link):
    _, X, y, *test = draw(12, link=link)
    assert error(regressor(2, 3).fit(X, y), *test) < 0.02


@pytest.mark.parametrize("method", METHODS)
def test_one_column_is_enough(method):
    X = np.random.default_rng(0).standard_normal((600, 1))
    assert error(regressor(1, method=method).fit(X, X[:, 0] ** 2), X, X[:, 0] ** 2) < 0.01


def test_outliers_among_whitened_inputs_cannot_explode():
    _, X, y, test, _ = draw(8)
    predictions = regressor(2, 3).fit(3 * X, y).predict(3000 * test)
    assert np.abs(predictions).max() < 2 * np.ptp(y)


def test_only_inputs_that_need_it_are_whitened():
    _, X, y, test, labels = draw(10)
    mixing = np.random.default_rng(0).standard_normal((12, 12))

    def disguise(X):
        return np.column_stack([X @ mixing * 1e-3 + 1.7e6, np.full(len(X), 0.1), 1e200 * X[:, 0].astype(float)])

    assert regressor(2, 3).fit(X, y)._fitted.scaling.whitening is None
    assert regressor(2, 3, whiten=True).fit(X, y)._fitted.scaling.whitening is not None
    model = regressor(2, 3).fit(disguise(X), 1e-30 * y)
    assert np.mean((1e30 * model.predict(disguise(test)) - labels) ** 2) < 0.02 * labels.var()


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_arrays_memory_maps_and_chunks_give_one_fit(tmp_path, method):
    teacher, X, y, test, _ = draw(100, d=9)
    np.save(tmp_path / "X.npy", X)
    expected = regressor(2, 3, method=method).fit(X, y).predict(test)
    uneven = [(X[a:b], y[a:b, None]) for a, b in [(0, 1), (1, 1), (1, 700), (700, None)]]
    frame = pd.DataFrame(X)
    for data in [(np.load(tmp_path / "X.npy", mmap_mode="r"), y), (teacher.samples(len(y)),), (uneven,), (frame, y)]:
        assert np.mean((regressor(2, 3, method=method).fit(*data).predict(test) - expected) ** 2) < 1e-5


def test_sorted_rows_are_split_fairly():
    _, X, y, *test = draw(8)
    order = np.argsort(y)
    assert error(regressor().fit(X[order], y[order]), *test) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_memory_does_not_grow_with_the_rows(tmp_path, method):
    teacher, peaks = Compositional(spectrum="flat").teacher(6), []
    for name, array in zip("Xy", teacher.samples(10**6).arrays(), strict=True):
        np.save(tmp_path / name, array)
    X, y = (np.load(tmp_path / f"{name}.npy", mmap_mode="r") for name in "Xy")
    for n in (2 * 10**5, 10**6):
        tracemalloc.start()
        regressor(2, 2, method=method).fit(X[:n], y[:n])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 10**6


@pytest.mark.parametrize("method", METHODS)
def test_degenerate_data_predicts_the_mean_and_says_why(method):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((200, 3)), rng.standard_normal(200)
    cases = [(X, np.full(200, 0.1), "labels are constant"), (0 * X + 0.3, y, "Every column"), (X[:8], y[:8], "8 rows")]
    for inputs, labels, cause in cases:
        with pytest.warns(NoSignalWarning, match=cause):
            model = regressor(method=method).fit(inputs, labels)
        np.testing.assert_allclose(model.predict(X), labels.mean())


def test_bad_data_is_named():
    _, X, y, *_ = draw(40, d=9)
    holed = X.copy()
    holed[4321, 2] = np.nan

    class Changing:
        def __iter__(self):
            yield X, np.random.default_rng().permutation(y)

    cases = [
        ((holed, y), "NaN in row 4321, column 2"),
        ((X, np.where(np.arange(len(y)) == 3, np.inf, y)), "inf"),
        ((X[:3], y[:3]), "too few"),
        ((X, y[1:]), "inconsistent"),
        ((X,), "requires y"),
        ((iter([(X, y)]),), "only once"),
        ((Changing(),), "changed between two passes"),
        (([(X, y), (X[:, 1:], y)],), "Chunk 1"),
    ]
    for data, message in cases:
        with pytest.raises(LowdegError, match=message):
            regressor().fit(*data)
    with pytest.raises(LowdegError, match="NaN in row 4321"):
        regressor(2, 3).fit(X, y).predict(holed)
    with pytest.raises(LowdegError, match="whiten=True"):
        regressor(whiten=False).fit(1e9 * X, y)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best"},
        {"init": "zero"},
        {"whiten": "yes"},
        {"degree": 0},
        {"degree": 2.5},
        {"degree": 500},
        {"rank": -1},
        {"rank": 100, "degree": 2},
        {"max_degree": 0},
        {"device": "abacus"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(LowdegError, match=next(iter(options))):
        regressor(**options).fit(*draw(5, d=4)[1:3])


def test_too_many_features_are_refused_or_skipped():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((900, 400))
    with pytest.raises(TooLargeError, match=r"D=10746800 .*GB.*force"):
        regressor(degree=3).fit(X, X[:, 0] ** 2)
    assert regressor().fit(X, X[:, 0] + rng.standard_normal(900) / 10).status_ == "linear"


def test_a_degree_past_the_limits_is_skipped_aloud(monkeypatch):
    _, X, y, *_ = draw(8, k=1)
    monkeypatch.setattr("lowdeg._budget.MAX_BYTES", fit_cost(len(y), 12, 1).bytes)
    with pytest.warns(UserWarning, match="Degrees from 2 up were not tried"):
        assert regressor().fit(X, y).degree_ == 1
    assert regressor(force=True).fit(X, y).degree_ == 1
