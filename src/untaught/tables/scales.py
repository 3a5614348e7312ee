"""Puts a number column on a common scale, with its skew and its far values tamed."""

from dataclasses import dataclass, replace

import numpy as np

from untaught.core.arrays import Array

_KNEE = 3.0  # deviations; farther values count by their logarithm, so that none decides alone
_LEAST_GAIN = 0.25  # in the variance of log spacings; an exponential column gains about 0.5


@dataclass(frozen=True)
class Scale:
    """`(x - anchor) / unit`, then a logarithm if `logarithmic`, then `(y - center) / deviation`.

    All four figures come from the data, so shifting or rescaling a column changes nothing.
    """

    anchor: float
    unit: float
    logarithmic: bool
    center: float = 0.0
    deviation: float = 1.0
    stand_ins: tuple[float, ...] = ()

    @classmethod
    def fit(cls, values: Array) -> "Scale":
        """`values` are sorted and finite."""
        bare = _straightening(values)
        straight = np.sort(bare.standardize(values))
        trim = (len(values) + 30) // 50
        core = straight.clip(straight[trim], straight[-1 - trim])
        center, deviation = _mean_and_deviation(core)
        reach = 4 * deviation or np.inf
        center, deviation = _mean_and_deviation(straight.clip(center - reach, center + reach))
        return replace(bare, center=center, deviation=deviation or 1.0)

    def standardize(self, values: Array) -> Array:
        """Rises with the values. NaN stays NaN."""
        with np.errstate(over="ignore"):
            y = (values - self.anchor) / self.unit
            if self.logarithmic:
                y = np.copysign(np.log1p(np.abs(y)), y)
            y -= self.center
            y /= self.deviation
        return np.asarray(y.clip(-1e300, 1e300, out=y))

    def restore(self, standardized: Array) -> Array:
        y = standardized * self.deviation + self.center
        y = np.copysign(np.expm1(np.abs(y)), y) if self.logarithmic else y
        return np.asarray(y * self.unit + self.anchor)

    def encode(self, values: Array) -> Array:
        return _bend(self.standardize(values), np.log1p)

    def decode(self, features: Array) -> Array:
        return self.restore(_bend(features.astype(np.float64), np.expm1))


def _mean_and_deviation(values: Array) -> tuple[float, float]:
    size = np.abs(values).max() or 1.0  # squares must neither overflow nor vanish
    return float((values / size).mean() * size), float((values / size).std() * size)


def _bend(y: Array, curve: np.ufunc) -> Array:
    far = np.flatnonzero(np.abs(y) > _KNEE)
    y[far] = np.copysign(_KNEE + curve(np.abs(y[far]) - _KNEE), y[far])
    return y


def _straightening(values: Array) -> Scale:
    """The logarithm that makes the spacing of the quantiles most even, if any helps much.

    Skewness would be the wrong guide: a small group beside a large one is skewed too, and a
    logarithm would only squeeze it. Within each group, its spacings are even already.
    """
    best = Scale(
        float(values[len(values) // 2]), float(values[-1] / 2 - values[0] / 2) or 1.0, False
    )
    best_gain = _LEAST_GAIN + 2 / np.sqrt(len(values))
    for sign, rising in ((1, values), (-1, -values[::-1])):
        # Strays beyond the short end must not drag the anchor away from where the bulk begins.
        low, middle = rising[len(values) // 8], rising[len(values) // 2]
        strays = np.searchsorted(rising, low - 3 * (middle - low)) if middle > low else 0
        anchor = rising[max(strays, len(values) // 500)]
        above = rising[np.searchsorted(rising, anchor, "right") :] - anchor
        if len(above) < 15:
            continue
        edges = np.linspace(0.02, 0.99, min(max(len(above) // 10, 5), 24) + 1)
        quantiles = above[(edges * len(above)).astype(int)]
        quantiles = quantiles[np.append(True, np.diff(quantiles) > 0)]
        if len(quantiles) < 5:
            continue
        ranks = np.searchsorted(above, quantiles) + np.searchsorted(above, quantiles, "right")
        units = above[len(above) // 2] * 4.0 ** np.arange(-2, 2, 0.5)
        # A unit finer than the column's own steps would pull its first two values far apart.
        units = np.maximum(units, above[0])
        curves = np.vstack([quantiles / units[0], np.log1p(quantiles / units[:, None])])
        spacings = np.log(np.diff(curves) / np.diff(ranks) + 1e-300)
        shares = np.diff(ranks) / (ranks[-1] - ranks[0])
        unevenness = np.square(spacings - spacings @ shares[:, None]) @ shares
        gains = unevenness[0] - unevenness[1:]
        if gains.max() > max(best_gain, 0.4 * unevenness[0]):
            best_gain = gains.max()
            best = Scale(float(sign * anchor), float(units[gains.argmax()]), True)
    return best
