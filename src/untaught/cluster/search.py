"""The whole search for good k-means centers: sample, seed, settle, breathe, then use all rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from untaught.blocks.rows import Rows
from untaught.cluster import hartigan
from untaught.cluster.breathing import breathe
from untaught.cluster.lloyd import Lloyd, Solution
from untaught.cluster.seeding import SMALL, canonical, sample
from untaught.core import progress
from untaught.core.arrays import Array

Seeder = Callable[[Rows, int, np.random.Generator], Array]

_STRIDE = 1.7


@dataclass(frozen=True)
class Effort:
    """How hard to look. Budgets count work, not seconds, so results do not depend on the CPU."""

    seed_rows: int  # for each center, like the next two
    search_rows: int
    final_rows: int | None  # None: all
    budget: float  # for breathing, in rows x centers x (columns + 32)
    patience: int  # see `breathe`
    search_stall: float  # an iteration that gains under this share of the error is the last
    final_stall: float
    tiny_starts: int  # seedings of a table small enough for single-row moves
    restarts: int = 1


EFFORTS = {
    "quick": Effort(4, 12, 512, 1e8, 1, search_stall=8e-3, final_stall=1, tiny_starts=2),
    "normal": Effort(24, 128, None, 2e10, 3, search_stall=3e-4, final_stall=4e-6, tiny_starts=16),
    "thorough": Effort(
        128, 1024, None, 1e11, 12, search_stall=5e-5, final_stall=3e-7, tiny_starts=64, restarts=2
    ),
}


def search(
    rows: Rows,
    count: int,
    seeder: Seeder,
    lloyd: Lloyd,
    effort: Effort,
    tol: float,
    rng: np.random.Generator,
) -> Solution:
    """Fit `count` centers. `tol` scales the effort's last stall; 1e-4 leaves it as it is."""
    row_work = count * (rows.row_cost + 32)
    affordable = min(int(effort.budget / (16 * row_work)), 256 * count)
    many = sample(rows, effort.final_rows * count, rng) if effort.final_rows and tol else rows
    few = canonical(sample(many, max(effort.search_rows * count, affordable), rng))
    breaths = int(effort.budget / (few.count * row_work))
    # Where breaths are affordable, so are the iterations that tell a good one from a bad one.
    stall = min(effort.search_stall, 1e-3) if breaths else effort.search_stall
    single_moves = hartigan.affordable(few, count) and not lloyd.spherical
    brisk = replace(lloyd, stall=stall, stride=_STRIDE, single_moves=single_moves)

    def start() -> Solution:
        return brisk.run(few, seeder(sample(few, effort.seed_rows * count, rng), count, rng))

    def attempt() -> Solution:
        first = _best_of(effort.tiny_starts if single_moves else 1, start)
        return breathe(few, first, brisk, rng, breaths, effort.patience)

    best = _best_of(effort.restarts, attempt)

    # Small tables can afford to settle completely.
    if rows.count > SMALL and tol:
        lloyd = replace(lloyd, stall=effort.final_stall * tol / 1e-4, stride=_STRIDE)
    with progress.task("Fitting all rows") as advance:
        final = lloyd.run(many, best.centers, advance)
    if many is rows:
        return final
    labels = rows.track(final.centers).labels
    return final._replace(labels=labels, errors=rows.errors(final.centers, labels))


def _best_of(tries: int, solve: Callable[[], Solution]) -> Solution:
    """Of solutions that differ only by rounding, the first wins."""
    best = solve()
    for _ in range(tries - 1):
        if (other := solve()).error < best.error * (1 - 1e-9):
            best = other
    return best
