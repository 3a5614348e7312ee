"""Isolation trees in flat arrays: growing them, and walking rows down them without branches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from untaught.core.arrays import Array, read_only
from untaught.core.model_file import require
from untaught.kernels.jit import inlined, inner, kernel

_ABREAST = 8  # Rows that walk together, so that none waits for its own loads.
_TILE = 128  # Rows that pass through one tree while it is in the first cache.
_SIGN = np.uint64(1 << 63)
_LEAF = np.uint64(2**64 - 1)  # A cut that no key exceeds.


class Trees(NamedTuple):
    """The nodes of some trees. A row moves from a node to `children[node]`, or to the node after
    that if the key of its value exceeds the cut. A leaf is its own child."""

    columns: Array  # The columns that any node reads.
    roots: Array
    heights: Array
    slots: Array  # Each node's position in `columns`.
    cuts: Array
    children: Array
    lengths: Array  # A leaf's path length, as a share of the average in a tree of its size.

    def mean_lengths(self, X: Array, columns: Array) -> Array:
        """Each row's mean path length. `columns` says where `self.columns` are in `X`."""
        totals = np.zeros(len(X) + _ABREAST)
        size = min(len(totals), _TILE) * len(columns)
        _walk(
            read_only(X),
            read_only(columns),
            read_only(self.roots),
            read_only(self.heights),
            read_only(self.slots * np.uint32(_ABREAST)),
            read_only(self.cuts),
            read_only(self.children),
            read_only(self.lengths),
            np.zeros(size, np.uint64),
            totals,
        )
        return totals[: len(X)] / len(self.roots)

    def check(self, width: int) -> None:
        """Refuse arrays that would lead a walk out of bounds."""
        kinds = ["int64", "uint32", "uint32", "uint32", "uint64", "uint32", "float64"]
        require([array.dtype.name for array in self] == kinds, "the trees' types")
        require(all(array.ndim == 1 and array.size for array in self), "the trees' shapes")
        nodes = len(self.cuts)
        require(len(self.heights) == len(self.roots), "the number of trees")
        require(len(self.slots) == len(self.children) == len(self.lengths) == nodes, "the nodes")
        require(self.columns.min() >= 0 and self.columns.max() < width, "the trees' columns")
        require(self.slots.max() < len(self.columns), "the nodes' columns")
        require(self.roots.max() < nodes and self.heights.max() <= 64, "the trees' roots")
        last_children = self.children.astype(np.int64) + (self.cuts != _LEAF)
        require(last_children.max() < nodes, "the nodes' children")
        require(np.isfinite(self.lengths).all() and self.lengths.min() >= 0, "the path lengths")


def average_length(count: Any) -> Array:
    """The mean path length in a fully grown tree of `count` rows (Liu, Ting and Zhou, 2008)."""
    many = np.maximum(count, 3)
    estimate = 2 * (np.log(many - 1) + np.euler_gamma) - 2 * (many - 1) / many
    return np.asarray(np.where(count > 2, estimate, count - 1))


def grow(sample: Any, columns: Array, seed: int) -> Trees:
    """One tree over all rows of `sample`, dense or canonical CSR, that cuts only in `columns`."""
    count, width = sample.shape
    if sparse.issparse(sample):
        values, indices, starts = sample.data, sample.indices, sample.indptr
    else:
        values, indices, starts = sample.ravel(), np.empty(0), np.arange(count + 1) * width
    features, children, first, last, depths = np.zeros((5, 2 * count), np.int64)
    cuts = np.full(2 * count, _LEAF)
    last[0] = count
    nodes = _grow(
        (values.astype(np.float64), indices.astype(np.int64), starts.astype(np.int64)),
        columns.astype(np.int64),
        (count - 1).bit_length(),
        np.uint64(seed),
        (features, cuts, children, first, last, depths),
        np.arange(count),
        np.empty(count),
    )
    sizes, depths = (last - first)[:nodes], depths[:nodes]
    remaining = average_length(sizes)
    lengths = (depths + remaining) / remaining[0] if count > 1 else np.ones(1)
    return Trees(
        features[:nodes].copy(),
        np.zeros(1, np.uint32),
        depths[-1:].astype(np.uint32),
        np.arange(nodes, dtype=np.uint32),
        cuts[:nodes].copy(),
        children[:nodes].astype(np.uint32),
        lengths,
    )


def join(parts: Sequence[Trees]) -> Trees:
    """All the trees of `parts`, in order."""
    starts = np.cumsum([0, *(len(part.cuts) for part in parts[:-1])], dtype=np.uint32)
    features = np.concatenate([part.columns[part.slots] for part in parts])
    columns, slots = np.unique(features, return_inverse=True)
    return Trees(
        columns,
        np.concatenate([part.roots + start for part, start in zip(parts, starts, strict=True)]),
        np.concatenate([part.heights for part in parts]),
        slots.astype(np.uint32),
        np.concatenate([part.cuts for part in parts]),
        np.concatenate([part.children + start for part, start in zip(parts, starts, strict=True)]),
        np.concatenate([part.lengths for part in parts]),
    )


