"""Places rows on the surface that a grid's triangles span between its nodes."""

import numpy as np

from untaught.blocks import nearest_centers
from untaught.core.arrays import Array, read_only
from untaught.core.threads import run_blocks, spans
from untaught.kernels.jit import inlined, kernel
from untaught.maps.grid import Grid


def places_on(grid: Grid, nodes: Array, X: Array) -> Array:
    """Where on the grid each row comes closest, among the triangles at its nearest node."""
    labels, corners = nearest_centers(X, nodes), grid.triangles.ravel()
    order: Array = np.argsort(corners, kind="stable")
    starts = np.searchsorted(corners[order], np.arange(grid.size + 1))
    # Each triangle is listed under all of its corners, as the two other ones.
    others = np.take_along_axis(
        grid.triangles[order // 3], (order[:, None] + np.arange(1, 3)) % 3, axis=1
    )
    scale = 1 / (float(np.ptp(nodes, axis=0).max()) or 1.0)
    shared = read_only(nodes), scale, starts, np.ascontiguousarray(others), grid.places
    places = np.empty((len(X), 2))

    def place(rows: slice) -> None:
        _place(read_only(np.asarray(X[rows], np.float64)), labels[rows], *shared, places[rows])

    run_blocks(place, spans(len(X), 1 + 2**19 // (X.shape[1] + 16)))
    return places


def points_at(grid: Grid, nodes: Array, places: Array) -> Array:
    """The points of a square grid's surface at these places, which are clipped to the grid."""
    last = np.array([grid.width - 1, grid.height - 1])
    places = places.clip(0, last)
    low = places.astype(np.int64)
    (x0, y0), (x1, y1) = low.T, np.minimum(low + 1, last).T
    u, v = (places - low).T[:, :, None]
    both, sheet = np.minimum(u, v), nodes.reshape(grid.height, grid.width, -1)
    points = sheet[y0, x0]
    for share, y, x in ((u - both, y0, x1), (v - both, y1, x0), (both, y1, x1)):
        points += share * (sheet[y, x] - sheet[y0, x0])
    return np.asarray(points)


@kernel
def _place(
    X: Array,
    labels: Array,
    nodes: Array,
    scale: float,
    starts: Array,
    others: Array,
    node_places: Array,
    places: Array,
) -> None:
    for i in range(len(X)):
        node, best = labels[i], 0.0
        places[i, 0], places[i, 1] = node_places[node, 0], node_places[node, 1]
        for triangle in range(starts[node], starts[node + 1]):
            first, second = others[triangle, 0], others[triangle, 1]
            aa = ab = bb = xa = xb = 0.0
            for j in range(X.shape[1]):
                a = (nodes[first, j] - nodes[node, j]) * scale
                b = (nodes[second, j] - nodes[node, j]) * scale
                x = (X[i, j] - nodes[node, j]) * scale
                aa, ab, bb, xa, xb = aa + a * a, ab + a * b, bb + b * b, xa + x * a, xb + x * b
            for part in range(4):
                s, t = _closest(part, aa, ab, bb, xa, xb)
                gain = 2 * (s * xa + t * xb) - (s * s * aa + 2 * s * t * ab + t * t * bb)
                if gain > best:
                    best = gain
                    for j in range(2):
                        places[i, j] = (1 - s - t) * node_places[node, j] + (
                            s * node_places[first, j] + t * node_places[second, j]
                        )


@inlined
def _closest(
    part: int, aa: float, ab: float, bb: float, xa: float, xb: float
) -> tuple[float, float]:
    """The `s a + t b` nearest to x on one side of the triangle 0, a, b, or (part 3) inside it."""
    if part == 0:
        return _share(xa, aa), 0.0
    if part == 1:
        return 0.0, _share(xb, bb)
    if part == 2:
        t = _share(xb - xa - ab + aa, aa - 2 * ab + bb)
        return 1 - t, t
    area = aa * bb - ab * ab
    s, t = (xa * bb - xb * ab) / area, (xb * aa - xa * ab) / area
    return (s, t) if area > 1e-12 * aa * bb and s >= 0 and t >= 0 and s + t <= 1 else (0.0, 0.0)


@inlined
def _share(along: float, length: float) -> float:
    return min(max(along / length, 0.0), 1.0) if length > 0 else 0.0
