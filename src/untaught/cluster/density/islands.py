"""Splits the rows where their nearest neighbors show a gap or a thin stretch, whatever its shape.

As the density level sinks, dense cores grow and meet (ToMATo: Chazal and others, 2013). Two stay
separate islands if each is significantly denser than the place where they meet.
"""

import math
from typing import NamedTuple

import numpy as np

from untaught.cluster.density.evidence import shortfall
from untaught.core.arrays import Array
from untaught.kernels.jit import inner, kernel
from untaught.kernels.neighbors import Neighbors

_NEIGHBORS = 32
_LINKS = np.r_[0:8, 9:_NEIGHBORS:3, _NEIGHBORS - 1]  # the neighbors that a row is linked to
_MOST_DIMENSIONS = 2.5  # in more, a small change of distance would claim a vast one of density
_REACH = 3.5  # a link longer than the nearest 1/3.5 of a row's neighbors lies in thinner ground
_BAR = 2.3
UNLINKED = 99.0


class Islands(NamedTuple):
    labels: Array
    apart: Array  # z-scores, for each two islands
    density: Array  # each row's, as a logarithm
    neighbors: Array
    dimension: float  # how many directions the rows fill, close up
    power: float  # density falls with this power of the distance to a row's neighbors


def find_islands(X: Array) -> Islands:
    distances, neighbors = Neighbors(X).nearest(X, min(_NEIGHBORS + 1, len(X)))
    radii, neighbors = np.log(distances[:, 1:] + 1e-7, dtype=np.float64), neighbors[:, 1:]
    k = int(np.clip(1.6 * len(X) ** 0.33, 4, radii.shape[1]))
    # Levina and Bickel's estimate.
    dimension = 1 / max(float(np.mean(radii[:, k - 1 : k] - radii[:, : k - 1])), 1e-3)
    power = min(dimension, _MOST_DIMENSIONS, X.shape[1])
    density = -power * radii[:, k - 1]
    density = (density + density[neighbors[:, : k // 2]].sum(axis=1)) / (k // 2 + 1)

    links = np.unique(_LINKS.clip(max=radii.shape[1] - 1))
    ends = neighbors[:, links]
    by_length = -power * (radii[:, links] + math.log(_REACH) / max(dimension, 2))
    levels = np.minimum(np.minimum(density[:, None], density[ends]), by_length).ravel()
    order = np.argsort(-levels, kind="stable")
    pairs = np.column_stack([order // len(links), ends.ravel()[order]])

    # A line has no way around a chance gap, and offers one chance for every k rows.
    luck = 1.3 * np.clip((1.8 - dimension) / 0.8, 0, 1) * math.log(len(X) / k)
    roots, scores = _flood(density, pairs, levels[order], float(k), math.sqrt(_BAR**2 + luck))
    labels = np.unique(roots, return_inverse=True)[1]

    apart = np.where(np.eye(labels.max() + 1), 0, UNLINKED)
    joined = np.arange(len(apart))
    for link in np.flatnonzero(scores):
        a, b = (joined == joined[island] for island in labels[pairs[link]])
        apart[np.ix_(a, b)] = apart[np.ix_(b, a)] = math.sqrt(scores[link] ** 2 - luck)
        joined[b] = joined[a][0]
    return Islands(labels, apart, density, neighbors, dimension, power)


@kernel
def _flood(
    density: Array, pairs: Array, levels: Array, k: float, bar: float
) -> tuple[Array, Array]:
    """Add the links from the highest level down. Returns each row's island, and the scores of the
    links that were left cut."""
    count = len(density)
    connected, island = np.empty(count, np.int64), np.empty(count, np.int64)
    sizes, totals, scores = np.empty(count), np.empty(count), np.zeros(len(pairs))
    for i in range(count):
        connected[i], island[i], sizes[i], totals[i] = i, i, 1, density[i]
    for link in range(len(pairs)):
        a, b = _root(connected, pairs[link, 0]), _root(connected, pairs[link, 1])
        if a == b:
            continue
        score = np.inf
        for side in (a, b):
            height = min(totals[side] / sizes[side] - levels[link], 30.0)
            score = min(score, shortfall(k, k * math.exp(height), sizes[side]))
        connected[b] = a
        sizes[a] += sizes[b]
        totals[a] += totals[b]
        if score < bar:
            island[_root(island, pairs[link, 1])] = _root(island, pairs[link, 0])
        else:
            scores[link] = score
    for i in range(count):
        island[i] = _root(island, i)
    return island, scores


@inner
def _root(parents: Array, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row
