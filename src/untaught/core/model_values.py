"""Turns a model into JSON plus named arrays, and back. Only the listed kinds are ever built."""

import inspect
import math
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from untaught.core.errors import InputError

# Every class that a model file may hold, and its module: `Saved` classes, dataclasses, NamedTuples.
KINDS = {
    "AlphaPerceptron": "untaught.rl.perceptron",
    "AnomalyDetector": "untaught.anomaly.detector",
    "Blend": "untaught.anomaly.scorer",
    "Columns": "untaught.anomaly.columns",
    "Combinations": "untaught.anomaly.combinations",
    "Ellipsoid": "untaught.anomaly.distances",
    "NearestOfFew": "untaught.anomaly.distances",
    "Relations": "untaught.anomaly.relations",
    "Scorer": "untaught.anomaly.scorer",
    "Shift": "untaught.anomaly.shift",
    "AutoCluster": "untaught.cluster.auto",
    "ClusterwiseClassifier": "untaught.cluster.clusterwise",
    "ClusterwiseRegressor": "untaught.cluster.clusterwise",
    "BanditPolicy": "untaught.jobs.bandit",
    "EpsilonGreedy": "untaught.rl.bandits",
    "LinearBandit": "untaught.rl.bandits_linear",
    "ThompsonSampling": "untaught.rl.bandits",
    "UCB": "untaught.rl.bandits",
    "ColumnFormat": "untaught.tables.formats",
    "DistanceMap": "untaught.jobs.distance_map",
    "DistanceModel": "untaught.jobs.distance_model",
    "ExploreModel": "untaught.jobs.explore_model",
    "Hierarchy": "untaught.cluster.hierarchy",
    "GaussianMixture": "untaught.cluster.mixture",
    "IsolationForest": "untaught.anomaly.forest",
    "Trees": "untaught.anomaly.isolation_trees",
    "KMeans": "untaught.cluster.kmeans",
    "KMedoids": "untaught.cluster.medoids",
    "Levels": "untaught.tables.levels",
    "NeighborMap": "untaught.maps.neighbor_map",
    "Cells": "untaught.maps.cells",
    "Plan": "untaught.tables.plans",
    "Scale": "untaught.tables.scales",
    "MDS": "untaught.maps.mds",
    "PCA": "untaught.decompose.pca",
    "Numbering": "untaught.rl.environments",
    "QLearning": "untaught.rl.q_learning",
    "ItemColumn": "untaught.rules.table_items",
    "Recipe": "untaught.rules.sources",
    "RulesModel": "untaught.jobs.rules",
    "Reading": "untaught.tables.read",
    "ElasticMap": "untaught.maps.elastic",
    "SelfOrganizingMap": "untaught.maps.kohonen",
    "VectorQuantizer": "untaught.maps.quantizer",
    "TableEncoder": "untaught.tables.encoder",
    # For use inside clusterwise models. Their state is plain arrays, which only NumPy reads.
    "LinearRegression": "sklearn.linear_model._base",
    "LogisticRegression": "sklearn.linear_model._logistic",
    "Ridge": "sklearn.linear_model._ridge",
}

Arrays = dict[str, NDArray[Any]]


def pack(value: Any, arrays: Arrays, where: str) -> Any:
    """Return `value` as JSON, moving its numeric arrays to `arrays`. `where` names it in errors.

    Anything that JSON lacks becomes an object whose first key tells what it is.
    """
    kind = type(value)
    if KINDS.get(kind.__name__) == kind.__module__:
        return _pack_model(value, arrays, where)
    if isinstance(value, np.ndarray):
        return _pack_array(value, arrays, where)
    if isinstance(value, np.generic):
        return {"scalar": _pack_array(np.asarray(value), arrays, where)}
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is list:
        return [pack(item, arrays, where) for item in value]
    if kind is tuple:
        return {"tuple": pack(list(value), arrays, where)}
    if kind is dict:
        return {"dict": [pack(list(pair), arrays, where) for pair in value.items()]}
    if kind is np.random.RandomState and value.get_state(False)["bit_generator"] == "MT19937":
        return {"random_state": pack(list(value.get_state()), arrays, where)}
    raise _unsavable(where, kind.__name__)


