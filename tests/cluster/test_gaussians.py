import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from untaught.cluster.gaussians import Gaussians, moments_of

SHAPES = [(1, 1, 1), (9, 2, 200), (127, 3, 2), (129, 7, 5), (300, 8, 3), (5001, 16, 2), (70, 37, 4)]


def assert_moments(found, X, membership, full):
    np.testing.assert_allclose(found.counts, membership.sum(axis=1), rtol=1e-8, atol=1e-14)
    for c in np.flatnonzero(found.counts > 1e-6):
        covariance = np.atleast_2d(np.cov(X, rowvar=False, aweights=membership[c], bias=True))
        expected = covariance if full else covariance.diagonal()
        np.testing.assert_allclose(found.means[c], np.average(X, 0, membership[c]), atol=1e-9)
        np.testing.assert_allclose(found.covariances[c], expected, atol=1e-9)


@pytest.mark.parametrize(("count", "width", "components"), SHAPES)
@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize(("dtype", "background"), [(np.float64, -np.inf), (np.float32, -9.0)])
def test_both_passes_equal_scipys(count, width, components, full, dtype, background):
    rng = np.random.default_rng(count)
    X = rng.normal(1000, size=(count, width)).astype(dtype)
    weights, means = rng.dirichlet(np.ones(components)), rng.normal(1000, size=(components, width))
    scales = rng.uniform(0.5, 1.5, (components, width))
    factors = scales[:, None] * np.eye(width)
    factors += full * np.triu(rng.normal(0, 0.1, factors.shape), 1)
    logs = [
        np.log(weight) + np.atleast_1d(multivariate_normal(mean, np.linalg.inv(f @ f.T)).logpdf(X))
        for weight, mean, f in zip(weights, means, factors, strict=True)
    ]
    density = np.logaddexp(logsumexp(logs, axis=0), background)
    membership = np.exp(logs - density)

    gaussians = Gaussians(weights, means, factors if full else scales, background)
    blocks = gaussians.each_block(X, lambda rows, *found: found)
    np.testing.assert_allclose(np.hstack([block[0] for block in blocks]), density, rtol=1e-10)
    np.testing.assert_allclose(np.hstack([block[1] for block in blocks]), membership, atol=1e-10)
    likelihood, moments = gaussians.expect(X)
    assert likelihood == pytest.approx(density.sum(), rel=1e-10)
    assert_moments(moments, X, membership, full)
    assert_moments(moments_of(X, membership, full), X, membership, full)


def test_a_component_without_rows_keeps_its_mean():
    gaussians = Gaussians(np.array([1.0, 0]), np.array([[0.0], [5]]), np.ones((2, 1)))
    moments = gaussians.expect(np.array([[1.0], [3]]))[1]
    assert [part.ravel().tolist() for part in moments] == [[2, 0], [2, 5], [1, 0]]


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="3 columns"):
        Gaussians(np.ones(1), np.zeros((1, 2)), np.ones((1, 2))).expect(np.eye(3))
