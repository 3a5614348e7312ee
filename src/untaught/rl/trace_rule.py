"""The trace rule: stimuli that follow one another in time come to excite the same units."""

import numpy as np
from scipy import linalg

from untaught.core.arrays import Array

_BLOCK = 2048
_DECAY = 1e-3  # Of the links, for each frame. It silences units that hardly ever fire.


def trace_links(activity: Array, memory: float) -> tuple[Array, Array]:
    """Links between units, and each unit's mean activity, from frames in the order seen.

    A unit's trace is a running average of its past activity over about `memory` frames. The rule
    changes a link by (activity of its source) x (trace of its target - input to its target).
    The links at which those changes cancel solve a linear system, so no step size is needed.
    """
    units = activity.shape[1]
    mean = activity.mean(axis=0)
    together, before = np.zeros((units, units)), np.zeros((units, units))
    trace = np.zeros(units)
    for start in range(0, len(activity), _BLOCK):
        frames = activity[start : start + _BLOCK] - mean
        traces = np.empty_like(frames)
        for at, frame in enumerate(frames):
            traces[at] = trace
            trace += (frame - trace) / memory
        together += frames.T @ frames
        before += frames.T @ traces
    together += _DECAY * len(activity) * np.eye(units)
    return linalg.solve(together, before, assume_a="pos"), mean


def recall(activity: Array, links: Array, mean: Array) -> Array:
    """The units that are more active than usual in the company of each stimulus.

    Activity crosses the links twice, which also joins stimuli that only share a companion.
    """
    fired: Array = (activity - mean) @ links @ links > 0
    return fired
