"""Lays out a graph: neighbors pull each point, and points drawn at random push it away.

The forces are UMAP's. Each point moves only itself, against the places of the previous epoch, so
threads never race and a vector's lanes move as many points at once. Rows come in random order:
the rows a random number of places further on are then a random draw, read with one plain load.
"""

from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import curve_fit

from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.threads import run_blocks, spans
from untaught.kernels import simd
from untaught.kernels.jit import inlined, kernel
from untaught.kernels.simd import LANES, fma, load, splat, spread, store
from untaught.maps.graph import partner_table

_FEWEST_EPOCHS, _MOST_EPOCHS, _ROW_EPOCHS = 100, 300, 1_500_000  # small tables can afford more
_STEPS = 8  # pulls on each point in an epoch
_PUSHES = 2  # for each pull
_SLOTS = 32
_FIRST_RATE = 0.2
_TOP_SPEED = 0.6  # faster rows would be flung out, and look like outliers
_GENTLE_SHARE, _GENTLE_PUSH, _FULL_PUSH = 0.25, 0.3, 3.0
_START_DEVIATION = 3.0
_BLOCK = 2048
_BITS_OF_ONE = float(np.float32(1).view(np.int32))


def lay_out(
    graph: sparse.csr_array, start: Array, min_dist: float, rng: np.random.Generator
) -> Array:
    """A place for each of two or more rows, found by descent from `start`."""
    total = len(start)
    epochs = min(max(_ROW_EPOCHS // total, _FEWEST_EPOCHS), _MOST_EPOCHS)
    momentum = 1 - (epochs / 400) ** 2  # long runs need less, and their groups would drift
    # The first rows repeat at the end, so that a vector can be read from any row on.
    wrapped = np.arange(total + LANES) % total
    partners = np.ascontiguousarray(partner_table(graph, _SLOTS, rng)[wrapped].T)
    start = start * (_START_DEVIATION / (start[:, 0].std() or 1.0))
    start += rng.normal(0, 1e-3, start.shape)
    old = np.ascontiguousarray(start[wrapped].T, np.float32)
    new, reached = old.copy(), old.copy()

    slots = rng.permuted(np.tile(np.arange(_SLOTS), (epochs, 1)), axis=1).reshape(-1, _STEPS)
    shifts = rng.integers(1, total, (epochs, _STEPS, _PUSHES))
    blocks, (a, b) = spans(total, _BLOCK), similarity_curve(min_dist)
    with progress.task("Laying out the map", epochs) as advance:
        for epoch in range(epochs):
            done = epoch / epochs
            # Weak pushes at first let the pieces of a group pass through others and join.
            push = _GENTLE_PUSH if done < _GENTLE_SHARE else _FULL_PUSH
            settings = np.array([a, b, push, _FIRST_RATE * (1 - done)], np.float32)
            shared = old, new, partners, slots[epoch], shifts[epoch], settings
            run_blocks(partial(_move_block, shared), blocks)
            new[:, total:] = new[:, wrapped[total:]]
            # Nesterov's momentum: without it a whole group moves only as fast as news crosses it.
            speed = (new - reached).clip(-_TOP_SPEED, _TOP_SPEED)
            np.add(new, momentum * (1 - done**4) * speed, out=old)
            reached, new = new, reached
            advance()
    places = np.ascontiguousarray(reached[:, :total].T, np.float64)
    centered: Array = places - places.mean(axis=0)
    return centered


@cache
def similarity_curve(min_dist: float) -> tuple[float, float]:
    """`a` and `b` such that 1 / (1 + a d^2b) is about 1 up to `min_dist`, and then decays."""
    gaps = np.linspace(0, 3, 300)
    wanted = np.exp(-np.maximum(gaps - min_dist, 0))
    a, b = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), gaps, wanted)[0]
    return float(a), float(b)


def _move_block(shared: tuple[Array, Array, Array, Array, Array, Array], rows: slice) -> None:
    _move(*shared, rows.start, rows.stop)


@kernel
def _move(
    old: Array,
    new: Array,
    partners: Array,
    slots: Array,
    shifts: Array,
    settings: Array,
    start: int,
    stop: int,
) -> None:
    """One epoch for the rows from `start` to `stop`. Places lie one dimension after another."""
    dimensions, length = old.shape
    total = length - LANES
    a, b, push, rate = (
        splat(settings, 0),
        splat(settings, 1),
        splat(settings, 2),
        splat(settings, 3),
    )
    one, zero = spread(np.float32(1)), spread(np.float32(0))
    for d in range(dimensions):
        for row in range(start, stop, LANES):
            store(new, d * length + row, load(old, d * length + row))
    for step in range(len(slots)):
        for row in range(start, stop, LANES):
            others = load(partners, slots[step] * length + row)
            squares = spread(np.float32(1e-8))
            for d in range(dimensions):
                gap = load(new, d * length + row) - _coordinate(old, d * length, others)
                squares = fma(gap, gap, squares)
            far = a * _power(squares, b)
            force = zero - (b + b) * far / (squares * (one + far))
            for d in range(dimensions):
                _nudge(new, d * length + row, _coordinate(old, d * length, others), force, rate)
        for turn in range(shifts.shape[1]):
            for row in range(start, stop, LANES):
                other = row + shifts[step, turn]
                other -= total * (other >= total)
                squares = spread(np.float32(1e-3))
                for d in range(dimensions):
                    gap = load(new, d * length + row) - load(old, d * length + other)
                    squares = fma(gap, gap, squares)
                force = (b + b) * push / (squares * fma(a, _power(squares, b), one))
                for d in range(dimensions):
                    _nudge(new, d * length + row, load(old, d * length + other), force, rate)


@inlined
def _coordinate(places: Array, first: int, rows: Any) -> Any:
    return simd.gather(places, rows + spread(np.int32(first)))


@inlined
def _nudge(places: Array, at: int, other: Any, force: Any, rate: Any) -> None:
    own = load(places, at)
    move = simd.minimum(force * (own - other), spread(np.float32(4)))
    store(places, at, fma(simd.maximum(move, spread(np.float32(-4))), rate, own))


@inlined
def _power(base: Any, exponent: Any) -> Any:
    """Within a tenth, which forces can bear: a float's bits are nearly its logarithm."""
    one = spread(np.float32(_BITS_OF_ONE))
    logarithm = simd.convert(simd.reinterpret(base, np.int32), np.float32) - one
    return simd.reinterpret(simd.convert(fma(logarithm, exponent, one), np.int32), np.float32)
