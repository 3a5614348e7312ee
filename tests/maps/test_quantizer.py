import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import untaught as ut

X, GROUPS = make_blobs(4000, 3, centers=8, cluster_std=0.3, random_state=0)


def test_a_single_unit_is_the_running_mean():
    model = ut.VectorQuantizer(1)
    for batch in np.array_split(X, 7):
        model.partial_fit(batch)
    np.testing.assert_allclose(model.codebook_[0], X.mean(axis=0))
    assert model.wins_.tolist() == [4000]


def test_it_comes_close_to_k_means():
    best = KMeans(32, n_init=3, random_state=0).fit(X).inertia_
    assert -ut.VectorQuantizer(32, random_state=0).fit(X).score(X) < 1.05 * best


@pytest.mark.parametrize("size", [1, 100])
def test_a_stream_sorted_by_group_finds_every_group(size):
    stream = X[np.argsort(GROUPS)][:: 10 if size == 1 else 1]
    model = ut.VectorQuantizer(8, random_state=0)
    for start in range(0, len(stream), size):
        model.partial_fit(stream[start : start + size])
    assert -model.score(X) / len(X) < 1.2 * 3 * 0.3**2
    assert model.wins_.sum() == len(stream)


@pytest.mark.parametrize("seed", range(5))
def test_no_unit_is_dead_even_when_most_rows_are_equal(seed):
    rows = np.vstack([np.zeros((3000, 3)), X[:45]])
    model = ut.VectorQuantizer(40, random_state=seed).fit(rows)
    assert len(np.unique(model.encode(rows))) == 40


@pytest.mark.parametrize(("count", "kind"), [(256, np.uint8), (257, np.uint16)])
def test_codes_are_small_and_decode_to_the_nearest_unit(count, kind):
    model = ut.VectorQuantizer(count, n_epochs=1, random_state=0).fit(X)
    codes = model.encode(X)
    assert (codes.dtype, codes.max()) == (kind, count - 1)
    assert np.square(model.decode(codes) - X).sum() == pytest.approx(-model.score(X))
    assert model.decode(codes.reshape(40, 100)).shape == (40, 100, 3)
    for wrong in ([-1], [count], [0.5]):
        with pytest.raises(ut.InputError, match="integers from 0"):
            model.decode(wrong)


def test_the_picture_marks_every_unit():
    assert ut.VectorQuantizer(5, random_state=0).fit(X).plot(X).svg.count("<circle") == 5
