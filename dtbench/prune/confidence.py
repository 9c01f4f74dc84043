"""The pessimistic estimate of a leaf's errors: the upper limit of their confidence interval."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from dtbench.runtime.jit import inline, subroutine

TOLERANCE = 1e-6  # a smaller weight counts as none

_CONTINUITY_CORRECTION = 0.5
_QUINLAN_SHARE = 0.67  # of the right cases, which his programs add to the errors of a leaf that is nearly all wrong
_TABLE_LEVELS = (0, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.4, 1)
_TABLE_DEVIATES = (4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0)


class Confidence(NamedTuple):
    """How pessimistic the estimate is, and whose variant of it to use."""

    level: float
    deviate: float  # the standard normal quantile of 1 - level
    as_quinlan: bool = False  # his programs and J48 differ on leaves that hold next to nothing
    class_cost: np.ndarray = np.empty(0)  # if given, what each of two classes' weights have been multiplied by


def weka_confidence(level: float) -> Confidence:
    """J48 takes the deviate from the normal distribution itself."""
    return Confidence(level=float(level), deviate=NormalDist().inv_cdf(1 - level))


def quinlan_confidence(level: float) -> Confidence:
    """C4.5 Release 8 and C5.0 interpolate the deviate in a short table."""
    deviate = float(np.interp(level, _TABLE_LEVELS, _TABLE_DEVIATES))
    return Confidence(level=float(level), deviate=deviate, as_quinlan=True)


@subroutine
def expected_errors(stats: np.ndarray, confidence: Confidence) -> float:
    """The pessimistic errors of a leaf whose classes have the weights in `stats`."""
    weight = 0.0
    majority = 0.0
    for label in range(len(stats)):
        weight += stats[label]
        majority = max(majority, stats[label])
    if weight < TOLERANCE:
        return 0.0
    errors = weight - majority
    error_cost = 1.0
    if len(confidence.class_cost):  # the interval is as wide as the rows are few, whatever they cost
        label = int(stats[1] > stats[0])
        error_cost = confidence.class_cost[1 - label]
        errors /= error_cost
        weight = errors + majority / confidence.class_cost[label]
    return error_cost * (errors + _added_errors(weight, errors, confidence))


@inline
def _added_errors(weight: float, errors: float, confidence: Confidence) -> float:
    """How far the upper limit of the interval lies above a leaf's observed errors. The weight must be positive.

    The normal approximation is poor under one error. There the result is interpolated between its value for one error
    and the exact value for none.
    """
    interpolates = errors < 1 and (weight > 1 or errors < TOLERANCE or not confidence.as_quinlan)
    counted = 1.0 if interpolates else errors
    corrected = counted + _CONTINUITY_CORRECTION
    if corrected >= weight:
        added = max(weight - counted, 0.0) * (_QUINLAN_SHARE if confidence.as_quinlan else 1.0)
    else:  # Wilson's score interval
        z = confidence.deviate
        limit = corrected + z * z / 2 + z * math.sqrt(corrected * (1 - corrected / weight) + z * z / 4)
        added = weight * limit / (weight + z * z) - counted
    if interpolates:
        if_none = weight * (1 - confidence.level ** (1 / weight))
        added = if_none + errors * (added - if_none)
    return added
