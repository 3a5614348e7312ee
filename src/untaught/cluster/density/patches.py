"""Covers the rows with Gaussian patches, as few and as large as their shape allows.

It starts from many k-means cells, and in turn lets EM settle them and merges the neighbors that one
Gaussian describes as well as two. The best supported cover along the way wins. A round group ends
as one patch, and a curved one as a chain of them. No patch spans two islands.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import gammaln, xlogy

from untaught.cluster.density.islands import Islands
from untaught.cluster.gaussians import Gaussians, Moments, moments_of
from untaught.cluster.kmeans import KMeans
from untaught.core.arrays import Array

_MOST_CELLS = 200
_KEPT = 0.82  # of the patches, in each round of merging
_LARGE = 100_000  # values; so many rows make each step sure, and slow
_OVERLAP = 0.25  # nats a row; the two halves of one Gaussian gain 0.19 by merging
_PENALTY = 1.7  # log likelihood that a parameter must earn
_STRAYS, _STRAYS_BY_GAPS = (0.01, 0.06), (0.2, 0.35)  # the background's first and greatest share
_BACKGROUND_COST = 6  # in log likelihood
_CLEAR = 6  # z-score
_NEGLIGIBLE = 1e-3
_NEAREST = 6


@dataclass(frozen=True)
class Cover:
    """Each covariance is drawn toward `shape`, as if by `pull` more rows. A flat background of
    `log_volume` holds `strays` rows, up to `most_strays`."""

    moments: Moments
    islands: Array  # the island of each patch
    strays: float
    most_strays: float
    log_volume: float
    shape: Array
    pull: float = 0

    @cached_property
    def scatters(self) -> Array:
        return np.asarray(self.moments.covariances * self.moments.counts[:, None, None])

    def drawn_in(self, scatters: Array, counts: Array) -> Array:
        return np.asarray((scatters + self.pull * self.shape) / (counts + self.pull)[:, None, None])

    @cached_property
    def covariances(self) -> Array:
        return self.drawn_in(self.scatters, self.moments.counts)

    def parameters(self) -> tuple[Array, Array, Array, float]:
        """The arguments of `Gaussians`."""
        total = self.moments.counts.sum() + self.strays
        factors = np.triu(np.linalg.inv(np.linalg.cholesky(self.covariances)).transpose(0, 2, 1))
        background = float(np.log(self.strays / total) - self.log_volume)
        return self.moments.counts / total, self.moments.means, factors, background

    def only(self, kept: Array, moments: Moments) -> "Cover":
        parts = Moments(*(part[kept] for part in moments))
        return replace(self, moments=parts, islands=self.islands[kept])

    def neighbors(self, within_islands: bool) -> Array:
        """Pairs of patches: each with its nearest few, and enough more to connect them all."""
        means = self.moments.means
        gaps = means[None] - means[:, None]
        squares = np.einsum("abi,abi->ab", gaps @ np.linalg.inv(self.covariances), gaps)
        closeness = 1 / np.sqrt(squares + 1e-12)
        allowed = (self.islands[:, None] == self.islands) | (not within_islands)
        apart = 1 + 2 / (closeness + closeness.T) + 1e9 * ~allowed
        linked = minimum_spanning_tree(apart).toarray() > 0
        np.put_along_axis(linked, np.argsort(apart, axis=1)[:, : _NEAREST + 1], True, axis=1)
        return np.argwhere(np.triu((linked | linked.T) & allowed, 1))


def fit_cover(X: Array, islands: Islands, seed: int) -> Cover:
    """`X` is C-ordered float64 of about unit size."""
    cover = best = _with_best_pull(_first_cover(X, islands, seed))
    best_support, hurried = -np.inf, X.size >= _LARGE
    while True:
        cover, likelihood = _settle(X, cover, iterations=3 if hurried else 5)
        support = likelihood - _PENALTY * _parameter_count(cover)
        if support > best_support:
            best, best_support = cover, support
        size = len(cover.islands)
        hopeless = support < best_support - 0.1 * len(X) - 50
        if hopeless or size == len(set(cover.islands)):
            return _finished(X, _with_best_pull(best))
        cover = _merged(_with_best_pull(cover), max(1, size - round(size * _KEPT)), hurried)


def _finished(X: Array, cover: Cover) -> Cover:
    """Settled, and without a slight background that only takes the fringes of clean groups."""
    cover, likelihood = _settle(X, cover, iterations=15)
    if not 0.05 < cover.strays < 30:
        return cover
    bare = replace(cover, strays=1e-3, most_strays=1e-3)
    clean, clean_likelihood = _settle(X, bare, iterations=5)
    return cover if likelihood > clean_likelihood + _BACKGROUND_COST else clean


def _first_cover(X: Array, islands: Islands, seed: int) -> Cover:
    count, width = X.shape
    wanted = min(2 * (count * min(1, 4 / width)) ** 0.5, count / (2.5 * (width + 2)), _MOST_CELLS)
    cells = max(2, int(wanted))
    labels = (
        islands.labels * cells + KMeans(cells, effort="quick", random_state=seed).fit(X).labels_
    )
    kinds, sizes = np.unique(labels, return_counts=True)
    kinds = kinds[sizes >= min(3, sizes.max())]
    moments = moments_of(X, labels == kinds[:, None], full=True)
    log_volume = float(np.log(np.ptp(X, axis=0) + 1e-6).sum())
    # Unchecked, the flat background would claim all of a uniform cloud. Clear gaps rule that out.
    first, most = _STRAYS_BY_GAPS if islands.apart.max() > _CLEAR else _STRAYS
    return Cover(moments, kinds // cells, first * count, most * count, log_volume, np.eye(width))


def _settle(X: Array, cover: Cover, iterations: int) -> tuple[Cover, float]:
    likelihood = -np.inf
    for _ in range(iterations):
        before = likelihood
        likelihood, moments = Gaussians(*cover.parameters()).expect(X, _NEGLIGIBLE)
        strays = np.clip(len(X) - moments.counts.sum(), 1e-3, cover.most_strays)
        kept = moments.counts >= min(2.5, moments.counts.max())
        cover = replace(cover.only(kept, moments), strays=strays)
        if abs(likelihood - before) < 1e-4 * len(X):
            break
    return cover, likelihood


def _parameter_count(cover: Cover) -> float:
    """A covariance counts as far as it is free of the common shape."""
    counts, width = cover.moments.counts, len(cover.shape)
    freedom = (counts / (counts + cover.pull)).sum() * (1 - 1 / len(counts))
    return float(freedom * width * (width + 1) / 2 + len(counts) * (width + 1))


def _with_best_pull(cover: Cover) -> Cover:
    """Patches of one shape can share what they know of it; patches of many shapes should not."""
    width, spare = len(cover.shape), np.maximum(cover.moments.counts - 1, 0)
    floor = 1e-7 * np.eye(width)
    option = replace(cover, shape=cover.scatters.sum(axis=0) / max(spare.sum(), 1) + floor)
    options = []
    for pull in (width + 1) * np.array([256, 32, 8, 3, 1.2]):
        option = replace(option, pull=pull)
        for _ in range(2):
            precisions = np.linalg.inv(option.drawn_in(cover.scatters, spare))
            option = replace(option, shape=np.linalg.inv(precisions.mean(axis=0)) + floor)
        options.append(option)

    def evidence(option: Cover) -> float:
        """The scatters' log likelihood, with Wishart-distributed precisions averaged out."""
        pull, steps = option.pull, np.arange(width)
        gammas = gammaln((spare[:, None] + pull - steps) / 2) - gammaln((pull - steps) / 2)
        prior = pull * option.shape
        spreads = pull * _log_det(prior) - (spare + pull) * _log_det(cover.scatters + prior)
        return float(gammas.sum() + spreads.sum() / 2)

    return max(options, key=evidence)


