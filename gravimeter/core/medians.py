"""Medians of a few group means, of which a survey of many occupations takes thousands."""

import math

import numpy as np

from gravimeter_kernels.records import Floats

MAD_TO_SIGMA = 1.4826  # for a normal distribution


def median(values: Floats) -> float:
    """The same as numpy's, which takes ten times as long for ten values. NaN if there is none."""
    ordered, n = np.sort(values), len(values)
    if not n or math.isnan(ordered[-1]):
        return math.nan
    return float(ordered[(n - 1) // 2] + ordered[n // 2]) / 2


def lower_median(values: Floats) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])
