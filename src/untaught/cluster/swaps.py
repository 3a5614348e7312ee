"""The search for medoids: FasterPAM (Schubert and Rousseeuw, 2021), restarted where that is cheap.

One pass over a candidate's distances prices its swap with every medoid at once.
"""

from typing import NamedTuple

import numpy as np

from untaught.core.arrays import Array, read_only
from untaught.core.threads import run_blocks, spans
from untaught.kernels.jit import inner, kernel

_RESTARTS = 8
# A smaller gain, as a share of the loss, may be rounding.
_LEAST_GAIN = 1e-11


class _State(NamedTuple):
    """The medoids and, for each item, which two are nearest and how far away they are."""

    medoids: Array
    first: Array
    second: Array
    near: Array
    far: Array


def find_medoids(matrix: Array, k: int, rng: np.random.Generator) -> Array:
    """The sorted indices of `k` items that no single swap improves."""
    count = len(matrix)
    if k == 1:
        return np.array([matrix.sum(axis=1, dtype=np.float64).argmin()])
    matrix = read_only(matrix)
    order = rng.permutation(count)
    pool = order[: max(200, 5 * k, count // 10)]
    best = _descend(matrix, pool[:k], pool)
    if len(pool) < count:
        # The items that could stand in for a medoid at little cost are the central ones.
        # Restarts among them see nearly every good solution, for a fraction of the work.
        prices = _prices(matrix, best, np.arange(count))
        pool = rng.permutation(_cheapest(prices, best.first, len(pool)))
    starts = [best.medoids, *(rng.choice(pool, k, replace=False) for _ in range(_RESTARTS - 1))]
    for state in run_blocks(lambda start: _descend(matrix, start, pool), starts):
        if state.near.sum() < best.near.sum() * (1 - _LEAST_GAIN):
            best = state

    # Every item gets its turn. Pricing runs in parallel, and only the promising ones are retried.
    batches, turn, idle = spans(count, 500), 0, 0
    while idle < len(batches):
        batch = order[batches[turn % len(batches)]]
        prices = _prices(matrix, best, batch)
        promising = batch[np.argsort(prices, kind="stable")[: np.count_nonzero(prices < 0)]]
        idle = 0 if _swap_eagerly(matrix, *best, promising) else idle + 1
        turn += 1
    return np.sort(best.medoids)


def _descend(matrix: Array, start: Array, pool: Array) -> _State:
    """Swap medoids for items of the pool until none helps."""
    count = len(matrix)
    first, second = np.empty((2, count), np.uint32)
    state = _State(start.copy(), first, second, np.empty(count), np.empty(count))
    _assign_all(matrix, *state)
    _swap_eagerly(matrix, *state, pool)
    return state


def _prices(matrix: Array, state: _State, candidates: Array) -> Array:
    """The change in loss from each candidate's best swap."""
    prices = np.empty(len(candidates))
    run_blocks(
        lambda span: _price_all(matrix, *state, candidates[span], prices[span]),
        spans(len(candidates), max(1, 500_000 // len(matrix))),
    )
    return prices


def _cheapest(prices: Array, groups: Array, count: int) -> Array:
    """`count` items: the same share of each group, and there those with the lowest prices."""
    sizes = np.bincount(groups)
    order = np.lexsort((prices, groups))
    rank = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return order[np.argsort(rank / np.repeat(sizes, sizes), kind="stable")[:count]]


@kernel
def _assign_all(
    matrix: Array, medoids: Array, first: Array, second: Array, near: Array, far: Array
) -> None:
    for item in range(len(matrix)):
        _assign(matrix, medoids, first, second, near, far, item)


@kernel
def _price_all(
    matrix: Array,
    medoids: Array,
    first: Array,
    second: Array,
    near: Array,
    far: Array,
    candidates: Array,
    prices: Array,
) -> None:
    losses, spare = np.empty(4 * len(medoids)), np.empty(len(matrix))
    for at in range(len(candidates)):
        prices[at] = _price(matrix[candidates[at]], first, near, far, losses, spare)[0]


@kernel
def _swap_eagerly(
    matrix: Array,
    medoids: Array,
    first: Array,
    second: Array,
    near: Array,
    far: Array,
    candidates: Array,
) -> bool:
    """Go round the candidates, making each swap that helps, until none does. True if any did."""
    losses, spare = np.empty(4 * len(medoids)), np.empty(len(matrix))
    loss, turn, idle, swapped = 0.0, 0, 0, False
    for distance in near:
        loss += abs(distance)
    while idle < len(candidates):
        candidate = candidates[turn % len(candidates)]
        turn, idle = turn + 1, idle + 1
        row = matrix[candidate]
        change, slot = _price(row, first, near, far, losses, spare)
        if change >= -_LEAST_GAIN * loss:
            continue
        medoids[slot], idle, swapped = candidate, 0, True
        for item in range(len(row)):
            if first[item] == slot or second[item] == slot:
                _assign(matrix, medoids, first, second, near, far, item)
            elif row[item] < near[item]:
                second[item], far[item] = first[item], near[item]
                first[item], near[item] = slot, row[item]
            elif row[item] < far[item]:
                second[item], far[item] = slot, row[item]
    return swapped


@kernel(fastmath=True, _nrt=False, no_cpython_wrapper=True)
def _price(
    row: Array, first: Array, near: Array, far: Array, losses: Array, spare: Array
) -> tuple[float, int]:
    """The change in loss from the best swap for the candidate of this row, and who would leave."""
    gain = 0.0
    for item in range(len(row)):
        distance, nearest, next_nearest = row[item], near[item], far[item]
        gain += min(distance - nearest, 0.0)
        spare[item] = max(min(distance, next_nearest) - nearest, 0.0)  # If its medoid leaves.
    for at in range(len(losses)):
        losses[at] = 0.0
    # Four sums for each medoid, so that one addition need not wait for the last.
    for item in range(len(row)):
        losses[np.uint64(4 * first[item] + (item & 3))] += spare[item]
    least, leaving = 0.0, 0
    for slot in range(len(losses) // 4):
        lost = losses[4 * slot] + losses[4 * slot + 1] + losses[4 * slot + 2] + losses[4 * slot + 3]
        if slot == 0 or lost < least:
            least, leaving = lost, slot
    return gain + least, leaving


@inner
def _assign(
    matrix: Array, medoids: Array, first: Array, second: Array, near: Array, far: Array, item: int
) -> None:
    best, runner_up, least, next_least = 0, 0, np.inf, np.inf
    for slot in range(len(medoids)):
        distance = matrix[medoids[slot], item]
        if distance < least:
            best, runner_up, least, next_least = slot, best, distance, least
        elif distance < next_least:
            runner_up, next_least = slot, distance
    first[item], second[item], near[item], far[item] = best, runner_up, least, next_least