def _merged(cover: Cover, merges: int, hurried: bool) -> Cover:
    """Merge up to this many pairs, those for which knowing a row's patch is worth least, and if
    `hurried` any more that plainly overlap."""
    counts, means, covariances = (part.copy() for part in cover.moments)
    a, b = cover.neighbors(within_islands=True).T
    both, gaps = counts[a] + counts[b], means[a] - means[b]
    within = cover.scatters[a] + cover.scatters[b]
    between = (counts[a] * counts[b] / both)[:, None, None] * gaps[:, :, None] * gaps[:, None]
    # Sharing a shape must not hide how far apart two patches lie.
    joint = cover.drawn_in(within, both) + between / both[:, None, None]
    costs = counts * _log_det(cover.covariances) / 2 - xlogy(counts, counts)
    losses = both * _log_det(joint) / 2 - xlogy(both, both) - costs[a] - costs[b]

    untouched, kept = np.ones(len(counts), bool), np.ones(len(counts), bool)
    plain = hurried & (losses < -_OVERLAP * both)
    for rank, pair in enumerate(np.argsort(losses, kind="stable").tolist()):
        i, j = a[pair], b[pair]
        wanted = plain[pair] or (rank < 3 * merges and np.count_nonzero(~kept) < merges)
        if wanted and untouched[i] and untouched[j]:
            means[i] -= gaps[pair] * counts[j] / both[pair]
            counts[i], covariances[i] = both[pair], (within[pair] + between[pair]) / both[pair]
            untouched[[i, j]] = kept[j] = False
    return cover.only(kept, Moments(counts, means, covariances))


def _log_det(matrices: Array) -> Array:
    return np.asarray(np.linalg.slogdet(matrices)[1])
