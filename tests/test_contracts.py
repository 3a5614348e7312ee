"""What every public estimator promises. New ones are found, and tested, by themselves."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import untaught as ut
from untaught.core.estimator import Estimator

CLASSES = [
    value
    for value in map(ut.__getattr__, sorted(set(ut.__all__) - {"__version__"}))
    if isinstance(value, type) and issubclass(value, Estimator)
]
every_estimator = pytest.mark.parametrize("kind", CLASSES)


def make(kind):
    estimator = kind()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    if "false_alarms" in estimator.get_params():
        # scikit-learn's checks demand alarms on clean data, which the default avoids on purpose.
        estimator.set_params(false_alarms=0.5)
    return estimator


def table(count=600):
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 3, count)
    return rng.normal(size=(count, 4)) + 9 * np.eye(4)[groups], groups


def answers(model, X):
    """Everything that the model says about these rows."""
    methods = ("predict", "predict_proba", "transform", "score_samples")
    said = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    return said or {"labels_": model.labels_}


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


@parametrize_with_checks([make(kind) for kind in CLASSES])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_estimator
def test_a_saved_model_gives_the_same_answers(kind, tmp_path):
    X, y = table()
    model = make(kind).fit(X, y)
    model.save(tmp_path / "model")
    loaded = ut.load(tmp_path / "model")
    assert type(loaded) is kind
    assert_same(answers(loaded, X), answers(model, X))
    assert_same(answers(clone(loaded).fit(X, y), X), answers(model, X))


@every_estimator
def test_the_number_of_threads_changes_nothing(kind):
    X, y = table(5000)
    results = []
    for threads in (1, 3):
        with ut.limit_threads(threads):
            results.append(answers(make(kind).fit(X, y), X))
    assert_same(*results)


@every_estimator
def test_a_rows_answer_does_not_depend_on_its_batch(kind):
    X, y = table()
    model = make(kind).fit(X, y)
    together, alone = answers(model, X), answers(model, X[41:42])
    for name in together.keys() - {"labels_"}:
        np.testing.assert_array_equal(alone[name], together[name][41:42], err_msg=name)


@pytest.mark.parametrize("kind", [kind for kind in CLASSES if hasattr(kind, "fit_predict")])
@pytest.mark.parametrize(("shift", "factor"), [(1e4, 1), (0, 1e12), (0, 1e-12), (-3, 0.7)])
def test_shift_and_scale_leave_the_labels_alone(kind, shift, factor):
    X, _ = table()
    agree = make(kind).fit_predict(X * factor + shift) == make(kind).fit_predict(X)
    assert agree.mean() > 0.99


@every_estimator
def test_duplicates_and_constant_columns_give_finite_answers_and_the_input_stays(kind):
    X, y = table(100)
    X = np.column_stack([np.repeat(X, 5, axis=0), np.full(500, 7.0)])
    before = X.copy()
    for answer in answers(make(kind).fit(X, np.repeat(y, 5)), X).values():
        assert np.isfinite(answer).all()
    np.testing.assert_array_equal(X, before)
