"""The weighted graph of neighbors that a layout tries to keep.

The weights are UMAP's (McInnes, Healy and Melville, 2018, arXiv:1802.03426).
"""

import numpy as np
from scipy import sparse

from untaught.core.arrays import Array

_NEWTON_STEPS = 10


def neighbor_graph(distances: Array, neighbors: Array) -> sparse.csr_array:
    """Symmetric weights from each row's neighbors, nearest first and without the row itself."""
    total, count = neighbors.shape
    starts = np.arange(0, neighbors.size + 1, count)
    weights = memberships(distances).ravel()
    directed = sparse.csr_array((weights, neighbors.flatten(), starts), (total, total))
    directed.sort_indices()
    back = directed.T.tocsr()
    return directed + back - directed * back


def memberships(distances: Array) -> Array:
    """Weights that fall from 1 at each row's own rate, so that they sum to log2(neighbors + 1).

    Dense and sparse regions then hold together equally well.
    """
    beyond = np.ascontiguousarray((distances - distances[:, :1]).T)
    beyond /= np.maximum(beyond[-1], np.finfo(np.float32).tiny)
    wanted = np.float32(np.log2(len(beyond) + 1))
    rate = np.zeros(len(distances), np.float32)
    for _ in range(_NEWTON_STEPS):
        # The sum's logarithm is convex in the rate, so the steps never overshoot.
        weights = np.exp(-rate * beyond)
        sums, slopes = weights.sum(axis=0), (weights * beyond).sum(axis=0)
        rate += np.log(sums / wanted) * sums / (slopes + np.float32(1e-6))
    # Ties for the nearest can exceed the sum by themselves. The floor keeps the others linked.
    floored: Array = np.maximum(np.exp(-rate * beyond), np.float32(1e-3))
    return floored.T


def partner_table(graph: sparse.csr_array, slots: int, rng: np.random.Generator) -> Array:
    """A row of `slots` neighbors for each row, in which each appears as often as it weighs.

    A uniform draw from the table is then a weighted draw from the graph.
    """
    running = np.append(0, np.cumsum(graph.data, dtype=np.float64))
    sizes = np.diff(graph.indptr)
    low, high = running[graph.indptr[:-1]], running[graph.indptr[1:]]
    share = (running[1:] - np.repeat(low, sizes)) / np.repeat(high - low, sizes)
    phase = np.repeat(rng.uniform(0, 0.999, len(sizes)), sizes)
    filled = (share * slots + phase).astype(np.int64) + np.repeat(
        np.arange(len(sizes)), sizes
    ) * slots
    return np.repeat(graph.indices.astype(np.int32), np.diff(filled, prepend=0)).reshape(-1, slots)