def column_ranges(X: Any) -> Array:
    """The least and the greatest value of each column, in two rows. A NaN shows in them."""
    if sparse.issparse(X):
        return np.vstack([X.min(axis=0).toarray(), X.max(axis=0).toarray()], dtype=np.float64)
    ranges = X[[0, 0]].astype(np.float64, order="C")
    _widen(read_only(X), ranges[0], ranges[1])
    return np.asarray(ranges)


@kernel
def _widen(X: Array, low: Array, high: Array) -> None:
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            value = X[row, column]
            if not low[column] <= value <= high[column]:
                if value > high[column]:
                    high[column] = value
                elif not np.isnan(low[column]):
                    low[column] = value


@inlined
def _key(value: Any) -> Any:
    """An integer that sorts as the float does. Integers compare in a fraction of the time."""
    bits = np.float64(np.float64(value) + 0.0).view(np.uint64)  # The sum turns -0.0 into 0.0.
    return bits ^ (np.uint64(np.int64(bits) >> 63) | _SIGN)


@inlined
def _uniform(state: Any) -> Any:
    """The next state of Knuth's congruential generator, and a number in [0, 1) from it."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, (state >> np.uint64(11)) * 2.0**-53


@inner
def _cell(sample: Any, row: int, column: int) -> Any:
    values, indices, starts = sample
    at, end = starts[row], starts[row + 1]
    if len(indices) != len(values):  # Dense.
        return values[at + column]
    while at < end:
        middle = (at + end) // 2
        if indices[middle] == column:
            return values[middle]
        if indices[middle] < column:
            at = middle + 1
        else:
            end = middle
    return 0.0


@kernel
def _grow(
    sample: Any, columns: Array, height: int, state: Any, tree: Any, rows: Array, values: Array
) -> int:
    """Split nodes level by level. Each owns `rows[first:last]`. Returns the number of nodes."""
    features, cuts, children, first, last, depths = tree
    node, nodes = 0, 1
    while node < nodes:
        start, end = first[node], last[node]
        children[node] = node
        untried = len(columns) if end - start > 1 and depths[node] < height else 0
        column, low, high = 0, 0.0, 0.0
        while untried and low == high:
            state, share = _uniform(state)
            pick = int(share * untried)
            untried -= 1
            column = columns[pick]
            columns[pick], columns[untried] = columns[untried], column
            low, high = np.inf, -np.inf
            for at in range(start, end):
                values[at] = _cell(sample, rows[at], column)
                low, high = min(low, values[at]), max(high, values[at])
        if low < high:
            state, share = _uniform(state)
            cut = low + 2 * share * (high / 2 - low / 2)
            if not cut < high:  # Rounding, or a range too wide for a float.
                cut = (1 - share) * low + share * high
                cut = cut if low <= cut < high else low
            middle = start
            for at in range(start, end):
                if values[at] <= cut:
                    rows[at], rows[middle] = rows[middle], rows[at]
                    middle += 1
            features[node], cuts[node], children[node] = column, _key(cut), nodes
            first[nodes], last[nodes], first[nodes + 1], last[nodes + 1] = (
                start,
                middle,
                middle,
                end,
            )
            depths[nodes] = depths[nodes + 1] = depths[node] + 1
            nodes += 2
        node += 1
    return nodes


@inlined
def _step(tree: Any, keys: Array, lane: int, node: Any) -> Any:
    offsets, cuts, children = tree
    key = keys[np.uint64(offsets[node]) + np.uint64(lane)]
    return np.uint64(children[node]) + np.uint64(key > cuts[node])


@kernel(_nrt=False)
def _walk(
    X: Array,
    columns: Array,
    roots: Array,
    heights: Array,
    offsets: Array,
    cuts: Array,
    children: Array,
    lengths: Array,
    tile: Array,
    totals: Array,
) -> None:
    """Add each row's path lengths to `totals`, tree by tree, so that no batch changes the sum."""
    tree, width = (offsets, cuts, children), len(columns)
    for start in range(0, len(X), _TILE):
        count = min(_TILE, len(X) - start)
        for row in range(count):
            lane = row % _ABREAST
            for slot in range(width):
                key = _key(X[start + row, np.uint64(columns[slot])])
                tile[np.uint64((row - lane) * width + slot * _ABREAST + lane)] = key
        for number in range(len(roots)):
            for row in range(0, count, _ABREAST):
                keys, sums = tile[row * width :], totals[start + row :]
                a = b = c = d = e = f = g = h = np.uint64(roots[number])
                for _ in range(heights[number]):
                    a, b = _step(tree, keys, 0, a), _step(tree, keys, 1, b)
                    c, d = _step(tree, keys, 2, c), _step(tree, keys, 3, d)
                    e, f = _step(tree, keys, 4, e), _step(tree, keys, 5, f)
                    g, h = _step(tree, keys, 6, g), _step(tree, keys, 7, h)
                for lane, leaf in enumerate((a, b, c, d, e, f, g, h)):
                    sums[lane] += lengths[leaf]
