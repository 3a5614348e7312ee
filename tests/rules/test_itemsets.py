import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import untaught as ut


def brute_force(baskets, least, kind, longest):
    counts = Counter(
        frozenset(subset)
        for basket in map(set, baskets)
        for length in range(1, len(basket) + 1)
        for subset in combinations(basket, length)
    )
    frequent = {items: count for items, count in counts.items() if count >= least}
    everything = set().union(*baskets)

    def wanted(items, count):
        larger = [frequent.get(items | {item}) for item in everything - items]
        return {"all": True, "closed": count not in larger, "maximal": not any(larger)}[kind]

    return {s: n for s, n in frequent.items() if wanted(s, n) and len(s) <= (longest or 99)}


def as_dict(frame):
    found = {frozenset(items): count for items, count in frame.select("items", "count").rows()}
    assert len(found) == len(frame)
    return found


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("longest", [None, 1, 2, 3])
def test_the_sets_are_those_of_brute_force(kind, longest):
    rng = np.random.default_rng(0)
    for _ in range(25):
        held = rng.random((rng.choice([1, 5, 63, 65, 140]), 7)) < rng.choice([0.1, 0.5, 0.9, 1], 7)
        held = np.column_stack([held, held[:, 0], held[:, 1] & held[:, 2]])
        baskets = [np.flatnonzero(row).tolist() for row in held]
        least = int(rng.integers(1, len(baskets) // 2 + 2))
        found = ut.frequent_itemsets(baskets, least / len(baskets), kind=kind, max_length=longest)
        assert as_dict(found) == brute_force(baskets, least, kind, longest)


def test_repeats_count_once_and_empty_baskets_count_as_baskets():
    found = ut.frequent_itemsets([["a", "a", "b"], [], {"a"}, ("b", None, "a")], 2)
    assert as_dict(found) == {frozenset("a"): 3, frozenset("b"): 2, frozenset("ab"): 2}
    assert sorted(found["support"]) == [0.5, 0.5, 0.75]


@pytest.mark.parametrize("baskets", [[[], []], [["a"], ["b"]]])
def test_nothing_frequent_gives_empty_frames(baskets):
    assert ut.frequent_itemsets(baskets, 1.0).columns == ["items", "count", "support"]
    assert ut.frequent_itemsets(baskets, 1.0).is_empty()
    assert ut.association_rules(baskets).is_empty()


@pytest.mark.parametrize("support", [0, -1, 1.5, "much", float("nan")])
def test_an_impossible_support_is_refused(support):
    with pytest.raises(ut.InputError, match="min_support"):
        ut.frequent_itemsets([["a"]], support)


def test_a_result_too_large_for_memory_is_refused_with_a_support_that_works():
    baskets = [list(range(60))] * 10 + [[0, 1, 2]] * 90
    with pytest.raises(ut.InputError, match="Too many sets") as refusal:
        ut.frequent_itemsets(baskets, 0.05)
    support = float(re.search(r"min_support=([\d.]+)", str(refusal.value))[1])
    assert len(ut.frequent_itemsets(baskets, support)) == 7
