import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from untaught import InputError
from untaught.metrics.agreement import adjusted_rand


@pytest.mark.parametrize("count", [0, 1, 2, 50, 200_000])
@pytest.mark.parametrize("groups", [1, 3, 10_000])
def test_it_equals_scikit_learns(count, groups):
    rng = np.random.default_rng(count)
    a = rng.integers(-1, groups - 1, count)
    b = np.where(rng.random(count) < 0.3, rng.integers(0, 4, count), a)
    assert adjusted_rand(a, b) == pytest.approx(adjusted_rand_score(a, b))


def test_crossed_groups_agree_less_than_chance():
    assert adjusted_rand(list("aabb"), [0, 1, 0, 1]) == -0.5


def test_lengths_must_match():
    with pytest.raises(InputError, match="equally long"):
        adjusted_rand([0, 1], [0])
