"""Joins neighboring patches into groups, unless a significant valley lies between them.

Seen along the line between two patches, their rows show a dip even where, in many dimensions, no
row's neighbors would. That evidence adds to what the islands gave.
"""

import itertools
import math

import numpy as np

from untaught.cluster.density.evidence import shortfall
from untaught.cluster.density.islands import Islands
from untaught.cluster.density.patches import Cover
from untaught.cluster.gaussians import Gaussians
from untaught.core.arrays import Array
from untaught.kernels.jit import kernel

# These were set by measurement, on pure noise and on labelled data; see docs/groups.md.
_FIRST_BAR = 2.5  # the best split must reach this z-score, or the rows are one cloud
_PER_LINK = 1.2  # and its square this much more for each e-fold of links that had a try
_LATER_BAR = 1.56  # the other splits need less, the more of them there are
_PER_MISS = 5.0  # and its square this much more for each e-fold of links over splits
_SHALLOW = 0.95  # a dip that keeps this share of the density is none
_SUNKEN = 1.0  # heights of patches are rough, and say nothing below this difference
_STEEPNESS = 1.7  # a dip may be this much deeper than neighbors show, since they blur it
_ISLAND_DISCOUNT, _ISLAND_WEIGHT = 2.0, 1.4  # two islands were the best of many tries
_TUBE = 0.9  # other patches' rows count within this squared deviation, per dimension, of the line
_MOST_COUNTED = 150  # with more rows, the slight dips that patches themselves cause would pass
_WINDOWS = np.array([(i, j) for i, j in itertools.combinations(range(9), 2) if j - i > 1]) / 8


def join_patches(X: Array, cover: Cover, islands: Islands) -> tuple[Array, Array]:
    """Each patch's group, and the weakest z-score that parts that group from another."""
    count = len(cover.islands)
    group, tree = np.arange(count), np.arange(count)
    candidates, heights = _links(X, cover, islands)
    links = []
    for a, b, score in candidates:
        if tree[a] != tree[b]:
            sides = [np.flatnonzero(tree == tree[end]) for end in (a, b)]
            bridge = min(a, b, key=heights.__getitem__)
            links.append((a, b, max(score, _sunken(bridge, sides, heights, cover.moments.counts))))
            tree[sides[1]] = tree[a]

    bar = _bar(np.array([score for _, _, score in links]))
    weakest = np.full(count, np.inf)
    for a, b, score in links:
        if score < bar:
            group[group == group[b]] = group[a]
    for a, b, score in links:
        if score >= bar:
            parted = np.isin(group, group[[a, b]])
            weakest[parted] = np.minimum(weakest[parted], score)
    return np.unique(group, return_inverse=True)[1], weakest


def _sunken(bridge: int, sides: list[Array], heights: Array, counts: Array) -> float:
    """A faint patch shows no dip toward any neighbor, yet between two dense sides it is the dip."""
    dues = counts[bridge] * np.exp(np.minimum(heights - heights[bridge] - _SUNKEN, 30))
    return min(max(shortfall(counts[bridge], dues[p], counts[p]) for p in side) for side in sides)


def _bar(scores: Array) -> float:
    """A step-up rule like Benjamini and Hochberg's."""
    if not len(scores) or scores.max() ** 2 < _FIRST_BAR**2 + _PER_LINK * math.log(len(scores)):
        return math.inf
    ranks = np.arange(1, len(scores) + 1)
    bars = np.sqrt(_LATER_BAR**2 + _PER_MISS * np.log(len(scores) / ranks))
    return float(bars[np.sort(scores)[::-1] > bars].min(initial=scores.max()))


