"""Tells whether a table's columns go together more than shuffled columns would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from untaught.cluster.density.view import without_copies
from untaught.core.arrays import Array
from untaught.core.threads import serial_blas
from untaught.jobs.methods import draw

_ROWS, _FEATURES, _SHUFFLES = 5_000, 200, 5
_FALSE_ALARMS = 0.002
_WEAKEST = 0.1  # A weaker link can be real, and still be no basis for segments.


def strongest_link(features: Array, columns: Sequence[str], seed: int) -> dict[str, Any] | None:
    """The strongest rank correlation between two columns, beside what chance reaches.

    `columns` names the column behind each feature. A feature's distance from its middle counts
    as well, so that a U shape is a link. None where no two columns vary.
    """
    random = np.random.default_rng(seed)
    kept = draw(np.arange(len(columns)), _FEATURES, random)
    rows = draw(features, _ROWS, random)[:, kept].astype(np.float64)
    ranks = rankdata(without_copies(rows, np.random.default_rng(seed)), axis=0).T
    ranks -= ranks.mean(axis=1, keepdims=True)
    names, owner = np.unique(np.tile(np.asarray(columns)[kept], 2), return_inverse=True)
    views = np.vstack([ranks, np.abs(ranks)])
    varies = np.ptp(views, axis=1) > 0
    views, owner = views[varies], owner[varies]
    apart = owner[:, None] < owner
    if not apart.any():
        return None
    views -= views.mean(axis=1, keepdims=True)
    views /= np.linalg.norm(views, axis=1, keepdims=True)

    def links(table: Array) -> Array:
        with serial_blas():
            return np.where(apart, np.abs(table @ table.T), 0).round(6)

    def shuffled() -> Array:
        return np.vstack([view[random.permutation(len(view))] for view in views])

    # The normal bound is the surer one, except for rare categories: shuffling covers those.
    bound = -ndtri(_FALSE_ALARMS / 2 / apart.sum()) / np.sqrt(views.shape[1] - 1)
    chance = min(max(bound, *(1.1 * links(shuffled()).max() for _ in range(_SHUFFLES))), 1.0)
    real = links(views)
    pair = np.unravel_index(real.argmax(), real.shape)
    return {
        "columns": [str(names[owner[side]]) for side in pair],
        "correlation": float(real[pair]),
        "chance": round(float(chance), 6),
        "related": bool(real[pair] > max(chance, _WEAKEST)),
    }
