"""Frequent itemsets beside PyFIM and mlxtend, and rules against chance."""

import gzip
from functools import partial

import fim
import numpy as np
import pandas as pd
from harness import geometric_mean, header, main, row, timed
from mlxtend.frequent_patterns import apriori, fpgrowth
from mlxtend.preprocessing import TransactionEncoder

import untaught as ut

SUPPORTS = {
    "chess": (0.8, 0.6, 0.5),
    "mushroom": (0.3, 0.1, 0.05),
    "retail": (0.01, 0.001, 0.0005),
    "groceries": (0.01, 0.001),
}


def load(data, name):
    if name == "groceries":
        lines = (data / "baskets" / "groceries.csv").read_text().splitlines()
        return [[item for item in line.split(",") if item] for line in lines]
    with gzip.open(data / "baskets" / f"{name}.dat.gz", "rt") as file:
        return [[*map(int, line.split())] for line in file]


def itemsets(data):
    """seconds from Python lists to all frequent sets; the results are checked to be equal"""
    header("Data", "Support", "Sets", "PyFIM, best of two", "untaught", "Ratio")
    ratios = []
    for name, supports in SUPPORTS.items():
        baskets = load(data, name)
        for support in supports:
            least = int(np.ceil(support * len(baskets)))
            ut.frequent_itemsets(baskets, 0.95)
            ours, found = timed(partial(ut.frequent_itemsets, baskets, least), seconds=0.5)
            theirs, expected = min(
                timed(partial(miner, baskets, supp=-least, report="a"), seconds=0.5)
                for miner in (fim.eclat, fim.fpgrowth)
            )
            # PyFIM leaves out the sets that lie in every basket.
            rows = found.filter(found["count"] < len(baskets)).select("items", "count").iter_rows()
            assert fingerprint(rows) == fingerprint(e for e in expected if e[1] < len(baskets))
            ratios.append(theirs / ours)
            row(name, f"{support:.2%}", f"{len(found):,}", theirs, ours, ratios[-1])
    print(f"\nGeometric mean: {geometric_mean(ratios):.2f}")


def fingerprint(sets):
    return sum(hash((frozenset(items), count)) for items, count in sets)


def against_mlxtend(data):
    """the same, beside mlxtend's faster algorithm"""
    header("Data", "Support", "mlxtend", "untaught", "Ratio")
    for name, support in [("chess", 0.8), ("mushroom", 0.3), ("groceries", 0.005)]:
        baskets = load(data, name)

        def theirs(miner, baskets=baskets, support=support):
            return miner(pd.DataFrame(TransactionEncoder().fit_transform(baskets)), support)

        peer = min(timed(partial(theirs, miner), most=1)[0] for miner in (apriori, fpgrowth))
        ours = timed(partial(ut.frequent_itemsets, baskets, support))[0]
        row(name, f"{support:.1%}", peer, ours, peer / ours)


def reshuffled(baskets, rng):
    """Curveball trades (Strona and others, 2014), which keep basket sizes and item counts."""
    baskets = [set(basket) for basket in baskets]
    for a, b in rng.integers(len(baskets), size=(8 * len(baskets), 2)).tolist():
        shared, traded = baskets[a] & baskets[b], sorted(baskets[a] ^ baskets[b])
        rng.shuffle(traded)
        cut = len(baskets[a]) - len(shared)
        baskets[a], baskets[b] = shared | set(traded[:cut]), shared | set(traded[cut:])
    return baskets


def rules(data):
    """Groceries; the same reshuffled; 20 pairs of lift 3 and support 0.5% in 20,000 baskets"""
    groceries, rng = load(data, "groceries"), np.random.default_rng(0)
    ut.association_rules(groceries[:500])
    seconds, found = timed(partial(ut.association_rules, groceries))
    clean = sum(ut.association_rules(reshuffled(groceries, rng)).is_empty() for _ in range(10))

    baskets, alone = reshuffled((groceries * 3)[:20_000], rng), round((100 * 20_000 / 3) ** 0.5)
    for pair in range(20):
        holders = rng.permutation(20_000)
        for name, rows in (("a", holders[:alone]), ("b", holders[alone - 100 : 2 * alone - 100])):
            for basket in rows:
                baskets[basket].add(f"{name}{pair}")
    sets = [set(a + b) for a, b in ut.association_rules(baskets).select("if", "then").rows()]
    planted = sum({f"a{pair}", f"b{pair}"} in sets for pair in range(20))
    header("Seconds", "Rules", "Shuffles with no rule, of 10", "Planted pairs found, of 20")
    row(seconds, len(found), clean, planted)
    print(found.head(12))


if __name__ == "__main__":
    main(itemsets, against_mlxtend, rules)
