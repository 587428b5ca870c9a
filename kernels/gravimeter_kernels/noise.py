"""The uncertainty of a group's mean, from the noise of the occupation's groups so far.

One group is too short to show how its drops are correlated, so an autoregression is fitted to many.
The size of the noise changes faster than its correlation, and is followed by a Kalman filter.
docs/methods.md has the equations. "Tuned" means chosen on the records of bench/records.py.
"""

import math

import numpy as np

from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import lagged_product
from gravimeter_kernels.records import Floats
from gravimeter_kernels.rule_records import LAGS, Noise

CORRELATION_FADES = 1 - 1 / 70  # tuned: the sums keep this share from one group to the next
VARIANCE_FADES = 1 - 1 / 16  # tuned: the same for what is known of the variance
CHANGEABILITY_FADES = 1 - 1 / 30  # tuned
LOUDEST = 4.0  # times the usual variance; a louder group is scaled down, so that it cannot dominate
QUIETEST = 1 / 8  # after a quieter group, the earlier ones are scaled down in the same way
ORDER_COST = 2.5  # Akaike's 2, raised a little so that chance seldom shrinks an uncertainty
LONGER = 3  # tuned: the order that predicts best is too low by this factor to show slow noise
DROPS_PER_LAG = 3  # of a group; at longer lags, removing the group's mean leaves too little
NEW_VARIANCE = 3.5  # σ; chance goes beyond it in 1 group of 2,000
NEW_CORRELATION = 4.0  # σ, of the lag-1 correlation
MOST_STRANGERS = 3  # groups in a row; then the noise has changed for good
FIT_ERROR = 2.0  # tuned: a model from N drops has its variance raised by this × parameters / N
ROUNDS = 6  # the fit needs its own result, and each round at least halves the error
NEW_SHARE = 0.15  # the fit is renewed when this share of the groups is new


@inner
def neighbour_correlation(noise: Noise) -> float:
    return noise.products[1] / noise.products[0] if noise.groups else 0.0


@inner
def learn_noise(noise: Noise, residuals: Floats, neighbours: int, work: Floats) -> float:
    """Take in a group's kept drops, of which `neighbours` directly follow another.

    Return the uncertainty of their mean, or NaN if the earlier groups are no guide to it.
    """
    n, products = len(residuals), work[: LAGS + 1]
    for lag in range(LAGS + 1):
        products[lag] = lagged_product(residuals, lag)
    if noise.groups:
        # The arcsine of a correlation has the same error, 1/√n, whatever its size.
        change = math.asin(products[1] / products[0]) - math.asin(neighbour_correlation(noise))
        is_stranger = abs(change) > NEW_CORRELATION * math.sqrt(1 / n + 1 / noise.drops)
        noise.strangers = (noise.strangers + 1) * is_stranger
        if noise.strangers == MOST_STRANGERS:
            noise.groups = noise.strangers = 0
        elif is_stranger:
            return np.nan
    is_first, squares = not noise.groups, products[0]
    if is_first:
        noise.information = noise.changeability = 0.0
    _pool(noise, products, n, neighbours)
    noise.unfitted += 1
    if noise.unfitted >= NEW_SHARE * noise.groups:
        noise.unfitted, noise.factor = 0, 0.0  # from below, since too large a factor feeds itself
        for _ in range(ROUNDS):
            _fit(noise, work)
    factor = factor_for(noise, n, neighbours)
    _follow_variance(noise, squares / max(n - factor, n / 2), 2 * noise.redundancy / (n - 1))
    return np.nan if is_first else math.sqrt(noise.variance * factor * noise.allowance / n)


@inner
def _pool(noise: Noise, products: Floats, n: int, neighbours: int) -> None:
    fades = earlier = 0.0
    weight = 1.0
    if noise.groups:
        louder = products[0] / n / (noise.products[0] / noise.drops)
        fades, weight = CORRELATION_FADES, min(LOUDEST / louder, 1.0)
        earlier = fades * min(louder / QUIETEST, 1.0)
    for lag in range(LAGS + 1):
        noise.products[lag] = earlier * noise.products[lag] + weight * products[lag]
    noise.groups, noise.drops = fades * noise.groups + 1, fades * noise.drops + n
    noise.neighbours = fades * noise.neighbours + neighbours
    noise.concentration = earlier**2 * noise.concentration + (weight * products[0]) ** 2 / n


@inner
def _fit(noise: Noise, work: Floats) -> None:
    """Fit an autoregression by Levinson's recursion. Merit is less Akaike's criterion."""
    correlations, weights = work[: LAGS + 1], work[LAGS + 1 : 2 * LAGS + 2]
    size, drops = noise.drops / noise.groups, noise.products[0] ** 2 / noise.concentration
    removed = noise.factor / size
    for lag in range(LAGS + 1):  # add back what taking out each group's own mean removed
        measured = noise.products[lag] / noise.products[0]
        correlations[lag] = (1 - removed) * measured + removed * (1 - lag / size)
    left, factor, merit, best, best_order, parameters = 1.0, 1.0, 0.0, 0.0, 0, 1
    noise.factor = noise.redundancy = 1.0
    for order in range(1, min(LAGS, int(size / DROPS_PER_LAG)) + 1):
        partial = correlations[order]
        for lag in range(1, order):
            partial -= weights[lag] * correlations[order - lag]
        partial /= left
        if not abs(partial) < 1:
            break
        for lag in range(1, order // 2 + 1):
            near, far = weights[lag], weights[order - lag]
            weights[lag], weights[order - lag] = near - partial * far, far - partial * near
        weights[order] = partial
        left *= 1 - partial**2
        factor *= (1 + partial) / (1 - partial)
        noise.redundancy += 2 * (correlations[order] ** 2 - 1 / drops)
        merit += drops * partial**2 - ORDER_COST
        if merit > best:
            best, best_order = merit, order
        if order <= LONGER * best_order:
            noise.factor, parameters = min(factor, size / 2), order + 1
    noise.redundancy = max(noise.redundancy, 1.0)
    noise.allowance = 1 + FIT_ERROR * parameters / drops


@inner
def factor_for(noise: Noise, n: int, neighbours: int) -> float:
    """The factor for a group of another size than the usual, or with more gaps among its drops."""
    # Both sizes lose correlation at their ends as an autoregression of order 1 would.
    factor, size = noise.factor, noise.drops / noise.groups
    lost, correlation = (factor**2 - 1) / 2, abs(factor - 1) / (factor + 1)
    factor *= (factor - lost * (1 - correlation**n) / n) / (
        factor - lost * (1 - correlation**size) / size
    )
    together = neighbours / (n - 1) * (noise.drops - noise.groups) / max(noise.neighbours, 1.0)
    return min(1 + (factor - 1) * min(together, 1.0), float(n))


@inner
def _follow_variance(noise: Noise, own: float, error: float) -> None:
    """Take in a group's own variance, whose relative variance is `error`."""
    if noise.information:
        change = 3 * ((own / noise.variance) ** (1 / 3) - 1)  # nearly normal (Wilson and Hilferty)
        doubt = max(1 / noise.information, noise.changeability)
        limit = NEW_VARIANCE**2 * (error + doubt)
        excess = min(change**2, limit) - error
        noise.changeability += (1 - CHANGEABILITY_FADES) * (excess - noise.changeability)
        if change**2 < limit:
            noise.variance += doubt / (doubt + error) * (own - noise.variance)
            noise.information = VARIANCE_FADES * noise.information + 1 / error
            return
    noise.variance, noise.information = own, 1 / error
