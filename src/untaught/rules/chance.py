"""How often an item follows others by chance, given that large baskets hold more of everything."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.special import bdtrc, xlogy

from untaught.core.arrays import Array
from untaught.core.threads import run_blocks, spans
from untaught.kernels.jit import kernel
from untaught.rules.baskets import Baskets


class SizeModel:
    """Basket b holds item i with odds `room[size of b] * pull[i]`, fitted so that the expected
    basket sizes and item counts are the true ones (a Rasch model). Nothing else links items."""

    def __init__(self, baskets: Baskets) -> None:
        self._baskets = baskets
        sizes, self._size_class, of_size = np.unique(
            np.diff(baskets.starts), return_inverse=True, return_counts=True
        )
        counts, count_class, of_count = np.unique(
            baskets.counts, return_inverse=True, return_counts=True
        )
        room, pull = sizes / max(sizes.mean(), 1e-9), counts / len(baskets)
        for _ in range(100):
            damping = 1 / (1 + room[:, None] * pull)
            room = sizes / (np.einsum("sc,c->s", damping, pull * of_count) + 1e-300)
            damping = 1 / (1 + room[:, None] * pull)
            pull = counts / (np.einsum("sc,s->c", damping, room * of_size) + 1e-300)
        odds = pull[:, None] * room
        self._chances, self._count_class = odds / (1 + odds), count_class

    def expected(self, sets: Array, items: Array) -> Array:
        """How many of the baskets that hold each of the `sets` should hold its one of `items`."""
        baskets = self._baskets
        involved, slots = np.unique(sets, return_inverse=True)
        slot_of = np.full(len(baskets.items), -1)
        slot_of[involved] = np.arange(len(involved))
        bits = np.zeros((len(involved), -(-len(baskets) // 64)), np.int64)
        _set_bits(baskets.starts, baskets.members, slot_of, bits)
        slots, classes, totals = (
            slots.reshape(sets.shape),
            self._count_class[items],
            np.empty(len(sets)),
        )
        if not sets.shape[1]:
            of_size = np.bincount(self._size_class)
            return np.asarray(np.einsum("cs,s->c", self._chances, of_size)[classes])
        run_blocks(
            lambda r: _add_chances(
                bits, slots[r], classes[r], self._size_class, self._chances, totals[r]
            ),
            spans(len(sets), 1 + 2**22 // len(baskets)),
        )
        return totals


def surprise(both: Array, narrow: Array, wide: Array, share: Array) -> tuple[Array, Array]:
    """Of `wide` baskets with an item, `both` lie among `narrow` ones, which should get `share` of
    them. Returns a p-value, from the binomial that bounds the hypergeometric, and a deviance that
    still ranks rules whose p-values round to 0."""
    due, trials = wide * share, np.minimum(narrow, wide)
    chance = np.clip(due / trials, 1e-300, 1 - 1e-12)
    deviance = xlogy(both, both / (trials * chance)) + xlogy(
        trials - both, (trials - both) / (trials * (1 - chance))
    )
    return bdtrc(both - 1, trials, chance), deviance * (both > due)


@kernel
def _set_bits(starts: Array, members: Array, slot_of: Array, bits: Array) -> None:
    for basket in range(len(starts) - 1):
        for at in range(starts[basket], starts[basket + 1]):
            if slot_of[members[at]] >= 0:
                bits[slot_of[members[at]], basket >> 6] |= 1 << (basket & 63)


@kernel
def _add_chances(
    bits: Array, slots: Array, classes: Array, size_class: Array, chances: Array, totals: Array
) -> None:
    for row in range(len(slots)):
        total = 0.0
        for word in range(bits.shape[1]):
            held = -1
            for slot in slots[row]:
                held &= bits[slot, word]
            while held:
                total += chances[classes[row], size_class[64 * word + trailing_zeros(held)]]
                held &= held - 1
        totals[row] = total