def unpack(packed: Any, arrays: Arrays) -> Any:
    """The inverse of `pack`. Each model checks itself as soon as it is built."""
    match packed:
        case None | bool() | int() | float() | str():
            return packed
        case list():
            return [unpack(item, arrays) for item in packed]
        case {"kind": str(kind), "parameters": dict(parameters), "state": dict(state)}:
            return _unpack_model(kind, parameters, state, arrays)
        case {"array": str(name)}:
            return arrays[name]
        case {"strings": list(items), "shape": list(shape)}:
            return np.array(items, dtype=str).reshape(shape)
        case {"objects": list(items), "shape": list(shape)}:
            return np.fromiter(unpack(items, arrays), dtype=object).reshape(shape)
        case {"scalar": array}:
            return unpack(array, arrays)[()]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(unpack(items, arrays))
        case {"dict": list(pairs)}:
            return dict(unpack(pairs, arrays))
        case {"random_state": list(items)}:
            return _unpack_random_state(tuple(unpack(items, arrays)))
    raise ValueError("it holds a value of an unknown type")


def _pack_model(model: Any, arrays: Arrays, where: str) -> dict[str, Any]:
    def attributes(names: list[str]) -> dict[str, Any]:
        return {name: pack(getattr(model, name), arrays, f"{where}.{name}") for name in names}

    return {
        "kind": type(model).__name__,
        "parameters": attributes(list(inspect.signature(type(model)).parameters)),
        "state": attributes(sorted(filter(_is_state, getattr(model, "__dict__", ())))),
    }


def _unpack_model(
    kind: str, parameters: dict[str, Any], state: dict[str, Any], arrays: Arrays
) -> Any:
    if kind not in KINDS:
        raise ValueError(f"this version of untaught knows no model of kind {kind!r}")
    build = getattr(import_module(KINDS[kind]), kind)
    model = build(**{name: unpack(value, arrays) for name, value in parameters.items()})
    for name, value in state.items():
        if not _is_state(name):
            raise ValueError(f"{name!r} is no fitted attribute")
        vars(model)[name] = unpack(value, arrays)
    if hasattr(model, "_check_loaded"):
        model._check_loaded()
    return model


def _is_state(name: str) -> bool:
    # The second is where scikit-learn's `set_output` keeps its choice.
    return (name.endswith("_") and not name.startswith("__")) or name == "_sklearn_output_config"


def _pack_array(array: NDArray[Any], arrays: Arrays, where: str) -> dict[str, Any]:
    if array.dtype.kind == "U":
        return {"strings": array.ravel().tolist(), "shape": list(array.shape)}
    if array.dtype.kind == "O":
        return {"objects": pack(array.ravel().tolist(), arrays, where), "shape": list(array.shape)}
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise _unsavable(where, f"{array.dtype} array")
    name = f"{len(arrays)}:{where}"
    # safetensors copies raw memory, and so would scramble any other layout.
    arrays[name] = np.asarray(array, dtype=array.dtype.newbyteorder("="), order="C")
    return {"array": name}


def _unpack_random_state(state: Any) -> np.random.RandomState:
    _, words, position, *_ = state
    if words.shape != (624,) or not 0 <= position <= 624:  # NumPy trusts the position.
        raise ValueError("its random state is out of range")
    random = np.random.RandomState()
    random.set_state(state)
    return random


def _unsavable(where: str, what: str) -> InputError:
    return InputError(
        f"Cannot save {where}: a model file holds data and never code, so it has no place for "
        f"this {what}. Use numbers, text, arrays or untaught's own classes."
    )
