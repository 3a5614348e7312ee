import numpy as np
import pytest
import sklearn.ensemble
from scipy import sparse

import untaught as ut


def forest(**options):
    return ut.IsolationForest(random_state=0, **options)


def noise(count=1000, width=4):
    return np.random.default_rng(0).normal(size=(count, width))


def scores(X, **options):
    return forest(**options).fit(X).score_samples(X)


def test_three_rows_score_as_worked_out_by_hand():
    # The first cut parts 10 from the others nine times in ten, and 0 otherwise.
    average = 2 * (np.log(2) + np.euler_gamma) - 4 / 3
    depths = -np.log2(-scores([[0.0], [1.0], [10.0]], n_estimators=2000)) * average
    np.testing.assert_allclose(depths, [1.9, 2, 1.1], atol=0.025)


@pytest.mark.parametrize(
    "options", [{}, {"max_samples": 0.5}, {"max_features": 2, "max_samples": 30}]
)
def test_scores_match_scikit_learns(options):
    X = np.exp(noise(600)).round(1)
    peer = sklearn.ensemble.IsolationForest(n_estimators=400, random_state=0, **options).fit(X)
    gaps = scores(X, n_estimators=400, **options) - peer.score_samples(X)
    assert np.abs(gaps).mean() < 0.008


def test_a_bootstrap_draws_with_replacement():
    # Half of the trees get one row twice, and cannot cut; their path length is 1 all the same.
    model = forest(n_estimators=1000, bootstrap=True).fit([[0.0], [1.0]])
    assert (model.trees_.heights == 0).mean() == pytest.approx(0.5, abs=0.05)
    assert model.score_samples([[0.0]]) == -0.5


@pytest.mark.parametrize("count", [1, 2, 3, 77, 300])
def test_identical_rows_are_not_flagged(count):
    assert (scores(np.full((count, 3), 0.1)) == -0.5).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("usual", "new"), [(0, 1e6), (0, -1e6), (5, 0)])
def test_a_new_value_in_a_constant_column_is_flagged(form, usual, new):
    X = np.column_stack([noise(300, 50), np.full(300, usual)])
    rows = np.column_stack([np.zeros((2, 50)), [usual, new]])
    assert forest().fit(form(X)).predict(form(rows)).tolist() == [1, -1]


def test_scores_fall_smoothly_beyond_the_training_range():
    X = noise(width=1)
    found = forest().fit(X).score_samples(X.max() + np.array([[0], [1e-9], [1], [10], [1e300]]))
    assert (np.diff(found) < 0).all()
    assert found[1] == pytest.approx(found[0])


def test_a_score_does_not_depend_on_the_batch():
    X = np.vstack([noise(9000), np.full((300, 4), 8.0)])
    model = forest().fit(X[:1000])
    together = model.score_samples(X)
    for row in (0, 7, 8, 127, 128, 8191, 8192, 9299):
        assert model.score_samples(X[[row]]) == together[row]
    assert (model.predict(X[9000:]) == -1).all()


@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-300), (0, 4e307)])
def test_offsets_and_scales_change_nothing(shift, factor):
    np.testing.assert_allclose(scores(noise() * factor + shift), scores(noise()), atol=2e-3)


@pytest.mark.parametrize("form", [np.float32, sparse.csc_array, sparse.csr_matrix])
def test_the_form_of_the_input_changes_nothing(form):
    X = noise(400, 30).astype(np.float32).astype(np.float64)
    X *= X > 1  # Leaves zeros of both signs.
    found = forest().fit(form(X[:200])).score_samples(form(X))
    np.testing.assert_array_equal(found, forest().fit(X[:200]).score_samples(X))


def test_whole_weights_are_repeats_and_others_are_chances():
    X, weights = noise(), np.arange(1000) % 4
    repeated = forest().fit(X.repeat(weights, axis=0)).score_samples(X)
    np.testing.assert_array_equal(forest().fit(X, None, weights).score_samples(X), repeated)
    X[500:] += 10
    flagged = forest().fit_predict(X, sample_weight=np.repeat([1e-3, 1e-6], 500)) == -1
    assert flagged[500:].all() and flagged[:500].mean() < 0.3


def test_contamination_is_the_share_flagged():
    assert (forest(contamination=0.05).fit_predict(noise()) == -1).sum() == 50


def test_a_warm_start_adds_the_trees_that_one_fit_would_grow():
    model = forest(n_estimators=30, warm_start=True).fit(noise())
    model.set_params(n_estimators=100).fit(noise())
    np.testing.assert_array_equal(model.score_samples(noise()), scores(noise()))
    with pytest.raises(ut.InputError, match="100 trees already"):
        model.set_params(n_estimators=5).fit(noise())


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_named(form, value):
    X = noise()
    X[17, 2] = value
    for method in (forest().fit, forest().fit(noise()).predict):
        with pytest.raises(ut.InputError, match="row 17, column 2"):
            method(form(X))


@pytest.mark.parametrize("name", ["columns", "roots", "heights", "slots", "children"])
def test_a_file_with_an_index_out_of_range_is_refused(name, tmp_path):
    model = forest().fit(noise())
    getattr(model.trees_, name)[0] = 2**32 - 1
    model.save(tmp_path / "model")
    with pytest.raises(ut.InputError):
        ut.load(tmp_path / "model")