def _links(X: Array, cover: Cover, islands: Islands) -> tuple[list[tuple[int, int, float]], Array]:
    """Neighboring patches and their z-scores, from the highest pass between two to the lowest;
    and each patch's height, the logarithm of its rows over its area."""
    count = len(cover.islands)
    blocks = Gaussians(*cover.parameters()).each_block(
        X, lambda _, __, shares: np.where(shares.sum(axis=0) > 0.5, shares.argmax(axis=0), count)
    )
    owners = np.concatenate(blocks)
    members = [np.flatnonzero(owners == patch) for patch in range(count + 1)]
    levels = np.array(
        [np.median(islands.density[rows]) if len(rows) else -np.inf for rows in members]
    )
    levels = np.maximum(levels, islands.density.min())
    # Its area is that of its two longest axes, neither thinner than the rows can resolve.
    grain = np.exp(-2 * levels / islands.power)[:, None] / (islands.dimension + 2)
    axes = np.maximum(np.linalg.eigvalsh(cover.covariances)[:, -2:], grain[:count])
    heights = np.log(cover.moments.counts) - np.log(axes).sum(axis=1) / 2
    contacts = _contact_levels(owners, count + 1, islands)
    pairs = cover.neighbors(within_islands=False)
    near = np.eye(count + 1, dtype=bool)
    near[pairs[:, 0], pairs[:, 1]] = near[pairs[:, 1], pairs[:, 0]] = near[:, count] = True

    links = []
    for a, b in pairs.tolist():
        level, gap = min(levels[a], levels[b]), islands.apart[cover.islands[a], cover.islands[b]]
        # Seen from the side, a bend looks like a dip. Where the patches touch in dense ground it is
        # none. Neighbors say less and less about that as the dimension grows.
        sag = level - contacts[a, b] + 0.38 * max(islands.dimension - 2, 0)
        least = 0.0 if gap else math.exp(-_STEEPNESS * max(sag, 0))
        rows = np.concatenate([members[patch] for patch in np.flatnonzero(near[a] | near[b])])
        score, depth = _valley(
            X[rows], (owners[rows] == a) | (owners[rows] == b), cover, a, b, least
        )
        # The line was fitted to the rows, and each dimension gave it a chance to flatter the dip.
        score = math.sqrt(max(score**2 - 0.22 * (X.shape[1] - 1), 0))
        score = math.hypot(score, _ISLAND_WEIGHT * max(gap - _ISLAND_DISCOUNT, 0))
        links.append((min(heights[a], heights[b]) - depth - 10 * gap, a, b, score))
    return [link[1:] for link in sorted(links, reverse=True)], heights


def _contact_levels(owners: Array, count: int, islands: Islands) -> Array:
    """The mean density where rows of two patches are close neighbors; -inf if they are not."""
    near = islands.neighbors[:, :6]
    cells = (owners[:, None] * count + owners[near]).ravel()
    heights = ((islands.density[:, None] + islands.density[near]) / 2).ravel()
    sizes, totals = (np.bincount(cells, w, count**2).reshape(count, -1) for w in (None, heights))
    sizes, totals = sizes + sizes.T, totals + totals.T
    return np.where(sizes > 1, totals / np.maximum(sizes, 1), -np.inf)


def _valley(
    X: Array, owned: Array, cover: Cover, a: int, b: int, least: float
) -> tuple[float, float]:
    """The z-score and the depth of the dip along Fisher's direction between two patches."""
    means, covariances = cover.moments.means, cover.covariances[[a, b]]
    whiten = np.linalg.inv(np.linalg.cholesky(covariances.mean(axis=0)))
    gap = whiten @ (means[b] - means[a])
    length = float(np.linalg.norm(gap))
    if length < 1e-6:
        return 0.0, 0.0
    white = (X - means[a]) @ whiten.T
    along = white @ (gap / length)
    inside = np.einsum("ij,ij->i", white, white) - along**2 <= _TUBE * (X.shape[1] - 1)
    direction = whiten.T @ (gap / length)
    reach_a, reach_b = np.minimum(0.95 * np.sqrt(covariances @ direction @ direction), 0.3 * length)

    between = reach_a + _WINDOWS * (length - reach_a - reach_b)
    windows = np.vstack([[-reach_a, reach_a], [length - reach_b, length + reach_b], between])
    counts = np.diff(np.searchsorted(np.sort(along[inside | owned]), windows))[:, 0]
    counts = counts * min(1.0, _MOST_COUNTED / max(counts[:2].min(), 1))
    return _deepest(counts, np.diff(windows)[:, 0], least)


@kernel
def _deepest(counts: Array, widths: Array, least: float) -> tuple[float, float]:
    """Compare each later window with both of the first two. It is taken to hold at least the share
    `least` of what they promise. The depth is a cautious log ratio of densities."""
    peak_a, peak_b = counts[0] + 0.5, counts[1] + 0.5
    score = depth = 0.0
    for window in range(2, len(counts)):
        due_a, due_b = peak_a / widths[0] * widths[window], peak_b / widths[1] * widths[window]
        found = max(counts[window], least * min(due_a, due_b))
        short_a = shortfall(found, _SHALLOW * due_a, 1.3 * peak_a)
        score = max(score, min(short_a, shortfall(found, _SHALLOW * due_b, 1.3 * peak_b)))
        depth = max(depth, math.log(min(due_a, due_b) / (found + math.sqrt(found + 1) + 0.5)))
    return score, depth
