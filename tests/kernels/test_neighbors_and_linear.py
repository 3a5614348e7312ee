import numpy as np
import pytest
from scipy.spatial.distance import cdist

from untaught.kernels.linear import project
from untaught.kernels.neighbors import Neighbors


@pytest.mark.parametrize("seed", range(15))
def test_against_numpy_at_awkward_sizes_and_with_ties(seed):
    rng = np.random.default_rng(seed)
    width, count = rng.choice([1, 3, 8, 17]), rng.choice([1, 7, 65, 300])
    rows = rng.integers(0, 4, (count, width)).astype(float)
    queries = rng.integers(0, 4, (rng.choice([1, 5, 130]), width)).astype(float)
    expected, k = cdist(queries, rows), rng.integers(1, count + 1)
    distances, found = Neighbors(rows).nearest(queries, k)
    np.testing.assert_allclose(distances, np.sort(expected, axis=1)[:, :k], rtol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(expected, found, axis=1), distances, rtol=1e-6)
    assert all(len(set(each)) == k for each in found)

    basis = rng.normal(size=(width, rng.choice([1, 8, 11])))
    np.testing.assert_allclose(
        project(queries, rows[0], basis), (queries - rows[0]) @ basis, atol=1e-12
    )
