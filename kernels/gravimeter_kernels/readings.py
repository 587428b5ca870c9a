"""What a group's readings show before any correction: failed drops, and the last digit.

Firmware prints a fixed number for a drop that failed. Such a *marker* is no measurement, however
many drops have it. To find it, each different reading counts once, so that no marker sets a scale.
"""

import math

import numpy as np

from gravimeter_kernels.codes import GREATEST_GRAVITY, LEAST_GRAVITY, Reason
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.workspace import COUNT, ORDERED, POINT, RANK, REASON, SLOT, TALLY, VALUES

COARSEST_DIGIT = 100.0  # µGal; no gravimeter prints less than tenths of a mGal

# These limits are not tuned. Each lies well beyond what normal noise gives at any rounding.
ISOLATED = 10.0  # widths of the densest half of the readings, from a marker to any other reading
FEWEST_FOR_WIDTH = 4  # different readings
FEWEST_FOR_POPULATION = 9  # different readings, before one of them can be called too common
TOO_COMMON = 4  # times as common as the readings beside it, and as many drops more
LEAST_POPULATION = 0.15  # of the drops; fewer around a common reading are its outliers
FEWEST_RETURNS = 4  # a reading that repeats in fewer separate runs is stuck, and no marker
OTHERS_PER_GRAVITY = 8  # with more other readings for each of Earth's gravity, those are spikes
COMMON_SHARE = 0.2  # of the drops; rounding matters only where one reading is as common as this
OUTLYING_SHARE = 0.1  # fewer drops than this beside a common reading may be outliers


@inner
def is_gravity(value: float) -> bool:
    """Whether a value in µGal can be Earth's gravity."""
    return LEAST_GRAVITY < value < GREATEST_GRAVITY


@inner
def list_different(n: int, work: Floats, index: Ints) -> int:
    """List the different readings in POINT, their counts in COUNT and their ranks in SLOT."""
    ordered, ranks, different = work[ORDERED], index[SLOT], min(n, 1)
    ranks[0] = 0
    for i in range(1, n):
        ranks[np.uint64(different)] = i
        different += ordered[i] != ordered[i - 1]
    ranks[different] = n
    readings, counts = work[POINT], work[COUNT]
    for i in range(different):
        readings[i], counts[i] = ordered[np.uint64(ranks[i])], ranks[i + 1] - ranks[i]
    return different


@inner
def reject_markers(n: int, different: int, work: Floats, index: Ints) -> bool:
    """Mark the listed readings that are no measurement. Return whether there are any."""
    readings, counts, is_failed = work[POINT][:different], work[COUNT], index[TALLY]
    of_earth, width, found = 0, _width_of_densest_half(readings), False
    for reading in readings:
        of_earth += is_gravity(reading)
    is_absolute = OTHERS_PER_GRAVITY * of_earth >= different - of_earth
    for i in range(different):
        reading, count, gap = readings[i], counts[i], _gap(readings, i)
        if is_absolute and of_earth < different:
            failed = not is_gravity(reading)
        elif gap > ISOLATED * width and count > 1 and different >= FEWEST_FOR_WIDTH:
            failed = True
        elif gap > ISOLATED * width and gap > COARSEST_DIGIT:
            # Zeros with a rare spike among them may be true readings.
            failed = _is_nines(reading) or (reading == 0 and (different > 2 or 4 * count <= 3 * n))
        else:
            failed = (
                count >= 2 * TOO_COMMON
                and different >= FEWEST_FOR_POPULATION
                and _is_too_common(i, readings, counts, work[VALUES][:n])
            )
        is_failed[index[SLOT][i]] = failed
        found |= failed
    if found:
        for i in range(n):
            index[REASON][i] = Reason.INVALID.value * is_failed[index[RANK][i]]
    return found


@inner
def _width_of_densest_half(readings: Floats) -> float:
    """0 for fewer than three readings."""
    upper, width = readings[(len(readings) - 1) // 2 :], np.inf
    for i in range(len(upper)):
        width = min(width, upper[i] - readings[i])
    return width


@inner
def _gap(readings: Floats, i: int) -> float:
    """The distance from a reading to the nearest other."""
    below = readings[i] - readings[i - 1] if i else np.inf
    return min(below, readings[i + 1] - readings[i] if i + 1 < len(readings) else np.inf)


@inner
def _is_nines(reading: float) -> bool:
    """Whether it is written with nines alone, at least three, such as -9999 or 999999.999."""
    size = abs(reading)
    if size < 99:
        return False
    first = math.ceil(math.log10(size))
    last = math.log10(10.0**first - size)
    return first - last > 2.5 and abs(last - np.rint(last)) < 1e-3


@inner
def _is_too_common(i: int, readings: Floats, counts: Floats, series: Floats) -> bool:
    """Whether a reading amid the others comes back far more often than rounding explains."""
    beside = 0.0
    for j in range(max(i - 2, 0), min(i + 3, len(readings))):
        beside = max(beside, counts[j] if j != i else 0.0)
    if counts[i] < TOO_COMMON * (beside + 1):
        return False
    if readings[i] == 0:
        return bool(TOO_COMMON * beside < len(series) - counts[i])
    returns = 0
    for j in range(len(series)):
        returns += series[j] == readings[i] and (j == 0 or series[j - 1] != readings[i])
    # Where hardly any other reading occurs, this is the true one, and the others are outliers.
    others = len(series) - counts[i] - 2 * beside
    return returns >= FEWEST_RETURNS and others > LEAST_POPULATION * len(series)


@inner
def last_digit(n: int, different: int, work: Floats) -> float:
    """The last digit of the listed readings, if they are so coarse that it matters; else 0."""
    readings, counts, digit = work[POINT][:different], work[COUNT], np.inf
    for i in range(different):
        if counts[i] < max(COMMON_SHARE * n, 2.0):
            continue
        if different == 1:
            return _last_decimal(readings[0])
        gap, beside = _gap(readings, i), 0.0
        for j in range(max(i - 1, 0), min(i + 2, different)):
            beside += counts[j] if 0 < abs(readings[j] - readings[i]) < 1.5 * gap else 0.0
        is_common = beside >= 2 and beside > OUTLYING_SHARE * (beside + counts[i])
        if is_common or _is_printed_step(gap, readings[i]):
            digit = min(digit, gap)
    return digit if digit < np.inf else 0.0


@inner
def _is_printed_step(gap: float, reading: float) -> bool:
    """Whether a gap is 1, 2 or 5 in some decimal place, and the reading a multiple of it."""
    place = 10.0 ** np.floor(math.log10(1.01 * gap))
    steps = np.rint(gap / place)
    return bool(
        steps * place <= COARSEST_DIGIT
        and 10 % steps == 0
        and _is_multiple(gap, place)
        and _is_multiple(reading, steps * place)
    )


@inner
def _last_decimal(reading: float) -> float:
    place = COARSEST_DIGIT
    while not _is_multiple(reading, place) or 0 < abs(reading) < place / 2:
        place /= 10
    return place


@inner
def _is_multiple(value: float, step: float) -> bool:
    """As far as decimal fractions survive in a float."""
    return not abs(value / step - np.rint(value / step)) > 1e-4
