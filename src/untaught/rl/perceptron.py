"""Rosenblatt's perceptron: sensors, randomly wired association units, and response units."""

import math
import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator, generator_from
from untaught.core.model_file import require
from untaught.rl.alpha_rule import correct_errors, reinforce, take_turns
from untaught.rl.trace_rule import recall, trace_links

_BLOCK = 2048


class AlphaPerceptron(ClassifierMixin, Estimator):
    """A three-layer perceptron that learns by alpha reinforcement.

    Each association unit is wired at random to a few sensors (columns), and fires above its
    threshold. The response unit with the most input answers. A reinforcement changes all active
    connections into a response unit by the same amount, and leaves the inactive ones alone.

    `fit` starts afresh. `partial_fit`, `learn_from_reward`, `learn_spontaneously` and `watch`
    add to what the perceptron knows.

    Parameters
    ----------
    n_associations : int
    n_connections : int
        Sensors for each association unit, or all of them if there are fewer.
    threshold : float or "auto"
        "auto" scales the wiring to the first rows seen and puts each threshold among them.
        With a number, the wiring does not depend on the data.
    reinforcement : "discrete" or "continuous"
        The amount is always `step`, or is free to follow the size of the error or reward.
    step : float
    max_iter : int
        The most passes that `fit` makes.
    warm_start : bool
        Let `fit` keep the wiring, the weights and what was watched.
    random_state : int, RandomState or None

    Attributes
    ----------
    wiring_, thresholds_ : arrays of shape (n_features, n_associations) and (n_associations,)
    weights_ : array of shape (n_classes, n_associations + 1)
        The last column belongs to a unit that always fires.
    links_, mean_activity_ : arrays, set by `watch`
    classes_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> AlphaPerceptron(random_state=0).fit(corners, [0, 1, 1, 0]).predict(corners).tolist()
    [0, 1, 1, 0]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_associations": [Interval(Integral, 1, None, closed="left")],
        "n_connections": [Interval(Integral, 1, None, closed="left")],
        "threshold": [StrOptions({"auto"}), Interval(Real, None, None, closed="neither")],
        "reinforcement": [StrOptions({"discrete", "continuous"})],
        "step": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "warm_start": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_associations: int = 512,
        *,
        n_connections: int = 20,
        threshold: float | str = "auto",
        reinforcement: str = "discrete",
        step: float = 1.0,
        max_iter: int = 200,
        warm_start: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_associations = n_associations
        self.n_connections = n_connections
        self.threshold = threshold
        self.reinforcement = reinforcement
        self.step = step
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Correct errors, in shuffled passes, until a pass finds none."""
        fresh = not (self.warm_start and hasattr(self, "wiring_"))
        activity, wanted = self._lesson(X, y, None, fresh)
        random = generator_from(self.random_state)
        self.n_iter_, errors = 0, 1
        while errors and self.n_iter_ < self.max_iter:
            errors = self._correct(activity, wanted, random.permutation(len(wanted)))
            self.n_iter_ += 1
        if errors:
            warnings.warn(
                f"Pass {self.n_iter_} still corrected {errors} of {len(wanted)} rows. The classes "
                "may overlap; if not, raise max_iter or n_associations.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Correct errors in one pass, in order. Give `classes` if the first `y` lacks some."""
        activity, wanted = self._lesson(X, y, classes, not hasattr(self, "wiring_"))
        self._correct(activity, wanted, np.arange(len(wanted)))
        self.n_iter_ = 1
        return self

    def learn_from_reward(
        self,
        X: Any,
        reward: Callable[[int, Any], float],
        classes: Any = None,
        *,
        passes: int = 20,
        exploration: float = 0.2,
    ) -> Self:
        """Respond to each row, and learn only `reward(row number, response)`.

        A share `exploration` of the responses are random. One that earns more than the average so
        far is strengthened unless it leads already; a leading one that earns less is weakened.
        """
        if not 0 <= exploration <= 1:
            raise InputError(f"exploration is a share from 0 to 1, not {exploration}.")
        activity = self._practice(X, classes, passes)
        random = generator_from(self.random_state)
        average, trials = 0.0, 0
        for _ in range(passes):
            for row in random.permutation(len(activity)).tolist():
                leader = response = int((self.weights_ @ activity[row]).argmax())
                if random.random() < exploration:
                    response = int(random.integers(len(self.classes_)))
                earned = reward(row, self.classes_[response])
                if not isinstance(earned, Real | np.bool_) or not math.isfinite(earned):
                    raise InputError(
                        f"The reward for row {row} is {earned!r}: not a finite number."
                    )
                trials += 1
                average += (float(earned) - average) / trials
                gain = float(earned) - average
                if gain < 0 if response == leader else gain > 0:
                    size = gain if self._continuous else math.copysign(1, gain)
                    reinforce(self.weights_, activity[row], response, float(self.step * size))
        return self

    def learn_spontaneously(self, X: Any, classes: Any = None, *, passes: int = 10) -> Self:
        """Reinforce the perceptron's own responses, with no teacher. `classes` names them.

        Responses are reinforced equally often, which suits groups of about equal size.
        """
        activity = self._practice(X, classes, passes)
        random = generator_from(self.random_state)
        for _ in range(passes):
            take_turns(self.weights_, activity, float(self.step), self._continuous, random)
        return self

    def watch(self, frames: Any, *, memory: float = 20) -> Self:
        """Learn from unlabeled frames, in order of time, which stimuli belong together.

        The trace lasts about `memory` frames. This replaces any earlier watching and changes which
        units fire, so teach responses afterwards, by `partial_fit` or with `warm_start`.
        """
        if not 1 <= memory < math.inf:
            raise InputError(f"memory is a number of frames, 1 or more, not {memory}.")
        frames = self._sensed(frames, not hasattr(self, "wiring_"), ensure_min_samples=2)
        fired = self._activity(frames, linked=False)[:, :-1]
        self.links_, self.mean_activity_ = trace_links(fired, memory)
        return self

    def associations(self, X: Any) -> Array:
        """Which association units fire for each row."""
        check_is_fitted(self, "wiring_")
        return self._activity(self._sensed(X, fresh=False))[:, :-1]

    def decision_function(self, X: Any) -> Array:
        """The input to each response unit; with two of them, the second's lead."""
        excitation = self._excitation(X)
        return excitation[:, 1] - excitation[:, 0] if len(self.classes_) == 2 else excitation

    def predict(self, X: Any) -> Array:
        """The response to each row."""
        leaders = self._excitation(X).argmax(axis=1)
        responses: Array = self.classes_[leaders]
        return responses

    @property
    def _continuous(self) -> bool:
        return self.reinforcement == "continuous"

    def _correct(self, activity: Array, wanted: Array, order: Array) -> int:
        step = float(self.step)
        return correct_errors(self.weights_, activity, wanted, order, step, self._continuous)

    def _excitation(self, X: Any) -> Array:
        check_is_fitted(self, "weights_", msg="This %(name)s has no responses yet. Call fit first.")
        activity = self._activity(self._sensed(X, fresh=False))
        blocks = range(0, len(activity), _BLOCK)
        return np.vstack([activity[at : at + _BLOCK] @ self.weights_.T for at in blocks])

    def _lesson(self, X: Any, y: Any, classes: Any, fresh: bool) -> tuple[Array, Array]:
        """The activity for each row, and the number of the response wanted for it."""
        self._validate_params()
        X, y = validate_data(self, X, y, reset=fresh, dtype=np.float64, ensure_all_finite=False)
        refuse_non_finite(X)
        check_classification_targets(y)
        if fresh:
            self._wire(X)
        self._name_responses(y if classes is None and not hasattr(self, "weights_") else classes)
        if len(unknown := np.setdiff1d(y, self.classes_)):
            raise InputError(
                f"y holds {unknown.tolist()[0]!r}, which is not among {self.classes_.tolist()}. "
                "Name all classes in the first call of partial_fit."
            )
        return self._activity(X), np.searchsorted(self.classes_, y)

    def _practice(self, X: Any, classes: Any, passes: int) -> Array:
        if not isinstance(passes, Integral) or passes < 1:
            raise InputError(f"passes is a whole number, 1 or more, not {passes!r}.")
        X = self._sensed(X, not hasattr(self, "wiring_"))
        self._name_responses(
            [0, 1] if classes is None and not hasattr(self, "weights_") else classes
        )
        return self._activity(X)

    def _name_responses(self, classes: Any) -> None:
        if classes is None:
            return
        names = np.unique(classes)
        if hasattr(self, "weights_"):
            if not np.array_equal(names, self.classes_):
                raise InputError(f"classes differs from the earlier {self.classes_.tolist()}.")
        elif len(names) < 2:
            raise InputError(f"A perceptron needs 2 classes or more, but got {len(names)} class.")
        else:
            self.classes_: Array = names
            self.weights_: Array = np.zeros((len(names), len(self.thresholds_) + 1))

    def _sensed(self, X: Any, fresh: bool, **options: Any) -> Array:
        rows: Array = self._checked_rows(X, reset=fresh, dtype=np.float64, **options)
        refuse_non_finite(rows)
        self._validate_params()
        if fresh:
            self._wire(rows)
        return rows

    def _wire(self, X: Array) -> None:
        """Draw the wiring, and forget all that was learned."""
        random = generator_from(self.random_state)
        shape = X.shape[1], self.n_associations
        connected = random.random(shape).argsort(axis=0) < self.n_connections
        wiring = random.normal(size=shape) * connected
        if self.threshold == "auto":
            varies = np.ptp(X, axis=0) > 0
            if not varies.any():
                raise InputError(
                    "Cannot place thresholds from 1 sample, or from identical ones. "
                    "Start with rows that differ, or give threshold a number."
                )
            wiring /= np.where(varies, X.std(axis=0), np.inf)[:, None]
            # Each unit's boundary passes through a random blend of three rows.
            blends = random.dirichlet(np.ones(3), self.n_associations)
            rows = X[random.integers(len(X), size=blends.shape)]
            self.thresholds_: Array = np.einsum("ur,urs,su->u", blends, rows, wiring)
            # A blend may be one row thrice, and rounding must not decide whether that row fires.
            self.thresholds_ += 1e-6
        else:
            self.thresholds_ = np.full(self.n_associations, float(self.threshold))
        self.wiring_: Array = wiring
        for learned in ("weights_", "classes_", "links_", "mean_activity_"):
            if hasattr(self, learned):
                delattr(self, learned)

    def _activity(self, X: Array, linked: bool = True) -> Array:
        activity = np.ones((len(X), len(self.thresholds_) + 1), bool)
        for at in range(0, len(X), _BLOCK):
            fired = X[at : at + _BLOCK] @ self.wiring_ > self.thresholds_
            if linked and hasattr(self, "links_"):
                fired = recall(fired, self.links_, self.mean_activity_)
            activity[at : at + _BLOCK, :-1] = fired
        return activity

    def _check_loaded(self) -> None:
        units = len(self.thresholds_)
        require(self.wiring_.shape == (self.n_features_in_, units), "the wiring")
        if hasattr(self, "weights_"):
            require(self.weights_.shape == (len(self.classes_), units + 1), "the weights")
            require(len(self.classes_) > 1 and self.weights_.dtype == np.float64, "the responses")
            self.weights_ = self.weights_.copy()  # Further learning writes to them.
        if hasattr(self, "links_"):
            require(self.links_.shape == (units, units), "the links")
            require(self.mean_activity_.shape == (units,), "the mean activity")
