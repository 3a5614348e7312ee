"""Each action's reward as a linear function of context, as detailed as a log can support."""

import numpy as np

from untaught.core.arrays import Array

_PENALTIES = np.logspace(-1, 9, 21)[:, None]


def fit_rewards(features: Array, actions: Array, rewards: Array, n_actions: int) -> Array:
    """A row for each action: its intercept, then its slopes.

    Slopes shared by all actions come first, then each action's departure from them. Intercepts
    are drawn toward the common one, so that a rare action cannot win on a few lucky rows.
    """
    counts = np.bincount(actions, minlength=n_actions)
    groups = np.split(np.argsort(actions, kind="stable"), np.cumsum(counts)[:-1])
    groups, seen = [rows for rows in groups if len(rows)], counts > 0
    x, y = features.astype(np.float64), rewards.astype(np.float64)
    centers = np.array([x[rows].mean(axis=0) for rows in groups])
    means = np.array([y[rows].mean() for rows in groups])
    for rows, center, mean in zip(groups, centers, means, strict=True):
        x[rows] -= center
        y[rows] -= mean

    free = max(len(y) - len(groups), 1)
    shared = _ridges([(x, y)], free)[0]
    y -= x @ shared
    slopes = shared + _ridges([(x[rows], y[rows]) for rows in groups], free)

    levels = means - (centers * slopes).sum(axis=1)
    common = np.average(levels, weights=counts[seen])
    noise = np.square(y).sum() / free
    between = np.average((levels - common) ** 2, weights=counts[seen])
    between = max(between - noise * (len(groups) - 1) / len(y), noise / len(y))
    trust = between / (between + noise / counts[seen]) if noise else 1
    weights = np.tile(np.append(common, shared), (n_actions, 1))
    weights[seen] = np.column_stack([common + trust * (levels - common), slopes])
    return weights


def _ridges(problems: list[tuple[Array, Array]], free: int) -> Array:
    """Slopes for each problem, with one penalty chosen by generalized cross-validation."""
    errors, used, solved = np.zeros(len(_PENALTIES)), np.zeros(len(_PENALTIES)), []
    for x, y in problems:
        spread, axes = np.linalg.eigh(x.T @ x)
        spread, axes = spread[spread > 1e-6], axes[:, spread > 1e-6]
        along = axes.T @ (x.T @ y)
        kept = spread / (spread + _PENALTIES)
        errors += y @ y - (kept * (2 - kept)) @ (along**2 / spread)
        used += kept.sum(axis=1)
        solved.append((along / (spread + _PENALTIES)) @ axes.T)
    left = np.maximum(free - 1.4 * used, 1e-9)  # 1.4 counters the criterion's known overfitting
    best = np.argmin(np.maximum(errors, 0) / left**2)
    return np.array([slopes[best] for slopes in solved])
