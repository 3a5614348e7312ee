"""Puts a table's rows on a 2-D map, by the method that the user chose."""

from typing import Any

import numpy as np

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.tables.plans import sample_rows

MAPS = ("neighbors", "pca", "som", "elastic")
_MOST_ROWS = 20_000  # shape the map; the rest are placed on it


def checked_map(name: Any) -> str:
    if name not in MAPS:
        raise InputError(f"map must be one of {', '.join(MAPS)}, not {name!r}.")
    return str(name)


def fit_map(name: str, features: Array, names: Array, seed: int) -> tuple[Any, dict[str, Any]]:
    """The fitted estimator, and the summary's `map`. `names` are those of the features."""
    # With one or two features there is nothing to unfold: they are the truest picture.
    name = "pca" if features.shape[1] <= 2 else name
    rows = features if name == "pca" else features[sample_rows(len(features), _MOST_ROWS)]
    estimator = _estimator(name, min(2, *rows.shape), seed).fit(rows)
    if hasattr(estimator, "embedding_"):
        estimator.embedding_ = estimator.embedding_[:0]  # a saved model needs no row's own place
    summary: dict[str, Any] = {"method": name, "fitted_rows": len(rows)}
    if name == "pca":
        right, up = (*(_main_features(axis, names) for axis in estimator.components_), [])[:2]
        kept = round(float(estimator.explained_variance_ratio_.sum()), 6)
        summary |= {"variance_kept": kept, "right": right, "up": up}
    return estimator, summary


def places(estimator: Any, features: Array) -> Array:
    """Two columns, even from a map that has one."""
    found = np.asarray(estimator.transform(features), np.float64).round(5)
    return np.pad(found, ((0, 0), (0, 2 - found.shape[1])))


def _estimator(name: str, most_components: int, seed: int) -> Any:
    import untaught  # its names load lazily, and only the chosen map should cost its import

    if name == "pca":
        return untaught.PCA(most_components)
    kind = {"neighbors": "NeighborMap", "som": "SelfOrganizingMap", "elastic": "ElasticMap"}[name]
    estimator = getattr(untaught, kind)()
    return (
        estimator.set_params(random_state=seed) if hasattr(estimator, "random_state") else estimator
    )


def _main_features(loadings: Array, names: Array) -> list[str]:
    weights = np.abs(loadings).round(6)
    return [
        f"{'higher' if loadings[index] > 0 else 'lower'} {names[index]}"
        for index in np.argsort(-weights, kind="stable")[:2]
        if weights[index] > weights.max() / 2
    ]
