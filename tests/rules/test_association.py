import numpy as np
import pytest

import untaught as ut


def shoppers(count, rng, items=120):
    """Unrelated items, of very unequal popularity, in baskets of very unequal size."""
    popularity = 1 / np.arange(3, items + 3)
    sizes = rng.geometric(0.22, count).clip(max=30)
    order = np.argsort(rng.exponential(size=(count, items)) / popularity, axis=1)
    return [row[:size].tolist() for row, size in zip(order, sizes, strict=True)]


def sets_of(rules):
    return [frozenset(given + then) for given, then in rules.select("if", "then").rows()]


def test_tea_goes_with_lemon_once_and_never_with_the_bag():
    rng = np.random.default_rng(0)
    tea, bag = rng.random((2, 1000)) < [[0.3], [0.5]]
    baskets = [["tea", "lemon"] * int(t) + ["bag"] * int(b) for t, b in zip(tea, bag, strict=True)]
    rules = ut.association_rules(baskets)
    assert sets_of(rules) == [{"tea", "lemon"}]
    rule = rules.row(0, named=True)
    assert (rule["count"], rule["confidence"]) == (tea.sum(), 1)
    assert rule["lift"] == pytest.approx(1 / tea.mean())
    assert rule["p_value"] < 1e-6


@pytest.mark.parametrize("seed", range(5))
def test_large_baskets_alone_make_no_rules(seed):
    baskets = shoppers(10_000, np.random.default_rng(seed))
    assert ut.association_rules(baskets).is_empty()
    assert len(ut.association_rules(baskets, alpha=None, min_support=0.005, min_lift=1.5)) > 100


def test_a_longer_rule_appears_only_if_it_beats_its_parts():
    rng = np.random.default_rng(0)
    baskets = shoppers(8000, rng)
    for basket, (a, b, c, luck) in zip(baskets, rng.random((8000, 4)), strict=True):
        basket += [200] * int(a < 0.3) + [201] * int(b < 0.3) + [300, 301] * int(c < 0.1)
        basket += [202] * int(luck < (0.6 if a < 0.3 and b < 0.3 else 0.02))
    found = sets_of(ut.association_rules(baskets))
    assert {200, 201, 202} in found and {300, 301} in found
    assert not [items for items in found if min(items) < 200 or {300, 301} < items]


def test_without_the_test_the_classic_rules_come_out():
    baskets = [["a", "b"], ["a", "b"], ["a", "c"], ["c"]]
    rules = ut.association_rules(baskets, alpha=None, min_support=0.5, min_confidence=0.6)
    assert sorted(rules.select("if", "then", "confidence").rows()) == [
        (["a"], ["b"], 2 / 3),
        (["b"], ["a"], 1),
    ]
